#include "errors.h"

#include "text.h"

/* E5: each message is `before`, the address, `after`, and for some the detail. */
static const struct {
    const char *before;
    const char *after;
    bool has_detail;
} call_messages[] = {
    [WK_WORKFLOW_CALL_INVALID_ADDRESS] = {"invalid address ", ": ", true},
    [WK_WORKFLOW_CALL_REENTRANT] = {"call to ",
                                    " would re-enter an actor already in this call chain", false},
    [WK_WORKFLOW_CALL_TOO_LARGE] = {"call to ", ": body too large", false},
    [WK_WORKFLOW_CALL_TIMEOUT] = {"call to ", " timed out", false},
    [WK_WORKFLOW_CALL_FAILED] = {"call to ", " failed: ", true},
};

/* Sets everything but the words, and returns the message to add them to. */
static wk_text begin(wk_workflow_error *error, wk_workflow_error_kind kind) {
    *error = (wk_workflow_error){.kind = kind};
    return wk_text_in(error->message, sizeof error->message);
}

static void set_fixed(wk_workflow_error *error, wk_workflow_error_kind kind, const char *words) {
    wk_text message = begin(error, kind);
    wk_text_add(&message, words);
}

static void set_refused(wk_workflow_error *error, uint16_t status, wk_bytes body) {
    wk_text message = begin(error, WK_WORKFLOW_REFUSED);
    error->status = status;
    wk_text_add(&message, "refused (");
    wk_text_add_number(&message, status);
    wk_text_add(&message, "): ");
    wk_text_add_replacing(&message, wk_text_trim(body), WK_REPLACE_NUL);
}

/* E7 */
static void add_address(wk_text *message, wk_address address) {
    char buffer[WK_MAX_ADDRESS_BYTES + 1];
    wk_text shown = wk_text_in(buffer, sizeof buffer);
    wk_text_add_replacing(&shown, address.class_name, WK_REPLACE_CONTROL);
    wk_text_add(&shown, "/");
    wk_text_add_replacing(&shown, address.id, WK_REPLACE_CONTROL);
    wk_text_add(message, buffer);
}

static void set_call(wk_workflow_error *error, wk_address address,
                     const wk_workflow_answer *answer) {
    size_t row = (size_t)answer->outcome;
    if (row >= WK_COUNT(call_messages))
        row = WK_WORKFLOW_CALL_FAILED;
    wk_text message = begin(error, WK_WORKFLOW_CALL);
    error->undelivered = answer->undelivered;
    wk_text_add(&message, call_messages[row].before);
    add_address(&message, address);
    wk_text_add(&message, call_messages[row].after);
    if (call_messages[row].has_detail)
        wk_text_add_replacing(&message, answer->body, WK_REPLACE_NUL);
}

void wk_error_of_answer(wk_workflow_error *error, wk_address address, wk_route route,
                        const wk_workflow_answer *answer) {
    if (!error)
        return;
    /* On a route of our own, a 404 may mean that the class does not have the route (X6). */
    bool is_progress = route == WK_PROGRESS_ROUTE;
    bool is_ours = is_progress || route == WK_KEYED_EVENT_ROUTE;
    if (answer->outcome != WK_WORKFLOW_ANSWERED)
        set_call(error, address, answer);
    else if (answer->status == 404 &&
             (!is_ours || wk_bytes_equal(answer->body, wk_str("no such workflow instance\n"))))
        set_fixed(error, WK_WORKFLOW_UNKNOWN, "no such workflow instance");
    else if (answer->status == 404 && wk_bytes_equal(answer->body, wk_str("not a workflow path\n")))
        set_refused(error, 404,
                    wk_str(is_progress ? "the class does not support progress"
                                       : "the class does not support events with a key"));
    else if (answer->status == 409)
        set_fixed(error, WK_WORKFLOW_FINISHED, "the workflow instance has finished");
    else if (answer->status == 200)
        set_refused(error, 200, wk_str(is_progress ? "malformed progress" : "malformed status"));
    else
        set_refused(error, answer->status, answer->body);
}

void wk_error_of_result(wk_workflow_error *error, wk_address address,
                        const wk_workflow_status *status) {
    if (!error)
        return;
    if (status->state == WK_WORKFLOW_CANCELLED) {
        set_fixed(error, WK_WORKFLOW_FINISHED, "the workflow was cancelled");
        return;
    }
    bool has_failed = status->state == WK_WORKFLOW_FAILED;
    wk_text message = begin(error, has_failed ? WK_WORKFLOW_FINISHED : WK_WORKFLOW_CALL);
    if (has_failed) {
        wk_text_add(&message, "the workflow failed: ");
        wk_text_add(&message, status->error.len ? "" : "no reason given");
    } else {
        add_address(&message, address);
        wk_text_add(&message, " did not finish in time: it is ");
        wk_text_add(&message, wk_workflow_state_name(status->state));
        wk_text_add(&message, status->error.len ? ", " : "");
    }
    wk_text_add_replacing(&message, status->error, WK_REPLACE_NUL);
}

void wk_error_of_setting(wk_workflow_error *error, const char *message) {
    if (!error)
        return;
    set_fixed(error, WK_WORKFLOW_CALL, message);
    error->undelivered = true;
}
