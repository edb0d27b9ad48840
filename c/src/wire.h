/* The requests' paths (Q) and the status frame (S). */
#ifndef WKFLOW_WIRE_H
#define WKFLOW_WIRE_H

#include "internal.h"

#define WK_PATH_START "/wasmkeep-workflow/v1/start"
#define WK_PATH_STATUS "/wasmkeep-workflow/v1/status"
#define WK_PATH_EVENT "/wasmkeep-workflow/v1/event?name="
#define WK_PATH_CANCEL "/wasmkeep-workflow/v1/cancel"

/* The path that sends this event (Q3, Q5), for the caller to free; NULL without memory. */
char *wk_wire_event_path(wk_bytes name);

/* A well-formed frame. Its bytes point into the body that it was read from. */
typedef struct {
    wk_workflow_state state;
    uint64_t wake_at;
    wk_bytes names;
    bool has_output;
    wk_bytes output;
    wk_bytes error;
    uint64_t positions;
} wk_frame;

/* False if it is malformed. Allocates nothing. */
bool wk_wire_read_frame(wk_bytes body, wk_frame *frame);

/* Makes a status that owns its bytes. Without memory it is false, and `status` is left alone. */
bool wk_wire_copy_status(const wk_frame *frame, wk_workflow_status *status);

#endif
