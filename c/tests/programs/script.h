/* A transport that gives scripted answers, on a clock that moves only when something sleeps.
 * A program that includes this is linked without the library's clock. */
#ifndef SCRIPT_H
#define SCRIPT_H

#include "check.h"

#include "../../src/clock.h"

#define U64(last_byte) "\0\0\0\0\0\0\0" last_byte
#define NOTHING "\0\0\0\0"

/* The protocol's own example: waiting, wake_at 42, for `approved` and `paid`, 3 positions. */
#define WAITING_FRAME \
    "\0\0\0\7waiting" U64("\52") "\0\0\0\15approved\npaid" U64("\0") NOTHING NOTHING U64("\3")
#define COMPLETED_FRAME \
    "\0\0\0\11completed" U64("\0") NOTHING U64("\1") "\0\0\0\3a\0b" NOTHING U64("\6")

#define ANSWER(code, literal) ((wk_workflow_answer){.status = code, .body = BYTES(literal)})
#define CALL_ERROR(kind, literal) \
    ((wk_workflow_answer){.outcome = WK_WORKFLOW_CALL_##kind, .body = BYTES(literal)})

static uint64_t now_us = 1000000;

uint64_t wk_clock_now_us(void) { return now_us; }
void wk_clock_sleep_us(uint64_t duration_us) { now_us += duration_us; }

static struct {
    wk_workflow_answer answers[8]; /* The last one repeats. */
    size_t answer_count;
    size_t calls;
    uint64_t called_at_us[128];
    char last_request[128]; /* "address method path" */
    wk_workflow_request last;
} script;

/* The body is a heap copy, so the sanitizers see a use after its release, or a missing release. */
static void scripted_call(void *user, const wk_workflow_request *request,
                          wk_workflow_answer *answer) {
    CHECK(user == &script && request->body.ptr && request->timeout_ms > 0);
    CHECK(script.calls < WK_COUNT(script.called_at_us));
    script.last = *request;
    snprintf(script.last_request, sizeof script.last_request, "%s %s %s", request->address,
             request->method, request->path);
    *answer = script.answers[wk_min(script.calls, script.answer_count - 1)];
    script.called_at_us[script.calls++] = now_us;
    if (answer->body.ptr) {
        answer->owner = memcpy(malloc(answer->body.len), answer->body.ptr, answer->body.len);
        answer->body.ptr = answer->owner;
        answer->release = free;
    }
}

static const wk_workflow orders = {.class_name = "orders", .transport = {scripted_call, &script}};

#define SCRIPT(...) \
    do { \
        wk_workflow_answer answers_[] = {__VA_ARGS__}; \
        memcpy(script.answers, answers_, sizeof answers_); \
        script.answer_count = WK_COUNT(answers_); \
        script.calls = 0; \
    } while (0)

#endif
