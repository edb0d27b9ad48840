#include "checkout.h"

static const wk_workflow orders = {.class_name = "orders"};

bool checkout_place(wk_bytes id, wk_bytes input, wk_workflow_state *state,
                    wk_workflow_error *error) {
    wk_workflow_status status;
    if (!wk_workflow_start(&orders, id, input, &status, error))
        return false;
    *state = status.state;
    wk_workflow_status_free(&status);
    return true;
}

bool checkout_approve(wk_bytes id, wk_workflow_state *state, wk_workflow_error *error) {
    if (!wk_workflow_send_event(&orders, id, wk_str("approved"), wk_str(""), error))
        return false;
    /* This actor handles nothing else while it waits, so the wait is short. */
    wk_workflow_status status;
    if (!wk_workflow_wait(&orders, id, wk_str(""), 2000, &status, NULL, error))
        return false;
    *state = status.state;
    wk_workflow_status_free(&status);
    return true;
}
