// A comparison for scripts; docs/comparing.md lists the fields.
#pragma once

#include "analysis/diff/comparison.h"
#include "fireside/base/sink.h"

enum { DIFF_DIGITS = 15 };

struct diff_json {
    enum cost_kind kind;
    const subject_list *functions;
    const char *summary;
    const string_list *notes;
    const char *link; // Or null.
};

void diff_write_json(const struct comparison *comparison, const struct diff_json *parts,
                     struct sink *sink);
/** A function's `note`, which CSV has too. The caller frees it; it may be null. */
char *diff_note(const struct comparison *comparison, subject_id subject, enum cost_kind kind);
