// Writes JSON of any size straight to a sink, minding the commas. `key` names the member when the
// value is in an object, and is null otherwise. Keys are literals, and are not escaped.
#pragma once

#include <jansson.h>

#include "fireside/base/sink.h"

/** Start with `{ .sink = sink }`. */
struct json_writer {
    struct sink *sink;
    bool needs_comma;
};

/** Starts a value that the caller then writes to the sink that is returned. */
struct sink *json_put_raw(struct json_writer *json, const char *key);

void json_open_object(struct json_writer *json, const char *key);
void json_close_object(struct json_writer *json);
void json_open_array(struct json_writer *json, const char *key);
void json_close_array(struct json_writer *json);

void json_put_int(struct json_writer *json, const char *key, int64_t value);
/** With `digits` significant figures; null if it is not finite. */
void json_put_real(struct json_writer *json, const char *key, double value, int digits);
void json_put_bool(struct json_writer *json, const char *key, bool value);
/** A null `text` or `value` gives null. */
void json_put_text(struct json_writer *json, const char *key, const char *text);
void json_put_value(struct json_writer *json, const char *key, const json_t *value);

/** An array whose items the statement that follows puts, for each `index` below `count`. */
#define json_put_column(json, key, index, count)                                                   \
    for (size_t index = (json_open_array(json, key), 0);                                           \
         index < (count) || (json_close_array(json), false); index++)
