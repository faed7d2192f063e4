// All that a trend needs of one run, as a few kilobytes of text. The store keeps it with the
// profile's summary, so that a trend opens no profile. Text of another version reads as absent, and
// is then written again.
#pragma once

#include "analysis/selection.h"
#include "analysis/statistics/noise.h"

/** Why a run's cost cannot be trusted. These numbers are stored. */
enum run_flaw { FLAW_NONE, FLAW_CUT_SHORT, FLAW_LOST_SAMPLES, FLAW_FAILED, FLAW_COUNT };

/** A clause for people, as "the file is cut short". */
const char *run_flaw_text(enum run_flaw flaw);

/** Its slices lie in the text that it was read from. Costs are in the metric's unit. */
struct run_costs {
    struct slice metric, unit, mode, commit, arguments;
    int64_t commit_time, start_time; // Unix seconds, or 0.
    enum noise_kind noise;
    enum run_flaw flaw; // FLAW_FAILED says only that it did not exit with 0.
    double total, samples;
    double unlisted_self, unlisted_total; // No function that is not listed costs more.

    double weight_value;    // Private.
    struct slice functions; // Private: those that run_costs_next has yet to give.
};

struct function_cost {
    uint64_t key; // The same for the same function in any run.
    struct slice name, display;
    double self, total;
};

/** `selection` is the whole profile under its default metric. The caller frees the text. */
ALLOCATES char *run_costs_write(const struct selection *selection);
bool run_costs_read(struct slice text, struct run_costs *out);
/** Gives the listed functions in turn, the heaviest self cost first. */
bool run_costs_next(struct run_costs *costs, struct function_cost *out);
/** The name under which the function that a person names is listed, to free. */
ALLOCATES char *run_costs_name(const char *name);
