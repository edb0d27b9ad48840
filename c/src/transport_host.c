/* The call inside a WebAssembly component: the host's wasmkeep:actor/actors@0.2.0 import.
 *
 * The binding follows the component model's canonical ABI for wit/actor.wit. The host puts each
 * string and list of its reply in a block from the component's cabi_realloc, and we free them. */
#include "call.h"

#ifdef __wasm32__

#include <stdlib.h>

#include "ascii.h"

/* A string or a list<u8>. An empty one has no block, so its pointer must not be freed. */
typedef struct host_bytes {
    char *ptr;
    size_t len;
} host_bytes;

typedef struct host_header {
    host_bytes name;
    host_bytes value;
} host_header;

typedef struct host_response {
    uint16_t status;
    host_header *headers;
    size_t header_count;
    host_bytes body;
} host_response;

/* The cases of call-error, in the order of their declaration. */
enum { HOST_INVALID_ADDRESS, HOST_REENTRANT, HOST_TOO_LARGE, HOST_TIMEOUT, HOST_FAILED };

typedef struct host_error {
    uint8_t tag;
    host_bytes detail; /* Written only for an invalid address and a failure. */
} host_error;

typedef struct host_result {
    uint8_t is_error;
    union {
        host_response response;
        host_error error;
    };
} host_result;

_Static_assert(sizeof(host_result) == 24 && offsetof(host_result, response.body) == 16 &&
                   offsetof(host_result, error.detail) == 8,
               "the canonical ABI's layout of result<response, call-error>");

/* The linker merges this import with the same one in an application's own bindings. */
__attribute__((import_module("wasmkeep:actor/actors@0.2.0"), import_name("call"))) void
wkflow_import_call(const char *address, size_t address_len, const char *method, size_t method_len,
                   const char *path, size_t path_len, const host_header *headers,
                   size_t header_count, const char *body, size_t body_len, host_result *result);

void *cabi_realloc(void *block, size_t old_size, size_t align, size_t size);

/* Weak, since generated bindings define it too. Theirs also takes its blocks from libc, which is
 * why these do not come from wk_workflow_set_allocator's allocator. */
__attribute__((weak, export_name("cabi_realloc"))) void *cabi_realloc(void *block, size_t old_size,
                                                                      size_t align, size_t size) {
    if (size == 0)
        return (void *)align;
    block = realloc(old_size ? block : NULL, size);
    if (!block)
        abort(); /* The ABI has no way to refuse. */
    return block;
}

static void free_bytes(host_bytes bytes) {
    if (bytes.len)
        free(bytes.ptr);
}

static void free_headers(const host_response *response) {
    for (size_t i = 0; i < response->header_count; i++) {
        free_bytes(response->headers[i].name);
        free_bytes(response->headers[i].value);
    }
    if (response->header_count)
        free(response->headers);
}

static wk_bytes view_of(host_bytes bytes) { return wk_bytes_of(bytes.ptr, bytes.len); }

/* Of a repeated header the first counts, and only in seconds (H7). */
static bool has_retry_after(const host_response *response) {
    uint64_t seconds;
    for (size_t i = 0; i < response->header_count; i++)
        if (wk_ascii_is(view_of(response->headers[i].name), "retry-after"))
            return wk_ascii_number(view_of(response->headers[i].value), &seconds);
    return false;
}

/* Hands the host's block over to the answer, without a copy. */
static void give_body(wk_workflow_answer *answer, host_bytes body) {
    if (body.len == 0)
        return;
    answer->body = view_of(body);
    answer->release = free;
    answer->owner = body.ptr;
}

static void read_response(const host_response *response, wk_workflow_answer *answer) {
    answer->status = response->status;
    answer->has_retry_after = has_retry_after(response);
    free_headers(response);
    give_body(answer, response->body);
}

static void read_error(const host_error *error, wk_workflow_answer *answer) {
    static const wk_workflow_outcome outcomes[] = {
        [HOST_INVALID_ADDRESS] = WK_WORKFLOW_CALL_INVALID_ADDRESS,
        [HOST_REENTRANT] = WK_WORKFLOW_CALL_REENTRANT,
        [HOST_TOO_LARGE] = WK_WORKFLOW_CALL_TOO_LARGE,
        [HOST_TIMEOUT] = WK_WORKFLOW_CALL_TIMEOUT,
        [HOST_FAILED] = WK_WORKFLOW_CALL_FAILED,
    };
    answer->outcome = outcomes[error->tag];
    answer->undelivered = error->tag == HOST_INVALID_ADDRESS || error->tag == HOST_REENTRANT;
    if (error->tag == HOST_INVALID_ADDRESS || error->tag == HOST_FAILED)
        give_body(answer, error->detail);
}

/* The import takes no deadline, so the host's own applies. Nothing is retried. */
void wk_default_call(void *user, const wk_workflow_request *request, wk_workflow_answer *answer) {
    (void)user;
    /* The host traps on a pointer outside the memory even if the length is 0, and that is what an
     * empty slice from a Zig allocator has. */
    const char *body = request->body.len ? request->body.ptr : NULL;
    host_result result;
    wkflow_import_call(request->address, strlen(request->address), request->method,
                       strlen(request->method), request->path, strlen(request->path), NULL, 0,
                       body, request->body.len, &result);
    if (result.is_error)
        read_error(&result.error, answer);
    else
        read_response(&result.response, answer);
}

#endif
