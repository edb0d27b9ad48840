#include "address.h"

#include "text.h"

#define INVALID "invalid actor address: "

static bool is_class(wk_bytes name) {
    if (name.len == 0 || name.len > WK_MAX_CLASS_BYTES)
        return false;
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i];
        bool is_letter = c >= 'a' && c <= 'z';
        if (!is_letter && (i == 0 || !((c >= '0' && c <= '9') || c == '-')))
            return false;
    }
    return true;
}

static bool has_slash_or_control(wk_bytes id) {
    while (id.len > 0) {
        uint32_t c = wk_utf8_next(&id);
        if (c == '/' || wk_is_control(c))
            return true;
    }
    return false;
}

const char *wk_address_problem(wk_address address) {
    wk_bytes id = address.id;
    if (!is_class(address.class_name))
        return INVALID "class must match [a-z][a-z0-9-]{0,63}";
    if (id.len == 0 || id.len > WK_MAX_ID_BYTES)
        return INVALID "name must be 1 to 256 bytes";
    if (!wk_utf8_is_valid(id))
        return INVALID "name must be UTF-8";
    if (wk_bytes_equal(id, wk_str(".")) || wk_bytes_equal(id, wk_str("..")))
        return INVALID "name must not be . or ..";
    if (has_slash_or_control(id))
        return INVALID "name must not contain / or control characters";
    return NULL;
}
