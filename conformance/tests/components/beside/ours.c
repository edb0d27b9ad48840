#include <wasmkeep.h>

__attribute__((export_name("ours"))) uint32_t ours(void) {
    wk_workflow orders = wk_workflow_client("orders");
    wk_workflow_status status = {0};
    wk_workflow_get_status(&orders, wk_str("ours"), &status, NULL);
    uint32_t positions = (uint32_t)status.positions;
    wk_workflow_status_free(&status);
    return positions;
}
