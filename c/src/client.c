/* The operations (Q, X) and waiting (W). */
#include "address.h"
#include "allocator.h"
#include "call.h"
#include "clock.h"
#include "errors.h"
#include "interrupt.h"
#include "text.h"
#include "wire.h"

#define DEFAULT_TIMEOUT_MS 30000
#define FIRST_POLL_US 1000
#define LONGEST_POLL_US 1000000
#define LAST_POLL_US 20000 /* With less time left than this, a poll would hardly be answered. */

typedef struct {
    const char *method;
    const char *path; /* NULL for an event, whose path holds its name. */
    wk_bytes body;
    wk_route route;
    wk_bytes event_name;
    wk_bytes key;
    uint64_t limit_ms; /* A wait's own limit on the call, or 0. */
    /* Where the answer goes, if anywhere. */
    wk_workflow_status *status;
    wk_workflow_value *progress;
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
        .repeatable = op->route != WK_EVENT_ROUTE,
        .interrupter = client->interrupter,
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

/* Makes the call, unless it breaks a limit. The caller releases the answer. */
static wk_workflow_answer call(const wk_workflow *client, wk_address address, const operation *op) {
    if (op->route == WK_KEYED_EVENT_ROUTE && (op->key.len == 0 || op->key.len > WK_MAX_KEY_BYTES))
        return (wk_workflow_answer){.status = 400, /* As the instance would answer (X2). */
                                    .body = wk_str("event key must be 1 to 512 bytes")};
    const char *problem = wk_address_problem(address);
    if (problem)
        return (wk_workflow_answer){.outcome = WK_WORKFLOW_CALL_INVALID_ADDRESS,
                                    .undelivered = true,
                                    .body = wk_str(problem)};
    if (or_empty(op->body).len > WK_MAX_BODY_BYTES || op->event_name.len > WK_MAX_EVENT_NAME_BYTES)
        return (wk_workflow_answer){.outcome = WK_WORKFLOW_CALL_TOO_LARGE, .undelivered = true};
    if (wk_workflow_is_interrupted(client->interrupter))
        return wk_answer_interrupted(true);
    if (op->path)
        return call_transport(client, address, op, op->path);

    char *path = wk_wire_event_path(op->event_name, op->key);
    if (!path)
        return wk_answer_out_of_memory(true);
    wk_workflow_answer answer = call_transport(client, address, op, path);
    wk_memory_free(path);
    return answer;
}

/* Whether the answer is a success. If not, it is left as the one to report. */
static bool accept_answer(const operation *op, wk_workflow_answer *answer) {
    if (answer->outcome != WK_WORKFLOW_ANSWERED || answer->status != 200)
        return false;
    wk_frame frame = {0};
    wk_bytes progress = {0};
    if ((op->route == WK_STATUS_ROUTE && !wk_wire_read_frame(answer->body, &frame)) ||
        (op->route == WK_PROGRESS_ROUTE && !wk_wire_read_progress(answer->body, &progress)))
        return false;
    if ((!op->status || wk_wire_copy_status(&frame, op->status)) &&
        (!op->progress || wk_wire_copy_value(progress, op->progress)))
        return true;
    wk_answer_release(answer);
    *answer = wk_answer_out_of_memory(false);
    return false;
}

static ending perform(const wk_workflow *client, wk_bytes id, const operation *op,
                      wk_workflow_error *error) {
    /* A NULL client has no class, so it stops at A1. */
    wk_address address = {wk_str(client ? client->class_name : NULL), or_empty(id)};
    wk_workflow_answer answer = call(client, address, op);
    ending end = SUCCEEDED;
    if (!accept_answer(op, &answer)) {
        wk_error_of_answer(error, address, op->route, &answer);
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
    operation op = {.method = "POST", .path = WK_PATH_START, .body = input, .status = status};
    return perform(client, id, &op, error) == SUCCEEDED;
}

bool wk_workflow_get_status(const wk_workflow *client, wk_bytes id, wk_workflow_status *status,
                            wk_workflow_error *error) {
    operation op = {.method = "GET", .path = WK_PATH_STATUS, .status = status};
    return perform(client, id, &op, error) == SUCCEEDED;
}

bool wk_workflow_send_event(const wk_workflow *client, wk_bytes id, wk_bytes name, wk_bytes payload,
                            wk_workflow_error *error) {
    operation op = {
        .method = "POST", .body = payload, .route = WK_EVENT_ROUTE, .event_name = or_empty(name)};
    return perform(client, id, &op, error) == SUCCEEDED;
}

bool wk_workflow_send_keyed_event(const wk_workflow *client, wk_bytes id, wk_bytes name,
                                  wk_bytes payload, wk_bytes key, wk_workflow_error *error) {
    operation op = {.method = "POST",
                    .body = payload,
                    .route = WK_KEYED_EVENT_ROUTE,
                    .event_name = or_empty(name),
                    .key = or_empty(key)};
    return perform(client, id, &op, error) == SUCCEEDED;
}

bool wk_workflow_get_progress(const wk_workflow *client, wk_bytes id, wk_workflow_value *progress,
                              wk_workflow_error *error) {
    operation op = {.method = "GET",
                    .path = WK_PATH_PROGRESS,
                    .route = WK_PROGRESS_ROUTE,
                    .progress = progress};
    return perform(client, id, &op, error) == SUCCEEDED;
}

bool wk_workflow_cancel(const wk_workflow *client, wk_bytes id, wk_workflow_status *status,
                        wk_workflow_error *error) {
    operation op = {.method = "POST", .path = WK_PATH_CANCEL, .status = status};
    return perform(client, id, &op, error) == SUCCEEDED;
}

/* W1 */
static bool is_reached(const wk_workflow_status *status, wk_bytes event) {
    for (size_t i = 0; i < status->waiting_count; i++)
        if (wk_bytes_equal(status->waiting_for[i], event))
            return true;
    return wk_workflow_state_is_finished(status->state);
}

/* Sleeps before the next poll (W2). False if there is no time for one. */
static bool pause_until_next_poll(const wk_workflow *client, uint64_t deadline_us,
                                  uint64_t *interval_us) {
    uint64_t left_us = wk_left_us(deadline_us);
    if (left_us < LAST_POLL_US) {
        wk_pause(left_us, client->interrupter);
        return false;
    }
    /* Never more than half of what is left, so that a late change is still seen. */
    wk_pause(wk_min(*interval_us, left_us / 2), client->interrupter);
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
        wk_workflow_status polled;
        operation op = {.method = "GET",
                        .path = WK_PATH_STATUS,
                        .limit_ms = timeout_ms ? wk_left_ms(deadline_us) : 0,
                        .status = &polled};
        wk_workflow_error failure;
        ending end = perform(client, id, &op, &failure);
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
    } while (!is_there && pause_until_next_poll(client, deadline_us, &interval_us));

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

bool wk_workflow_result(const wk_workflow *client, wk_bytes id, uint64_t timeout_ms,
                        wk_workflow_value *output, wk_workflow_status *last,
                        wk_workflow_error *error) {
    wk_workflow_status status = {0};
    bool succeeded = false;
    if (wk_workflow_wait(client, id, wk_str(""), timeout_ms, &status, NULL, error)) {
        wk_address address = {wk_str(client->class_name), id};
        wk_workflow_answer no_memory = wk_answer_out_of_memory(false);
        if (status.state != WK_WORKFLOW_COMPLETED)
            wk_error_of_result(error, address, &status);
        else if (output && !wk_wire_copy_value(status.output, output))
            wk_error_of_answer(error, address, WK_STATUS_ROUTE, &no_memory);
        else
            succeeded = true;
    }
    if (last)
        *last = status;
    else
        wk_workflow_status_free(&status);
    return succeeded;
}
