#include "http_ca_file.h"

#ifdef WK_WITH_CURL

#include <errno.h>
#include <stdio.h>

#include "allocator.h"

#define MAX_FILE_BYTES 16777216
#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"
#define DER_LONG_SEQUENCE 0x3080
#define LINE_BYTES 64
#define NO_MEMORY "out of memory"

static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";

/* Reads the file as a string. Without its NULs, UTF-16 is ASCII. The caller frees `*text`. */
static const char *read_text(FILE *file, char **text) {
    size_t len = 0;
    size_t capacity = 0;
    for (size_t seen = 0; seen <= MAX_FILE_BYTES; seen++) {
        if (len == capacity) {
            char *grown = wk_memory_resize(*text, capacity = 2 * capacity + 4096);
            if (!grown)
                return NO_MEMORY;
            *text = grown;
        }
        int c = getc(file);
        if (c == EOF) {
            (*text)[len] = '\0';
            return ferror(file) ? strerror(errno) : NULL;
        }
        if (c != '\0')
            (*text)[len++] = (char)c;
    }
    return "it is larger than 16 MiB";
}

/* Whether the base64 up to `end` is as long as its DER header says. libcurl would only find a lost
 * or doubled line when it connects, and that would pass for an outage. */
static bool is_whole(const char *text, const char *end) {
    uint64_t header = 0; /* The first 6 bytes: a tag, the size of the length, and the length. */
    size_t digits = 0;
    size_t padding = 0;
    for (; text < end; text++) {
        const char *digit = strchr(base64, *text);
        if (*text == '=')
            padding++;
        else if (digit && padding > 0)
            return false;
        else if (digit && digits++ < 8)
            header = header << 6 | (uint64_t)(digit - base64);
    }
    if (digits < 8 || padding > 2 || (digits + padding) % 4 != 0)
        return false;
    uint64_t length_bytes = (header >> 32) - DER_LONG_SEQUENCE;
    if (length_bytes < 1 || length_bytes > 4)
        return false;
    uint64_t length = (header & UINT32_MAX) >> 8 * (4 - length_bytes);
    return digits * 3 / 4 == 2 + length_bytes + length;
}

/* Writes each certificate with the line breaks that TLS libraries insist on. Returns what is wrong
 * with them, or NULL. */
static const char *tidy(const char *text, char *out) {
    const char *problem = "it holds no certificate in PEM form";
    while ((text = strstr(text, BEGIN))) {
        text += strlen(BEGIN);
        const char *end = text + strcspn(text, "-");
        if (strncmp(end, END, strlen(END)) != 0 || strpbrk(text, base64) > end)
            continue;
        if (!is_whole(text, end))
            return "it holds a damaged certificate";
        problem = NULL;
        out = stpcpy(out, BEGIN);
        for (size_t written = 0; text < end; text++) {
            if (!strchr(base64, *text))
                continue;
            if (written++ % LINE_BYTES == 0)
                *out++ = '\n';
            *out++ = *text;
        }
        out = stpcpy(out, "\n" END "\n");
    }
    return problem;
}

const char *wk_ca_file_read(const char *path, char **pem) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return strerror(errno);
    char *text = NULL;
    const char *problem = read_text(file, &text);
    fclose(file);

    char *tidied = problem ? NULL : wk_memory_new(2 * strlen(text) + 1);
    if (!problem)
        problem = tidied ? tidy(text, tidied) : NO_MEMORY;
    wk_memory_free(text);
    if (problem)
        wk_memory_free(tidied);
    else
        *pem = tidied;
    return problem;
}

#endif
