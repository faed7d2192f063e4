#include "codec/base64.h"

#include <nettle/base64.h>

void base64_write(struct sink *sink, struct slice bytes)
{
    size_t length = BASE64_ENCODE_RAW_LENGTH(bytes.length);
    AUTO(free) char *text = mem_zalloc(length + 1, 1);
    base64_encode_raw(text, bytes.length, (const uint8_t *)bytes.at);
    sink_write(sink, text, length);
}

bool base64_decode(struct slice text, struct sink *out)
{
    size_t length = BASE64_DECODE_LENGTH(text.length);
    AUTO(free) uint8_t *bytes = mem_zalloc(length + 1, 1);
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    if (!base64_decode_update(&decoder, &length, bytes, text.length, text.at) ||
        !base64_decode_final(&decoder))
        return false;
    sink_write(out, bytes, length);
    return true;
}
