/* The conformance driver of the C client inside a component. See docs/conformance.md. */
#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <wasmkeep.h>

/* A request's line, and as much room again for the values that are decoded from it. */
typedef struct request {
    const char *line;
    char *room;
} request;

/* The value of a key, as it is written. A key that is absent is empty. */
static wk_bytes text_of(const request *request, const char *key) {
    char pattern[32];
    snprintf(pattern, sizeof pattern, "\"%s\":\"", key);
    const char *found = strstr(request->line, pattern);
    if (!found)
        return wk_str("");
    const char *value = found + strlen(pattern);
    return wk_bytes_of(value, strcspn(value, "\""));
}

static int nibble(char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; }

/* The bytes that a key's hex stands for, with a NUL after them. */
static wk_bytes bytes_of(request *request, const char *key) {
    wk_bytes hex = text_of(request, key);
    char *start = request->room;
    for (size_t i = 0; i < hex.len; i += 2)
        *request->room++ = (char)(nibble(hex.ptr[i]) << 4 | nibble(hex.ptr[i + 1]));
    *request->room++ = '\0';
    return wk_bytes_of(start, hex.len / 2);
}

static bool is_op(const request *request, const char *name) {
    wk_bytes op = text_of(request, "op");
    return op.len == strlen(name) && memcmp(op.ptr, name, op.len) == 0;
}

static const char *boolean(bool value) { return value ? "true" : "false"; }

static void print_hex(const char *before, wk_bytes bytes) {
    printf("%s\"", before);
    for (size_t i = 0; i < bytes.len; i++) {
        putchar("0123456789abcdef"[(unsigned char)bytes.ptr[i] >> 4]);
        putchar("0123456789abcdef"[bytes.ptr[i] & 15]);
    }
    putchar('"');
}

static void print_optional(const char *before, bool present, wk_bytes bytes) {
    if (present)
        print_hex(before, bytes);
    else
        printf("%snull", before);
}

static void print_status(const wk_workflow_status *status) {
    printf("\"result\":\"status\",\"state\":\"%s\"", wk_workflow_state_name(status->state));
    if (status->wake_at)
        printf(",\"wake_at\":\"%" PRIu64 "\"", status->wake_at);
    else
        printf(",\"wake_at\":null");
    printf(",\"waiting_for\":[");
    for (size_t i = 0; i < status->waiting_count; i++)
        print_hex(i ? "," : "", status->waiting_for[i]);
    print_optional("],\"output\":", status->has_output, status->output);
    print_optional(",\"error\":", status->error.len > 0, status->error);
    printf(",\"is_held\":%s", boolean(wk_workflow_status_is_held(status)));
    printf(",\"positions\":\"%" PRIu64 "\"", status->positions);
}

static void print_error(const wk_workflow_error *error) {
    static const char *const kinds[] = {"ok", "unknown", "finished", "call", "refused"};
    printf("\"result\":\"error\",\"kind\":\"%s\",\"status\":%d,\"undelivered\":%s",
           kinds[error->kind], error->status, boolean(error->undelivered));
    print_hex(",\"message\":", wk_str(error->message));
}

static void print_no_result(const wk_workflow_status *last, const wk_workflow_error *error) {
    if (error->kind == WK_WORKFLOW_FINISHED) {
        printf("\"result\":\"failed\",\"state\":\"%s\"", wk_workflow_state_name(last->state));
        print_hex(",\"message\":", wk_str(error->message));
    } else {
        printf("\"reached\":false,");
        print_status(last);
    }
}

/* Runs one operation, and prints the members of its reply. */
static void perform(const wk_workflow *client, request *request) {
    wk_bytes id = bytes_of(request, "id");
    uint64_t timeout_ms = strtoull(text_of(request, "timeout_ms").ptr, NULL, 10);
    wk_workflow_status status = {0};
    wk_workflow_value value = {0};
    wk_workflow_error error;
    bool ok;
    if (is_op(request, "start")) {
        ok = wk_workflow_start(client, id, bytes_of(request, "input"), &status, &error);
    } else if (is_op(request, "status")) {
        ok = wk_workflow_get_status(client, id, &status, &error);
    } else if (is_op(request, "send_event")) {
        wk_bytes name = bytes_of(request, "name");
        wk_bytes payload = bytes_of(request, "payload");
        wk_bytes key = bytes_of(request, "key");
        ok = strstr(request->line, "\"key\":")
                 ? wk_workflow_send_keyed_event(client, id, name, payload, key, &error)
                 : wk_workflow_send_event(client, id, name, payload, &error);
    } else if (is_op(request, "progress")) {
        ok = wk_workflow_get_progress(client, id, &value, &error);
    } else if (is_op(request, "result")) {
        ok = wk_workflow_result(client, id, timeout_ms, &value, &status, &error);
    } else if (is_op(request, "cancel")) {
        ok = wk_workflow_cancel(client, id, &status, &error);
    } else if (is_op(request, "wait")) {
        bool reached;
        ok = wk_workflow_wait(client, id, bytes_of(request, "event"), timeout_ms, &status, &reached,
                              &error);
        if (ok)
            printf("\"reached\":%s,", boolean(reached));
    } else {
        fprintf(stderr, "unknown request: %.80s\n", request->line);
        exit(EXIT_FAILURE);
    }

    wk_bytes bytes = wk_bytes_of(value.ptr, value.len);
    if (!ok && status.waiting_for)
        print_no_result(&status, &error);
    else if (!ok)
        print_error(&error);
    else if (is_op(request, "result"))
        print_hex("\"result\":\"output\",\"output\":", bytes);
    else if (is_op(request, "progress"))
        print_optional("\"result\":\"progress\",\"progress\":", value.ptr, bytes);
    else if (is_op(request, "send_event"))
        printf("\"result\":\"ok\"");
    else
        print_status(&status);
    wk_workflow_status_free(&status);
    wk_workflow_value_free(&value);
}

static char *allocated(char *block) {
    if (!block)
        abort();
    return block;
}

int main(void) {
    puts("{\"protocol\":1,\"features\":[\"wait\",\"result\",\"extensions\",\"raw\","
         "\"exact-numbers\",\"exact-messages\",\"short-messages\"]}");
    char *class_name = NULL;
    char *line = NULL;
    size_t capacity = 0;
    while (fflush(stdout) == 0 && getline(&line, &capacity, stdin) > 0) {
        char *room = allocated(malloc(strlen(line)));
        request request = {line, room};
        putchar('{');
        if (is_op(&request, "open")) {
            free(class_name);
            class_name = allocated(strdup(bytes_of(&request, "class").ptr));
            printf("\"result\":\"ok\"");
        } else {
            perform(&(wk_workflow){.class_name = class_name}, &request);
        }
        puts("}");
        free(room);
    }
    free(line);
    free(class_name);
    return 0;
}
