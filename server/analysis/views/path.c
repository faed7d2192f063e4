#include "analysis/views/path.h"

#include "fireside/base/sink.h"
#include "fireside/base/units.h"

enum { MAX_KEYS = 10 * PROFILE_MAX_DEPTH };

struct error *path_parse(const char *text, key_path *out)
{
    for (struct slice rest = slice_of(text ? text : ""); rest.length;) {
        struct slice step = slice_take_until(&rest, '.'), count = step;
        struct slice name = slice_take_until(&count, '*');
        int64_t repeats = 1;
        if (name.length != SUBJECT_KEY_LENGTH || out->count >= MAX_KEYS ||
            (count.length && !parse_integer(count, 1, MAX_KEYS, &repeats)))
            return error_new(ERROR_USAGE, "'%.*s' is not a step of a box's path", SLICE_ARGS(step));
        struct subject_key key = { "" };
        memcpy(key.text, name.at, name.length);
        while (repeats--)
            vec_push(out, key);
    }
    return NULL;
}

char *path_format(const key_path *path)
{
    struct sink text = { 0 };
    for (size_t i = 0, next = 0; i < path->count; i = next) {
        while (next < path->count && strcmp(path->at[next].text, path->at[i].text) == 0)
            next++;
        sink_printf(&text, "%s%s", i ? "." : "", path->at[i].text);
        if (next - i > 1)
            sink_printf(&text, "*%zu", next - i);
    }
    return sink_take_string(&text);
}
