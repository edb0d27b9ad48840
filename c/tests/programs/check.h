/* Assertions for the test programs. A failed one says where, and ends the program. */
#ifndef CHECK_H
#define CHECK_H

#include "../../src/internal.h"

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition, "false"))

#define CHECK_TEXT(actual, expected) \
    (strcmp(actual, expected) == 0 ? (void)0 : check_failed(__FILE__, __LINE__, expected, actual))

/* A string literal with all of its bytes, NULs too. */
#define BYTES(literal) wk_bytes_of(literal, sizeof literal - 1)

static inline _Noreturn void check_failed(const char *file, int line, const char *expected,
                                          const char *actual) {
    fprintf(stderr, "%s:%d: expected %s\n  got %s\n", file, line, expected, actual);
    _Exit(EXIT_FAILURE);
}

#endif
