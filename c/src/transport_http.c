/* The libcurl transport: a pool of connections (H10), and the loop over attempts. */
#include "call.h"

#ifdef WK_WITH_CURL

#include <stdatomic.h>

#include "allocator.h"
#include "errors.h"
#include "http_attempts.h"
#include "http_connection.h"
#include "http_response.h"
#include "interrupt.h"

#define DEFAULT_ATTEMPTS 3
#define MAX_IDLE_CONNECTIONS 64

typedef struct {
    wk_endpoint endpoint;
    uint32_t attempts;
    /* Atomic slots, because a lock could be held for ever in the child of a fork. */
    _Atomic(wk_connection *) idle[MAX_IDLE_CONNECTIONS];
} http_transport;

static wk_connection *take_connection(http_transport *http) {
    for (size_t i = 0; i < WK_COUNT(http->idle); i++) {
        wk_connection *connection = atomic_exchange(&http->idle[i], NULL);
        if (connection && !wk_connection_is_stale(connection))
            return connection;
        if (connection)
            wk_connection_free(connection);
    }
    return wk_connection_new(&http->endpoint);
}

static void put_connection(http_transport *http, wk_connection *connection) {
    for (size_t i = 0; i < WK_COUNT(http->idle); i++) {
        wk_connection *vacant = NULL;
        if (atomic_compare_exchange_strong(&http->idle[i], &vacant, connection))
            return;
    }
    wk_connection_free(connection);
}

static wk_workflow_answer attempt(http_transport *http, const wk_workflow_request *request,
                                  uint64_t deadline_us, uint64_t *retry_after_s) {
    wk_connection *connection = take_connection(http);
    if (!connection)
        return wk_answer_out_of_memory(true);
    wk_workflow_answer answer = wk_connection_send(connection, request, deadline_us, retry_after_s);
    put_connection(http, connection);
    return answer;
}

static void http_call(void *user, const wk_workflow_request *request, wk_workflow_answer *answer) {
    http_transport *http = user;
    wk_attempts attempts = wk_attempts_begin(request, http->attempts);
    for (;;) {
        uint64_t retry_after_s = 0;
        uint64_t pause_us;
        *answer = attempt(http, request, attempts.deadline_us, &retry_after_s);
        if (!wk_attempts_again(&attempts, answer, retry_after_s, &pause_us))
            return;
        wk_answer_release(answer);
        wk_pause(pause_us, request->interrupter);
    }
}

bool wk_workflow_http_open(const wk_workflow_http_options *options,
                           wk_workflow_transport *transport, wk_workflow_error *error) {
    static const wk_workflow_http_options defaults = {0};
    options = options ? options : &defaults;
    http_transport *http = wk_memory_new(sizeof *http);
    if (!http) {
        wk_error_of_setting(error, "out of memory");
        return false;
    }
    if (!wk_endpoint_find(&http->endpoint, options, error)) {
        wk_memory_free(http);
        return false;
    }
    http->attempts = options->attempts ? options->attempts : DEFAULT_ATTEMPTS;
    for (size_t i = 0; i < WK_COUNT(http->idle); i++)
        atomic_init(&http->idle[i], NULL);
    *transport = (wk_workflow_transport){.call = http_call, .user = http};
    return true;
}

void wk_workflow_http_close(wk_workflow_transport *transport) {
    if (!transport || transport->call != http_call)
        return;
    http_transport *http = transport->user;
    for (size_t i = 0; i < WK_COUNT(http->idle); i++) {
        wk_connection *connection = atomic_load(&http->idle[i]);
        if (connection)
            wk_connection_free(connection);
    }
    wk_endpoint_free(&http->endpoint);
    wk_memory_free(http);
    *transport = (wk_workflow_transport){0};
}

void wk_default_call(void *user, const wk_workflow_request *request, wk_workflow_answer *answer) {
    static _Atomic(void *) shared;
    (void)user;
    void *http = atomic_load(&shared);
    if (!http) {
        wk_workflow_transport opened;
        wk_workflow_error error;
        if (!wk_workflow_http_open(NULL, &opened, &error)) {
            *answer = wk_response_failure(wk_str(error.message), true);
            answer->permanent = true;
            return;
        }
        if (atomic_compare_exchange_strong(&shared, &http, opened.user))
            http = opened.user;
        else /* Another thread was first, and `http` is now its transport. */
            wk_workflow_http_close(&opened);
    }
    http_call(http, request, answer);
}

#endif
