/* The jitter of H7, which a real clock hides. */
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

int main(void) {
    (void)orders;
    jitter_covers_the_upper_half();
    return 0;
}
