/* The libFuzzer target. The first byte of an input picks what reads the rest: the status frame,
 * the error messages, an HTTP response, or a base URL. Nothing here opens a connection. */
#include "../src/http_response.h"

#include <assert.h>
#include <stdlib.h>

#include "../src/ascii.h"

static uint8_t take_byte(wk_bytes *input) {
    if (input->len == 0)
        return 0;
    input->len--;
    return (uint8_t)*input->ptr++;
}

/* By decoding and then checking the value, so that it shares no reasoning with the library's. */
static bool is_utf8(wk_bytes text) {
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    while (text.len > 0) {
        uint32_t c = take_byte(&text);
        if (c < 0x80)
            continue;
        size_t more = c >> 5 == 0x6 ? 1 : c >> 4 == 0xE ? 2 : c >> 3 == 0x1E ? 3 : 0;
        c &= 0x3Fu >> more;
        for (size_t i = 0; i < more; i++) {
            uint8_t next = take_byte(&text);
            if (next >> 6 != 2)
                return false;
            c = c << 6 | (next & 0x3Fu);
        }
        if (more == 0 || c < smallest[more] || c > 0x10FFFF || (c >= 0xD800 && c <= 0xDFFF))
            return false;
    }
    return true;
}

static void check_error(const wk_workflow_error *error) {
    assert(error->kind > WK_WORKFLOW_OK && error->kind <= WK_WORKFLOW_REFUSED);
    assert(error->kind == WK_WORKFLOW_REFUSED || error->status == 0);
    assert(error->kind == WK_WORKFLOW_CALL || !error->undelivered);
    assert(error->message[0] != '\0' && memchr(error->message, '\0', sizeof error->message));
    assert(is_utf8(wk_str(error->message)));
}

static void check_status(const wk_workflow_status *status) {
    for (size_t i = 0; i < status->waiting_count; i++) {
        wk_bytes name = status->waiting_for[i];
        assert(name.len > 0 && name.ptr[name.len] == '\0' && !memchr(name.ptr, '\n', name.len));
        assert(is_utf8(name));
    }
    assert(status->output.ptr[status->output.len] == '\0');
    assert(status->has_output || status->output.len == 0);
    assert(status->error.ptr[status->error.len] == '\0' && is_utf8(status->error));
}

static void give_answer(void *user, const wk_workflow_request *request,
                        wk_workflow_answer *answer) {
    assert(is_utf8(wk_str(request->address)));
    *answer = *(wk_workflow_answer *)user;
    answer->release = NULL; /* It is given more than once. */
}

static void ask(wk_bytes id, wk_workflow_answer answer) {
    wk_workflow client = {.class_name = "orders", .transport = {give_answer, &answer}};
    wk_workflow_status status;
    wk_workflow_error error;
    if (wk_workflow_get_status(&client, id, &status, &error)) {
        assert(answer.outcome == WK_WORKFLOW_ANSWERED && answer.status == 200);
        check_status(&status);
        wk_workflow_status_free(&status);
    } else {
        check_error(&error);
    }
    wk_workflow_value progress = {0};
    if (!wk_workflow_get_progress(&client, id, &progress, &error))
        check_error(&error);
    assert(!progress.ptr || progress.ptr[progress.len] == '\0');
    wk_workflow_value_free(&progress);
    if (answer.release)
        answer.release(answer.owner);
}

static void fuzz_messages(wk_bytes input) {
    wk_workflow_answer answer = {.outcome = (wk_workflow_outcome)(take_byte(&input) % 7)};
    answer.status = (uint16_t)(take_byte(&input) << 8);
    answer.status |= take_byte(&input);
    size_t id_len = 2 * (size_t)take_byte(&input);
    wk_bytes id = wk_bytes_of(input.ptr, id_len < input.len ? id_len : input.len);
    answer.body = wk_bytes_from(input, id.len);
    ask(id, answer);
}

static void fuzz_response(wk_bytes input) {
    wk_response response = {0};
    bool reading = true;
    while (reading && input.len > 0) {
        size_t end = wk_ascii_find(input, '\n');
        wk_bytes part = wk_bytes_of(input.ptr, end < input.len ? end + 1 : end);
        if (response.head_is_whole)
            reading = wk_response_add_body(&response, part);
        else
            wk_response_add_line(&response, 200, part);
        input = wk_bytes_from(input, part.len);
    }
    wk_workflow_answer answer = wk_response_meaning(&response, wk_str("ab"));
    assert(answer.outcome != WK_WORKFLOW_ANSWERED || (reading && response.is_relayed));
    ask(wk_str("a"), answer);
}

static void fuzz_url(wk_bytes input) {
    char *url = memcpy(calloc(input.len + 1, 1), input.ptr, input.len);
    wk_workflow_transport transport;
    wk_workflow_error error;
    if (wk_workflow_http_open(&(wk_workflow_http_options){.url = url}, &transport, &error))
        wk_workflow_http_close(&transport);
    else
        check_error(&error);
    free(url);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    wk_bytes input = wk_bytes_of(data, size);
    switch (take_byte(&input) % 4) {
    case 0:
        ask(wk_str("a"), (wk_workflow_answer){.status = 200, .body = input});
        break;
    case 1:
        fuzz_messages(input);
        break;
    case 2:
        fuzz_response(input);
        break;
    default:
        fuzz_url(input);
    }
    return 0;
}
