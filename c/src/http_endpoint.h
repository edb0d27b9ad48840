/* Where calls over HTTP go: the base URL, the token, the proxy and the CA file (H1, H9). */
#ifndef WKFLOW_HTTP_ENDPOINT_H
#define WKFLOW_HTTP_ENDPOINT_H

#include "internal.h"

/* It owns its strings. One that does not apply is empty. */
typedef struct {
    char *authority;     /* The host, and the port if it has one. */
    char *base;          /* Without a trailing slash. */
    char *authorization; /* The whole header line. */
    wk_bytes token;      /* The end of that line. */
    char *proxy;
    char *ca_file;
} wk_endpoint;

/* Uses what is given, else the environment, else the default. On failure nothing is left to free,
 * and the error repeats neither URL nor token: a wrong one may have a secret anywhere in it. */
bool wk_endpoint_find(wk_endpoint *endpoint, const wk_workflow_http_options *options,
                      wk_workflow_error *error);

void wk_endpoint_free(wk_endpoint *endpoint);

/* The URL of a call, for the caller to free; NULL without memory. */
char *wk_endpoint_url(const wk_endpoint *endpoint, const wk_workflow_request *request);

#endif
