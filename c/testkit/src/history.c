#include "control.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

/* One allocation of a history's. They are freed together. */
typedef struct block {
    struct block *next;
    max_align_t data[];
} block;

typedef struct {
    wk_test_history history; /* First, so that a pointer to it is one to the whole. */
    json_t *document;        /* Holds the strings. */
    block *blocks;
} owned_history;

/* Zeroed memory that lasts as long as the history. */
static void *allocate(owned_history *owner, size_t size) {
    block *added = wk_test_allocated_(calloc(1, sizeof *added + size));
    added->next = owner->blocks;
    owner->blocks = added;
    return added->data;
}

static const char *text(const json_t *object, const char *name) {
    const char *value = json_string_value(json_object_get(object, name));
    return value ? value : "";
}

/* Null is 0, and so is the time that means never. */
static uint64_t number(const json_t *object, const char *name) {
    json_int_t value = json_integer_value(json_object_get(object, name));
    return value == INT64_MAX ? 0 : (uint64_t)value;
}

static int digit(char hex) { return hex <= '9' ? hex - '0' : hex - 'a' + 10; }

static wk_bytes bytes(owned_history *owner, const json_t *object, const char *name) {
    const char *hex = text(json_object_get(object, name), "hex");
    size_t len = strlen(hex) / 2;
    char *data = allocate(owner, len + 1);
    for (size_t i = 0; i < len; i++)
        data[i] = (char)(digit(hex[2 * i]) * 16 + digit(hex[2 * i + 1]));
    return wk_bytes_of(data, len);
}

static wk_workflow_state state_named(const char *name) {
    static const char *const names[] = {
        [WK_WORKFLOW_RUNNING] = "running",     [WK_WORKFLOW_WAITING] = "waiting",
        [WK_WORKFLOW_COMPLETED] = "completed", [WK_WORKFLOW_FAILED] = "failed",
        [WK_WORKFLOW_CANCELLED] = "cancelled",
    };
    wk_workflow_state state = WK_WORKFLOW_CANCELLED;
    while (state != WK_WORKFLOW_RUNNING && strcmp(names[state], name) != 0)
        state--;
    return state;
}

static const char *address_of(owned_history *owner, const json_t *child) {
    if (!json_is_object(child))
        return "";
    const char *class_name = text(child, "class"), *id = text(child, "id");
    size_t size = strlen(class_name) + strlen(id) + sizeof "/";
    char *address = allocate(owner, size);
    snprintf(address, size, "%s/%s", class_name, id);
    return address;
}

static wk_test_position read_position(owned_history *owner, const json_t *position) {
    const json_t *listed = json_object_get(position, "failures"), *one;
    wk_test_failure *failures = allocate(owner, json_array_size(listed) * sizeof *failures);
    size_t i;
    json_array_foreach(listed, i, one) {
        failures[i] = (wk_test_failure){
            .attempt = number(one, "attempt"),
            .started_at = number(one, "started_at"),
            .ended_at = number(one, "ended_at"),
            .error = text(one, "error"),
        };
    }
    const json_t *result = json_object_get(position, "result");
    return (wk_test_position){
        .kind = text(position, "kind"),
        .name = text(position, "name"),
        .state = text(position, "state"),
        .reached_at = number(position, "reached_at"),
        .ended_at = number(position, "ended_at"),
        .wake_at = number(position, "wake_at"),
        .attempts = number(position, "attempts"),
        .has_result = json_is_object(result),
        .is_json = json_is_true(json_object_get(result, "is_json")),
        .result = bytes(owner, position, "result"),
        .error = text(position, "error"),
        .child = address_of(owner, json_object_get(position, "child")),
        .failures = failures,
        .failure_count = json_array_size(listed),
    };
}

static wk_test_event read_event(owned_history *owner, const json_t *event) {
    const json_t *taken_by = json_object_get(event, "taken_by");
    return (wk_test_event){
        .name = text(event, "name"),
        .payload = bytes(owner, event, "payload"),
        .received_at = number(event, "received_at"),
        .taken_by = json_is_integer(taken_by) ? json_integer_value(taken_by) : -1,
    };
}

static wk_test_history read_history(owned_history *owner, const json_t *document) {
    const json_t *reached = json_object_get(document, "positions");
    const json_t *received = json_object_get(document, "events");
    wk_test_position *positions = allocate(owner, json_array_size(reached) * sizeof *positions);
    wk_test_event *events = allocate(owner, json_array_size(received) * sizeof *events);
    for (size_t i = 0; i < json_array_size(reached); i++)
        positions[i] = read_position(owner, json_array_get(reached, i));
    for (size_t i = 0; i < json_array_size(received); i++)
        events[i] = read_event(owner, json_array_get(received, i));
    return (wk_test_history){
        .state = state_named(text(document, "state")),
        .input = bytes(owner, document, "input"),
        .output = bytes(owner, document, "output"),
        .error = text(document, "error"),
        .created_at = number(document, "created_at"),
        .updated_at = number(document, "updated_at"),
        .wake_at = number(document, "wake_at"),
        .waiting_for = text(document, "waiting_for"),
        .parent = text(document, "parent"),
        .positions = positions,
        .position_count = json_array_size(reached),
        .events = events,
        .event_count = json_array_size(received),
    };
}

wk_test_history *wk_test_get_history(wk_test_runner *runner, const char *class_name,
                                     const char *id) {
    char *class_in_path = wk_test_allocated_(curl_easy_escape(NULL, class_name, 0));
    char *id_in_path = wk_test_allocated_(curl_easy_escape(NULL, id, 0));
    /* As hex, a step's JSON stays as it was recorded. Jansson would respell or refuse numbers. */
    char *path = wk_test_format_("/instances/%s/%s?bytes=hex", class_in_path, id_in_path);
    curl_free(class_in_path);
    curl_free(id_in_path);
    json_t *document = wk_test_ask_(runner, "GET", path, NULL);
    free(path);
    if (!document)
        return NULL;
    owned_history *owner = wk_test_allocated_(calloc(1, sizeof *owner));
    owner->document = document;
    owner->history = read_history(owner, document);
    return &owner->history;
}

void wk_test_history_free(wk_test_history *history) {
    owned_history *owner = (owned_history *)history;
    if (!owner)
        return;
    while (owner->blocks) {
        block *next = owner->blocks->next;
        free(owner->blocks);
        owner->blocks = next;
    }
    json_decref(owner->document);
    free(owner);
}
