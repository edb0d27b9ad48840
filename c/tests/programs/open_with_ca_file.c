/* Prints what is wrong with each CA file that is named, or "fine". It makes no connection. */
#include "check.h"

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        wk_workflow_http_options options = {.url = "https://gateway.test", .ca_file = arguments[i]};
        wk_workflow_transport transport = {0};
        wk_workflow_error error;
        puts(wk_workflow_http_open(&options, &transport, &error) ? "fine" : error.message);
        wk_workflow_http_close(&transport);
    }
    return 0;
}
