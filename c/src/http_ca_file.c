#include "http_ca_file.h"

#ifdef WK_WITH_CURL

#include <errno.h>
#include <stdio.h>

#include "allocator.h"

#define MAX_FILE_BYTES 16777216
#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"
#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
#define LINE_BYTES 64
#define NO_MEMORY "out of memory"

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

/* Writes each certificate with the line breaks that TLS libraries insist on. */
static void tidy(const char *text, char *out) {
    *out = '\0';
    while ((text = strstr(text, BEGIN))) {
        text += strlen(BEGIN);
        const char *end = text + strcspn(text, "-");
        if (strncmp(end, END, strlen(END)) != 0)
            continue;
        out = stpcpy(out, BEGIN);
        for (size_t written = 0; text < end; text++) {
            if (!strchr(BASE64, *text))
                continue;
            if (written++ % LINE_BYTES == 0)
                *out++ = '\n';
            *out++ = *text;
        }
        out = stpcpy(out, "\n" END "\n");
    }
}

const char *wk_ca_file_read(const char *path, char **pem) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return strerror(errno);
    char *text = NULL;
    const char *problem = read_text(file, &text);
    fclose(file);

    char *tidied = problem ? NULL : wk_memory_new(2 * strlen(text) + 1);
    if (tidied)
        tidy(text, tidied);
    wk_memory_free(text);
    if (!tidied)
        return problem ? problem : NO_MEMORY;
    if (tidied[0] == '\0') {
        wk_memory_free(tidied);
        return "it holds no certificate in PEM form";
    }
    *pem = tidied;
    return NULL;
}

#endif
