/* The exports of the world `actor`, and enough of wasi:http for them, by the canonical ABI. */
#include "actor.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define IMPORT(module, name) __attribute__((import_module(module), import_name(name)))
#define HTTP(name) IMPORT("wasi:http/types@0.2.12", name)
#define STREAMS(name) IMPORT("wasi:io/streams@0.2.12", name)
#define EXPORT(name) __attribute__((export_name(name)))

enum { METHOD_POST = 2, METHOD_OTHER = 9, STREAM_CLOSED = 1, CHUNK_BYTES = 4096 };

typedef int32_t handle;

/* A variant, option or result whose payload is a string or a list. */
typedef struct tagged_bytes {
    uint8_t tag;
    actor_bytes bytes;
} tagged_bytes;

/* A result whose payload is a handle. None of those below fails the first time that it is asked. */
typedef struct tagged_handle {
    uint8_t tag;
    handle value;
} tagged_handle;

typedef struct stream_result {
    bool failed;
    union {
        actor_bytes bytes;
        tagged_handle error;
    };
} stream_result;

IMPORT("wasmkeep:actor/actors@0.2.0", "self-address") void self_address(actor_bytes parts[3]);
HTTP("[method]incoming-request.method") void request_method(handle, tagged_bytes *);
HTTP("[method]incoming-request.path-with-query") void request_path(handle, tagged_bytes *);
HTTP("[method]incoming-request.consume") void request_body(handle, tagged_handle *);
HTTP("[resource-drop]incoming-request") void drop_request(handle);
HTTP("[method]incoming-body.stream") void body_input(handle, tagged_handle *);
HTTP("[resource-drop]incoming-body") void drop_body(handle);
HTTP("[constructor]fields") handle new_fields(void);
HTTP("[constructor]outgoing-response") handle new_response(handle fields);
HTTP("[method]outgoing-response.set-status-code") int32_t set_status(handle, int32_t);
HTTP("[method]outgoing-response.body") void response_body(handle, tagged_handle *);
HTTP("[method]outgoing-body.write") void body_output(handle, tagged_handle *);
HTTP("[static]outgoing-body.finish") void finish_body(handle, bool, handle, uint64_t result[5]);
HTTP("[static]response-outparam.set")
void set_response(handle, bool is_error, handle, int32_t, int64_t, int32_t, int32_t, int32_t,
                  int32_t);
STREAMS("[method]input-stream.blocking-read") void read_some(handle, uint64_t, stream_result *);
STREAMS("[resource-drop]input-stream") void drop_input(handle);
STREAMS("[method]output-stream.blocking-write-and-flush")
void write_some(handle, const char *, size_t, stream_result *);
STREAMS("[resource-drop]output-stream") void drop_output(handle);

/* What the host hands over is ours to free. An empty one has no block. */
static void release(actor_bytes bytes) {
    if (bytes.len)
        free((void *)bytes.ptr);
}

/* Traps, which fails only this request, if the body breaks off or does not fit. */
static actor_bytes read_body(handle request) {
    tagged_handle body, input;
    request_body(request, &body);
    body_input(body.value, &input);
    char *whole = NULL;
    size_t len = 0;
    stream_result read;
    while (read_some(input.value, 16 * CHUNK_BYTES, &read), !read.failed) {
        if (!read.bytes.len)
            continue;
        if (!(whole = realloc(whole, len + read.bytes.len)))
            abort();
        memcpy(whole + len, read.bytes.ptr, read.bytes.len);
        len += read.bytes.len;
        release(read.bytes);
    }
    if (read.error.tag != STREAM_CLOSED)
        abort();
    drop_input(input.value);
    drop_body(body.value);
    return (actor_bytes){whole ? whole : "", len};
}

static void respond(handle out, uint16_t status, const char *text) {
    handle response = new_response(new_fields());
    tagged_handle body, output;
    set_status(response, status);
    response_body(response, &body);
    set_response(out, false, response, 0, 0, 0, 0, 0, 0);
    body_output(body.value, &output);
    stream_result written = {0};
    for (size_t at = 0, len = strlen(text); at < len && !written.failed; at += CHUNK_BYTES)
        write_some(output.value, text + at, len - at < CHUNK_BYTES ? len - at : CHUNK_BYTES,
                   &written);
    drop_output(output.value);
    uint64_t finished[5];
    finish_body(body.value, false, 0, finished);
}

EXPORT("wasi:http/incoming-handler@0.2.12#handle") void on_request(handle request, handle out) {
    tagged_bytes method, path = {0};
    actor_bytes address[3];
    request_method(request, &method);
    request_path(request, &path);
    self_address(address);
    actor_request whole = {address[2], path.bytes, read_body(request)};
    drop_request(request);

    const char *text = "only POST is allowed";
    uint16_t status = method.tag == METHOD_POST ? actor_answer(&whole, &text) : 405;
    respond(out, status, text);

    if (method.tag == METHOD_OTHER)
        release(method.bytes);
    for (size_t part = 0; part < 3; part++)
        release(address[part]);
    release(whole.path);
    release(whole.body);
}

static const tagged_bytes ok = {0}, refused = {1, {"no websockets", 13}};

EXPORT("on-init") const tagged_bytes *on_init(void) { return &ok; }

EXPORT("on-alarm") const tagged_bytes *on_alarm(void) { return &ok; }

EXPORT("on-websocket-open") const tagged_bytes *on_open(uint64_t socket, char *path, size_t len) {
    (void)socket;
    release((actor_bytes){path, len});
    return &refused;
}

/* These two are never called, since no websocket is accepted. */

EXPORT("on-websocket-message") void on_message(uint64_t socket, int kind, char *data, size_t len) {
    (void)socket, (void)kind, (void)data, (void)len;
}

EXPORT("on-websocket-close") void on_close(uint64_t socket, int code, char *reason, size_t len) {
    (void)socket, (void)code, (void)reason, (void)len;
}
