/* The exports of checkout.wit, by the canonical ABI. An SDK or wit-bindgen writes such a file. */
#include <stdlib.h>

#include "checkout.h"

/* result<string, string>. The host copies it, and its text, before the next call. */
typedef struct result {
    uint8_t is_error;
    wk_bytes text;
} result;

static wk_workflow_state state;
static wk_workflow_error error;

static const result *result_of(bool ok) {
    static result returned;
    returned = (result){!ok, wk_str(ok ? wk_workflow_state_name(state) : error.message)};
    return &returned;
}

/* An argument is ours to free. An empty one has no block. */
static void free_argument(char *ptr, size_t len) {
    if (len)
        free(ptr);
}

__attribute__((export_name("place"))) const result *export_place(char *id, size_t id_len,
                                                                 char *input, size_t input_len) {
    bool ok =
        checkout_place(wk_bytes_of(id, id_len), wk_bytes_of(input, input_len), &state, &error);
    free_argument(id, id_len);
    free_argument(input, input_len);
    return result_of(ok);
}

__attribute__((export_name("approve"))) const result *export_approve(char *id, size_t id_len) {
    bool ok = checkout_approve(wk_bytes_of(id, id_len), &state, &error);
    free_argument(id, id_len);
    return result_of(ok);
}
