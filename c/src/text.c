#include "text.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

uint32_t wk_utf8_next(wk_bytes *rest) {
    const unsigned char *bytes = (const unsigned char *)rest->ptr;
    uint32_t lead = bytes[0];
    size_t size = lead < 0xC2 || lead > 0xF4 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    uint32_t c = lead < 0x80 ? lead : size == 1 ? WK_NOT_UTF8 : lead & (0x7Fu >> size);

    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    uint32_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint32_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    size_t taken = 1;
    for (; taken < size; taken++, low = 0x80, high = 0xBF) {
        if (taken == rest->len || bytes[taken] < low || bytes[taken] > high) {
            c = WK_NOT_UTF8;
            break;
        }
        c = c << 6 | (bytes[taken] & 0x3Fu);
    }
    rest->ptr += taken;
    rest->len -= taken;
    return c;
}

bool wk_utf8_is_valid(wk_bytes bytes) {
    while (bytes.len > 0)
        if (wk_utf8_next(&bytes) == WK_NOT_UTF8)
            return false;
    return true;
}

static bool is_white_space(uint32_t c) {
    return (c >= 0x09 && c <= 0x0D) || c == 0x20 || c == 0x85 || c == 0xA0 || c == 0x1680 ||
           (c >= 0x2000 && c <= 0x200A) || c == 0x2028 || c == 0x2029 || c == 0x202F ||
           c == 0x205F || c == 0x3000;
}

wk_bytes wk_text_trim(wk_bytes bytes) {
    wk_bytes kept = {NULL, 0};
    while (bytes.len > 0) {
        const char *start = bytes.ptr;
        if (is_white_space(wk_utf8_next(&bytes)))
            continue;
        if (!kept.ptr)
            kept.ptr = start;
        kept.len = (size_t)(bytes.ptr - kept.ptr);
    }
    return kept;
}

wk_text wk_text_in(char *buffer, size_t size) {
    buffer[0] = '\0';
    return (wk_text){.ptr = buffer, .max_len = size - 1};
}

void wk_text_add_replacing(wk_text *text, wk_bytes bytes, wk_replace replace) {
    while (bytes.len > 0) {
        const char *start = bytes.ptr;
        uint32_t c = wk_utf8_next(&bytes);
        bool replaced = c == WK_NOT_UTF8 || (replace == WK_REPLACE_NUL && c == 0) ||
                        (replace == WK_REPLACE_CONTROL && wk_is_control(c));
        wk_bytes shown = replaced ? wk_str(REPLACEMENT_CHARACTER)
                                  : wk_bytes_of(start, (size_t)(bytes.ptr - start));
        if (shown.len > text->max_len - text->len) {
            text->max_len = text->len; /* A later, shorter character must not fill the gap. */
            break;
        }
        memcpy(text->ptr + text->len, shown.ptr, shown.len);
        text->len += shown.len;
    }
    text->ptr[text->len] = '\0';
}

void wk_text_add(wk_text *text, const char *string) {
    wk_text_add_replacing(text, wk_str(string), WK_REPLACE_INVALID);
}

/* By hand, because snprintf would be the largest part of a WebAssembly build. */
void wk_text_add_number(wk_text *text, uint16_t number) {
    char digits[sizeof "65535"] = "";
    char *first = &digits[sizeof digits - 1];
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    wk_text_add(text, first);
}
