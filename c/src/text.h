/* UTF-8: checking it (S9), and turning any bytes into it within a limit (E6 to E8). */
#ifndef WKFLOW_TEXT_H
#define WKFLOW_TEXT_H

#include "internal.h"

/* What wk_utf8_next gives for an invalid sequence. */
#define WK_NOT_UTF8 UINT32_MAX

/* Takes one character, or one maximal invalid subpart, off the front of `rest`, which is not
 * empty. */
uint32_t wk_utf8_next(wk_bytes *rest);

bool wk_utf8_is_valid(wk_bytes bytes);

/* A4's control characters. */
static inline bool wk_is_control(uint32_t c) { return c < 0x20 || (c >= 0x7F && c <= 0x9F); }

static inline bool wk_bytes_equal(wk_bytes a, wk_bytes b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

/* Without Unicode's White_Space at either end (E6). */
wk_bytes wk_text_trim(wk_bytes bytes);

/* Valid, NUL-terminated UTF-8 in a buffer of the caller's. The first character that does not fit
 * ends it. */
typedef struct {
    char *ptr;
    size_t len;
    size_t max_len;
} wk_text;

/* What is shown as U+FFFD. Each includes those before it. */
typedef enum { WK_REPLACE_INVALID, WK_REPLACE_NUL, WK_REPLACE_CONTROL } wk_replace;

/* An empty text of at most `size - 1` bytes. */
wk_text wk_text_in(char *buffer, size_t size);

void wk_text_add(wk_text *text, const char *string);
void wk_text_add_replacing(wk_text *text, wk_bytes bytes, wk_replace replace);
void wk_text_add_number(wk_text *text, uint16_t number);

#endif
