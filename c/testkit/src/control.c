#define _POSIX_C_SOURCE 200809L /* For open_memstream. */

#include "control.h"

#include <curl/curl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Bounds each exchange, so that a test fails and never hangs. */
#define PATIENCE_S 60L

bool wk_test_fail_(wk_test_runner *runner, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(runner->error, sizeof runner->error, format, arguments);
    va_end(arguments);
    if (runner->return_errors)
        return false;
    fprintf(stderr, "wk_test: %s\n", runner->error);
    exit(EXIT_FAILURE);
}

void *wk_test_allocated_(void *block) {
    if (!block) {
        fputs("wk_test: out of memory\n", stderr);
        abort();
    }
    return block;
}

char *wk_test_format_(const char *format, ...) {
    char *text = NULL;
    size_t size;
    FILE *stream = wk_test_allocated_(open_memstream(&text, &size));
    va_list arguments;
    va_start(arguments, format);
    int written = vfprintf(stream, format, arguments);
    va_end(arguments);
    return wk_test_allocated_(fclose(stream) == 0 && written >= 0 ? text : NULL);
}

/* What is given, else the variable, without the space around it. */
static wk_bytes setting(const char *given, const char *variable) {
    const char *text = given ? given : getenv(variable);
    wk_bytes value = wk_str(text ? text + strspn(text, " \t\r\n") : "");
    while (value.len > 0 && strchr(" \t\r\n", value.ptr[value.len - 1]))
        value.len--;
    return value;
}

static CURLcode exchange(const char *method, const char *url, wk_bytes token, const char *request,
                         long *status, FILE *answer) {
    CURL *curl = wk_test_allocated_(curl_easy_init());
    char *bearer = wk_test_format_("%.*s", (int)token.len, token.ptr);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, PATIENCE_S);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    if (request && request[0] != '\0')
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request);
    if (token.len > 0) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, bearer);
    }
    const char *ca_file = getenv("SSL_CERT_FILE");
    if (ca_file && ca_file[0] != '\0')
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    curl_easy_cleanup(curl);
    free(bearer);
    return code;
}

/* The control API's refusals are JSON, and those of the runner's guards plain text. */
static void copy_reason(char *reason, size_t size, long status, const char *answer) {
    json_t *refusal = json_loads(answer, 0, NULL);
    const char *text = json_string_value(json_object_get(refusal, "error"));
    text = text ? text : answer;
    snprintf(reason, size, "HTTP %ld: %.*s", status, (int)strcspn(text, "\r\n"), text);
    json_decref(refusal);
}

bool wk_test_control(wk_test_runner *runner, const char *method, const char *path,
                     const char *request, char **answer) {
    wk_bytes base = setting(runner->url, "WKFLOW_URL");
    while (base.len > 0 && base.ptr[base.len - 1] == '/')
        base.len--;
    if (base.len == 0)
        return wk_test_fail_(runner, "WKFLOW_URL is not set; run the test with: "
                                     "wkflow-runner exec -- COMMAND");

    char *url = wk_test_format_("%.*s/control/v1%s", (int)base.len, base.ptr, path);
    char *text = NULL;
    size_t size;
    long status = 0;
    FILE *stream = wk_test_allocated_(open_memstream(&text, &size));
    wk_bytes token = setting(runner->token, "WKFLOW_TOKEN");
    CURLcode code = exchange(method, url, token, request, &status, stream);
    wk_test_allocated_(fclose(stream) == 0 ? text : NULL);
    free(url);

    if (code != CURLE_OK || status != 200) {
        char reason[sizeof runner->error];
        copy_reason(reason, sizeof reason, status, text);
        free(text);
        return wk_test_fail_(runner, "%s %s: %s", method, path,
                             code == CURLE_OK ? reason : curl_easy_strerror(code));
    }
    if (answer)
        *answer = text;
    else
        free(text);
    return true;
}

json_t *wk_test_ask_(wk_test_runner *runner, const char *method, const char *path,
                     const char *request) {
    char *text;
    if (!wk_test_control(runner, method, path, request, &text))
        return NULL;
    json_error_t problem;
    json_t *answer = json_loads(text, JSON_ALLOW_NUL, &problem);
    free(text);
    if (!answer)
        wk_test_fail_(runner, "%s %s: the answer is not JSON: %s", method, path, problem.text);
    return answer;
}
