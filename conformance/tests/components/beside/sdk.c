/* Stands in for WasmKeep's C SDK, which has a workflow client under the same names. A caller of
 * ours must never end up in one of these. */
#undef WK_WORKFLOW_PREFIX

#include <stdlib.h>
#include <wasmkeep.h>

wk_workflow wk_workflow_client(const char *class_name) { abort(); }

bool wk_workflow_start(const wk_workflow *client, wk_bytes id, wk_bytes input,
                       wk_workflow_status *status, wk_workflow_error *error) {
    abort();
}

bool wk_workflow_get_status(const wk_workflow *client, wk_bytes id, wk_workflow_status *status,
                            wk_workflow_error *error) {
    abort();
}

bool wk_workflow_send_event(const wk_workflow *client, wk_bytes id, wk_bytes name, wk_bytes payload,
                            wk_workflow_error *error) {
    abort();
}

bool wk_workflow_cancel(const wk_workflow *client, wk_bytes id, wk_workflow_status *status,
                        wk_workflow_error *error) {
    abort();
}

void wk_workflow_status_free(wk_workflow_status *status) { abort(); }

const char *wk_workflow_state_name(wk_workflow_state state) { abort(); }

bool wk_workflow_state_is_finished(wk_workflow_state state) { abort(); }
