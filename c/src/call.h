/* The call: the one seam between a client and the world. */
#ifndef WKFLOW_CALL_H
#define WKFLOW_CALL_H

#include "internal.h"

/* The transport of a client that names none; `user` is NULL. One file of each build defines it:
 * transport_host.c on wasm32, else transport_http.c, or transport_none.c without libcurl. */
void wk_default_call(void *user, const wk_workflow_request *request, wk_workflow_answer *answer);

/* Whether the host turned the call away, so that even an event may be sent again (H7a). */
static inline bool wk_answer_nothing_ran(const wk_workflow_answer *answer) {
    return answer->outcome == WK_WORKFLOW_ANSWERED && answer->has_retry_after &&
           (answer->status == 429 || answer->status == 503);
}

/* Whether this is a failure that may pass (H7, W3). */
static inline bool wk_answer_is_transient(const wk_workflow_answer *answer) {
    if (answer->outcome == WK_WORKFLOW_CALL_TIMEOUT || answer->outcome == WK_WORKFLOW_CALL_FAILED)
        return !answer->permanent;
    return wk_answer_nothing_ran(answer);
}

static inline void wk_answer_release(wk_workflow_answer *answer) {
    if (answer->release)
        answer->release(answer->owner);
    *answer = (wk_workflow_answer){0};
}

/* A failure of this side's own making, which no retry will cure. `detail` is static. */
static inline wk_workflow_answer wk_answer_local_failure(const char *detail, bool undelivered) {
    return (wk_workflow_answer){.outcome = WK_WORKFLOW_CALL_FAILED,
                                .undelivered = undelivered,
                                .permanent = true,
                                .body = wk_str(detail)};
}

static inline wk_workflow_answer wk_answer_interrupted(bool undelivered) {
    return wk_answer_local_failure("interrupted", undelivered);
}

static inline wk_workflow_answer wk_answer_out_of_memory(bool undelivered) {
    return wk_answer_local_failure("out of memory", undelivered);
}

#endif
