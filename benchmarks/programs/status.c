/* status URL COUNT: the median microseconds of a status call, and of the same request by bare
 * libcurl. They take turns, after a tenth as warm-up. */
#define _POSIX_C_SOURCE 200809L

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <wasmkeep.h>

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "status: %s\n", message);
    exit(EXIT_FAILURE);
}

static double now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double time_ours(const wk_workflow *orders) {
    wk_workflow_status status;
    wk_workflow_error error;
    double began = now_us();
    if (!wk_workflow_get_status(orders, wk_str("0"), &status, &error))
        fail(error.message);
    wk_workflow_status_free(&status);
    return now_us() - began;
}

static double time_bare(CURL *curl) {
    double began = now_us();
    CURLcode code = curl_easy_perform(curl);
    if (code != CURLE_OK)
        fail(curl_easy_strerror(code));
    return now_us() - began;
}

static size_t discard(char *bytes, size_t size, size_t count, void *user) {
    (void)bytes, (void)user;
    return size * count;
}

static int compare(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median(double *times, int count) {
    qsort(times, (size_t)count, sizeof *times, compare);
    return times[count / 2];
}

int main(int argc, char **argv) {
    int count = argc == 3 ? atoi(argv[2]) : 0;
    if (count < 1)
        fail("usage: status URL COUNT");

    wk_workflow orders = wk_workflow_client("order");
    wk_workflow_http_options options = {.url = argv[1], .token = ""};
    wk_workflow_error error;
    if (!wk_workflow_http_open(&options, &orders.transport, &error))
        fail(error.message);

    char url[256];
    snprintf(url, sizeof url, "%s/call/order/0/wasmkeep-workflow/v1/status", argv[1]);
    CURL *curl = curl_easy_init();
    double *ours = calloc((size_t)count, sizeof *ours), *bare = calloc((size_t)count, sizeof *bare);
    if (!curl || !ours || !bare)
        fail("out of memory");
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);

    for (int i = -count / 10; i < count; i++) {
        ours[i < 0 ? 0 : i] = time_ours(&orders);
        bare[i < 0 ? 0 : i] = time_bare(curl);
    }
    printf("%f %f\n", median(ours, count), median(bare, count));

    free(ours);
    free(bare);
    curl_easy_cleanup(curl);
    wk_workflow_http_close(&orders.transport);
    return EXIT_SUCCESS;
}
