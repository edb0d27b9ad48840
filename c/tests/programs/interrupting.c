/* An operation with no time limit, against a server that interrupts it once it has the request. */
#include "check.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

static wk_workflow_interrupter stop;
static int listener, accepted;

static void *serve(void *reply) {
    char request[4096];
    accepted = accept(listener, NULL, NULL);
    CHECK(read(accepted, request, sizeof request) > 0);
    CHECK(write(accepted, reply, strlen(reply)) >= 0);
    /* Either moment must work, but the later one finds the client asleep. */
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    wk_workflow_interrupt(&stop);
    return NULL;
}

static void interrupt_after(const char *url, char *reply) {
    stop = (wk_workflow_interrupter){0};
    wk_workflow client = {
        .class_name = "orders", .timeout_ms = WK_WORKFLOW_FOREVER, .interrupter = &stop};
    wk_workflow_error error;
    pthread_t server;
    CHECK(wk_workflow_http_open(&(wk_workflow_http_options){.url = url}, &client.transport, NULL));
    CHECK(pthread_create(&server, NULL, serve, reply) == 0);
    CHECK(!wk_workflow_result(&client, wk_str("a"), WK_WORKFLOW_FOREVER, NULL, NULL, &error));
    CHECK_TEXT(error.message, "call to orders/a failed: interrupted");
    CHECK(!error.undelivered);
    CHECK(!wk_workflow_send_event(&client, wk_str("a"), wk_str("e"), wk_str(""), &error));
    CHECK(error.undelivered && pthread_join(server, NULL) == 0 && close(accepted) == 0);
    wk_workflow_http_close(&client.transport);
}

int main(void) {
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&own, sizeof own) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0);
    char url[32];
    snprintf(url, sizeof url, "127.0.0.1:%d", ntohs(own.sin_port));
    interrupt_after(url, "");
    interrupt_after(url, "HTTP/1.1 503 Busy\r\nwkflow-relayed: 1\r\nRetry-After: 3600\r\n"
                         "Content-Length: 0\r\n\r\n");
    return 0;
}
