#include "wire.h"

#include "allocator.h"
#include "text.h"

static const char *const state_names[] = {
    [WK_WORKFLOW_RUNNING] = "running",     [WK_WORKFLOW_WAITING] = "waiting",
    [WK_WORKFLOW_COMPLETED] = "completed", [WK_WORKFLOW_FAILED] = "failed",
    [WK_WORKFLOW_CANCELLED] = "cancelled",
};

const char *wk_workflow_state_name(wk_workflow_state state) {
    return (size_t)state < WK_COUNT(state_names) ? state_names[state] : "invalid";
}

bool wk_workflow_state_is_finished(wk_workflow_state state) {
    return state == WK_WORKFLOW_COMPLETED || state == WK_WORKFLOW_FAILED ||
           state == WK_WORKFLOW_CANCELLED;
}

bool wk_workflow_status_is_held(const wk_workflow_status *status) {
    return (status->state == WK_WORKFLOW_WAITING || status->state == WK_WORKFLOW_CANCELLED) &&
           strncmp(status->error.ptr, "held: ", strlen("held: ")) == 0;
}

/* Writes a string, the bytes in hex and a NUL, and returns where that NUL is. */
static char *add_hex(char *end, const char *before, wk_bytes bytes) {
    static const char hex[] = "0123456789abcdef";
    end = stpcpy(end, before);
    for (size_t i = 0; i < bytes.len; i++) {
        unsigned char byte = (unsigned char)bytes.ptr[i];
        *end++ = hex[byte >> 4];
        *end++ = hex[byte & 0xF];
    }
    *end = '\0';
    return end;
}

char *wk_wire_event_path(wk_bytes name, wk_bytes key) {
    const char *route = key.len ? WK_PATH_KEYED_EVENT : WK_PATH_EVENT;
    char *path = wk_memory_new(strlen(route) + sizeof "&key=" + 2 * (name.len + key.len));
    if (path)
        add_hex(add_hex(path, route, name), key.len ? "&key=" : "", key);
    return path;
}

static bool take(wk_bytes *rest, uint64_t size, wk_bytes *taken) {
    if (size > rest->len)
        return false;
    *taken = wk_bytes_of(rest->ptr, (size_t)size);
    rest->ptr += taken->len;
    rest->len -= taken->len;
    return true;
}

static bool take_number(wk_bytes *rest, size_t size, uint64_t *number) {
    wk_bytes digits;
    if (!take(rest, size, &digits))
        return false;
    *number = 0;
    for (size_t i = 0; i < digits.len; i++)
        *number = *number << 8 | (unsigned char)digits.ptr[i];
    return true;
}

static bool take_bytes(wk_bytes *rest, wk_bytes *bytes) {
    uint64_t size;
    return take_number(rest, 4, &size) && take(rest, size, bytes);
}

static bool take_text(wk_bytes *rest, wk_bytes *text) {
    return take_bytes(rest, text) && wk_utf8_is_valid(*text);
}

static bool take_state(wk_bytes *rest, wk_workflow_state *state) {
    wk_bytes name;
    if (!take_bytes(rest, &name))
        return false;
    for (size_t i = 0; i < WK_COUNT(state_names); i++) {
        if (wk_bytes_equal(name, wk_str(state_names[i]))) {
            *state = (wk_workflow_state)i;
            return true;
        }
    }
    return false;
}

bool wk_wire_read_frame(wk_bytes body, wk_frame *frame) {
    uint64_t has_output;
    if (!(take_state(&body, &frame->state) && take_number(&body, 8, &frame->wake_at) &&
          take_text(&body, &frame->names) && take_number(&body, 8, &has_output) &&
          take_bytes(&body, &frame->output) && take_text(&body, &frame->error) &&
          take_number(&body, 8, &frame->positions)))
        return false;
    frame->has_output = has_output == 1;
    if (!frame->has_output)
        frame->output.len = 0;
    return true;
}

bool wk_wire_read_progress(wk_bytes body, wk_bytes *progress) {
    uint64_t has_progress;
    if (!(take_number(&body, 8, &has_progress) && take_bytes(&body, progress)))
        return false;
    if (has_progress != 1)
        *progress = wk_str(NULL);
    return true;
}

/* Takes the next name that is not empty (S3). False when there is none. */
static bool take_name(wk_bytes *rest, wk_bytes *name) {
    wk_bytes separator;
    while (rest->len > 0 && rest->ptr[0] == '\n')
        take(rest, 1, &separator);
    const char *end = memchr(rest->ptr, '\n', rest->len);
    return rest->len > 0 && take(rest, end ? (size_t)(end - rest->ptr) : rest->len, name);
}

/* Copies the bytes and a NUL to `*next`, and moves that on. */
static wk_bytes store(char **next, wk_bytes bytes) {
    wk_bytes copy = {*next, bytes.len};
    memcpy(*next, bytes.ptr, bytes.len);
    (*next)[bytes.len] = '\0';
    *next += bytes.len + 1;
    return copy;
}

/* A status is one block: the `waiting_for` array, then every string. */
bool wk_wire_copy_status(const wk_frame *frame, wk_workflow_status *status) {
    wk_bytes name;
    size_t count = 0;
    for (wk_bytes rest = frame->names; take_name(&rest, &name);)
        count++;

    /* A name's NUL takes the place of its separator. A5 keeps the sum far from overflow. */
    size_t strings = frame->names.len + 1 + frame->output.len + 1 + frame->error.len + 1;
    wk_bytes *names = wk_memory_new(count * sizeof *names + strings);
    if (!names)
        return false;

    *status = (wk_workflow_status){.state = frame->state,
                                   .wake_at = frame->wake_at,
                                   .waiting_for = names,
                                   .has_output = frame->has_output,
                                   .positions = frame->positions};
    char *next = (char *)(names + count);
    for (wk_bytes rest = frame->names; take_name(&rest, &name);)
        names[status->waiting_count++] = store(&next, name);
    status->output = store(&next, frame->output);
    status->error = store(&next, frame->error);
    return true;
}

bool wk_wire_copy_value(wk_bytes bytes, wk_workflow_value *value) {
    char *block = bytes.ptr ? wk_memory_new(bytes.len + 1) : NULL;
    if (bytes.ptr && !block)
        return false;
    *value = (wk_workflow_value){block, bytes.len};
    if (block)
        store(&block, bytes);
    return true;
}

void wk_workflow_value_free(wk_workflow_value *value) {
    if (!value)
        return;
    wk_memory_free(value->ptr);
    *value = (wk_workflow_value){0};
}

void wk_workflow_status_free(wk_workflow_status *status) {
    if (!status)
        return;
    wk_memory_free(status->waiting_for);
    *status = (wk_workflow_status){0};
}
