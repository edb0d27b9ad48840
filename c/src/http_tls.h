/* Bytes that a TLS library has read and libcurl has not asked for (H5).
 *
 * libcurl reads a body only up to its length. What follows it in the same TLS record stays in the
 * TLS library, where neither libcurl nor a poll of the socket sees it, and would pass for the next
 * response. */
#ifndef WKFLOW_HTTP_TLS_H
#define WKFLOW_HTTP_TLS_H

#include "internal.h"

struct curl_tlssessioninfo;

/* Whether the session, from CURLINFO_TLS_SSL_PTR, is known to hold no such bytes. Its connection
 * must still be open. False for a TLS library that cannot be asked. */
bool wk_tls_is_drained(const struct curl_tlssessioninfo *session);

#endif
