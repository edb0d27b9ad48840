/* Many threads take orders through one default client, racing to open it too. */
#include "check.h"

#include <pthread.h>

#define THREADS 16
#define ORDERS_EACH 3

static const wk_workflow orders = {.class_name = "orders"};
static pthread_barrier_t all_ready;

static void *take_orders(void *number) {
    pthread_barrier_wait(&all_ready);
    for (int i = 0; i < ORDERS_EACH; i++) {
        char id[32], input[64], output[64];
        snprintf(id, sizeof id, "t%d-%d", *(int *)number, i);
        snprintf(input, sizeof input, "cooloff_ms=0;item=%s", id);
        snprintf(output, sizeof output, "shipped %s", id);
        wk_workflow_status status;
        CHECK(wk_workflow_start(&orders, wk_str(id), wk_str(input), NULL, NULL));
        CHECK(wk_workflow_send_event(&orders, wk_str(id), wk_str("approved"), wk_str(""), NULL));
        CHECK(wk_workflow_wait(&orders, wk_str(id), wk_str(""), 60000, &status, NULL, NULL));
        CHECK_TEXT(status.output.ptr, output);
        wk_workflow_status_free(&status);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    int numbers[THREADS];
    CHECK(pthread_barrier_init(&all_ready, NULL, THREADS) == 0);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        CHECK(pthread_create(&threads[i], NULL, take_orders, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    return 0;
}
