// What the HTTP server asks of GnuTLS, whose header clashes with page/params.h over a tag.
#pragma once

#include "store/blobs.h"

/** HMAC-SHA256. */
struct digest crypto_sign(const char *key, struct slice text);
/** Takes the same time wherever the texts differ, and whatever their lengths. */
bool crypto_equal(const char *key, struct slice a, struct slice b);
/** The text to free, or null if it is not base64. */
char *crypto_decode_base64(struct slice text);
/** Whether the two are a certificate and its key, in PEM. */
MUST_USE struct error *crypto_check_certificate(const char *certificate, const char *key);
/** Sends what it can on a TLS session of libmicrohttpd's. */
void crypto_send(void *session, struct slice bytes);
