#include "http_endpoint.h"

#ifdef WK_WITH_CURL

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "allocator.h"
#include "ascii.h"
#include "errors.h"
#include "http_ca_file.h"

#define DEFAULT_URL "http://127.0.0.1:8080"
#define MAX_LABEL_BYTES 63

typedef struct {
    const char *source; /* What an error calls it. */
    wk_bytes value;
} setting;

typedef struct {
    bool is_https;
    bool is_loopback;
    char host[WK_MAX_HOST_BYTES + 1]; /* In lower case; IPv6 in its brackets. */
    uint64_t port;                    /* 0 if it has none. */
    wk_bytes path;
} url_parts;

static setting find_setting(const char *name, const char *given, const char *variable) {
    return (setting){given ? name : variable,
                     wk_ascii_trim(wk_str(given ? given : getenv(variable)))};
}

static bool is_visible_ascii(wk_bytes bytes) {
    for (size_t i = 0; i < bytes.len; i++)
        if (bytes.ptr[i] < '!' || bytes.ptr[i] > '~')
            return false;
    return true;
}

static bool contains(wk_bytes bytes, char c) { return wk_ascii_find(bytes, c) < bytes.len; }

static bool is_host_name(const char *host) {
    do {
        size_t label = strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789_-");
        if (label == 0 || label > MAX_LABEL_BYTES)
            return false;
        host += label;
    } while (*host == '.' && *++host != '\0');
    return *host == '\0';
}

static bool parse_host(wk_bytes host, url_parts *parts) {
    if (host.len == 0 || host.len > WK_MAX_HOST_BYTES)
        return false;
    for (size_t i = 0; i < host.len; i++)
        parts->host[i] = wk_ascii_lower(host.ptr[i]);

    unsigned char ip[16];
    if (host.ptr[0] == '[' && host.ptr[host.len - 1] == ']') {
        static const unsigned char loopback[sizeof ip] = {[sizeof ip - 1] = 1};
        char inside[sizeof parts->host] = "";
        memcpy(inside, parts->host + 1, host.len - 2);
        if (inet_pton(AF_INET6, inside, ip) != 1)
            return false;
        parts->is_loopback = memcmp(ip, loopback, sizeof ip) == 0;
    } else if (strspn(parts->host, "0123456789.") == host.len) {
        if (inet_pton(AF_INET, parts->host, ip) != 1)
            return false;
        parts->is_loopback = ip[0] == 127;
    } else {
        parts->is_loopback = strcmp(parts->host, "localhost") == 0;
        return is_host_name(parts->host);
    }
    return true;
}

static bool is_hex(char c) { return contains(wk_str("0123456789abcdef"), wk_ascii_lower(c)); }

static bool has_bad_escape(wk_bytes path) {
    for (size_t i = 0; i < path.len; i++)
        if (path.ptr[i] == '%' &&
            !(i + 2 < path.len && is_hex(path.ptr[i + 1]) && is_hex(path.ptr[i + 2])))
            return true;
    return false;
}

/* HTTP libraries rewrite these, each in its own way. */
static bool would_be_rewritten(wk_bytes path) {
    for (size_t i = 0; i < path.len; i++) {
        if (contains(wk_str("\"<>\\^`{|}"), path.ptr[i]))
            return true;
        if (path.ptr[i] != '/')
            continue;
        wk_bytes segment = wk_bytes_from(path, i + 1);
        segment.len = wk_ascii_find(segment, '/');
        if (wk_ascii_is(segment, ".") || wk_ascii_is(segment, ".."))
            return true;
    }
    return false;
}

/* Returns what is wrong with the URL, or NULL. `parts` starts zeroed. */
static const char *parse_url(wk_bytes url, url_parts *parts) {
    if (!is_visible_ascii(url))
        return "it has a space, a control character or a character outside ASCII";
    if (contains(url, '?') || contains(url, '#'))
        return "it must not have a query or a fragment";

    size_t colon = wk_ascii_find(url, ':');
    bool has_scheme =
        colon + 3 <= url.len && wk_ascii_find(url, '/') == colon + 1 && url.ptr[colon + 2] == '/';
    wk_bytes scheme = has_scheme ? wk_bytes_of(url.ptr, colon) : wk_str("http");
    wk_bytes rest = has_scheme ? wk_bytes_from(url, colon + 3) : url;
    wk_bytes authority = wk_bytes_of(rest.ptr, wk_ascii_find(rest, '/'));
    size_t host_len = contains(authority, ']') ? wk_ascii_find(authority, ']') : 0;
    host_len += wk_ascii_find(wk_bytes_from(authority, host_len), ':');
    bool has_port = host_len < authority.len;

    if (contains(authority, '@'))
        return "it must not have a user name or password; give a token instead";
    if (!has_scheme && !has_port)
        return "it must begin with http:// or https://, or be host:port";
    parts->is_https = wk_ascii_is(scheme, "https");
    if (!parts->is_https && !wk_ascii_is(scheme, "http"))
        return "its scheme must be http or https";
    if (!parse_host(wk_bytes_of(authority.ptr, host_len), parts))
        return "its host must be a name or an IP address";
    if (has_port) {
        wk_bytes port = wk_bytes_from(authority, host_len + 1);
        if (port.len > 5 || !wk_ascii_number(port, &parts->port) || parts->port < 1 ||
            parts->port > UINT16_MAX)
            return "its port must be a number from 1 to 65535";
    }
    parts->path = wk_bytes_from(rest, authority.len);
    while (parts->path.len > 0 && parts->path.ptr[parts->path.len - 1] == '/')
        parts->path.len--;
    if (has_bad_escape(parts->path))
        return "its path has a % that two hex digits do not follow";
    if (would_be_rewritten(parts->path))
        return "its path has a . or .. segment, or a character that needs a % escape";
    return NULL;
}

/* Left to itself, libcurl would send loopback calls to a proxy and ignore HTTP_PROXY. It still
 * applies NO_PROXY. */
static const char *find_proxy(const url_parts *url) {
    if (url->is_loopback)
        return NULL;
    const char *candidates[] = {
        getenv(url->is_https ? "https_proxy" : "http_proxy"),
        /* Under CGI, HTTP_PROXY comes from a header of the visitor's. */
        url->is_https              ? getenv("HTTPS_PROXY")
        : getenv("REQUEST_METHOD") ? NULL
                                   : getenv("HTTP_PROXY"),
        getenv("all_proxy"),
        getenv("ALL_PROXY"),
    };
    for (size_t i = 0; i < WK_COUNT(candidates); i++)
        if (candidates[i] && candidates[i][0] != '\0')
            return candidates[i];
    return NULL;
}

static bool refuse(wk_workflow_error *error, const char *what, const char *name,
                   const char *problem) {
    char message[sizeof error->message];
    snprintf(message, sizeof message, "%s %.300s: %s", what, name, problem);
    wk_error_of_setting(error, message);
    return false;
}

static char *append(char *end, wk_bytes bytes) {
    if (bytes.len > 0)
        memcpy(end, bytes.ptr, bytes.len);
    end[bytes.len] = '\0';
    return end + bytes.len;
}

static char *join(const char *head, wk_bytes tail) {
    char *joined = wk_memory_new(strlen(head) + tail.len + 1);
    if (joined)
        append(append(joined, wk_str(head)), tail);
    return joined;
}

bool wk_endpoint_find(wk_endpoint *endpoint, const wk_workflow_http_options *options,
                      wk_workflow_error *error) {
    setting token = find_setting("token", options->token, "WKFLOW_TOKEN");
    if (!is_visible_ascii(token.value))
        return refuse(error, "invalid", token.source, "it must be visible ASCII, with no spaces");

    setting url = find_setting("url", options->url, "WKFLOW_URL");
    if (!options->url && url.value.len == 0)
        url.value = wk_str(DEFAULT_URL);
    url_parts parts = {0};
    const char *problem = parse_url(url.value, &parts);
    if (problem)
        return refuse(error, "invalid", url.source, problem);

    const char *ca_file = options->ca_file;
    endpoint->ca_pem = NULL;
    if (ca_file && (problem = wk_ca_file_read(ca_file, &endpoint->ca_pem)))
        return refuse(error, "cannot use the CA file", ca_file, problem);
    if (!ca_file)
        ca_file = getenv("SSL_CERT_FILE");

    char *host_end = append(endpoint->authority, wk_str(parts.host));
    if (parts.port > 0)
        snprintf(host_end, sizeof ":65535", ":%u", (unsigned)(uint16_t)parts.port);
    char origin[sizeof "https://" + sizeof endpoint->authority];
    snprintf(origin, sizeof origin, "%s://%s", parts.is_https ? "https" : "http",
             endpoint->authority);

    endpoint->base = join(origin, parts.path);
    endpoint->authorization = join(token.value.len ? "Authorization: Bearer " : "", token.value);
    endpoint->proxy = join("", wk_str(find_proxy(&parts)));
    endpoint->ca_file = join("", wk_str(ca_file));
    if (endpoint->base && endpoint->authorization && endpoint->proxy && endpoint->ca_file) {
        wk_bytes line = wk_str(endpoint->authorization);
        endpoint->token = wk_bytes_from(line, line.len - token.value.len);
        return true;
    }
    wk_endpoint_free(endpoint);
    wk_error_of_setting(error, "out of memory");
    return false;
}

void wk_endpoint_free(wk_endpoint *endpoint) {
    wk_memory_free(endpoint->base);
    wk_memory_free(endpoint->authorization);
    wk_memory_free(endpoint->proxy);
    wk_memory_free(endpoint->ca_file);
    wk_memory_free(endpoint->ca_pem);
}

static bool is_unreserved(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
           c == '.' || c == '_' || c == '~';
}

char *wk_endpoint_url(const wk_endpoint *endpoint, const wk_workflow_request *request) {
    static const char hex[] = "0123456789ABCDEF";
    wk_bytes base = wk_str(endpoint->base);
    wk_bytes address = wk_str(request->address);
    wk_bytes path = wk_str(request->path);
    char *url = wk_memory_new(base.len + sizeof "/call/" + 3 * address.len + path.len);
    if (!url)
        return NULL;
    char *end = append(append(url, base), wk_str("/call/"));
    size_t separator = wk_ascii_find(address, '/');
    for (size_t i = 0; i < address.len; i++) {
        unsigned char byte = (unsigned char)address.ptr[i];
        if (i == separator || is_unreserved(address.ptr[i])) {
            *end++ = address.ptr[i];
        } else {
            *end++ = '%';
            *end++ = hex[byte >> 4];
            *end++ = hex[byte & 0xF];
        }
    }
    append(end, path);
    return url;
}

#endif
