#include "codec/base64.h"

#include <gnutls/gnutls.h>

void base64_write(struct sink *sink, struct slice bytes)
{
    gnutls_datum_t plain = { (unsigned char *)bytes.at, (unsigned)bytes.length }, text;
    int status = gnutls_base64_encode2(&plain, &text);
    if (status >= 0) {
        sink_write(sink, text.data, text.size);
        gnutls_free(text.data);
    } else if (!sink->error) {
        sink->error = error_new(ERROR_SYSTEM, "cannot write base64: %s", gnutls_strerror(status));
    }
}

bool base64_decode(struct slice text, struct sink *out)
{
    gnutls_datum_t encoded = { (uint8_t *)text.at, (unsigned)text.length }, decoded;
    if (gnutls_base64_decode2(&encoded, &decoded) < 0)
        return false;
    sink_write(out, decoded.data, decoded.size);
    gnutls_free(decoded.data);
    return true;
}
