/* For dladdr. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define _DARWIN_C_SOURCE

#include "http_tls.h"

#ifdef WK_WITH_CURL

#include <curl/curl.h>
#include <dlfcn.h>
#include <pthread.h>

static int (*openssl_has_pending)(const void *session);
static size_t (*gnutls_check_pending)(void *session);

/* They are looked up through libcurl, because a process may hold more than one TLS library, and
 * only libcurl's understands its sessions. */
static void find_functions(void) {
    Dl_info file;
    if (!dladdr(curl_version_info(CURLVERSION_NOW), &file))
        return;
    void *libcurl = dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!libcurl)
        return;
    void *openssl = dlsym(libcurl, "SSL_has_pending");
    void *gnutls = dlsym(libcurl, "gnutls_record_check_pending");
    memcpy(&openssl_has_pending, &openssl, sizeof openssl);
    memcpy(&gnutls_check_pending, &gnutls, sizeof gnutls);
    dlclose(libcurl);
}

bool wk_tls_is_drained(const struct curl_tlssessioninfo *session) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);
    if (!session->internals)
        return false;
    if (session->backend == CURLSSLBACKEND_OPENSSL && openssl_has_pending)
        return openssl_has_pending(session->internals) == 0;
    if (session->backend == CURLSSLBACKEND_GNUTLS && gnutls_check_pending)
        return gnutls_check_pending(session->internals) == 0;
    return false;
}

#endif
