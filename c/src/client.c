/* The four operations (Q) and waiting (W). */
#include "address.h"
#include "allocator.h"
#include "call.h"
#include "clock.h"
#include "errors.h"
#include "text.h"
#include "wire.h"

#define DEFAULT_TIMEOUT_MS 30000
#define FIRST_POLL_US 1000
#define LONGEST_POLL_US 1000000
#define LAST_POLL_US 20000 /* With less time left than this, a poll would hardly be answered. */

typedef struct {
    const char *method;
    const char *path;
    wk_bytes body;
    bool is_event;
    wk_bytes event_name;
    uint64_t limit_ms; /* A wait's own limit on the call, or 0. */
} operation;

typedef enum { SUCCEEDED, FAILED_FOR_NOW, FAILED } ending;

/* Callers may build a wk_bytes by hand, with NULL and any length. */
static wk_bytes or_empty(wk_bytes bytes) { return bytes.ptr ? bytes : wk_str(""); }

static wk_workflow_answer call_transport(const wk_workflow *client, wk_address address,
                                         const operation *op, const char *path) {
    char joined[WK_MAX_ADDRESS_BYTES + 1] = "";
    memcpy(joined, address.class_name.ptr, address.class_name.len);
    joined[address.class_name.len] = '/';
    memcpy(joined + address.class_name.len + 1, address.id.ptr, address.id.len);

    uint64_t timeout_ms = client->timeout_ms ? client->timeout_ms : DEFAULT_TIMEOUT_MS;
    wk_workflow_request request = {
        .address = joined,
        .method = op->method,
        .path = path,
        .body = or_empty(op->body),
        .timeout_ms = op->limit_ms ? wk_min(timeout_ms, op->limit_ms) : timeout_ms,
        .repeatable = !op->is_event,
    };
    wk_workflow_answer answer = {0};
    if (client->transport.call)
        client->transport.call(client->transport.user, &request, &answer);
    else
        wk_default_call(NULL, &request, &answer);

    answer.body = or_empty(answer.body);
    if (answer.outcome == WK_WORKFLOW_ANSWERED && answer.body.len > WK_MAX_BODY_BYTES) {
        wk_answer_release(&answer);
        answer.outcome = WK_WORKFLOW_CALL_TOO_LARGE;
    }
    return answer;
}

/* Makes the call, unless it breaks an A rule. The caller releases the answer. */
static wk_workflow_answer call(const wk_workflow *client, wk_address address, const operation *op) {
    const char *problem = wk_address_problem(address);
    if (problem)
        return (wk_workflow_answer){.outcome = WK_WORKFLOW_CALL_INVALID_ADDRESS,
                                    .undelivered = true,
                                    .body = wk_str(problem)};
    if (or_empty(op->body).len > WK_MAX_BODY_BYTES || op->event_name.len > WK_MAX_EVENT_NAME_BYTES)
        return (wk_workflow_answer){.outcome = WK_WORKFLOW_CALL_TOO_LARGE, .undelivered = true};
    if (!op->is_event)
        return call_transport(client, address, op, op->path);

    char *path = wk_wire_event_path(op->event_name);
    if (!path)
        return wk_answer_out_of_memory(true);
    wk_workflow_answer answer = call_transport(client, address, op, path);
    wk_memory_free(path);
    return answer;
}

/* Whether the answer is a success. If not, it is left as the one to report. */
static bool accept_answer(const operation *op, wk_workflow_answer *answer,
                          wk_workflow_status *status) {
    if (answer->outcome != WK_WORKFLOW_ANSWERED || answer->status != 200)
        return false;
    if (op->is_event)
        return true;
    wk_frame frame;
    if (!wk_wire_read_frame(answer->body, &frame))
        return false;
    if (!status || wk_wire_copy_status(&frame, status))
        return true;
    wk_answer_release(answer);
    *answer = wk_answer_out_of_memory(false);
    return false;
}

static ending perform(const wk_workflow *client, wk_bytes id, const operation *op,
                      wk_workflow_status *status, wk_workflow_error *error) {
    /* A NULL client has no class, so it stops at A1. */
    wk_address address = {wk_str(client ? client->class_name : NULL), or_empty(id)};
    wk_workflow_answer answer = call(client, address, op);
    ending end = SUCCEEDED;
    if (!accept_answer(op, &answer, status)) {
        wk_error_of_answer(error, address, &answer);
        end = wk_answer_is_transient(&answer) ? FAILED_FOR_NOW : FAILED;
    }
    wk_answer_release(&answer);
    return end;
}

wk_workflow wk_workflow_client(const char *class_name) {
    return (wk_workflow){.class_name = class_name};
}

bool wk_workflow_start(const wk_workflow *client, wk_bytes id, wk_bytes input,
                       wk_workflow_status *status, wk_workflow_error *error) {
    operation op = {.method = "POST", .path = WK_PATH_START, .body = input};
    return perform(client, id, &op, status, error) == SUCCEEDED;
}

bool wk_workflow_get_status(const wk_workflow *client, wk_bytes id, wk_workflow_status *status,
                            wk_workflow_error *error) {
    operation op = {.method = "GET", .path = WK_PATH_STATUS};
    return perform(client, id, &op, status, error) == SUCCEEDED;
}

bool wk_workflow_send_event(const wk_workflow *client, wk_bytes id, wk_bytes name, wk_bytes payload,
                            wk_workflow_error *error) {
    operation op = {
        .method = "POST", .body = payload, .is_event = true, .event_name = or_empty(name)};
    return perform(client, id, &op, NULL, error) == SUCCEEDED;
}

bool wk_workflow_cancel(const wk_workflow *client, wk_bytes id, wk_workflow_status *status,
                        wk_workflow_error *error) {
    operation op = {.method = "POST", .path = WK_PATH_CANCEL};
    return perform(client, id, &op, status, error) == SUCCEEDED;
}

/* W1 */
static bool is_reached(const wk_workflow_status *status, wk_bytes event) {
    for (size_t i = 0; i < status->waiting_count; i++)
        if (wk_bytes_equal(status->waiting_for[i], event))
            return true;
    return wk_workflow_state_is_finished(status->state);
}

/* Sleeps before the next poll (W2). False if there is no time for one. */
static bool pause_until_next_poll(uint64_t deadline_us, uint64_t *interval_us) {
    uint64_t left_us = wk_left_us(deadline_us);
    if (left_us < LAST_POLL_US) {
        if (left_us > 0)
            wk_clock_sleep_us(left_us);
        return false;
    }
    /* Never more than half of what is left, so that a late change is still seen. */
    wk_clock_sleep_us(wk_min(*interval_us, left_us / 2));
    *interval_us = wk_min(*interval_us + *interval_us / 2, LONGEST_POLL_US);
    return true;
}

bool wk_workflow_wait(const wk_workflow *client, wk_bytes id, wk_bytes event, uint64_t timeout_ms,
                      wk_workflow_status *status, bool *reached, wk_workflow_error *error) {
    uint64_t deadline_us = wk_deadline_us(timeout_ms);
    uint64_t interval_us = FIRST_POLL_US;
    wk_workflow_status last = {0};
    wk_workflow_error last_error = {0};
    bool has_status = false;
    bool is_there = false;
    do {
        operation op = {.method = "GET",
                        .path = WK_PATH_STATUS,
                        .limit_ms = timeout_ms ? wk_left_ms(deadline_us) : 0};
        wk_workflow_status polled;
        wk_workflow_error failure;
        ending end = perform(client, id, &op, &polled, &failure);
        if (end == SUCCEEDED) {
            wk_workflow_status_free(&last);
            last = polled;
            has_status = true;
            is_there = is_reached(&last, or_empty(event));
        } else if (end == FAILED) {
            last_error = failure;
            has_status = false;
            break;
        } else if (last_error.kind == WK_WORKFLOW_OK || wk_left_us(deadline_us) > 0) {
            last_error = failure; /* The wait's own deadline never hides an earlier failure. */
        }
    } while (!is_there && pause_until_next_poll(deadline_us, &interval_us));

    if (has_status && reached)
        *reached = is_there;
    if (has_status && status)
        *status = last;
    else
        wk_workflow_status_free(&last);
    if (!has_status && error)
        *error = last_error;
    return has_status;
}
