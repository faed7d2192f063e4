#include "series/range.h"

#include <time.h>

void range_deinit(struct range *range)
{
    free(range->service);
    free(range->metric);
    json_decref(range->labels);
}

struct error *range_add_label(struct range *range, const char *pair)
{
    const char *equals = strchr(pair, '=');
    if (!equals || equals == pair)
        return error_new(ERROR_USAGE, "a label is KEY=VALUE, such as host=web-1, not '%s'", pair);
    AUTO(free) char *key = utf8_mend(slice_between(pair, equals));
    range->labels = range->labels ?: json_object();
    if (!json_object_get(range->labels, key))
        json_object_set_new(range->labels, key, json_array());
    json_array_append_new(json_object_get(range->labels, key), json_text(slice_of(equals + 1)));
    return NULL;
}

json_t *range_to_json(const struct range *range)
{
    return json_pack("{ss ss? sI sI sO? sb}", "service", range->service, "metric", range->metric,
                     "from", range->from, "until", range->until, "labels", range->labels, "cuts",
                     range->cuts_windows);
}

struct range range_from_json(const json_t *json)
{
    const char *metric = json_string_value(json_object_get(json, "metric"));
    json_t *labels = json_object_get(json, "labels");
    return (struct range){
        .service = mem_strdup(json_string_value(json_object_get(json, "service")) ?: ""),
        .metric = metric ? mem_strdup(metric) : NULL,
        .from = json_integer_value(json_object_get(json, "from")),
        .until = json_integer_value(json_object_get(json, "until")),
        .labels = json_is_object(labels) ? json_incref(labels) : NULL,
        .cuts_windows = json_is_true(json_object_get(json, "cuts")),
    };
}

char *range_describe(const struct range *range)
{
    enum { DATE_BYTES = sizeof "2026-03-02 " - 1 };
    struct sink text = { 0 };
    sink_text(&text, range->service);
    const char *key;
    json_t *values;
    json_object_foreach (range->labels, key, values)
        for (size_t i = 0; i < json_array_size(values); i++)
            sink_printf(&text, "%s%s=%s", i ? " or " : ", ", key,
                        json_string_value(json_array_get(values, i)));
    char ends[2][32] = { "", "" };
    for (int i = 0; i < 2; i++) {
        struct tm parts;
        if (gmtime_r(&(time_t){ i ? range->until : range->from }, &parts))
            strftime(ends[i], sizeof ends[i], "%F %T", &parts);
    }
    bool is_one_day = strncmp(ends[0], ends[1], DATE_BYTES) == 0;
    sink_printf(&text, ", %s to %s UTC", ends[0], ends[1] + (is_one_day ? DATE_BYTES : 0));
    return sink_take_string(&text);
}

const char *label_value(const json_t *source, const json_t *sample, const char *key)
{
    return json_string_value(json_object_get(sample, key) ?: json_object_get(source, key)) ?: "";
}

bool range_matches(const struct range *range, const json_t *source, const json_t *sample)
{
    const char *key;
    json_t *values;
    json_object_foreach (range->labels, key, values) {
        const char *value = label_value(source, sample, key);
        bool found = false;
        for (size_t i = 0; i < json_array_size(values) && !found; i++)
            found = strcmp(json_string_value(json_array_get(values, i)), value) == 0;
        if (!found)
            return false;
    }
    return true;
}

const json_t *kind_metric(const json_t *kind, int place)
{
    return json_array_get(json_object_get(kind, "metrics"), (size_t)place);
}

int kind_find_metric(const json_t *kind, const char *name)
{
    for (int place = 0; kind_metric(kind, place); place++)
        if (strcmp(label_value(kind_metric(kind, place), NULL, "name"), name) == 0)
            return place;
    return -1;
}

static bool open_next_block(struct scan *scan)
{
    if (!scan->blocks.length)
        return false;
    block_deinit(&scan->block);
    scan->block = (struct block){ 0 };
    scan->error = block_open(&scan->blocks, scan->with_rows, &scan->block);
    scan->parsed = scan->parsed ?: json_object();
    scan->texts.count = 0;
    vec_each (text, &scan->block.texts) {
        if (!json_object_get(scan->parsed, *text))
            json_object_set_new(scan->parsed, *text, json_loads(*text, 0, NULL) ?: json_object());
        vec_push(&scan->texts, json_object_get(scan->parsed, *text));
    }
    return scan->is_new_block = !scan->error;
}

bool scan_next(struct scan *scan)
{
    const struct range *range = scan->range;
    const struct record *record = &scan->record;
    scan->is_new_block = false;
    for (;;) {
        while (!block_next(&scan->block, &scan->record, &scan->rows))
            if ((scan->error = TAKE(scan->block.error)) || !open_next_block(scan))
                return false;
        if (scan_time(scan) < range->from || scan_time(scan) >= range->until)
            continue;
        scan->kind = scan->texts.at[record->kind];
        scan->metric = range->metric ? kind_find_metric(scan->kind, range->metric) : 0;
        if (scan->metric < 0 || scan->metric >= (int)record->metric_count)
            continue;
        scan->source = scan->texts.at[record->source];
        scan->labels = scan->texts.at[record->labels];
        scan->matches = range_matches(range, scan->source, scan->labels);
        return true;
    }
}

void scan_deinit(struct scan *scan)
{
    block_deinit(&scan->block);
    error_free(scan->error);
    json_decref(scan->parsed);
    vec_deinit(&scan->texts);
}
