/* What a build without libcurl has in place of HTTP: errors that say so. */
#include "call.h"
#include "errors.h"

#ifndef WK_WITH_CURL

#define NO_HTTP "this build of wkflow has no libcurl; give the client a transport"

bool wk_workflow_http_open(const wk_workflow_http_options *options,
                           wk_workflow_transport *transport, wk_workflow_error *error) {
    (void)options;
    (void)transport;
    wk_error_of_setting(error, NO_HTTP);
    return false;
}

void wk_workflow_http_close(wk_workflow_transport *transport) { (void)transport; }

#ifndef __wasm32__
void wk_default_call(void *user, const wk_workflow_request *request, wk_workflow_answer *answer) {
    (void)user;
    (void)request;
    *answer = wk_answer_local_failure(NO_HTTP, true);
}
#endif

#endif
