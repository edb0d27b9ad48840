/* Addresses and limits (A1 to A5), checked before anything is sent. */
#ifndef WKFLOW_ADDRESS_H
#define WKFLOW_ADDRESS_H

#include "internal.h"

#define WK_MAX_CLASS_BYTES 64
#define WK_MAX_ID_BYTES 256
#define WK_MAX_ADDRESS_BYTES (WK_MAX_CLASS_BYTES + 1 + WK_MAX_ID_BYTES)
#define WK_MAX_BODY_BYTES 16777216
#define WK_MAX_EVENT_NAME_BYTES 31727
#define WK_MAX_KEY_BYTES 512

/* An instance's address as the caller gave it, valid or not. */
typedef struct {
    wk_bytes class_name;
    wk_bytes id;
} wk_address;

/* The detail for the first of A1 to A4 that is broken, which is static; or NULL. */
const char *wk_address_problem(wk_address address);

#endif
