/* The W rules, to the microsecond. */
#include "script.h"

static wk_workflow_status status;
static wk_workflow_error error;
static bool reached;
static uint64_t took_us;

static bool wait_for(const char *event, uint64_t timeout_ms) {
    wk_workflow_status_free(&status);
    uint64_t began_us = now_us;
    bool succeeded = wk_workflow_wait(&orders, wk_str("a"), wk_str(event), timeout_ms, &status,
                                      &reached, &error);
    took_us = now_us - began_us;
    return succeeded;
}

static void it_ends_at_the_event_or_at_the_end(void) {
    SCRIPT(ANSWER(200, WAITING_FRAME), ANSWER(200, COMPLETED_FRAME));
    CHECK(wait_for("paid", 1000) && reached && took_us == 0);
    SCRIPT(ANSWER(200, WAITING_FRAME), ANSWER(200, COMPLETED_FRAME));
    CHECK(wait_for("pai", WK_WORKFLOW_FOREVER) && reached && took_us == 1000);
    CHECK(status.state == WK_WORKFLOW_COMPLETED && script.last.timeout_ms == 30000);
    CHECK(wk_workflow_wait(&orders, wk_str("a"), wk_str(NULL), 1000, NULL, NULL, NULL));
}

static void polls_slow_down_and_look_once_more_before_the_deadline(void) {
    SCRIPT(ANSWER(200, WAITING_FRAME));
    CHECK(wait_for(NULL, 60000) && !reached && status.positions == 3 && took_us == 60000000);
    const uint64_t *at_us = script.called_at_us;
    CHECK(at_us[1] - at_us[0] == 1000 && at_us[2] - at_us[1] == 1500);
    CHECK(at_us[30] - at_us[29] == 1000000);
    CHECK(now_us - at_us[script.calls - 1] < 20000 && script.last.timeout_ms <= 20);
}

static void a_wait_of_zero_is_one_ordinary_call(void) {
    SCRIPT(ANSWER(200, WAITING_FRAME));
    CHECK(wait_for(NULL, 0) && !reached && script.calls == 1 && script.last.timeout_ms == 30000);
}

static void other_errors_end_it_at_once(void) {
    wk_workflow_answer endings[] = {
        ANSWER(404, ""),
        ANSWER(503, "no Retry-After"),
        ANSWER(200, "junk"),
        CALL_ERROR(REENTRANT, ""),
        {.outcome = WK_WORKFLOW_CALL_FAILED, .permanent = true},
    };
    for (size_t i = 0; i < WK_COUNT(endings); i++) {
        SCRIPT(ANSWER(200, WAITING_FRAME), endings[i]);
        reached = true;
        CHECK(!wait_for(NULL, 1000) && script.calls == 2 && !status.waiting_for && reached);
    }
}

static void a_result_that_is_late_is_an_error_with_the_last_status(void) {
    SCRIPT(ANSWER(200, WAITING_FRAME));
    wk_workflow_status last;
    CHECK(!wk_workflow_result(&orders, wk_str("a"), 1000, NULL, &last, &error));
    CHECK_TEXT(error.message, "orders/a did not finish in time: it is waiting");
    CHECK(error.kind == WK_WORKFLOW_CALL && last.positions == 3);
    wk_workflow_status_free(&last);
}

int main(void) {
    a_result_that_is_late_is_an_error_with_the_last_status();
    it_ends_at_the_event_or_at_the_end();
    polls_slow_down_and_look_once_more_before_the_deadline();
    a_wait_of_zero_is_one_ordinary_call();
    other_errors_end_it_at_once();
    return 0;
}
