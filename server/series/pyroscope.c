#include "series/pyroscope.h"

#include "codec/base64.h"
#include "codec/protobuf.h"
#include "fireside/base/units.h"
#include "series/range.h"

// The fields of push.v1's messages.
enum {
    PUSH_SERIES = 1,
    SERIES_LABEL = 1,
    SERIES_SAMPLE = 2,
    PAIR_NAME = 1,
    PAIR_VALUE = 2,
    SAMPLE_PROFILE = 1
};

static void set_label(json_t *labels, struct slice key, struct slice value)
{
    AUTO(free) char *name = utf8_mend(key);
    if (value.length) // An empty label is no label, as in Prometheus.
        json_object_set_new(labels, name, json_text(value));
}

static struct error *parse_label(struct slice pair, json_t *labels)
{
    struct slice value = pair, key = slice_take_until(&value, '=');
    if (pair.length && key.length == pair.length)
        return error_new(ERROR_USAGE, "the label '%.*s' has no '='",
                         SLICE_ARGS(slice_head(pair, 200)));
    set_label(labels, slice_trim(key), slice_trim(value));
    return NULL;
}

/** "shop{host=a,region=eu}" */
static struct error *parse_name(const char *name, char **service, json_t *labels)
{
    struct slice rest = slice_trim(slice_of(name));
    *service = utf8_mend(slice_trim(slice_take_until(&rest, '{')));
    if (strchr(name, '{') && !slice_take_suffix(&rest, "}"))
        return error_new(ERROR_USAGE,
                         "name must be SERVICE or SERVICE{KEY=VALUE,...}, not '%.200s'", name);
    while (rest.length)
        TRY(parse_label(slice_trim(slice_take_until(&rest, ',')), labels));
    return NULL;
}

/** Clients send seconds, milliseconds, microseconds or nanoseconds, and only the size tells which.
 */
static struct error *parse_time(const struct params *params, const char *key, int64_t *ms)
{
    static const int64_t LATEST_SECONDS = 100000000000;
    const char *text = params_text(params, key);
    if (!text || !*text || strcmp(text, "now") == 0)
        return NULL;
    if (!parse_integer(slice_of(text), 1, INT64_MAX, ms))
        return error_new(ERROR_USAGE, "%s must be a Unix time, not '%.100s'", key, text);
    if (*ms < LATEST_SECONDS)
        *ms *= 1000;
    while (*ms >= LATEST_SECONDS * 1000)
        *ms /= 1000;
    return NULL;
}

/** The content of a part of a multipart form, or a null slice. */
static struct slice form_part(struct slice body, const char *boundary, const char *name)
{
    AUTO(free) char *delimiter = mem_format("\r\n--%s", boundary);
    AUTO(free) char *quoted = mem_format(" name=\"%s\"", name);
    for (const char *at = slice_find(body, delimiter + 2), *end; at; at = end + 2) {
        struct slice rest = slice_between(at, slice_end(body));
        const char *blank = slice_find(rest, "\r\n\r\n");
        if (!blank || !(end = slice_find(slice_between(blank + 4, slice_end(body)), delimiter)))
            break;
        if (slice_find(slice_between(at, blank), quoted))
            return slice_between(blank + 4, end);
    }
    return (struct slice){ 0 };
}

static struct error *read_form(const char *content_type, struct window *window, json_t **config)
{
    const char *given = strstr(content_type, "boundary=");
    struct slice rest = slice_of(given ? given + strlen("boundary=") : ""), body = window->bytes;
    struct slice text = slice_take_prefix(&rest, "\"") ? slice_take_until(&rest, '"')
                                                       : slice_take_until(&rest, ';');
    AUTO(free) char *boundary = mem_strndup(text.at, text.length);
    window->bytes = form_part(body, boundary, "profile");
    if (!window->bytes.at)
        return error_new(ERROR_BAD_INPUT, "the form has no whole part called 'profile'");
    if (form_part(body, boundary, "prev_profile").length)
        return error_new(ERROR_BAD_INPUT, "this client sends cumulative profiles, with "
                                          "prev_profile; upgrade it to one that sends differences");
    struct slice part = form_part(body, boundary, "sample_type_config");
    if (part.length && !json_is_object(*config = json_loadb(part.at, part.length, 0, NULL)))
        return error_new(ERROR_BAD_INPUT, "sample_type_config is not a JSON object");
    return NULL;
}

/** Folded stacks do not say what they weigh. The name's ending, as in "shop.inuse_space", does. */
static json_t *config_of_folded(const struct params *params, char *service)
{
    static const struct {
        const char *ending, *unit;
    } endings[] = { { ".cpu", NULL },
                    { ".itimer", NULL },
                    { ".wall", NULL },
                    { ".alloc_objects", UNIT_COUNT },
                    { ".alloc_space", UNIT_BYTES },
                    { ".inuse_objects", UNIT_COUNT },
                    { ".inuse_space", UNIT_BYTES } };
    json_t *config = json_pack("{ss*}", "aggregation", params_text(params, "aggregationType"));
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct slice name = slice_of(service);
        if (!slice_take_suffix(&name, endings[i].ending))
            continue;
        service[name.length] = '\0';
        if (endings[i].unit)
            json_object_update_new(config,
                                   json_pack("{ss ss}", "display-name", endings[i].ending + 1,
                                             "units", endings[i].unit));
        break;
    }
    return json_pack("{so}", "", config);
}

struct error *pyroscope_ingest(const struct params *params, const char *content_type,
                               struct slice body, const struct ingest_limits *limits,
                               struct sink *out)
{
    AUTO(free) char *service = NULL;
    AUTO(json_decref) json_t *labels = json_object();
    AUTO(json_decref) json_t *config = NULL;
    int64_t from_ms = 0, until_ms = 0;
    if (!params_text(params, "name"))
        return error_new(ERROR_USAGE,
                         "give the service and its labels as name=SERVICE{KEY=VALUE,...}");
    TRY(parse_name(params_text(params, "name"), &service, labels));
    for (const struct param *param = params->at; param < params->at + params->count; param++)
        if (strcmp(param->key, "label") == 0)
            TRY(parse_label(slice_of(param->value), labels));
    TRY(parse_time(params, "from", &from_ms));
    TRY(parse_time(params, "until", &until_ms));
    if (until_ms && until_ms < from_ms)
        return error_new(ERROR_USAGE, "until is before from");
    const char *format = params_text(params, "format") ?: "";
    struct window window = { service,        labels,
                             from_ms / 1000, from_ms && until_ms ? until_ms - from_ms : 0,
                             body,           .format = *format ? format : NULL };
    if (strcmp(format, "jfr") == 0 || strcmp(format, "trie") == 0 || strcmp(format, "tree") == 0 ||
        strcmp(format, "lines") == 0)
        return error_new(ERROR_BAD_INPUT,
                         "the format '%s' is not read; have the client send pprof or folded stacks",
                         format);
    if (slice_starts_with(slice_of(content_type), "multipart/"))
        TRY(read_form(content_type, &window, &config));
    else if (!*format || strcmp(format, "folded") == 0)
        config = config_of_folded(params, service);
    if (strcmp(format, "folded") == 0 && !window.bytes.length)
        window.bytes =
            SLICE("idle 0\n"); // An idle client has no stacks, and an empty file is refused.
    window.metric_config = config;
    window_convert(&window, limits, out);
    return NULL;
}

/** Takes the labels that say what the window is, and are none of its own. */
static void push_window(json_t *given, struct slice bytes, const struct ingest_limits *limits,
                        struct sink *out)
{
    const char *type = label_value(given, NULL, "__name__");
    AUTO(json_decref) json_t *labels = json_copy(given);
    json_object_del(labels, "service_name");
    json_object_del(labels, "__name__");
    json_object_del(labels, "__delta__");
    // Go's two profiles of contention have the same metrics.
    AUTO(json_decref) json_t *config =
        strcmp(type, "mutex") != 0 && strcmp(type, "block") != 0
            ? NULL
            : json_pack("{s{ss+} s{ss+}}", "contentions", "display-name", type, "_count", "delay",
                        "display-name", type, "_duration");
    struct window window = { label_value(given, NULL, "service_name"), labels, .bytes = bytes,
                             .format = "pprof", .metric_config = config };
    window_convert(&window, limits, out);
}

/** The last such field of a message. `*is_whole` is cleared if the message is malformed. */
static struct slice field_of(struct slice message, uint32_t number, bool *is_whole)
{
    struct slice found = SLICE("");
    for (struct protobuf_field field; protobuf_take_field(&message, &field);)
        if (field.number == number && field.type == WIRE_BYTES)
            found = field.bytes;
    *is_whole &= !message.length;
    return found;
}

static bool push_series(struct slice series, const struct ingest_limits *limits, struct sink *out)
{
    AUTO(json_decref) json_t *labels = json_object();
    bool is_whole = true;
    struct protobuf_field field;
    field_of(series, 0, &is_whole);
    for (struct slice rest = series; protobuf_take_field(&rest, &field);)
        if (field.number == SERIES_LABEL)
            set_label(labels, field_of(field.bytes, PAIR_NAME, &is_whole),
                      field_of(field.bytes, PAIR_VALUE, &is_whole));
    for (struct slice rest = series; is_whole && protobuf_take_field(&rest, &field);)
        if (field.number == SERIES_SAMPLE)
            push_window(labels, field_of(field.bytes, SAMPLE_PROFILE, &is_whole), limits, out);
    return is_whole;
}

static struct error *push_json(struct slice body, const struct ingest_limits *limits,
                               struct sink *out)
{
    json_error_t problem;
    AUTO(json_decref) json_t *request = json_loadb(body.at, body.length, 0, &problem);
    if (!json_is_object(request))
        return error_new(ERROR_BAD_INPUT, "the body is not a JSON object: %s",
                         request ? "it is a list" : problem.text);
    size_t i, j;
    json_t *series, *item;
    json_array_foreach (json_object_get(request, "series"), i, series) {
        AUTO(json_decref) json_t *labels = json_object();
        json_array_foreach (json_object_get(series, "labels"), j, item)
            set_label(labels, slice_of(label_value(item, NULL, "name")),
                      slice_of(label_value(item, NULL, "value")));
        json_array_foreach (json_object_get(series, "samples"), j, item) {
            const char *text = json_string_value(json_object_get(item, "rawProfile"))
                                   ?: label_value(item, NULL, "raw_profile");
            AUTO(sink_deinit) struct sink bytes = { 0 };
            if (!base64_decode(slice_of(text), &bytes))
                return error_new(ERROR_BAD_INPUT,
                                 "series %zu, sample %zu: rawProfile is not base64", i + 1, j + 1);
            push_window(labels, sink_contents(&bytes), limits, out);
        }
    }
    return NULL;
}

struct error *pyroscope_push(const char *content_type, struct slice body,
                             const struct ingest_limits *limits, struct sink *out)
{
    if (strstr(content_type, "grpc"))
        return error_new(ERROR_BAD_INPUT,
                         "gRPC is not served; use the Connect protocol, with application/proto");
    AUTO(sink_deinit) struct sink plain = { 0 };
    if (slice_starts_with(body, "\x1f\x8b") || slice_starts_with(body, "\x28\xb5\x2f\xfd")) {
        TRY(error_wrap(window_unpack(body, limits, &plain), "the request"));
        body = sink_contents(&plain);
    }
    if (strstr(content_type, "json"))
        return push_json(body, limits, out);
    struct slice rest = body;
    bool is_whole = true;
    for (struct protobuf_field field; is_whole && protobuf_take_field(&rest, &field);)
        is_whole = field.number != PUSH_SERIES || push_series(field.bytes, limits, out);
    if (!is_whole || rest.length)
        return error_new(ERROR_BAD_INPUT, "near byte %td: the body is not a PushRequest",
                         rest.at - body.at);
    return NULL;
}
