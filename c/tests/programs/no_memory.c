/* Fails each allocation in turn, over HTTP to the runner at WKFLOW_URL. */
#include "check.h"

static struct {
    size_t fail_at;
    size_t count;
    size_t live;
} heap;

static void *reallocate(void *user, void *block, size_t size) {
    CHECK(user == &heap && size > 0);
    if (heap.count++ == heap.fail_at)
        return NULL;
    heap.live += block == NULL;
    return realloc(block, size);
}

static void release(void *user, void *block) {
    CHECK(user == &heap && block && heap.live > 0);
    heap.live--;
    free(block);
}

static wk_workflow client = {.class_name = "orders"};
static wk_workflow_status status;
static wk_workflow_error error;
static char large_input[100000] = "cooloff_ms=0;item=";

static bool start(void) {
    return wk_workflow_start(&client, wk_str("oom"), wk_str(large_input), &status, &error);
}

static bool send_event(void) {
    return wk_workflow_send_event(&client, wk_str("oom"), wk_str("other"), wk_str(""), &error);
}

static bool wait_for_approval(void) {
    return wk_workflow_wait(&client, wk_str("oom"), wk_str("approved"), 60000, &status, NULL,
                            &error);
}

static bool get_result(void) {
    wk_workflow_value output = {0};
    bool succeeded = wk_workflow_result(&client, wk_str("oom"), 0, &output, &status, &error);
    wk_workflow_value_free(&output);
    return succeeded;
}

static bool cancel(void) { return wk_workflow_cancel(&client, wk_str("oom"), &status, &error); }

/* Whether the allocation that was to fail was reached. */
static bool try_once(bool (*operation)(void), const char *token, const char *expected) {
    wk_workflow_http_options options = {.token = token};
    bool succeeded = wk_workflow_http_open(&options, &client.transport, &error) && operation();
    wk_workflow_status_free(&status);
    wk_workflow_http_close(&client.transport);
    CHECK(heap.live == 0);
    if (heap.count > heap.fail_at) {
        CHECK(!succeeded && error.kind == WK_WORKFLOW_CALL);
        CHECK(strstr(error.message, "out of memory"));
        return true;
    }
    CHECK(expected ? !succeeded && strstr(error.message, expected) : succeeded);
    return false;
}

static void fail_each_allocation(bool (*operation)(void), const char *token, const char *expected) {
    heap.fail_at = heap.count = 0;
    while (try_once(operation, token, expected)) {
        heap.fail_at++;
        heap.count = 0;
    }
    CHECK(heap.fail_at >= 7);
}

int main(void) {
    wk_workflow_set_allocator(&(wk_workflow_allocator){reallocate, release, &heap});
    size_t head = strlen(large_input);
    memset(large_input + head, 'x', sizeof large_input - head - 1);

    fail_each_allocation(start, NULL, NULL);
    fail_each_allocation(wait_for_approval, NULL, NULL);
    fail_each_allocation(send_event, NULL, NULL);
    fail_each_allocation(cancel, "wrong", "HTTP 401");

    /* Now the output is the large item, so the answer's buffer grows several times. */
    heap.fail_at = SIZE_MAX;
    CHECK(wk_workflow_http_open(NULL, &client.transport, NULL));
    CHECK(wk_workflow_send_event(&client, wk_str("oom"), wk_str("approved"), wk_str(""), NULL));
    CHECK(wk_workflow_wait(&client, wk_str("oom"), wk_str(""), 60000, NULL, NULL, NULL));
    wk_workflow_http_close(&client.transport);
    fail_each_allocation(get_result, NULL, NULL);
    fail_each_allocation(cancel, NULL, NULL);
    fail_each_allocation(send_event, NULL, "has finished");
    return 0;
}
