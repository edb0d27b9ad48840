/* The test kit: a fake runner's clock, stubs, mocks and histories. C11, usable from C++.
 *
 *     wk_test_runner runner = {0};
 *     wk_test_stub(&runner, "orders", WK_TEST_JSON([{"sleep": "pack", "ms": 60000}]));
 *     ...
 *     wk_test_advance(&runner, 60000);
 *
 * Run the program with `wkflow-runner exec -- PROGRAM`, which gives it a runner.
 *
 * Failure: a function prints the reason and exits with 1, so a test need not check each call. With
 * `return_errors` it returns false, or NULL, and leaves the reason in `error`.
 *
 * Ownership: a function borrows its arguments until it returns. Threads: one runner value for each.
 *
 * Later releases may add fields at the end of any struct here, which is why the library is static.
 */
#ifndef WKFLOW_WASMKEEP_TEST_H
#define WKFLOW_WASMKEEP_TEST_H

#include <wkflow/wasmkeep_workflow.h>

/* JSON written as it is, with no escaped quotes. Macros inside it are not expanded. */
#define WK_TEST_JSON(...) #__VA_ARGS__

#ifdef __cplusplus
extern "C" {
#endif

/* A plain value that owns nothing. Start it from zero. */
typedef struct wk_test_runner {
    const char *url;   /* NULL: WKFLOW_URL, which must be set. */
    const char *token; /* NULL: WKFLOW_TOKEN. Empty: none. */
    bool return_errors;
    char error[512]; /* Why the last failed call failed, cut to fit. */
} wk_test_runner;

/* ---- The clock ------------------------------------------------------------------------------ */

/* Gives the runner's time, in milliseconds since the Unix epoch. */
bool wk_test_now(wk_test_runner *runner, uint64_t *now);

/* Moves the manual clock, and returns once all that fell due has run. */
bool wk_test_advance(wk_test_runner *runner, uint64_t ms);

/* Moves it to the next wake-up. `*moved`, which may be NULL, says whether there was one. */
bool wk_test_advance_to_next(wk_test_runner *runner, bool *moved);

/* ---- Stubs and mocks ------------------------------------------------------------------------ */

/* Serves a class as a JSON array of instructions, in place of any earlier stub of that class. */
bool wk_test_stub(wk_test_runner *runner, const char *class_name, const char *instructions);

/* The `target` of a mock is a class, or "class/id" for one instance. */

/* Makes every step of this name give these bytes without running. */
bool wk_test_mock_step(wk_test_runner *runner, const char *target, const char *name,
                       wk_bytes result);

/* The same for a step that returns a value, which is given as JSON. */
bool wk_test_mock_step_json(wk_test_runner *runner, const char *target, const char *name,
                            const char *result);

/* Makes the next attempts at a step fail with this message, without running. */
bool wk_test_fail_step(wk_test_runner *runner, const char *target, const char *name,
                       const char *message, uint32_t times);

/* Lets the next calls of "start", "status", "event" or "cancel" take effect and then fail. A client
 * repeats all but an event, so it takes as many losses as it has attempts for those to fail. */
bool wk_test_lose_reply(wk_test_runner *runner, const char *target, const char *operation,
                        uint32_t times);

/* ---- Histories ------------------------------------------------------------------------------ */

/* Times are milliseconds since the Unix epoch, or 0 where none applies. No string is NULL, and
 * each wk_bytes is followed by a NUL. Bytes that are absent are empty. */

/* An attempt at a step that gave no result. */
typedef struct wk_test_failure {
    uint64_t attempt; /* From 1. */
    uint64_t started_at;
    uint64_t ended_at;
    const char *error;
} wk_test_failure;

/* A step, a sleep, a wait or the like that the workflow has reached. */
typedef struct wk_test_position {
    const char *kind; /* Such as "step", "sleep", "event" or "child". */
    const char *name;
    const char *state; /* Such as "waiting", "done", "timed-out" or "failed". */
    uint64_t reached_at;
    uint64_t ended_at;
    uint64_t wake_at; /* Of a sleep, a wait's deadline, or a step's next attempt. */
    uint64_t attempts;
    bool has_result;
    bool is_json;      /* The result is the JSON of a value, not bytes that a step returned. */
    wk_bytes result;   /* Of a step, or the payload that a wait took. */
    const char *error; /* Of a step's latest attempt. */
    const char *child; /* "class/id" of the workflow that it started. */
    const wk_test_failure *failures;
    size_t failure_count;
} wk_test_position;

typedef struct wk_test_event {
    const char *name;
    wk_bytes payload;
    uint64_t received_at;
    int64_t taken_by; /* The index of the position that took it, or -1. */
} wk_test_event;

/* All that the runner has recorded about one instance. */
typedef struct wk_test_history {
    wk_workflow_state state;
    wk_bytes input;
    wk_bytes output;
    const char *error;
    uint64_t created_at;
    uint64_t updated_at;
    uint64_t wake_at;
    const char *waiting_for; /* The names of events, with a newline between two. */
    const char *parent;      /* "class/id", if another workflow started it. */
    const wk_test_position *positions;
    size_t position_count;
    const wk_test_event *events; /* In order of arrival. */
    size_t event_count;
} wk_test_history;

/* Gives the record of an instance, once the work that is due has run. The caller frees it. */
wk_test_history *wk_test_get_history(wk_test_runner *runner, const char *class_name,
                                     const char *id);

/* Frees a history and all that it points to. NULL is safe. */
void wk_test_history_free(wk_test_history *history);

/* ---- Any other route ------------------------------------------------------------------------ */

/* Calls the control API. `path` is what follows "/control/v1", and `request` is JSON or NULL.
 * Unless `answer` is NULL, it gets the answer's JSON, which the caller passes to free(). */
bool wk_test_control(wk_test_runner *runner, const char *method, const char *path,
                     const char *request, char **answer);

#ifdef __cplusplus
}
#endif

#endif
