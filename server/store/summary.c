#include "store/summary.h"

#include <math.h>

#include "analysis/amount.h"
#include "analysis/trend/run_costs.h"
#include "analysis/views/costs.h"
#include "analysis/views/graph.h"
#include "fireside/profile/header.h"
#include "fireside/symbolize.h"

enum {
    MAX_TEXT_BYTES = 500,
    MAX_WARNINGS = 10,
    MAX_UNNAMED_KEYS = 64,
    PREVIEW_ROWS = 8,
    PREVIEW_BOXES = 400,
    PREVIEW_UNITS = 1000,
};
static const double PREVIEW_MIN_WIDTH = 0.012;
/** A box this much narrower than its parent is where the graph branches. */
static const double BRANCH_WIDTH = 0.02;

static json_t *short_text(const char *text)
{
    return json_text(utf8_trim_cut(slice_head(slice_of(text), MAX_TEXT_BYTES)));
}

static void set_text(json_t *summary, const char *member, const char *text)
{
    if (*text)
        json_object_set_new(summary, member, short_text(text));
}

static void describe_header(const struct profile *profile, json_t *summary)
{
    static const char *const copied[] = { "title", "commit", "host", "start" };
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        set_text(summary, copied[i], header_text(profile, copied[i]));
    AUTO(free) char *command = header_command_line(profile);
    set_text(summary, "command", command);
    set_text(summary, "format", header_text(profile, "source_format"));
    int64_t duration_ns = header_integer(profile, "duration_ns");
    if (duration_ns > 0)
        json_object_set_new(summary, "duration_ns", json_integer(duration_ns));
    if (header_flag(profile, "two_sided"))
        json_object_set_new(summary, "two_sided", json_true());

    json_t *warnings = json_array(), *labels = json_object(), *value;
    for (size_t i = 0; i < MAX_WARNINGS && header_warning(profile, i); i++)
        json_array_append_new(warnings, short_text(header_warning(profile, i)));
    json_object_set_new(summary, "warnings", warnings);
    const char *key;
    json_object_foreach (json_object_get(profile->header, "labels"), key, value)
        if (json_is_string(value))
            json_object_set_new(labels, key, short_text(json_string_value(value)));
    json_object_set_new(summary, "labels", labels);
}

static void describe_costs(const struct selection *selection, json_t *summary)
{
    const struct profile *profile = selection->profile;
    const struct metric *metric = &profile->metrics[selection->metric];
    struct cost whole = selection_cost(selection, 0);
    set_text(summary, "metric", profile_metric_name(profile, selection->metric));
    set_text(summary, "unit", profile_metric_unit(profile, selection->metric));
    json_object_set_new(summary, "total",
                        metric->decimals ? json_real(amount_value(metric, (double)whole.total))
                                         : json_integer(whole.total));
    if (selection->samples_before)
        json_object_set_new(summary, "samples", json_integer(whole.total_samples));

    AUTO(free) int64_t *self = self_by_subject(&(struct source){ .selection = selection },
                                               selection->subjects.count, selection->metric);
    subject_id hottest = 0;
    for (subject_id subject = 1; subject < selection->subjects.count; subject++)
        if (self[subject] > (hottest ? self[hottest] : 0))
            hottest = subject;
    if (!hottest)
        return;
    const char *name = selection->subjects.at[hottest].display;
    json_object_set_new(summary, "hottest",
                        json_pack("{so sf}", "name", short_text(name), "share",
                                  (double)self[hottest] / (double)whole.total));
}

/**
 * Long chains of callers would fill a thumbnail with stripes, so it shows the first row and those
 * where the graph branches most. Gives each depth its row from 1, or 0; the caller frees them.
 */
static uint32_t *choose_rows(const struct graph *graph)
{
    size_t depths = graph->boxes.count + 1;
    AUTO(free) double *branching = NEW_ARRAY(double, depths);
    uint32_t *rows = NEW_ARRAY(uint32_t, depths);
    vec_each (box, &graph->boxes)
        if (box->depth == 1 || box->width < graph->boxes.at[box->parent].width - BRANCH_WIDTH)
            branching[box->depth] += box->depth == 1 ? 1 : box->width;
    for (size_t chosen = 0; chosen < PREVIEW_ROWS; chosen++) {
        size_t best = 0;
        for (size_t depth = 1; depth < depths; depth++)
            if (!rows[depth] && (!best || branching[depth] > branching[best]))
                best = depth;
        rows[best] = best != 0;
    }
    for (uint32_t depth = 1, row = 0; depth < depths; depth++)
        rows[depth] = rows[depth] ? ++row : 0;
    return rows;
}

static struct error *describe_shape(const struct selection *selection, json_t *summary)
{
    AUTO(graph_deinit) struct graph graph = { 0 };
    struct graph_request request = { .min_width = PREVIEW_MIN_WIDTH, .max_boxes = PREVIEW_BOXES };
    TRY(graph_build(&(struct source){ .selection = selection }, 1, &selection->subjects, &request,
                    &graph));
    AUTO(free) uint32_t *rows = choose_rows(&graph);
    json_t *preview = json_array();
    vec_each (box, &graph.boxes) {
        if (!rows[box->depth])
            continue;
        struct subject_colour colour = subject_colour(&selection->subjects.at[box->subject]);
        long numbers[] = { rows[box->depth] - 1, lround(box->x * PREVIEW_UNITS),
                           lround(box->width * PREVIEW_UNITS), colour.hue, colour.shade };
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            json_array_append_new(preview, json_integer(numbers[i]));
    }
    json_object_set_new(summary, "preview", preview);
    return NULL;
}

static void describe_unnamed(const struct profile *profile, json_t *summary)
{
    AUTO(string_list_deinit) string_list keys = { 0 };
    AUTO(json_decref) json_t *list = json_array();
    profile_symbol_keys(profile, true, &keys);
    for (size_t i = 0; i < MIN(keys.count, MAX_UNNAMED_KEYS); i++)
        json_array_append_new(list, json_string(keys.at[i]));
    if (keys.count)
        json_object_set(summary, "unnamed_keys", list);
}

struct error *summary_of_profile(const struct profile *profile, json_t **out)
{
    AUTO(selection_release) struct selection *selection = NULL;
    TRY(selection_create(profile, &(struct query){ 0 }, &selection));
    AUTO(json_decref) json_t *summary = json_object();
    describe_header(profile, summary);
    describe_unnamed(profile, summary);
    describe_costs(selection, summary);
    TRY(describe_shape(selection, summary));
    AUTO(free) char *costs = run_costs_write(selection);
    json_object_set_new(summary, "costs", json_text(slice_of(costs)));
    *out = TAKE(summary);
    return NULL;
}

const char *summary_text(const json_t *summary, const char *member)
{
    const char *text = json_string_value(json_object_get(summary, member));
    return text ? text : "";
}

char *summary_amount(const json_t *summary)
{
    const char *unit = summary_text(summary, "unit");
    double total = json_number_value(json_object_get(summary, "total"));
    if (strcmp(unit, UNIT_NANOSECONDS) == 0)
        return mem_strdup(format_duration(total).text);
    if (strcmp(unit, UNIT_BYTES) == 0)
        return mem_strdup(format_bytes(total).text);
    return mem_format("%s %s", format_count(llround(total)).text,
                      strcmp(unit, UNIT_COUNT) == 0 ? summary_text(summary, "metric") : unit);
}
