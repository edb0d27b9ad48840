/* One libcurl handle, with at most one connection. */
#ifndef WKFLOW_HTTP_CONNECTION_H
#define WKFLOW_HTTP_CONNECTION_H

#include "http_endpoint.h"

/* For one thread at a time. */
typedef struct wk_connection wk_connection;

/* It does not connect yet. The endpoint must outlive it. NULL if libcurl cannot be set up. */
wk_connection *wk_connection_new(const wk_endpoint *endpoint);

void wk_connection_free(wk_connection *connection);

/* Whether it must be dropped: idle for too long, closed by the server, or a parent process's. */
bool wk_connection_is_stale(const wk_connection *connection);

/* Makes one attempt, which sends the request at most once. The caller releases the answer.
 * `*retry_after_s` is set only by a whole response. */
wk_workflow_answer wk_connection_send(wk_connection *connection, const wk_workflow_request *request,
                                      uint64_t deadline_us, uint64_t *retry_after_s);

#endif
