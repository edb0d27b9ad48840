#include "http_connection.h"

#ifdef WK_WITH_CURL

#include <curl/curl.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "allocator.h"
#include "call.h"
#include "clock.h"
#include "http_response.h"
#include "interrupt.h"

#if !CURL_AT_LEAST_VERSION(7, 80, 0)
#error "wkflow needs libcurl 7.80 or later, or -DWK_WORKFLOW_NO_CURL"
#endif

#define MAX_IDLE_US 4000000 /* Servers commonly close at 5 s (H8). */

struct wk_connection {
    const wk_endpoint *endpoint;
    CURL *curl;
    CURLSH *share; /* Keeps the connection and the TLS session between attempts. */
    struct curl_slist *headers;
    pid_t process;
    curl_socket_t idle_socket;
    uint64_t idle_since_us;

    /* The attempt in progress. */
    bool was_sent; /* libcurl had a connection and began the request. */
    bool stopped_resend;
    wk_response response;
    char reason[CURL_ERROR_SIZE];
};

/* When a reused connection dies before any answer, libcurl sends the request again by itself,
 * which would deliver an event twice (H8). It has no option against that, but it calls back before
 * it connects and before it sends. */
static bool stops_resend(wk_connection *connection) {
    return connection->stopped_resend = connection->was_sent;
}

static curl_socket_t open_socket(void *connection, curlsocktype purpose, struct curl_sockaddr *to) {
    (void)purpose;
    if (stops_resend(connection))
        return CURL_SOCKET_BAD;
#ifdef SOCK_CLOEXEC /* In one step, since another thread may be starting a child process. */
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
#else
    curl_socket_t opened = socket(to->family, to->socktype, to->protocol);
    fcntl(opened, F_SETFD, FD_CLOEXEC);
    return opened;
#endif
}

static int before_send(void *user, char *server_ip, char *own_ip, int server_port, int own_port) {
    wk_connection *connection = user;
    (void)server_ip, (void)own_ip, (void)server_port, (void)own_port;
    if (stops_resend(connection))
        return CURL_PREREQFUNC_ABORT;
    connection->was_sent = true;
    return CURL_PREREQFUNC_OK;
}

static size_t on_line(char *line, size_t size, size_t count, void *user) {
    wk_connection *connection = user;
    long status = 0;
    curl_easy_getinfo(connection->curl, CURLINFO_RESPONSE_CODE, &status);
    wk_response_add_line(&connection->response, (uint16_t)status, wk_bytes_of(line, size * count));
    return size * count;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *response) {
    return wk_response_add_body(response, wk_bytes_of(bytes, size * count)) ? size * count : 0;
}

static bool add_headers(wk_connection *connection) {
    /* A name alone removes one of libcurl's own. Its Expect would stall a large body for a second
     * at a server that ignores it, and resend the request after a 417. */
    const char *lines[] = {"User-Agent: wkflow-c", "Accept:", "Content-Type:", "Expect:",
                           connection->endpoint->authorization};
    for (size_t i = 0; i < WK_COUNT(lines) && lines[i][0] != '\0'; i++) {
        struct curl_slist *longer = curl_slist_append(connection->headers, lines[i]);
        if (!longer)
            return false;
        connection->headers = longer;
    }
    return true;
}

#define SET(option, value) (curl_easy_setopt(connection->curl, CURLOPT_##option, value) == CURLE_OK)
#define SHARE(what) \
    (curl_share_setopt(connection->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_##what) == CURLSHE_OK)

static bool configure(wk_connection *connection) {
    const wk_endpoint *endpoint = connection->endpoint;
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    (void)SET(QUICK_EXIT, 1L); /* Else a slow name lookup is awaited past the deadline. */
#endif
    if (endpoint->ca_file[0] != '\0') {
        (void)SET(CAPATH, (char *)NULL); /* Some TLS libraries have no such folder to forget. */
        if (!SET(CAINFO, endpoint->ca_file))
            return false;
    }
    (void)SHARE(SSL_SESSION); /* A libcurl without TLS has none. */
    return SHARE(CONNECT) && SHARE(DNS) && SET(SHARE, connection->share) && SET(NOSIGNAL, 1L) &&
           SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(PATH_AS_IS, 1L) &&
           SET(PROXY, endpoint->proxy) &&
           SET(SUPPRESS_CONNECT_HEADERS, 1L) && SET(HTTP_CONTENT_DECODING, 0L) &&
           SET(HTTPHEADER, connection->headers) && SET(ERRORBUFFER, connection->reason) &&
           SET(OPENSOCKETFUNCTION, open_socket) && SET(OPENSOCKETDATA, connection) &&
           SET(PREREQFUNCTION, before_send) && SET(PREREQDATA, connection) &&
           SET(HEADERFUNCTION, on_line) && SET(HEADERDATA, connection) &&
           SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, &connection->response);
}

static bool set_request(wk_connection *connection, const wk_workflow_request *request,
                        uint64_t deadline_us) {
    char *url = wk_endpoint_url(connection->endpoint, request);
    bool has_url = url && SET(URL, url);
    wk_memory_free(url);
    /* One more, because libcurl's arithmetic can end a timeout up to a millisecond early. */
    if (!has_url || !SET(TIMEOUT_MS, (long)wk_min(wk_left_ms(deadline_us) + 1, INT_MAX)))
        return false;
    if (strcmp(request->method, "GET") == 0)
        return SET(HTTPGET, 1L);
    return SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len) &&
           SET(POSTFIELDS, request->body.ptr);
}

/* Never undone: libcurl counts its users, and the default transport lives as long as the process.
 */
static void start_libcurl(void) { curl_global_init(CURL_GLOBAL_DEFAULT); }

wk_connection *wk_connection_new(const wk_endpoint *endpoint) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libcurl);

    wk_connection *connection = wk_memory_new(sizeof *connection);
    if (!connection)
        return NULL;
    *connection = (wk_connection){.endpoint = endpoint,
                                  .curl = curl_easy_init(),
                                  .share = curl_share_init(),
                                  .process = getpid(),
                                  .idle_socket = CURL_SOCKET_BAD};
    if (connection->curl && connection->share && add_headers(connection) && configure(connection))
        return connection;
    wk_connection_free(connection);
    return NULL;
}

void wk_connection_free(wk_connection *connection) {
    /* After a fork the handle is abandoned: closing it would end the parent's TLS session. */
    if (connection->process == getpid()) {
        curl_easy_cleanup(connection->curl);
        curl_share_cleanup(connection->share);
    }
    curl_slist_free_all(connection->headers);
    wk_memory_free(connection);
}

bool wk_connection_is_stale(const wk_connection *connection) {
    if (connection->process != getpid())
        return true;
    if (connection->idle_socket == CURL_SOCKET_BAD)
        return false;
    /* An idle connection has nothing to say but goodbye. libcurl's own check takes a TLS close or
     * a parting 408 for a sign of life, and an event sent there would fail (H8). */
    struct pollfd news = {.fd = connection->idle_socket, .events = POLLIN};
    return wk_clock_now_us() - connection->idle_since_us >= MAX_IDLE_US || poll(&news, 1, 0) != 0;
}

static const char *reason_for(const wk_connection *connection, CURLcode code) {
    const char *proxy = connection->endpoint->proxy;
    if (connection->stopped_resend)
        return "it was closed before any answer";
    long system_error = 0;
    curl_easy_getinfo(connection->curl, CURLINFO_OS_ERRNO, &system_error);
    if (code == CURLE_COULDNT_CONNECT && proxy[0] == '\0' && system_error != 0)
        return strerror((int)system_error);
    if (proxy[0] != '\0' && strchr(connection->reason, '@')) /* It would show the password. */
        return "the proxy variable is not a proxy URL";
    return connection->reason[0] != '\0' ? connection->reason : curl_easy_strerror(code);
}

static wk_workflow_answer failure_of(const wk_connection *connection, CURLcode code) {
    bool undelivered = !connection->was_sent;
    if (code == CURLE_AGAIN)
        return wk_answer_interrupted(undelivered);
    if (code == CURLE_OPERATION_TIMEDOUT)
        return (wk_workflow_answer){.outcome = WK_WORKFLOW_CALL_TIMEOUT,
                                    .undelivered = undelivered};
    const wk_endpoint *endpoint = connection->endpoint;
    const char *reason = reason_for(connection, code);
    bool is_ca_file = code == CURLE_SSL_CACERT_BADFILE && endpoint->ca_file[0] != '\0';
    char detail[1024];
    if (is_ca_file)
        snprintf(detail, sizeof detail, "could not connect: cannot use the CA file %.300s: %s",
                 endpoint->ca_file, reason);
    else if (undelivered)
        snprintf(detail, sizeof detail, "could not connect to %.300s: %s", endpoint->authority,
                 reason);
    else
        snprintf(detail, sizeof detail, "connection broke: %s", reason);
    wk_workflow_answer failure = wk_response_failure(wk_str(detail), undelivered);
    failure.permanent |= is_ca_file;
    return failure;
}

/* As curl_easy_perform, or CURLE_AGAIN once interrupted. That function keeps a multi handle between
 * calls, and with it a pair of sockets that libcurl 7 lets child processes inherit. */
static CURLcode perform(wk_connection *connection, const wk_workflow_interrupter *interrupter) {
    CURLM *multi = curl_multi_init();
    if (!multi)
        return CURLE_OUT_OF_MEMORY;
    int running = 1;
    CURLMcode trouble = curl_multi_add_handle(multi, connection->curl);
    while (!trouble && running && !wk_workflow_is_interrupted(interrupter)) {
        trouble = curl_multi_perform(multi, &running);
        if (!trouble && running)
            trouble = curl_multi_poll(multi, NULL, 0, WK_INTERRUPT_CHECK_MS, NULL);
    }
    const CURLMsg *ended = curl_multi_info_read(multi, &running);
    CURLcode code = ended ? ended->data.result : trouble ? CURLE_OUT_OF_MEMORY : CURLE_AGAIN;
    connection->idle_socket = CURL_SOCKET_BAD;
    if (ended)
        curl_easy_getinfo(connection->curl, CURLINFO_ACTIVESOCKET, &connection->idle_socket);
    curl_multi_remove_handle(multi, connection->curl);
    curl_multi_cleanup(multi);
    return code;
}

wk_workflow_answer wk_connection_send(wk_connection *connection, const wk_workflow_request *request,
                                      uint64_t deadline_us, uint64_t *retry_after_s) {
    if (!set_request(connection, request, deadline_us))
        return wk_answer_out_of_memory(true);
    wk_response *response = &connection->response;
    *response = (wk_response){0};
    connection->was_sent = connection->stopped_resend = false;

    CURLcode code = perform(connection, request->interrupter);
    connection->idle_since_us = wk_clock_now_us();
    if (code != CURLE_OK && response->fault == WK_RESPONSE_SOUND) {
        wk_memory_free(response->body);
        return failure_of(connection, code);
    }
    if (code == CURLE_OK && response->head_is_whole)
        *retry_after_s = response->retry_after_s;
    return wk_response_meaning(response, connection->endpoint->token);
}

#endif
