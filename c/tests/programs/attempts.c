/* The pauses of H7, which a real clock can only bound. */
#include "script.h"

#include "../../src/http_attempts.h"

static uint64_t pause_us;

static wk_attempts begin(uint64_t timeout_ms, uint32_t count) {
    wk_workflow_request request = {.timeout_ms = timeout_ms, .repeatable = true};
    return wk_attempts_begin(&request, count);
}

static bool again(wk_attempts *attempts, uint64_t retry_after_s) {
    return wk_attempts_again(attempts, &CALL_ERROR(FAILED, ""), retry_after_s, &pause_us);
}

static void the_backoff_doubles_to_two_seconds(void) {
    static const uint64_t backoffs_ms[] = {50, 100, 200, 400, 800, 1600, 2000, 2000};
    wk_attempts attempts = begin(WK_WORKFLOW_FOREVER, WK_COUNT(backoffs_ms) + 1);
    for (size_t i = 0; i < WK_COUNT(backoffs_ms); i++) {
        CHECK(again(&attempts, 0));
        CHECK(pause_us >= 500 * backoffs_ms[i] && pause_us <= 1000 * backoffs_ms[i]);
    }
    CHECK(!again(&attempts, 0));
}

static void jitter_covers_the_upper_half(void) {
    uint64_t shortest_us = UINT64_MAX, longest_us = 0;
    for (int i = 0; i < 1000; i++, now_us++) {
        wk_attempts attempts = begin(1000, 2);
        CHECK(again(&attempts, 0));
        shortest_us = wk_min(shortest_us, pause_us);
        longest_us = pause_us > longest_us ? pause_us : longest_us;
    }
    CHECK(shortest_us < 27000 && longest_us > 48000);
}

static void retry_after_is_honoured_unless_it_passes_the_deadline(void) {
    wk_attempts attempts = begin(3000, 9);
    CHECK(again(&attempts, 2) && pause_us == 2000000);
    CHECK(!again(&attempts, 3));
    attempts = begin(WK_WORKFLOW_FOREVER, 9);
    CHECK(!again(&attempts, UINT64_MAX));
}

int main(void) {
    (void)orders;
    the_backoff_doubles_to_two_seconds();
    jitter_covers_the_upper_half();
    retry_after_is_honoured_unless_it_passes_the_deadline();
    return 0;
}
