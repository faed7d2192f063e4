// What an importer implements and what it is given.
#pragma once

#include "fireside/profile/builder.h"
#include "import/options.h"

/** One import under way. */
struct import {
    struct input *input;
    struct builder *builder;
    const struct import_options *options;
    struct timespec modified; // When the file was last written; for a pipe, the far future.

    // Private: what the driver will warn of.
    uint64_t blank_lines, title_lines, skipped_lines, first_title_line, last_title_line;
    struct sink skip_reasons;
    bool is_cut_short;
};

/** How sure an importer is that the input is its own. The surest wins, then the earliest. */
enum confidence {
    CONFIDENCE_NONE,
    CONFIDENCE_DOUBTFUL, // Too little for a new file; version 0.1 accepted it, so a store may hold
                         // it.
    CONFIDENCE_WEAK,
    CONFIDENCE_LIKELY,
    CONFIDENCE_CERTAIN,   // Only such a claim stands if the file then proves to hold no samples.
    CONFIDENCE_SIGNATURE, // It outweighs the signs of formats that we do not read.
};

/**
 * To add a format: write one file that defines this struct, add its row to importers.c, put a small
 * file of your own in tests/fixtures/NAME/, and add a row to docs/formats.md. Detection, --help and
 * the fuzzers walk the table.
 */
struct importer {
    const char *name, *summary;
    /** Judges the first bytes of the decoded input, which may stop in mid-line. */
    enum confidence (*sniff)(struct slice head);
    /**
     * Fills the builder. What it cannot read goes to import_skip_line or header_warn; it fails only
     * if nothing is of use. The caller checks the input and the builder for errors, and finishes.
     */
    struct error *(*read)(struct import *import);
    bool needs_programs; // It holds addresses, which only the programs that ran can name.
};

/** Null-terminated. */
extern const struct importer *const importers[];

/**
 * The next line that is not blank, without trailing white space. A last line that is known to be
 * cut short is left out, since part of a number would read as another number.
 */
bool import_line(struct import *import, struct slice *line);
/**
 * Counts the line last read as unreadable. The warning gives the first few numbers and reasons. A
 * last line with no line ending is also taken as a sign that the file was cut short.
 */
PRINTF_LIKE(2) void import_skip_line(struct import *import, const char *reason, ...);
/** Counts the line last read as a title or a prompt above the data. */
void import_skip_title(struct import *import);
/** An error if a stack of `depth` frames passes the limit, so that a reader can stop at once. */
MUST_USE struct error *import_check_depth(const struct import *import, size_t depth);
/** Warns, once, that the input stops before its end and that what came before was kept. */
void import_cut_short(struct import *import);
