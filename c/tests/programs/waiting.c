/* The pauses of waits and retries, to the microsecond. */
#include "script.h"

#include "../../src/http_attempts.h"

static wk_workflow_status status;
static wk_workflow_error error;
static bool reached;
static uint64_t took_us;

static bool wait_for(uint64_t timeout_ms) {
    wk_workflow_status_free(&status);
    uint64_t began_us = now_us;
    bool succeeded =
        wk_workflow_wait(&orders, wk_str("a"), wk_str(NULL), timeout_ms, &status, &reached, &error);
    took_us = now_us - began_us;
    return succeeded;
}

static void polls_slow_down_and_look_once_more_before_the_deadline(void) {
    SCRIPT(ANSWER(200, WAITING_FRAME));
    CHECK(wait_for(60000) && !reached && status.positions == 3 && took_us == 60000000);
    const uint64_t *at_us = script.called_at_us;
    CHECK(at_us[1] - at_us[0] == 1000 && at_us[2] - at_us[1] == 1500);
    CHECK(at_us[30] - at_us[29] == 1000000);
    CHECK(now_us - at_us[script.calls - 1] < 20000 && script.last.timeout_ms <= 20);
}

static void a_wait_of_zero_or_for_ever_keeps_the_clients_timeout(void) {
    SCRIPT(ANSWER(200, WAITING_FRAME), ANSWER(200, COMPLETED_FRAME));
    CHECK(wait_for(0) && !reached && script.last.timeout_ms == 30000);
    CHECK(wait_for(WK_WORKFLOW_FOREVER) && reached && script.last.timeout_ms == 30000);
}

static void a_lasting_error_leaves_no_status_to_free(void) {
    SCRIPT(ANSWER(200, WAITING_FRAME), ANSWER(404, ""));
    CHECK(!wait_for(1000) && script.calls == 2 && !status.waiting_for);
}

static void a_result_that_is_late_is_an_error_with_the_last_status(void) {
    SCRIPT(ANSWER(200, WAITING_FRAME));
    wk_workflow_status last;
    CHECK(!wk_workflow_result(&orders, wk_str("a"), 1000, NULL, &last, &error));
    CHECK_TEXT(error.message, "orders/a did not finish in time: it is waiting");
    CHECK(error.kind == WK_WORKFLOW_CALL && last.positions == 3);
    wk_workflow_status_free(&last);
}

static void jitter_covers_the_upper_half_of_the_backoff(void) {
    uint64_t pause_us, shortest_us = UINT64_MAX, longest_us = 0;
    wk_workflow_request request = {.timeout_ms = 1000, .repeatable = true};
    for (int i = 0; i < 1000; i++, now_us++) {
        wk_attempts attempts = wk_attempts_begin(&request, 2);
        CHECK(wk_attempts_again(&attempts, &CALL_ERROR(FAILED, ""), 0, &pause_us));
        shortest_us = wk_min(shortest_us, pause_us);
        longest_us = pause_us > longest_us ? pause_us : longest_us;
    }
    CHECK(shortest_us < 27000 && longest_us > 48000);
}

int main(void) {
    a_result_that_is_late_is_an_error_with_the_last_status();
    polls_slow_down_and_look_once_more_before_the_deadline();
    a_wait_of_zero_or_for_ever_keeps_the_clients_timeout();
    a_lasting_error_leaves_no_status_to_free();
    jitter_covers_the_upper_half_of_the_backoff();
    return 0;
}
