/* What the header promises of the operations, beyond what conformance cases can see. */
#include "script.h"

#include "../../src/address.h"

static wk_workflow_status status;
static wk_workflow_error error;

static void progress_is_owned_and_may_be_none_or_empty(void) {
    wk_workflow_value value;
    SCRIPT(ANSWER(200, U64("\0") NOTHING), ANSWER(200, U64("\1") NOTHING),
           ANSWER(200, U64("\1") "\0\0\0\3a\0b"));
    CHECK(wk_workflow_get_progress(&orders, wk_str("a"), &value, NULL) && !value.ptr);
    CHECK(wk_workflow_get_progress(&orders, wk_str("a"), &value, NULL) && value.ptr && !value.len);
    wk_workflow_value_free(&value);
    CHECK(wk_workflow_get_progress(&orders, wk_str("a"), &value, NULL));
    CHECK(value.len == 3 && memcmp(value.ptr, "a\0b", 4) == 0);
    wk_workflow_value_free(&value);
    wk_workflow_value_free(&value);
    CHECK(wk_workflow_get_progress(&orders, wk_str("a"), NULL, NULL));
}

static void a_null_pointer_is_empty_whatever_its_length(void) {
    wk_bytes null = {NULL, SIZE_MAX};
    SCRIPT((wk_workflow_answer){.status = 200, .body = null});
    CHECK(wk_workflow_send_event(&orders, wk_str("a"), null, null, &error));
    CHECK_TEXT(script.last_request, "orders/a POST /wasmkeep-workflow/v1/event?name=");
    CHECK(script.last.body.len == 0);
    CHECK(!wk_workflow_cancel(&orders, null, NULL, &error));
    CHECK_TEXT(error.message,
               "invalid address orders/: invalid actor address: name must be 1 to 256 bytes");
    CHECK(!wk_workflow_cancel(NULL, wk_str("a"), NULL, &error) && error.undelivered);
    CHECK(!wk_workflow_cancel(&(wk_workflow){0}, wk_str("a"), NULL, &error) && error.undelivered);
    CHECK(script.calls == 1);
}

static void a_status_owns_nul_terminated_bytes(void) {
    SCRIPT(ANSWER(200, WAITING_FRAME), ANSWER(200, COMPLETED_FRAME));
    CHECK(wk_workflow_get_status(&orders, wk_str("a"), &status, NULL));
    CHECK(status.state == WK_WORKFLOW_WAITING && status.wake_at == 42 && status.positions == 3);
    CHECK(status.waiting_count == 2 && !status.has_output);
    CHECK_TEXT(status.waiting_for[0].ptr, "approved");
    CHECK_TEXT(status.waiting_for[1].ptr, "paid");
    CHECK_TEXT(status.output.ptr, "");
    CHECK_TEXT(status.error.ptr, "");
    wk_workflow_status_free(&status);

    CHECK(wk_workflow_get_status(&orders, wk_str("a"), &status, NULL));
    CHECK(status.waiting_for && status.waiting_count == 0 && status.has_output);
    CHECK(status.output.len == 3 && memcmp(status.output.ptr, "a\0b", 4) == 0);
    wk_workflow_status_free(&status);
    wk_workflow_status_free(&status);
    wk_workflow_status_free(NULL);
}

static void success_and_failure_each_leave_the_other_alone(void) {
    SCRIPT(ANSWER(404, "gone"), ANSWER(200, WAITING_FRAME));
    status = (wk_workflow_status){.positions = 99};
    CHECK(!wk_workflow_get_status(&orders, wk_str("a"), &status, &error));
    CHECK(status.positions == 99);
    CHECK(wk_workflow_get_status(&orders, wk_str("a"), &status, &error));
    CHECK(error.kind == WK_WORKFLOW_UNKNOWN && error.status == 0 && !error.undelivered);
    CHECK_TEXT(error.message, "no such workflow instance");
    wk_workflow_status_free(&status);
}

static void a_transport_cannot_bring_a_fifth_kind_or_a_huge_body(void) {
    SCRIPT((wk_workflow_answer){.outcome = (wk_workflow_outcome)7, .body = BYTES("new")});
    CHECK(!wk_workflow_cancel(&orders, wk_str("a"), NULL, &error));
    CHECK_TEXT(error.message, "call to orders/a failed: new");

    char *huge = calloc(WK_MAX_BODY_BYTES + 1, 1);
    SCRIPT((wk_workflow_answer){.status = 200, .body = {huge, WK_MAX_BODY_BYTES + 1}});
    CHECK(!wk_workflow_cancel(&orders, wk_str("a"), NULL, &error) && !error.undelivered);
    CHECK_TEXT(error.message, "call to orders/a: body too large");
    free(huge);
}

int main(void) {
    progress_is_owned_and_may_be_none_or_empty();
    a_null_pointer_is_empty_whatever_its_length();
    a_status_owns_nul_terminated_bytes();
    success_and_failure_each_leave_the_other_alone();
    a_transport_cannot_bring_a_fifth_kind_or_a_huge_body();
    CHECK_TEXT(wk_workflow_state_name((wk_workflow_state)5), "invalid");
    return 0;
}
