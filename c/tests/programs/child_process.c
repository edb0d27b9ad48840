/* Makes a call to WKFLOW_URL, and has a child process list the descriptors that it inherited. */
#include "check.h"

int main(void) {
    wk_workflow_error error;
    wk_workflow orders = {.class_name = "orders"};
    CHECK(!wk_workflow_get_status(&orders, wk_str("a"), NULL, &error));
    CHECK(error.kind == WK_WORKFLOW_UNKNOWN);
    return system("ls -l /proc/self/fd </dev/null") != 0;
}
