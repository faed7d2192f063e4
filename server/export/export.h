// A selection becomes a file in another tool's format. Any thread may call an exporter.
#pragma once

#include "analysis/selection.h"
#include "fireside/base/sink.h"
#include "page/params.h"

enum { PICTURE_MARGIN = 10 }; // Pixels at each side of the boxes.
#define CHARACTER_EMS 0.59

/** Start from export_defaults. Strings are borrowed, and null when not given. */
struct export_options {
    const char *name; // What to call the profile when its header does not say.

    // For pictures. The names are flamegraph.pl's.
    const char *title, *subtitle, *count_name;
    int width, row_height, font_size; // In pixels.
    double min_width;                 // In pixels; narrower boxes are left out.
    bool icicle;                      // The root is at the top (--inverted).
    bool reverse;                     // Stacks start at the function that samples end in.
    int nodes;                        // How many functions a call graph has at most.
    const char *scope; // Says what filters kept (scope.h), if the selection no longer can.
    const char *font, *name_type, *notes;
    double font_width; // Of a mean character, in ems.
    bool has_background;
    uint32_t background; // 0xRRGGBB.
    bool negate;         // A diff's colours change places.

    // For the picture of one profile.
    const char *palette; // One of PALETTE_NAMES.
    const char *links;   // Lines of a function's name, a tab and an address.
    bool is_chart, has_random_shades;
    double total;  // What the full width stands for, in the metric's unit, if more than there is.
    double factor; // For the amounts shown.

    // The page's view, which a picture or a page starts from. Paths are those of graph.h.
    const char *zoom; // The box that fills the width.
    double from, to;  // The part of it in view, as fractions; 0 and 1 for all of it.
    const char *search, *function, *selected_box;
    const char *link;   // The view's query string, for a page to open.
    struct params view; // All that the page sent.

    bool full_paths;         // macOS's text names source files by their whole path.
    bool sink_is_compressed; // A format that is usually gzipped need not do it again.
};

struct export_options export_defaults(void);
/** The defaults, changed by the page's parameters (docs/page-protocol.md), which it borrows. */
MUST_USE struct error *export_options_of_view(const struct params *params,
                                              struct export_options *out);

/** To add a format: define this struct in a file of export/, and add its row to export.c. */
struct exporter {
    const char *name;
    const char *extensions; // As ".a .b"; the first is the usual one.
    const char *media_type;
    bool is_binary;
    bool knows_estimates; // It keeps a call graph's exact numbers, or says that its stacks are not.
    bool prefers_samples; // Unless a metric is asked for, select "samples" where it exists.
    /** The caller flushes the sink, and learns of a failed write there. */
    struct error *(*write)(const struct selection *selection, const struct export_options *options,
                           struct sink *sink);
};

/** Null-terminated. */
extern const struct exporter *const exporters[];

/** Null if there is none. */
const struct exporter *exporter_find(const char *name);
/** The format that a file's name suggests, or null. */
const struct exporter *exporter_for_path(const char *path);
/** The metric to select when none was asked for, or null for the profile's default. */
const char *exporter_metric(const struct exporter *exporter, const struct profile *profile);

// For exporters.

/** What the selection keeps, as a profile, and the selection's metric within it. */
MUST_USE struct error *export_materialise(const struct selection *selection, struct profile **out,
                                          metric_id *metric);
/** The header's title or command, else the options' name, else "profile". The caller frees it. */
ALLOCATES char *export_profile_name(const struct profile *profile,
                                    const struct export_options *options);
/** The options' scope, or else the selection's, to free; null if nothing was filtered. */
char *export_scope(const struct selection *selection, const struct export_options *options);
/** The module that is the program itself, or 0. */
module_id export_program_module(const struct profile *profile);
/** The weight that stands for 1 of the metric's unit. */
int64_t export_unit_weight(const struct profile *profile, metric_id metric);
/**
 * Each sample's weight for a format that has no fractions, to free. `unit` is the weight that
 * counts as 1, or 0 for the metric's own unit. Remainders carry over, so the total is kept.
 */
ALLOCATES int64_t *export_whole_weights(const struct profile *profile, metric_id metric,
                                        int64_t unit);
/** The samples' rows, by thread and then by time. The caller frees them. */
ALLOCATES uint32_t *export_samples_by_thread(const struct profile *profile);
