/* The test kit against a runner on the manual clock, at WKFLOW_URL. */
#include <wkflow/wasmkeep_test.h>

#include "check.h"

#define HOLDS(bytes, literal) \
    CHECK((bytes).len == sizeof literal - 1 && memcmp((bytes).ptr, literal, sizeof literal) == 0)
#define FAILS(call, reason) CHECK(!(call) && strstr(runner.error, reason))

#define ID "p 1?é%"

static const wk_workflow parcels = {.class_name = "parcels"};

static void a_history_is_typed(void) {
    wk_test_runner runner = {0};
    wk_test_stub(&runner, "parcels", WK_TEST_JSON([
        {"step": "weigh"}, {"step": "label"},
        {"wait": "paid", "ms": 60000, "on_payload": {"no": [{"fail": "said \"no\""}]}},
        {"wait": "fetched"}
    ]));
    wk_test_fail_step(&runner, "parcels/" ID, "weigh", "no \"scales\"", 1);
    wk_test_mock_step_json(&runner, "parcels", "weigh", WK_TEST_JSON({"kg": 0.1}));
    wk_test_mock_step(&runner, "parcels", "label", wk_bytes_of("\xff\0a", 3));
    wk_test_lose_reply(&runner, "parcels/" ID, "event", 1);
    uint64_t began;
    wk_test_now(&runner, &began);

    CHECK(wk_workflow_start(&parcels, wk_str(ID), wk_str("lamp"), NULL, NULL));
    CHECK(!wk_workflow_send_event(&parcels, wk_str(ID), wk_str("paid"), wk_str("\x80"), NULL));
    CHECK(wk_workflow_send_event(&parcels, wk_str(ID), wk_str("spare"), wk_str(""), NULL));
    bool moved = false;
    wk_test_advance_to_next(&runner, &moved);
    CHECK(moved);

    wk_test_history *history = wk_test_get_history(&runner, "parcels", ID);
    CHECK(history->state == WK_WORKFLOW_WAITING && history->wake_at == 0);
    CHECK(history->created_at == began && history->updated_at == began + 1000);
    CHECK_TEXT(history->waiting_for, "fetched");
    HOLDS(history->input, "lamp");
    HOLDS(history->output, "");
    CHECK(history->position_count == 4 && history->event_count == 2);

    const wk_test_position *weigh = history->positions, *label = weigh + 1, *paid = weigh + 2;
    CHECK_TEXT(weigh->kind, "step");
    CHECK_TEXT(weigh->name, "weigh");
    CHECK_TEXT(weigh->state, "done");
    CHECK(weigh->reached_at == began && weigh->ended_at == began + 1000);
    CHECK(weigh->attempts == 2 && weigh->has_result && weigh->is_json && !label->is_json);
    HOLDS(weigh->result, "{\"kg\":0.1}");
    HOLDS(label->result, "\xff\0a");
    CHECK(weigh->failure_count == 1 && weigh->failures[0].attempt == 1);
    CHECK_TEXT(weigh->failures[0].error, "no \"scales\"");
    CHECK(paid->wake_at == began + 61000 && !history->positions[3].has_result);
    CHECK_TEXT(history->events[0].name, "paid");
    HOLDS(history->events[0].payload, "\x80");
    CHECK(history->events[0].taken_by == 2 && history->events[1].taken_by == -1);
    wk_test_history_free(history);

    CHECK(wk_workflow_start(&parcels, wk_str("2"), wk_str(""), NULL, NULL));
    CHECK(wk_workflow_send_event(&parcels, wk_str("2"), wk_str("paid"), wk_str("no"), NULL));
    history = wk_test_get_history(&runner, "parcels", "2");
    CHECK(history->state == WK_WORKFLOW_FAILED);
    CHECK_TEXT(history->error, "said \"no\"");
    wk_test_history_free(history);
}

static void a_parent_and_its_child_name_each_other(void) {
    wk_test_runner runner = {0};
    const wk_workflow parents = {.class_name = "parents"};
    CHECK(wk_workflow_start(&parents, wk_str("1"), wk_str(""), NULL, NULL));
    wk_test_history *parent = wk_test_get_history(&runner, "parents", "1");
    wk_test_history *child = wk_test_get_history(&runner, "parcels", "p-1");
    CHECK_TEXT(parent->positions[0].child, "parcels/p-1");
    CHECK_TEXT(parent->waiting_for, "yes\nno");
    CHECK_TEXT(child->parent, "parents/1");
    wk_test_history_free(parent);
    wk_test_history_free(child);
}

static void a_number_of_any_size_stays_exact(void) {
    wk_test_runner runner = {0};
    const wk_workflow hashes = {.class_name = "hashes"};
    wk_test_stub(&runner, "hashes", WK_TEST_JSON([
        {"step": "hash"}, {"complete": {"json": 18446744073709551614}}
    ]));
    wk_test_mock_step_json(&runner, "hashes", "hash", " [18446744073709551615, 10.0]\n");
    CHECK(wk_workflow_start(&hashes, wk_str("1"), wk_str(""), NULL, NULL));
    wk_test_history *history = wk_test_get_history(&runner, "hashes", "1");
    HOLDS(history->positions[0].result, "[18446744073709551615,10.0]");
    HOLDS(history->output, "18446744073709551614");
    wk_test_history_free(history);
}

static void the_clock_and_any_other_route(void) {
    wk_test_runner runner = {0};
    uint64_t before, after;
    wk_test_now(&runner, &before);
    wk_test_advance(&runner, 5000000000);
    wk_test_now(&runner, &after);
    CHECK(after - before == 5000000000);

    char *answer;
    wk_test_control(&runner, "GET", "/mocks", NULL, &answer);
    CHECK(strstr(answer, "\"unmatched\": []"));
    free(answer);
    wk_test_control(&runner, "POST", "/clock/next", NULL, NULL);
}

static void a_failure_names_its_cause(void) {
    wk_test_runner runner = {.return_errors = true};
    FAILS(wk_test_stub(&runner, "a", "[\n{\"step\" 1}]"), "the stub is not JSON: line 2");
    FAILS(wk_test_stub(&runner, "a", "[{\"sleep\": \"b\"}]"), "workflow[0]: \"ms\" is missing");
    FAILS(wk_test_stub(&runner, "\xff", "[]"), "Invalid UTF-8");
    FAILS(wk_test_mock_step_json(&runner, "parcels", "a", "text"), "the result is not JSON");
    FAILS(wk_test_lose_reply(&runner, "parcels", "send", 1), "start, status, event, cancel");
    FAILS(wk_test_get_history(&runner, "parcels", "missing"), "HTTP 404");
    runner.token = "wrong";
    FAILS(wk_test_advance(&runner, 1), "POST /clock/advance: HTTP 401");
    runner.url = "";
    FAILS(wk_test_advance(&runner, 1), "wkflow-runner exec");
    wk_test_history_free(NULL);
}

int main(void) {
    a_history_is_typed();
    a_parent_and_its_child_name_each_other();
    a_number_of_any_size_stays_exact();
    the_clock_and_any_other_route();
    a_failure_names_its_cause();
    return 0;
}
