#include "http/crypto.h"

#include <gnutls/crypto.h>

#include "codec/base64.h"

enum { SIGNATURE_BYTES = 32 };

struct digest crypto_sign(const char *key, struct slice text)
{
    uint8_t bytes[SIGNATURE_BYTES];
    if (gnutls_hmac_fast(GNUTLS_MAC_SHA256, key, strlen(key), text.at, text.length, bytes) < 0)
        abort(); // Going on would compare signatures that mean nothing.
    struct digest signature;
    hex_encode(bytes, sizeof bytes, signature.text);
    return signature;
}

bool crypto_equal(const char *key, struct slice a, struct slice b)
{
    struct digest first = crypto_sign(key, a), second = crypto_sign(key, b);
    return gnutls_memcmp(first.text, second.text, sizeof first.text) == 0;
}

char *crypto_decode_base64(struct slice text)
{
    AUTO(sink_deinit) struct sink decoded = { 0 };
    return base64_decode(text, &decoded) ? sink_take_string(&decoded) : NULL;
}

struct error *crypto_check_certificate(const char *certificate, const char *key)
{
    gnutls_datum_t certificate_pem = { (uint8_t *)certificate, (unsigned)strlen(certificate) };
    gnutls_datum_t key_pem = { (uint8_t *)key, (unsigned)strlen(key) };
    gnutls_certificate_credentials_t credentials;
    int code = gnutls_certificate_allocate_credentials(&credentials);
    if (code >= 0) {
        code = gnutls_certificate_set_x509_key_mem(credentials, &certificate_pem, &key_pem,
                                                   GNUTLS_X509_FMT_PEM);
        gnutls_certificate_free_credentials(credentials);
    }
    return code < 0 ? error_new(ERROR_USAGE, "%s", gnutls_strerror(code)) : NULL;
}

void crypto_send(void *session, struct slice bytes)
{
    gnutls_record_send(session, bytes.at, bytes.length);
}
