#include "store/naming.h"

#include "store/summary.h"

struct error *name_check(const char *name)
{
    struct slice text = slice_of(name);
    if (!slice_trim(text).length)
        return error_new(ERROR_USAGE, "a name cannot be empty");
    if (text.length > MAX_NAME_BYTES)
        return error_new(ERROR_USAGE, "a name can have at most %d bytes", MAX_NAME_BYTES);
    return utf8_is_clean(text) ? NULL : error_new(ERROR_USAGE, "a name must be UTF-8");
}

static struct error *label_check(const char *key, const json_t *value)
{
    if (!*key || strchr(key, '=') || strlen(key) > MAX_LABEL_KEY_BYTES)
        return error_new(ERROR_USAGE, "a label's key must have 1 to %d bytes, and no '='",
                         MAX_LABEL_KEY_BYTES);
    if (!json_is_string(value) || json_string_length(value) > MAX_NAME_BYTES)
        return error_new(ERROR_USAGE, "the label '%s' must be a string of at most %d bytes", key,
                         MAX_NAME_BYTES);
    return NULL;
}

struct error *labels_check(json_t *labels)
{
    if (!json_is_object(labels) || json_object_size(labels) > MAX_LABELS)
        return error_new(ERROR_USAGE, "the labels must be an object of at most %d", MAX_LABELS);
    const char *key;
    json_t *value;
    json_object_foreach (labels, key, value)
        TRY(label_check(key, value));
    return NULL;
}

struct error *labels_add(json_t *labels, const char *pair)
{
    const char *equals = strchr(pair, '=');
    if (!equals)
        return error_new(ERROR_USAGE, "a label is KEY=VALUE, such as branch=main, not '%s'", pair);
    AUTO(free) char *key = utf8_mend(slice_between(pair, equals));
    AUTO(json_decref) json_t *value = json_text(slice_of(equals + 1));
    const json_t *earlier = json_object_get(labels, key);
    if (earlier && !json_equal(earlier, value))
        return error_new(ERROR_USAGE,
                         "the label '%s' is given as both '%s' and '%s', and a key has one value",
                         key, json_string_value(earlier), json_string_value(value));
    json_object_set(labels, key, value);
    return labels_check(labels);
}

char *name_from_summary(const json_t *summary)
{
    struct slice title = slice_trim(slice_of(summary_text(summary, "title")));
    if (title.length)
        return mem_strndup(title.at, title.length);
    struct slice command = slice_of(summary_text(summary, "command"));
    char quote = slice_take_prefix(&command, "'") ? '\'' : ' ';
    struct slice word = slice_take_until(&command, quote);
    AUTO(free) char *program = mem_strndup(word.at, word.length);
    return mem_strdup(*path_basename(program) ? path_basename(program) : "profile");
}

json_t *labels_with_summary(json_t *given, const json_t *summary)
{
    json_t *labels = given ? json_copy(given) : json_object(), *value;
    const char *key;
    json_object_foreach (json_object_get(summary, "labels"), key, value) {
        AUTO(error_free) struct error *invalid = label_check(key, value);
        if (!invalid && json_object_size(labels) < MAX_LABELS && !json_object_get(labels, key))
            json_object_set(labels, key, value);
    }
    return labels;
}
