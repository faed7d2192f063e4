// Builds a jansson tree from the stream, for the small and loosely shaped parts of a large file.
#include <math.h>

#include "codec/json_reader.h"
#include "fireside/profile/header.h"

// jansson frees, copies and writes trees by recursion, and takes some 40 bytes for each value.
enum { MAX_TREE_DEPTH = 200, MAX_TREE_VALUES = 1 << 20 };

static json_t *read_number(struct json_reader *reader)
{
    struct decimal number = { 0 };
    int64_t integer;
    json_read_number(reader, &number);
    if (!decimal_places(number) && decimal_times(number, 1, &integer))
        return json_integer(integer);
    double real = decimal_to_double(number);
    // Anything nearer the largest double would pass it once written to 15 digits.
    if (fabs(real) > 1e308)
        json_fail(reader, "the number is too large");
    return json_real(real);
}

static json_t *read_value(struct json_reader *reader, unsigned depth, size_t *values)
{
    if (depth > MAX_TREE_DEPTH)
        json_fail(reader, "this part is nested more than %d deep", MAX_TREE_DEPTH);
    if (++*values > MAX_TREE_VALUES)
        json_fail(reader, "this part holds more than %d values", MAX_TREE_VALUES);
    json_t *tree;
    struct slice text = SLICE("");
    bool truth = false;
    switch (json_peek(reader)) {
    case VALUE_OBJECT:
        tree = json_object();
        json_each_member (key, reader) {
            AUTO(free) char *name = utf8_mend(key);
            json_object_set_new(tree, name, read_value(reader, depth + 1, values));
        }
        return tree;
    case VALUE_ARRAY:
        tree = json_array();
        json_each_item (reader)
            json_array_append_new(tree, read_value(reader, depth + 1, values));
        return tree;
    case VALUE_STRING:
        json_read_string(reader, &text);
        return json_text(text);
    case VALUE_NUMBER:
        return read_number(reader);
    default:
        return json_read_boolean(reader, &truth) ? json_boolean(truth) : json_null();
    }
}

json_t *json_read_tree(struct json_reader *reader)
{
    AUTO(json_decref) json_t *tree = read_value(reader, 0, &(size_t){ 0 });
    return reader->error ? NULL : TAKE(tree);
}
