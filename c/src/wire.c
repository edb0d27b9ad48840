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

char *wk_wire_event_path(wk_bytes name) {
    static const char hex[] = "0123456789abcdef";
    char *path = wk_memory_new(sizeof WK_PATH_EVENT + 2 * name.len);
    if (!path)
        return NULL;
    memcpy(path, WK_PATH_EVENT, sizeof WK_PATH_EVENT);
    char *end = path + strlen(WK_PATH_EVENT);
    for (size_t i = 0; i < name.len; i++) {
        unsigned char byte = (unsigned char)name.ptr[i];
        *end++ = hex[byte >> 4];
        *end++ = hex[byte & 0xF];
    }
    *end = '\0';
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

void wk_workflow_status_free(wk_workflow_status *status) {
    if (!status)
        return;
    wk_memory_free(status->waiting_for);
    *status = (wk_workflow_status){0};
}
