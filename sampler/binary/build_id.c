#include "binary/build_id.h"

#include <ctype.h>

#include "fireside/base/sink.h"

enum { KEY_DIGITS = 32, BREAKPAD_DIGITS = KEY_DIGITS + 1 };

char *build_id_text(const void *bytes, size_t length)
{
    struct sink hex = { 0 };
    for (size_t i = 0; i < length; i++)
        sink_printf(&hex, "%02x", ((const uint8_t *)bytes)[i]);
    return sink_take_string(&hex);
}

void build_id_keys(const char *id, string_list *keys)
{
    size_t length = strlen(id);
    if (!length || strspn(id, "0123456789abcdefABCDEF") != length)
        return;
    char key[KEY_DIGITS];
    for (size_t i = 0; i < KEY_DIGITS; i++)
        key[i] = i < length ? (char)tolower((uint8_t)id[i]) : '0';
    vec_push(keys, mem_strndup(key, sizeof key));
    if (length == BREAKPAD_DIGITS)
        vec_push(keys, mem_format("%.2s%.2s%.2s%.2s%.2s%.2s%.2s%.2s%.16s", key + 6, key + 4,
                                  key + 2, key, key + 10, key + 8, key + 14, key + 12, key + 16));
}

bool build_ids_match(const char *a, const char *b)
{
    if (strlen(a) != BREAKPAD_DIGITS && strlen(b) != BREAKPAD_DIGITS)
        return *a && strcasecmp(a, b) == 0;
    AUTO(string_list_deinit) string_list of_a = { 0 };
    AUTO(string_list_deinit) string_list of_b = { 0 };
    build_id_keys(a, &of_a);
    build_id_keys(b, &of_b);
    vec_each (first, &of_a)
        vec_each (second, &of_b)
            if (strcmp(*first, *second) == 0)
                return true;
    return false;
}
