#include <wasmkeep.h>

__attribute__((export_name("ours"))) uint32_t ours(void) {
    wk_workflow orders = wk_workflow_client("orders");
    wk_workflow_status status = {0};
    /* An empty input may point anywhere, also outside the memory. */
    wk_workflow_start(&orders, wk_str("ours"), wk_bytes_of((void *)UINTPTR_MAX, 0), &status, NULL);
    uint32_t positions = (uint32_t)status.positions;
    wk_workflow_status_free(&status);
    return positions;
}
