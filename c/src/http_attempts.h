/* The attempts at one call: whether there is another, and after how long (H6 to H8). No I/O.
 *
 *     An attempt ended with                     Any other operation     Event with no key
 *     no connection                             again                   again
 *     the host's 429 or 503 with Retry-After    again                   again
 *     any other failure that may pass           again                   stop
 *     anything else                             stop                    stop
 */
#ifndef WKFLOW_HTTP_ATTEMPTS_H
#define WKFLOW_HTTP_ATTEMPTS_H

#include "internal.h"

typedef struct {
    uint64_t deadline_us;
    uint64_t backoff_us;
    uint32_t left;
    bool repeatable;
    bool undelivered; /* True of every attempt so far. */
} wk_attempts;

wk_attempts wk_attempts_begin(const wk_workflow_request *request, uint32_t count);

/* Whether to try again, after `*pause_us`. If not, `answer` is made the call's final one. */
bool wk_attempts_again(wk_attempts *attempts, wk_workflow_answer *answer, uint64_t retry_after_s,
                       uint64_t *pause_us);

#endif
