/* Reading URLs and headers. <ctype.h> and strtoul are no use here: they follow the locale. */
#ifndef WKFLOW_ASCII_H
#define WKFLOW_ASCII_H

#include "internal.h"

/* What follows the first `start` bytes. */
static inline wk_bytes wk_bytes_from(wk_bytes bytes, size_t start) {
    return start == 0 ? bytes : wk_bytes_of(bytes.ptr + start, bytes.len - start);
}

/* Where `c` first stands, or the length. */
static inline size_t wk_ascii_find(wk_bytes bytes, char c) {
    size_t i = 0;
    while (i < bytes.len && bytes.ptr[i] != c)
        i++;
    return i;
}

static inline bool wk_ascii_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static inline wk_bytes wk_ascii_trim(wk_bytes bytes) {
    while (bytes.len > 0 && wk_ascii_is_space(bytes.ptr[0]))
        bytes = wk_bytes_from(bytes, 1);
    while (bytes.len > 0 && wk_ascii_is_space(bytes.ptr[bytes.len - 1]))
        bytes.len--;
    return bytes;
}

static inline char wk_ascii_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Whether the bytes are `lower` in any case. */
static inline bool wk_ascii_is(wk_bytes bytes, const char *lower) {
    if (bytes.len != strlen(lower))
        return false;
    for (size_t i = 0; i < bytes.len; i++)
        if (wk_ascii_lower(bytes.ptr[i]) != lower[i])
            return false;
    return true;
}

/* Reads digits and nothing else. A huge number saturates. */
static inline bool wk_ascii_number(wk_bytes digits, uint64_t *number) {
    uint64_t value = 0;
    for (size_t i = 0; i < digits.len; i++) {
        if (digits.ptr[i] < '0' || digits.ptr[i] > '9')
            return false;
        uint64_t digit = (uint64_t)(digits.ptr[i] - '0');
        value = value > (UINT64_MAX - digit) / 10 ? UINT64_MAX : value * 10 + digit;
    }
    *number = value;
    return digits.len > 0;
}

#endif
