// The first line has the run's own facts, between tabs. Each line after it is "SELF TOTAL NAME",
// then, where the name alone would not do, the display name and a hash, each after a tab.
#include "analysis/trend/run_costs.h"

#include <inttypes.h>
#include <time.h>

#include "analysis/match.h"
#include "analysis/views/costs.h"
#include "fireside/base/decimal.h"
#include "fireside/base/map.h"
#include "fireside/base/sink.h"
#include "fireside/profile/header.h"
#include "fireside/profile/names.h"

enum { VERSION = 1, LISTED_BY_SELF = 200, LISTED_BY_TOTAL = 100, MAX_TEXT_BYTES = 120 };
/** A run that lost more than this share of its samples would pass for a faster one. */
#define MAX_LOST_SHARE 0.01

const char *run_flaw_text(enum run_flaw flaw)
{
    static const char *const texts[FLAW_COUNT] = {
        [FLAW_CUT_SHORT] = "the file is cut short",
        [FLAW_LOST_SAMPLES] = "over 1% of its samples were lost",
        [FLAW_FAILED] = "the program failed or was killed, unlike in most runs",
    };
    return texts[flaw];
}

static void write_text(struct sink *sink, const char *text)
{
    struct slice kept = utf8_trim_cut(slice_head(slice_of(text), MAX_TEXT_BYTES));
    for (size_t i = 0; i < kept.length; i++)
        sink_char(sink, kept.at[i] == '\t' || kept.at[i] == '\n' ? ' ' : kept.at[i]);
}

char *run_costs_name(const char *name)
{
    AUTO(free) char *normalised = name_normalise(slice_of(name));
    AUTO(sink_deinit) struct sink sink = { 0 };
    write_text(&sink, normalised);
    return sink_take_string(&sink);
}

struct listed {
    char *label;
    int64_t self, total;
    bool is_kept;
};
typedef VEC(struct listed) listing;

/** Code with no name lies at other addresses in every build, so a module's counts together. */
static char *label_of(const struct subject *subject)
{
    AUTO(sink_deinit) struct sink label = { 0 };
    if (subject->kind == KIND_UNKNOWN && *subject->module) {
        struct slice stem = module_stem(subject->module);
        AUTO(free) char *name = mem_format("[%.*s]", SLICE_ARGS(stem));
        write_text(&label, name);
        return sink_take_string(&label);
    }
    write_text(&label, subject->name);
    size_t length = strlen(subject->name);
    if (length > label.length || *subject->signature ||
        strcmp(subject->display, subject->name) != 0) {
        struct slice signature = name_without_suffixes(slice_of(subject->signature));
        sink_char(&label, '\t');
        write_text(&label, subject->display);
        sink_printf(&label, "\t%" PRIx64,
                    hash_combine(hash_bytes(subject->name, length),
                                 hash_bytes(signature.at, signature.length)));
    }
    return sink_take_string(&label);
}

static void list_functions(const struct selection *selection, listing *out)
{
    struct source source = { .selection = selection };
    AUTO(matching_deinit) struct matching matching = { 0 };
    AUTO(vec_deinit) cost_rows rows = { 0 };
    AUTO(map_deinit) struct map row_of_label = { 0 };
    matching_create(&source, 1, 0, &matching);
    costs_by_subject(&source, matching.subjects.count, &rows);
    vec_each (row, &rows) {
        if (!row->subject || !row->cost.total)
            continue;
        AUTO(free) char *label = label_of(&matching.subjects.at[row->subject]);
        uint64_t *number = map_slot(&row_of_label, hash_bytes(label, strlen(label)));
        if (!*number) {
            vec_push(out, (struct listed){ .label = TAKE(label) });
            *number = out->count;
        }
        struct listed *listed = &out->at[*number - 1];
        listed->self += row->cost.self;
        listed->total = MAX(MAX(listed->total, row->cost.total), listed->self);
    }
}

static int by_self(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    return a->self != b->self ? COMPARE(b->self, a->self) : strcmp(a->label, b->label);
}

static int by_total(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : by_self(a, b);
}

static enum run_flaw flaw_of(const struct profile *profile, int64_t samples)
{
    if (header_flag(profile, "cut_short"))
        return FLAW_CUT_SHORT;
    if ((double)header_integer(profile, "lost_samples") > MAX_LOST_SHARE * (double)samples)
        return FLAW_LOST_SAMPLES;
    return header_integer(profile, "exit_status") || header_integer(profile, "signal") ? FLAW_FAILED
                                                                                       : FLAW_NONE;
}

static void write_facts(struct sink *sink, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    const struct metric *metric = &profile->metrics[selection->metric];
    struct cost whole = selection_cost(selection, 0);
    enum noise_kind noise = metric->basis == BASIS_EXACT ? NOISE_EXACT
                            : whole.total_samples        ? NOISE_SAMPLED
                                                         : NOISE_HIDDEN;
    struct tm start = { 0 };
    bool has_start = strptime(header_text(profile, "start"), "%Y-%m-%dT%H:%M:%S", &start);
    const int64_t numbers[] = {
        header_integer(profile, "commit_time"),
        has_start ? timegm(&start) : 0,
        noise,
        flaw_of(profile, whole.total_samples),
        metric->decimals,
        whole.total,
        whole.total_samples,
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sink_printf(sink, "%" PRId64 "\t", MAX(numbers[i], 0));

    AUTO(free) char *command = header_command_line(profile);
    const char *texts[] = {
        profile_metric_name(profile, selection->metric),
        profile_metric_unit(profile, selection->metric),
        strcmp(header_text(profile, "mode"), "wall") == 0 ? "wall" : "",
        header_text(profile, "commit"),
        strchrnul(command, ' '),
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        write_text(sink, texts[i]);
        sink_char(sink, i + 1 < COUNT_OF(texts) ? '\t' : '\n');
    }
}

char *run_costs_write(const struct selection *selection)
{
    AUTO(vec_deinit) listing functions = { 0 };
    list_functions(selection, &functions);
    vec_sort(&functions, by_total);
    for (size_t i = 0; i < MIN(functions.count, LISTED_BY_TOTAL); i++)
        functions.at[i].is_kept = true;
    vec_sort(&functions, by_self);

    AUTO(sink_deinit) struct sink lines = { 0 };
    int64_t unlisted_self = 0, unlisted_total = 0;
    vec_each (function, &functions) {
        if (function->is_kept || function < functions.at + LISTED_BY_SELF) {
            sink_printf(&lines, "%" PRId64 " %" PRId64 " %s\n", function->self, function->total,
                        function->label);
        } else {
            unlisted_self = MAX(unlisted_self, function->self);
            unlisted_total = MAX(unlisted_total, function->total);
        }
        free(function->label);
    }
    AUTO(sink_deinit) struct sink text = { 0 };
    sink_printf(&text, "%d\t%" PRId64 "\t%" PRId64 "\t", VERSION, unlisted_self, unlisted_total);
    write_facts(&text, selection);
    sink_slice(&text, sink_contents(&lines));
    return sink_take_string(&text);
}

/** Removes a number, and the byte that follows it. */
static bool take_number(struct slice *text, uint64_t *value)
{
    bool found = slice_take_decimal(text, value);
    *text = slice_skip(*text, 1);
    return found;
}

bool run_costs_read(struct slice text, struct run_costs *out)
{
    struct slice line = slice_take_until(&text, '\n');
    uint64_t version, self, total, commit_time, start_time, noise, flaw, decimals, whole, samples;
    uint64_t *numbers[] = { &version, &self, &total,    &commit_time, &start_time,
                            &noise,   &flaw, &decimals, &whole,       &samples };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!take_number(&line, numbers[i]))
            return false;
    if (version != VERSION || noise > NOISE_HIDDEN || flaw >= FLAW_COUNT ||
        decimals > PROFILE_MAX_DECIMALS)
        return false;
    double weight_value = 1 / (double)power_of_ten((uint32_t)decimals);
    *out = (struct run_costs){
        .commit_time = (int64_t)commit_time,
        .start_time = (int64_t)start_time,
        .noise = (enum noise_kind)noise,
        .flaw = (enum run_flaw)flaw,
        .total = (double)whole * weight_value,
        .samples = (double)samples,
        .unlisted_self = (double)self * weight_value,
        .unlisted_total = (double)total * weight_value,
        .weight_value = weight_value,
        .functions = text,
    };
    struct slice *texts[] = { &out->metric, &out->unit, &out->mode, &out->commit, &out->arguments };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = slice_trim(slice_take_until(&line, '\t'));
    return true;
}

bool run_costs_next(struct run_costs *costs, struct function_cost *out)
{
    struct slice line = slice_take_until(&costs->functions, '\n');
    uint64_t self, total;
    if (!take_number(&line, &self) || !take_number(&line, &total))
        return false;
    out->key = hash_bytes(line.at, line.length);
    out->name = slice_take_until(&line, '\t');
    out->display = line.length ? slice_take_until(&line, '\t') : out->name;
    out->self = (double)self * costs->weight_value;
    out->total = (double)total * costs->weight_value;
    return true;
}
