/* A program's signals and the library leave each other alone. The runner at WKFLOW_URL refuses a
 * wrong token and closes at once, so a large body is written to a closed connection. */
#include "check.h"

#include <signal.h>
#include <sys/time.h>

#include "../../src/address.h"
#include "../../src/clock.h"

static const wk_workflow orders = {.class_name = "orders"};
static volatile sig_atomic_t interrupted;

static void on_alarm(int number) { interrupted = number; }

static void interruptions_fail_no_call_and_cut_no_wait_short(void) {
    struct sigaction action = {.sa_handler = on_alarm};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL) == 0);

    bool reached = true;
    CHECK(wk_workflow_start(&orders, wk_str("signals"), wk_str(""), NULL, NULL));
    uint64_t deadline_us = wk_deadline_us(1000);
    CHECK(wk_workflow_wait(&orders, wk_str("signals"), wk_str(""), 1000, NULL, &reached, NULL));
    CHECK(!reached && wk_left_us(deadline_us) == 0 && interrupted);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL) == 0);
}

static void a_closed_connection_raises_no_sigpipe(void) {
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    wk_workflow client = wk_workflow_client("orders");
    wk_workflow_http_options options = {.token = "wrong"};
    CHECK(wk_workflow_http_open(&options, &client.transport, NULL));
    char *input = calloc(WK_MAX_BODY_BYTES, 1);
    wk_workflow_error error;
    CHECK(!wk_workflow_start(&client, wk_str("a"), wk_bytes_of(input, WK_MAX_BODY_BYTES), NULL,
                             &error));
    CHECK(error.kind == WK_WORKFLOW_CALL);
    free(input);
    wk_workflow_http_close(&client.transport);
    CHECK(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}

int main(void) {
    interruptions_fail_no_call_and_cut_no_wait_short();
    a_closed_connection_raises_no_sigpipe();
    return 0;
}
