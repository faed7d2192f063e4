// A metric's weights as people and programs read them.
#pragma once

#include "fireside/base/sink.h"
#include "fireside/base/units.h"
#include "fireside/profile/profile.h"

#define MINUS_SIGN "\u2212"

/** The weight in the metric's unit, its decimals applied. */
double amount_value(const struct metric *metric, double weight);
/** For people: "2.86 s", "1.50 MiB", "12,361". */
struct formatted format_value(double value, const char *unit);
struct formatted amount_format(const struct profile *profile, metric_id metric, double weight);
/** A change: "+80.0 ms". */
struct formatted format_signed(double value, const char *unit);
/** For a sentence, where a bare count needs its word: "2.86 s", "12,361 samples". To free. */
ALLOCATES char *amount_with_unit(const struct profile *profile, metric_id metric, double weight);
/** For programs: exact, as "2860000000" or "3.75". */
void amount_write(struct sink *sink, const struct metric *metric, int64_t weight);
/** "23.1%"; only nothing is "0%", and only everything "100%". */
struct formatted format_share(double part, double whole);

/** A quotient of two metrics that means something, such as instructions per cycle. */
struct metric_ratio {
    const char *name, *description;
    metric_id numerator, denominator;
    double factor;
};
enum { MAX_METRIC_RATIOS = 8 };
/** Fills in the ratios for which the profile has both sides, and returns how many. */
size_t metric_ratios(const struct profile *profile, struct metric_ratio ratios[MAX_METRIC_RATIOS]);
