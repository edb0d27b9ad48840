#include "http_endpoint.h"

#ifdef WK_WITH_CURL

#include <arpa/inet.h>
#include <curl/curl.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "allocator.h"
#include "ascii.h"
#include "errors.h"

#define DEFAULT_URL "http://127.0.0.1:8080"
#define BAD_PORT "its port must be a number from 1 to 65535"

/* The strings are libcurl's, and NULL where the URL has no such part. */
typedef struct {
    char *whole, *scheme, *user, *host, *port;
} url_parts;

/* As sprintf, for the caller to free; NULL without memory. */
__attribute__((format(printf, 1, 2))) static char *format(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    int len = vsnprintf(NULL, 0, pattern, arguments);
    va_end(arguments);
    char *text = len < 0 ? NULL : wk_memory_new((size_t)len + 1);
    va_start(arguments, pattern);
    if (text)
        vsnprintf(text, (size_t)len + 1, pattern, arguments);
    va_end(arguments);
    return text;
}

static bool refuse(wk_workflow_error *error, const char *what, const char *name,
                   const char *problem) {
    char message[sizeof error->message];
    snprintf(message, sizeof message, "%s %.300s: %s", what, name, problem);
    wk_error_of_setting(error, message);
    return false;
}

static bool is_visible_ascii(wk_bytes bytes) {
    for (size_t i = 0; i < bytes.len; i++)
        if (bytes.ptr[i] < '!' || bytes.ptr[i] > '~')
            return false;
    return true;
}

static CURLUcode split_url(const char *url, url_parts *parts) {
    CURLU *parsed = curl_url();
    CURLUcode code = parsed ? curl_url_set(parsed, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME)
                            : CURLUE_OUT_OF_MEMORY;
    if (code == CURLUE_OK) {
        curl_url_get(parsed, CURLUPART_USER, &parts->user, 0);
        curl_url_get(parsed, CURLUPART_PORT, &parts->port, 0);
        if (!(code = curl_url_get(parsed, CURLUPART_SCHEME, &parts->scheme, 0)) &&
            !(code = curl_url_get(parsed, CURLUPART_HOST, &parts->host, 0)))
            code = curl_url_get(parsed, CURLUPART_URL, &parts->whole, 0);
    }
    curl_url_cleanup(parsed);
    return code;
}

/* Returns what is wrong with the URL, or NULL. `had_scheme` is whether the user wrote it. */
static const char *parse_url(const char *url, bool had_scheme, url_parts *parts) {
    if (strpbrk(url, "?#"))
        return "it must not have a query or a fragment";
    const char *authority = strstr(url, "://") + strlen("://");
    if (*authority == '\0' || *authority == '/') /* libcurl would take the path for the host. */
        return "it has no host";
    CURLUcode code = split_url(url, parts);
    if (code != CURLUE_OK)
        return code == CURLUE_BAD_PORT_NUMBER ? BAD_PORT : curl_url_strerror(code);
    if (parts->user)
        return "it must not have a user name or password; give a token instead";
    if (!had_scheme && !parts->port)
        return "it must begin with http:// or https://, or be host:port";
    if (strcmp(parts->scheme, "http") != 0 && strcmp(parts->scheme, "https") != 0)
        return "its scheme must be http or https";
    return parts->port && atoi(parts->port) == 0 ? BAD_PORT : NULL;
}

static bool is_loopback(const char *host) {
    unsigned char ip[4];
    return wk_ascii_is(wk_str(host), "localhost") || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, ip) == 1 && ip[0] == 127);
}

/* Left to itself, libcurl would send loopback calls to a proxy and ignore HTTP_PROXY. It still
 * applies NO_PROXY. */
static const char *find_proxy(const url_parts *url) {
    if (is_loopback(url->host))
        return "";
    bool is_https = strcmp(url->scheme, "https") == 0;
    const char *candidates[] = {
        getenv(is_https ? "https_proxy" : "http_proxy"),
        /* Under CGI, HTTP_PROXY comes from a header of the visitor's. */
        is_https                   ? getenv("HTTPS_PROXY")
        : getenv("REQUEST_METHOD") ? NULL
                                   : getenv("HTTP_PROXY"),
        getenv("all_proxy"),
        getenv("ALL_PROXY"),
    };
    for (size_t i = 0; i < WK_COUNT(candidates); i++)
        if (candidates[i] && candidates[i][0] != '\0')
            return candidates[i];
    return "";
}

/* Sets the base, the authority and the proxy, or leaves them NULL without memory. Returns what is
 * wrong with the URL, or NULL. */
static const char *set_url(wk_endpoint *endpoint, wk_bytes given) {
    if (given.len == 0)
        return "it is empty";
    bool has_scheme = strstr(given.ptr, "://") != NULL;
    char *url = format("%s%.*s", has_scheme ? "" : "http://", (int)given.len, given.ptr);
    if (!url)
        return NULL;
    url_parts parts = {0};
    const char *problem = parse_url(url, has_scheme, &parts);
    if (!problem) {
        int len = (int)strlen(parts.whole);
        while (parts.whole[len - 1] == '/')
            len--;
        endpoint->base = format("%.*s", len, parts.whole);
        endpoint->authority = format(parts.port ? "%s:%s" : "%s", parts.host, parts.port);
        endpoint->proxy = format("%s", find_proxy(&parts));
    }
    char *owned[] = {parts.whole, parts.scheme, parts.user, parts.host, parts.port};
    for (size_t i = 0; i < WK_COUNT(owned); i++)
        curl_free(owned[i]);
    wk_memory_free(url);
    return problem;
}

static wk_bytes setting(const char *given, const char *variable) {
    const char *text = given ? given : getenv(variable);
    return wk_ascii_trim(wk_str(text ? text : ""));
}

bool wk_endpoint_find(wk_endpoint *endpoint, const wk_workflow_http_options *options,
                      wk_workflow_error *error) {
    *endpoint = (wk_endpoint){0};
    wk_bytes token = setting(options->token, "WKFLOW_TOKEN");
    if (!is_visible_ascii(token))
        return refuse(error, "invalid", options->token ? "token" : "WKFLOW_TOKEN",
                      "it must be visible ASCII, with no spaces");
    if (options->ca_file && access(options->ca_file, R_OK) != 0)
        return refuse(error, "cannot use the CA file", options->ca_file, strerror(errno));
    wk_bytes url = setting(options->url, "WKFLOW_URL");
    const char *problem = set_url(endpoint, options->url || url.len ? url : wk_str(DEFAULT_URL));
    if (problem)
        return refuse(error, "invalid", options->url ? "url" : "WKFLOW_URL", problem);

    const char *ca_file = options->ca_file ? options->ca_file : getenv("SSL_CERT_FILE");
    endpoint->ca_file = format("%s", ca_file ? ca_file : "");
    endpoint->authorization =
        format("%s%.*s", token.len ? "Authorization: Bearer " : "", (int)token.len, token.ptr);
    if (endpoint->base && endpoint->authority && endpoint->proxy && endpoint->ca_file &&
        endpoint->authorization) {
        wk_bytes line = wk_str(endpoint->authorization);
        endpoint->token = wk_bytes_from(line, line.len - token.len);
        return true;
    }
    wk_endpoint_free(endpoint);
    wk_error_of_setting(error, "out of memory");
    return false;
}

void wk_endpoint_free(wk_endpoint *endpoint) {
    wk_memory_free(endpoint->base);
    wk_memory_free(endpoint->authority);
    wk_memory_free(endpoint->authorization);
    wk_memory_free(endpoint->proxy);
    wk_memory_free(endpoint->ca_file);
}

char *wk_endpoint_url(const wk_endpoint *endpoint, const wk_workflow_request *request) {
    const char *address = request->address;
    size_t class_len = strcspn(address, "/");
    char *id = curl_easy_escape(NULL, address + class_len + (address[class_len] == '/'), 0);
    char *url = id ? format("%s/call/%.*s/%s%s", endpoint->base, (int)class_len, address, id,
                            request->path)
                   : NULL;
    curl_free(id);
    return url;
}

#endif
