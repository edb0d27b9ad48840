/* An HTTP response as it arrives, and what it means (H2 to H5). No I/O. */
#ifndef WKFLOW_HTTP_RESPONSE_H
#define WKFLOW_HTTP_RESPONSE_H

#include "internal.h"

typedef enum { WK_RESPONSE_SOUND, WK_RESPONSE_TOO_LARGE, WK_RESPONSE_NO_MEMORY } wk_response_fault;

/* Starts zeroed. It owns `body` until wk_response_meaning takes it. */
typedef struct {
    wk_response_fault fault;
    uint16_t status;
    bool head_is_whole;
    unsigned headers_seen; /* One bit each: of a repeated header, the first counts. */
    bool is_relayed;
    wk_workflow_outcome call_error;
    bool has_retry_after;
    uint64_t retry_after_s;
    char *body;
    size_t body_len;
    size_t body_capacity;
} wk_response;

/* Takes a line of the head that has this status. */
void wk_response_add_line(wk_response *response, uint16_t status, wk_bytes line);

/* Takes decoded bytes of the body. False means stop reading, and `fault` says why. */
bool wk_response_add_body(wk_response *response, wk_bytes bytes);

/* What a response that has ended, or has a fault, means. The caller releases the answer. A
 * stranger's text does not show `token`. */
wk_workflow_answer wk_response_meaning(wk_response *response, wk_bytes token);

/* The call error `failed` with a copy of this detail, for an attempt with no answer of the
 * instance's. The caller releases it. */
wk_workflow_answer wk_response_failure(wk_bytes detail, bool undelivered);

#endif
