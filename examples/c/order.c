/* Takes one order through the runner at WKFLOW_URL, and shows each state.
 *
 *     wkflow-runner serve &
 *     cc order.c $(pkg-config --cflags --libs wkflow) -o order && ./order [ID]
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <wasmkeep.h>

#define WAIT_MS 30000

static const wk_workflow orders = {.class_name = "orders"};

static void show(const wk_workflow_status *status) {
    printf("%s", wk_workflow_state_name(status->state));
    for (size_t i = 0; i < status->waiting_count; i++)
        printf(" for %s", status->waiting_for[i].ptr);
    if (status->has_output)
        printf(": %s", status->output.ptr);
    if (status->error.len > 0)
        printf(": %s", status->error.ptr);
    printf(" (%" PRIu64 " positions)\n", status->positions);
}

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "order: %s\n", message);
    exit(EXIT_FAILURE);
}

/* Waits for the end, or until the order waits for `event`, and returns the state it is in. */
static wk_workflow_state wait_for(wk_bytes id, const char *event) {
    wk_workflow_status status;
    wk_workflow_error error;
    bool reached;
    if (!wk_workflow_wait(&orders, id, wk_str(event), WAIT_MS, &status, &reached, &error))
        fail(error.message);
    show(&status);
    wk_workflow_state state = status.state;
    wk_workflow_status_free(&status);
    if (!reached)
        fail("gave up waiting");
    return state;
}

int main(int argc, char **argv) {
    struct timespec now;
    char fresh_id[64];
    timespec_get(&now, TIME_UTC);
    snprintf(fresh_id, sizeof fresh_id, "c-%lld-%ld", (long long)now.tv_sec, now.tv_nsec);
    wk_bytes id = wk_str(argc > 1 ? argv[1] : fresh_id);

    wk_workflow_status status;
    wk_workflow_error error;
    if (!wk_workflow_start(&orders, id, wk_str("item=tea;cooloff_ms=100"), &status, &error))
        fail(error.message);
    show(&status);
    wk_workflow_status_free(&status);

    wk_workflow_state state = wait_for(id, "approved");
    if (!wk_workflow_state_is_finished(state)) {
        if (!wk_workflow_send_event(&orders, id, wk_str("approved"), wk_str(""), &error))
            fail(error.message);
        puts("sent approved");
        state = wait_for(id, NULL);
    }
    return state == WK_WORKFLOW_COMPLETED ? EXIT_SUCCESS : EXIT_FAILURE;
}
