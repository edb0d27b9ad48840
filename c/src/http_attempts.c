#include "http_attempts.h"

#ifdef WK_WITH_CURL

#include "call.h"
#include "clock.h"

#define FIRST_BACKOFF_US 50000
#define LONGEST_BACKOFF_US 2000000

wk_attempts wk_attempts_begin(const wk_workflow_request *request, uint32_t count) {
    return (wk_attempts){.deadline_us = wk_deadline_us(request->timeout_ms),
                         .backoff_us = FIRST_BACKOFF_US,
                         .left = count,
                         .repeatable = request->repeatable,
                         .undelivered = true};
}

/* From the upper half of the backoff. Hashing the time and a stack address spreads threads and
 * processes apart with no shared state, and leaves the program's rand() alone. */
static uint64_t jittered_us(const wk_attempts *attempts) {
    uint64_t hash = (wk_clock_now_us() ^ (uintptr_t)attempts) * UINT64_C(0x9E3779B97F4A7C15);
    uint64_t half_us = attempts->backoff_us / 2;
    return half_us + (hash >> 32) % (half_us + 1);
}

bool wk_attempts_again(wk_attempts *attempts, wk_workflow_answer *answer, uint64_t retry_after_s,
                       uint64_t *pause_us) {
    bool is_safe = attempts->repeatable || answer->undelivered || wk_answer_nothing_ran(answer);
    attempts->undelivered &= answer->undelivered; /* E9 speaks of every attempt. */
    answer->undelivered = attempts->undelivered;
    if (!is_safe || !wk_answer_is_transient(answer) || --attempts->left == 0)
        return false;

    uint64_t asked_us = retry_after_s > UINT64_MAX / 1000000 ? UINT64_MAX : retry_after_s * 1000000;
    uint64_t backoff_us = jittered_us(attempts);
    *pause_us = asked_us > backoff_us ? asked_us : backoff_us;
    attempts->backoff_us = wk_min(2 * attempts->backoff_us, LONGEST_BACKOFF_US);
    return *pause_us < wk_left_us(attempts->deadline_us);
}

#endif
