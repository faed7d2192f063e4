// Whether a comparison fails a build.
#pragma once

#include "analysis/diff/compare.h"

/** What may fail it. The first three are the bits of `enum measure_kind`; regions go with elapsed
 * time. */
enum gate_part { GATE_ELAPSED = 1, GATE_CPU = 2, GATE_MEMORY = 4, GATE_FUNCTIONS = 8 };
enum { GATE_PART_COUNT = 4, GATE_DEFAULT = GATE_ELAPSED | GATE_CPU | GATE_FUNCTIONS };
/** "elapsed", "cpu", "memory" and "functions", by their bits' order. */
extern const char *const gate_part_names[GATE_PART_COUNT];

struct gate {
    double limit; // A fraction of the base: of a measure's own, or for a function, of the total.
    unsigned parts;
    bool is_chosen; // The parts were named, so a measure counts even under filters.
    enum cost_kind kind;
};

/** Both are messages, in lower case and with no full stop. The gate fails if there is a failure. */
struct gate_result {
    string_list failures, warnings;
};

/** Whether the measure can fail the gate. */
bool gate_watches(const struct gate *gate, const struct measure *measure);
/** `request` is the one that made the comparison. */
MUST_USE struct error *gate_check(const struct gate *gate, const struct comparison *comparison,
                                  const struct comparison_request *request,
                                  struct gate_result *out);
void gate_result_deinit(struct gate_result *result);
DEFINE_AUTO_IN_PLACE(struct gate_result, gate_result_deinit)
