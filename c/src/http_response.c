#include "http_response.h"

#ifdef WK_WITH_CURL

#include "address.h"
#include "allocator.h"
#include "ascii.h"
#include "call.h"
#include "text.h"

#define MAX_STRANGER_TEXT_BYTES 200

enum { RELAYED = 1, CALL_ERROR = 2, RETRY_AFTER = 4 };

static const char *const call_error_kinds[] = {
    [WK_WORKFLOW_CALL_INVALID_ADDRESS] = "invalid-address",
    [WK_WORKFLOW_CALL_REENTRANT] = "reentrant",
    [WK_WORKFLOW_CALL_TOO_LARGE] = "too-large",
    [WK_WORKFLOW_CALL_TIMEOUT] = "timeout",
};

/* What an answer that is not the instance's (H4) says by its status. */
static const uint16_t stranger_turned_it_away[] = {400, 401, 403, 404, 405, 413, 414, 431, 0};
static const uint16_t stranger_may_recover[] = {429, 502, 503, 504, 0};

static bool is_among(uint16_t status, const uint16_t *statuses) {
    for (; *statuses != 0; statuses++)
        if (*statuses == status)
            return true;
    return false;
}

static wk_workflow_outcome call_error_of(wk_bytes kind) {
    for (size_t i = WK_WORKFLOW_CALL_INVALID_ADDRESS; i < WK_COUNT(call_error_kinds); i++)
        if (wk_bytes_equal(kind, wk_str(call_error_kinds[i])))
            return (wk_workflow_outcome)i;
    return WK_WORKFLOW_CALL_FAILED;
}

static bool stop(wk_response *response, wk_response_fault fault) {
    response->fault = fault;
    return false;
}

static bool is_first(wk_response *response, unsigned header) {
    bool seen = response->headers_seen & header;
    response->headers_seen |= header;
    return !seen;
}

void wk_response_add_line(wk_response *response, uint16_t status, wk_bytes line) {
    if (status < 200 || response->head_is_whole) /* Of an interim answer, or a trailer. */
        return;
    response->status = status;
    response->head_is_whole = wk_ascii_trim(line).len == 0;
    size_t colon = wk_ascii_find(line, ':');
    if (colon == line.len)
        return;
    wk_bytes name = wk_bytes_of(line.ptr, colon);
    wk_bytes value = wk_ascii_trim(wk_bytes_from(line, colon + 1));
    if (wk_ascii_is(name, "wkflow-relayed") && is_first(response, RELAYED))
        response->is_relayed = wk_bytes_equal(value, wk_str("1"));
    else if (wk_ascii_is(name, "wkflow-call-error") && is_first(response, CALL_ERROR))
        response->call_error = call_error_of(value);
    else if (wk_ascii_is(name, "retry-after") && is_first(response, RETRY_AFTER))
        response->has_retry_after = wk_ascii_number(value, &response->retry_after_s);
}

bool wk_response_add_body(wk_response *response, wk_bytes bytes) {
    if (bytes.len == 0)
        return true;
    if (bytes.len > WK_MAX_BODY_BYTES - response->body_len)
        return stop(response, WK_RESPONSE_TOO_LARGE);
    size_t needed = response->body_len + bytes.len;
    if (needed > response->body_capacity) {
        size_t capacity = needed > WK_MAX_BODY_BYTES / 2 ? WK_MAX_BODY_BYTES : 2 * needed;
        char *grown = wk_memory_resize(response->body, capacity);
        if (!grown)
            return stop(response, WK_RESPONSE_NO_MEMORY);
        response->body = grown;
        response->body_capacity = capacity;
    }
    memcpy(response->body + response->body_len, bytes.ptr, bytes.len);
    response->body_len = needed;
    return true;
}

wk_workflow_answer wk_response_failure(wk_bytes detail, bool undelivered) {
    char *copy = wk_memory_new(detail.len);
    if (!copy)
        return wk_answer_out_of_memory(undelivered);
    return (wk_workflow_answer){.outcome = WK_WORKFLOW_CALL_FAILED,
                                .undelivered = undelivered,
                                .body = {memcpy(copy, detail.ptr, detail.len), detail.len},
                                .release = wk_memory_free,
                                .owner = copy};
}

/* An error page may quote the request (H1). Only a token that begins before the cut can show. */
static void mask(char *text, size_t len, wk_bytes token) {
    for (size_t at = 0; at < MAX_STRANGER_TEXT_BYTES && at + token.len <= len;) {
        if (token.len > 0 && memcmp(text + at, token.ptr, token.len) == 0) {
            memset(text + at, '*', token.len);
            at += token.len;
        } else {
            at++;
        }
    }
}

/* H4 */
static wk_workflow_answer stranger_failure(uint16_t status, char *body, size_t len,
                                           wk_bytes token) {
    wk_bytes text = wk_text_trim(wk_bytes_of(body, len));
    if (text.len > 0)
        mask(body + (text.ptr - body), text.len, token);
    char buffer[sizeof "HTTP 000: " + MAX_STRANGER_TEXT_BYTES];
    wk_text detail = wk_text_in(buffer, sizeof buffer);
    wk_text_add(&detail, "HTTP ");
    wk_text_add_number(&detail, status);
    wk_text_add(&detail, ": ");
    wk_text_add_replacing(&detail, text, WK_REPLACE_INVALID);
    wk_workflow_answer answer = wk_response_failure(wk_bytes_of(buffer, detail.len),
                                                    is_among(status, stranger_turned_it_away));
    answer.permanent |= !is_among(status, stranger_may_recover);
    return answer;
}

wk_workflow_answer wk_response_meaning(wk_response *response, wk_bytes token) {
    wk_workflow_answer answer = {.body = wk_bytes_of(response->body, response->body_len),
                                 .release = wk_memory_free,
                                 .owner = response->body};
    response->body = NULL;

    wk_workflow_answer failure;
    if (response->fault == WK_RESPONSE_TOO_LARGE) {
        failure = (wk_workflow_answer){.outcome = WK_WORKFLOW_CALL_TOO_LARGE};
    } else if (response->fault == WK_RESPONSE_NO_MEMORY) {
        failure = wk_answer_out_of_memory(false);
    } else if (!response->head_is_whole) { /* libcurl takes that for a success. */
        failure = wk_response_failure(wk_str("connection broke: the head is cut short"), false);
    } else if (response->call_error != WK_WORKFLOW_ANSWERED) { /* H3 */
        answer.outcome = response->call_error;
        answer.undelivered = answer.outcome == WK_WORKFLOW_CALL_INVALID_ADDRESS ||
                             answer.outcome == WK_WORKFLOW_CALL_REENTRANT;
        return answer;
    } else if (response->is_relayed) { /* H2 */
        answer.status = response->status;
        answer.has_retry_after = response->has_retry_after;
        return answer;
    } else {
        failure = stranger_failure(response->status, answer.owner, answer.body.len, token);
    }
    wk_answer_release(&answer);
    return failure;
}

#endif
