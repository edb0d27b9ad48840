/* The requests' paths (Q, X), the status frame (S) and the progress frame. */
#ifndef WKFLOW_WIRE_H
#define WKFLOW_WIRE_H

#include "internal.h"

#define WK_PATH_START "/wasmkeep-workflow/v1/start"
#define WK_PATH_STATUS "/wasmkeep-workflow/v1/status"
#define WK_PATH_EVENT "/wasmkeep-workflow/v1/event?name="
#define WK_PATH_CANCEL "/wasmkeep-workflow/v1/cancel"
#define WK_PATH_KEYED_EVENT "/wkflow/v1/event?name="
#define WK_PATH_PROGRESS "/wkflow/v1/progress"

/* The path that sends this event (Q3, Q5, X1), for the caller to free; NULL without memory. An
 * empty key is none. */
char *wk_wire_event_path(wk_bytes name, wk_bytes key);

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

/* False if it is malformed (X5). `progress` points into the body, or is NULL for none. */
bool wk_wire_read_progress(wk_bytes body, wk_bytes *progress);

/* Makes a value that owns its bytes. Without memory it is false, and `value` is left alone. */
bool wk_wire_copy_value(wk_bytes bytes, wk_workflow_value *value);

#endif
