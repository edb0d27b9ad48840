/* The client for WasmKeep's durable workflows. C11, usable from C++.
 *
 *     static const wk_workflow orders = {.class_name = "orders"};
 *     wk_workflow_status status;
 *     wk_workflow_error error;
 *     if (wk_workflow_start(&orders, wk_str("o-17"), wk_str("item=tea"), &status, &error))
 *         wk_workflow_status_free(&status);
 *     else
 *         fprintf(stderr, "%s\n", error.message);
 *
 * Ownership: a function borrows its arguments until it returns and keeps no pointer to them. The
 * caller owns three things, and releases each: a filled wk_workflow_status, a filled
 * wk_workflow_value and an opened HTTP transport.
 *
 * Threads: any number may use one client at once, if its transport allows it. Ours do.
 *
 * Later releases: zero is the default of every setting, and new settings take the place of
 * `reserved`. So start a struct from zero, as a designated initialiser does, and leave that alone.
 */
#ifndef WKFLOW_WASMKEEP_WORKFLOW_H
#define WKFLOW_WASMKEEP_WORKFLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define WK_WORKFLOW_VERSION_MAJOR 0
#define WK_WORKFLOW_VERSION_MINOR 1
#define WK_WORKFLOW_VERSION_PATCH 0
#define WK_WORKFLOW_VERSION "0.1.0"
/* For #if: version 1.2.3 is 10203. */
#define WK_WORKFLOW_VERSION_NUMBER \
    (WK_WORKFLOW_VERSION_MAJOR * 10000 + WK_WORKFLOW_VERSION_MINOR * 100 + \
     WK_WORKFLOW_VERSION_PATCH)

/* WasmKeep's own SDK defines some of these names. With -DWK_WORKFLOW_PREFIX=my_, given to the
 * library and to its callers, wk_workflow_start links as my_wk_workflow_start, and so on. */
#ifdef WK_WORKFLOW_PREFIX
#define WK_WORKFLOW_PASTE_(prefix, name) prefix##name
#define WK_WORKFLOW_EXPAND_(prefix, name) WK_WORKFLOW_PASTE_(prefix, name)
#define WK_WORKFLOW_SYMBOL(name) WK_WORKFLOW_EXPAND_(WK_WORKFLOW_PREFIX, name)
#define wk_workflow_cancel WK_WORKFLOW_SYMBOL(wk_workflow_cancel)
#define wk_workflow_client WK_WORKFLOW_SYMBOL(wk_workflow_client)
#define wk_workflow_get_progress WK_WORKFLOW_SYMBOL(wk_workflow_get_progress)
#define wk_workflow_get_status WK_WORKFLOW_SYMBOL(wk_workflow_get_status)
#define wk_workflow_http_close WK_WORKFLOW_SYMBOL(wk_workflow_http_close)
#define wk_workflow_http_open WK_WORKFLOW_SYMBOL(wk_workflow_http_open)
#define wk_workflow_interrupt WK_WORKFLOW_SYMBOL(wk_workflow_interrupt)
#define wk_workflow_is_interrupted WK_WORKFLOW_SYMBOL(wk_workflow_is_interrupted)
#define wk_workflow_result WK_WORKFLOW_SYMBOL(wk_workflow_result)
#define wk_workflow_send_event WK_WORKFLOW_SYMBOL(wk_workflow_send_event)
#define wk_workflow_send_keyed_event WK_WORKFLOW_SYMBOL(wk_workflow_send_keyed_event)
#define wk_workflow_set_allocator WK_WORKFLOW_SYMBOL(wk_workflow_set_allocator)
#define wk_workflow_start WK_WORKFLOW_SYMBOL(wk_workflow_start)
#define wk_workflow_state_is_finished WK_WORKFLOW_SYMBOL(wk_workflow_state_is_finished)
#define wk_workflow_state_name WK_WORKFLOW_SYMBOL(wk_workflow_state_name)
#define wk_workflow_status_free WK_WORKFLOW_SYMBOL(wk_workflow_status_free)
#define wk_workflow_status_is_held WK_WORKFLOW_SYMBOL(wk_workflow_status_is_held)
#define wk_workflow_value_free WK_WORKFLOW_SYMBOL(wk_workflow_value_free)
#define wk_workflow_wait WK_WORKFLOW_SYMBOL(wk_workflow_wait)
#endif

#if defined(__GNUC__) && !defined(__wasm__)
#define WK_WORKFLOW_API __attribute__((visibility("default")))
#else
#define WK_WORKFLOW_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Bytes ---------------------------------------------------------------------------------- */

/* A view of bytes that something else owns. A NULL pointer is empty, whatever the length. */
typedef struct wk_bytes {
    const char *ptr;
    size_t len;
} wk_bytes;

static inline wk_bytes wk_bytes_of(const void *ptr, size_t len) {
    wk_bytes bytes;
#ifdef __cplusplus
    bytes.ptr = static_cast<const char *>(ptr);
#else
    bytes.ptr = ptr;
#endif
    bytes.len = ptr ? len : 0;
    return bytes;
}

/* A C string without its NUL. NULL is empty. */
static inline wk_bytes wk_str(const char *string) {
    return wk_bytes_of(string, string ? strlen(string) : 0);
}

/* An output or a progress value. It owns its bytes, which a NUL follows. NULL is no value. */
typedef struct wk_workflow_value {
    char *ptr;
    size_t len;
} wk_workflow_value;

/* Releases a value and zeroes it. NULL, a zeroed value and a second call are safe. */
WK_WORKFLOW_API void wk_workflow_value_free(wk_workflow_value *value);

/* ---- Status --------------------------------------------------------------------------------- */

typedef enum wk_workflow_state {
    WK_WORKFLOW_RUNNING,
    WK_WORKFLOW_WAITING,
    WK_WORKFLOW_COMPLETED,
    WK_WORKFLOW_FAILED,
    WK_WORKFLOW_CANCELLED
} wk_workflow_state;

/* Where an instance stands. It owns all that it points to, until wk_workflow_status_free.
 * No pointer in it is NULL, and each wk_bytes is followed by a NUL (it may also contain some). */
typedef struct wk_workflow_status {
    wk_workflow_state state;
    uint64_t wake_at;      /* Milliseconds since the Unix epoch, or 0. */
    wk_bytes *waiting_for; /* The names of the events that it waits for, in UTF-8. */
    size_t waiting_count;
    bool has_output; /* An empty output differs from none. */
    wk_bytes output;
    wk_bytes error;     /* Why the workflow failed or is held, in UTF-8, or empty. */
    uint64_t positions; /* How many steps, sleeps and waits are recorded. */
} wk_workflow_status;

/* Releases what a status owns and zeroes it. NULL, a zeroed status and a second call are safe. */
WK_WORKFLOW_API void wk_workflow_status_free(wk_workflow_status *status);

/* Whether a fault in the workflow's code holds the instance until it is mended. */
WK_WORKFLOW_API bool wk_workflow_status_is_held(const wk_workflow_status *status);

/* "running", "waiting" and so on, or "invalid" for what is no state. The string is static. */
WK_WORKFLOW_API const char *wk_workflow_state_name(wk_workflow_state state);

/* Whether the state is completed, failed or cancelled. */
WK_WORKFLOW_API bool wk_workflow_state_is_finished(wk_workflow_state state);

/* ---- Errors --------------------------------------------------------------------------------- */

/* There are four kinds of failure, and there will never be a fifth. */
typedef enum wk_workflow_error_kind {
    WK_WORKFLOW_OK,       /* Never set by the library: what a zeroed error holds. */
    WK_WORKFLOW_UNKNOWN,  /* There is no such instance. */
    WK_WORKFLOW_FINISHED, /* It has finished, so it takes no event, or has no result. */
    WK_WORKFLOW_CALL,     /* There was no answer in time, or no memory. */
    WK_WORKFLOW_REFUSED   /* Any other answer. */
} wk_workflow_error_kind;

/* It owns nothing, so it can be copied and needs no freeing. */
typedef struct wk_workflow_error {
    wk_workflow_error_kind kind;
    uint16_t status;   /* The answer's status if the kind is refused, else 0. */
    char message[512]; /* Valid UTF-8, NUL-terminated, cut to fit. */
    /* The request cannot have reached the instance. After a call error without this, an event may
     * or may not have been recorded. */
    bool undelivered;
} wk_workflow_error;

/* ---- Interrupting --------------------------------------------------------------------------- */

/* Ends the operations of the clients that point to it. Start it from zero. It owns nothing. */
typedef struct wk_workflow_interrupter {
    int reserved;
} wk_workflow_interrupter;

/* Within about 20 ms, every operation under way fails with the call error "interrupted". Later
 * ones fail undelivered. Any thread, and a signal handler, may call it. */
WK_WORKFLOW_API void wk_workflow_interrupt(wk_workflow_interrupter *interrupter);

/* False for NULL. */
WK_WORKFLOW_API bool wk_workflow_is_interrupted(const wk_workflow_interrupter *interrupter);

/* ---- Transports ----------------------------------------------------------------------------- */

/* One call to one instance. It and its pointers are the library's, valid during the callback.
 * Later releases may add fields at the end. */
typedef struct wk_workflow_request {
    const char *address; /* "class/id": checked, and not encoded in any way. */
    const char *method;
    const char *path;    /* The path at the instance, with its query. */
    wk_bytes body;       /* Its pointer is never NULL. */
    uint64_t timeout_ms; /* The time for the whole call, retries included. At least 1. */
    bool repeatable;     /* False for an event with no key: never resend one that may be there. */
    const wk_workflow_interrupter *interrupter; /* The client's. A slow transport looks at it. */
} wk_workflow_request;

typedef enum wk_workflow_outcome {
    WK_WORKFLOW_ANSWERED,
    WK_WORKFLOW_CALL_INVALID_ADDRESS,
    WK_WORKFLOW_CALL_REENTRANT,
    WK_WORKFLOW_CALL_TOO_LARGE,
    WK_WORKFLOW_CALL_TIMEOUT,
    WK_WORKFLOW_CALL_FAILED
} wk_workflow_outcome;

/* How a call ended. The library zeroes it, and the transport fills in what applies.
 * Later releases may add fields at the end. */
typedef struct wk_workflow_answer {
    wk_workflow_outcome outcome;
    uint16_t status;      /* Answered: the instance's status. */
    bool has_retry_after; /* Answered: the host sent Retry-After, in seconds. */
    /* Call error: no attempt can have reached the instance. Set it for an invalid address and a
     * reentrant call too, unless an earlier attempt may have arrived. */
    bool undelivered;
    bool permanent; /* Timeout or failed: trying again is useless, so a wait ends at once. */
    /* The answer's body, or the call error's detail. It is the transport's, and must stay valid
     * until `release` is called, or without one until the operation returns or calls again. */
    wk_bytes body;
    void (*release)(void *owner); /* Optional. Called once, on the same thread. */
    void *owner;
} wk_workflow_answer;

/* Anything that makes a call. `call` runs on the thread of the operation. `user` is the caller's,
 * and must outlive the operations that use it. */
typedef struct wk_workflow_transport {
    void (*call)(void *user, const wk_workflow_request *request, wk_workflow_answer *answer);
    void *user;
} wk_workflow_transport;

/* The settings of the libcurl transport. The strings are copied. */
typedef struct wk_workflow_http_options {
    const char *url;     /* NULL: WKFLOW_URL, else http://127.0.0.1:8080. */
    const char *token;   /* NULL: WKFLOW_TOKEN. Empty: none. */
    const char *ca_file; /* A PEM file of the certificates to trust, in place of the usual ones. */
    uint32_t attempts;   /* The first try and its retries: 1 means no retry. 0: 3. */
    uint64_t reserved[4];
} wk_workflow_http_options;

/* Fills in a transport that speaks HTTP to a gateway or a fake runner, and keeps its connections
 * alive. It does not connect yet. `options` and `error` may be NULL. A bad setting, or a build
 * without libcurl, is an undelivered call error that names the cause. */
WK_WORKFLOW_API bool wk_workflow_http_open(const wk_workflow_http_options *options,
                                           wk_workflow_transport *transport,
                                           wk_workflow_error *error);

/* Closes what wk_workflow_http_open made, and zeroes it. No operation may be using it or, later, a
 * copy of it. NULL, a second call and any other transport are left alone. */
WK_WORKFLOW_API void wk_workflow_http_close(wk_workflow_transport *transport);

/* ---- The client ----------------------------------------------------------------------------- */

/* A client for one workflow class. It is a plain value that owns nothing. */
typedef struct wk_workflow {
    const char *class_name; /* Borrowed for as long as the client is used. */
    /* Zero: the host's call on wasm32; elsewhere HTTP with the default options, which all such
     * clients share, and which reads the environment at its first use. */
    wk_workflow_transport transport;
    uint64_t timeout_ms; /* For one operation, from connecting to the last byte. 0: 30,000. */
    const wk_workflow_interrupter *interrupter; /* Optional, and borrowed like the class name. */
    uint64_t reserved[3];
} wk_workflow;

/* As a timeout: no limit. */
#define WK_WORKFLOW_FOREVER UINT64_MAX

/* The same as {.class_name = class_name}. */
WK_WORKFLOW_API wk_workflow wk_workflow_client(const char *class_name);

/* The operations return true on success. Success overwrites the status or value, without freeing
 * it, and leaves `error` alone. Failure does the opposite. Any of them may be NULL. */

/* Starts an instance. If one with this id is kept, changes nothing and gives its status. */
WK_WORKFLOW_API bool wk_workflow_start(const wk_workflow *client, wk_bytes id, wk_bytes input,
                                       wk_workflow_status *status, wk_workflow_error *error);

WK_WORKFLOW_API bool wk_workflow_get_status(const wk_workflow *client, wk_bytes id,
                                            wk_workflow_status *status, wk_workflow_error *error);

/* Records an event for the instance, which need not be waiting for it yet. Sends at most once. */
WK_WORKFLOW_API bool wk_workflow_send_event(const wk_workflow *client, wk_bytes id, wk_bytes name,
                                            wk_bytes payload, wk_workflow_error *error);

/* The same with a key of 1 to 512 bytes. An instance records each key once, so this is retried as
 * a status is, and is safe to call again after any error. */
WK_WORKFLOW_API bool wk_workflow_send_keyed_event(const wk_workflow *client, wk_bytes id,
                                                  wk_bytes name, wk_bytes payload, wk_bytes key,
                                                  wk_workflow_error *error);

/* Gives the workflow's latest progress value, whose pointer is NULL if it has set none. */
WK_WORKFLOW_API bool wk_workflow_get_progress(const wk_workflow *client, wk_bytes id,
                                              wk_workflow_value *progress,
                                              wk_workflow_error *error);

/* Cancels the instance unless it has finished, and gives its status. */
WK_WORKFLOW_API bool wk_workflow_cancel(const wk_workflow *client, wk_bytes id,
                                        wk_workflow_status *status, wk_workflow_error *error);

/* Polls until the instance has finished or waits for `event` (empty for no event), and sets
 * `*reached`, which may be NULL. After `timeout_ms` it succeeds too, with the last status seen and
 * `*reached` false. Outages do not end it early; if it never saw a status, it fails with the last
 * error. A timeout of 0 is one ordinary status call. */
WK_WORKFLOW_API bool wk_workflow_wait(const wk_workflow *client, wk_bytes id, wk_bytes event,
                                      uint64_t timeout_ms, wk_workflow_status *status,
                                      bool *reached, wk_workflow_error *error);

/* Waits for the end, and succeeds only if the workflow has completed. A failed or cancelled one is
 * an error of kind finished that gives the reason, and the end of `timeout_ms` a call error.
 * `last`, which is usually NULL, always gets the last status seen, or a zeroed one. Free it. */
WK_WORKFLOW_API bool wk_workflow_result(const wk_workflow *client, wk_bytes id, uint64_t timeout_ms,
                                        wk_workflow_value *output, wk_workflow_status *last,
                                        wk_workflow_error *error);

/* ---- Memory --------------------------------------------------------------------------------- */

/* `reallocate` is realloc: it gets NULL for a new block, never a size of 0, and returns NULL when
 * there is no memory. `release` is free, and never gets NULL. Any thread may call either. */
typedef struct wk_workflow_allocator {
    void *(*reallocate)(void *user, void *block, size_t size);
    void (*release)(void *user, void *block);
    void *user;
} wk_workflow_allocator;

/* Replaces the allocator of the whole library with a copy of this one; NULL restores libc's. Call
 * it first, or while nothing is running, open or unfreed. libcurl allocates for itself. */
WK_WORKFLOW_API void wk_workflow_set_allocator(const wk_workflow_allocator *allocator);

#ifdef __cplusplus
}
#endif

#endif
