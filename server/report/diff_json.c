#include "report/diff_json.h"

#include "analysis/diff/wording.h"
#include "codec/json_writer.h"

char *diff_note(const struct comparison *comparison, subject_id subject, enum cost_kind kind)
{
    return design_knows_noise(&comparison->model.design) ? wording_move(comparison, subject, kind)
                                                         : mem_strdup("noise unknown");
}

static void put_change(struct json_writer *json, const struct change *change)
{
    json_put_real(json, "base", change->base, DIFF_DIGITS);
    json_put_real(json, "new", change->new, DIFF_DIGITS);
    json_put_real(json, "change", change_amount(change), DIFF_DIGITS);
    json_put_real(json, "low", change->low, DIFF_DIGITS);
    json_put_real(json, "high", change->high, DIFF_DIGITS);
    json_put_text(json, "verdict", verdict_name(change->verdict));
}

static void put_function(struct json_writer *json, const struct comparison *comparison,
                         subject_id id, enum cost_kind kind)
{
    const struct subject *subjects = comparison_subjects(comparison)->at;
    const struct function_change *function = &comparison->functions[id];
    AUTO(free) char *note = diff_note(comparison, id, kind);
    json_open_object(json, NULL);
    json_put_text(json, "name", subjects[id].name);
    json_put_text(json, "signature", subjects[id].signature);
    json_put_text(json, "display", subjects[id].display);
    json_put_text(json, "module", subjects[id].module);
    json_put_text(json, "file", subjects[id].file);
    put_change(json, &function->cost[kind]);
    json_put_text(json, "presence", presence_name(function->presence));
    if (function->renamed_from)
        json_put_text(json, "renamed_from", subjects[function->renamed_from].name);
    if (function->cost[kind].verdict && !comparison_net_verdict(comparison, id, kind))
        json_put_bool(json, "moved", true);
    if (note)
        json_put_text(json, "note", note);
    json_close_object(json);
}

static void put_measure(struct json_writer *json, const struct measure *measure)
{
    json_open_object(json, NULL);
    json_put_text(json, "name", measure->name);
    json_put_text(json, "unit", measure->unit);
    put_change(json, &measure->change);
    json_close_object(json);
}

void diff_write_json(const struct comparison *comparison, const struct diff_json *parts,
                     struct sink *sink)
{
    const struct design *design = &comparison->model.design;
    struct json_writer json = { .sink = sink };
    json_open_object(&json, NULL);
    json_put_column (&json, "runs", side, SIDE_COUNT)
        json_put_int(&json, NULL, (int64_t)design->runs[side]);
    json_put_bool(&json, "paired", design->is_paired);
    json_put_text(&json, "summary", parts->summary);
    json_put_text(&json, "scope", comparison->scope);
    json_put_text(&json, "metric", comparison->metric.name);
    json_put_text(&json, "unit", comparison->metric.unit);
    json_put_text(&json, "cost", parts->kind == COST_SELF ? "self" : "total");
    json_put_text(&json, "scale", design->by_share ? "share" : "absolute");
    put_change(&json, &comparison->whole);
    AUTO(sink_deinit) struct sink joined = { 0 };
    vec_each (note, parts->notes)
        sink_printf(&joined, "%s%s", joined.length ? " " : "", *note);
    AUTO(free) char *note = sink_take_string(&joined);
    if (*note)
        json_put_text(&json, "note", note);
    if (parts->link)
        json_put_text(&json, "link", parts->link);
    json_put_column (&json, "measures", i, comparison->measures.count)
        put_measure(&json, &comparison->measures.at[i]);
    json_put_column (&json, "functions", i, parts->functions->count)
        put_function(&json, comparison, parts->functions->at[i], parts->kind);
    json_close_object(&json);
    sink_char(sink, '\n');
}
