/* The actor checkout/ID drives the order ID. It answers with the order's state, or why not. */
#include <string.h>
#include <wasmkeep.h>

#include "../bindings/actor.h"

static const wk_workflow orders = {.class_name = "orders"};

static bool approve(wk_bytes id, wk_workflow_status *status, wk_workflow_error *error) {
    /* This actor handles nothing else while it waits, so the wait is short. */
    return wk_workflow_send_event(&orders, id, wk_str("approved"), wk_str(""), error) &&
           wk_workflow_wait(&orders, id, wk_str(""), 2000, status, NULL, error);
}

static bool is(actor_bytes path, const char *route) {
    return path.len == strlen(route) && memcmp(path.ptr, route, path.len) == 0;
}

uint16_t actor_answer(const actor_request *request, const char **text) {
    static wk_workflow_error error;
    wk_workflow_status status;
    wk_bytes id = wk_bytes_of(request->name.ptr, request->name.len);
    wk_bytes input = wk_bytes_of(request->body.ptr, request->body.len);
    bool ok;
    if (is(request->path, "/place")) {
        ok = wk_workflow_start(&orders, id, input, &status, &error);
    } else if (is(request->path, "/approve")) {
        ok = approve(id, &status, &error);
    } else {
        *text = "try /place or /approve";
        return 404;
    }
    if (!ok) {
        *text = error.message;
        return 502;
    }
    *text = wk_workflow_state_name(status.state);
    wk_workflow_status_free(&status);
    return 200;
}
