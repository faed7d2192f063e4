// The parts that answers share, for one profile or for a diff (docs/page-protocol.md).
#pragma once

#include "analysis/views/costs.h"
#include "analysis/views/graph.h"
#include "codec/json_writer.h"
#include "page/params.h"

/** An answer being written. It remembers which subjects it has mentioned. */
struct reply {
    struct json_writer json;
    const struct subjects *subjects;
    const struct metric *metric;
    bool has_samples;                     // Whether costs carry sample counts.
    const struct selection *with_margins; // Set if costs carry margins, which are of this.
    uint8_t *matches;                     // Set by reply_search.

    uint32_t *index_of;
    VEC(subject_id) mentioned;
};

/** Opens the answer's object. `subjects` and `metric` are borrowed. */
void reply_begin(struct reply *reply, struct sink *out, const struct subjects *subjects,
                 const struct metric *metric, bool has_samples);
/** Writes the `subjects` table, and closes the object. */
void reply_end(struct reply *reply);
void reply_deinit(struct reply *reply);
DEFINE_AUTO_IN_PLACE(struct reply, reply_deinit)

/** Puts a subject's index in the answer's table of subjects. */
void reply_subject(struct reply *reply, const char *key, subject_id subject);
void reply_weight(struct reply *reply, const char *key, int64_t weight);
void reply_texts(struct reply *reply, const char *key, const string_list *texts);
/** The members of one cost, and the cost columns of `count` costs that lie `stride` bytes apart. */
void reply_cost(struct reply *reply, struct cost cost);
void reply_cost_columns(struct reply *reply, const struct cost *first, size_t stride, size_t count);
/** The columns `subject` and `calls`, and the costs. */
void reply_row_columns(struct reply *reply, const struct cost_row *rows, size_t count);

/**
 * If there is a `q`, sets `matches` and opens the `search` object with `functions` or `error` in
 * it. Then it returns true, and the caller adds the matches' cost and closes the object.
 */
bool reply_search(struct reply *reply, const struct params *params, const cost_rows *by_subject);

/** Reads the parameters of the `graph` question. The request borrows from them. */
MUST_USE struct error *graph_request_from_params(const struct params *params,
                                                 struct graph_request *out);
/** The columns `parent`, `subject`, `flags` and `x`, where the root is `root_width` wide. */
void reply_box_columns(struct reply *reply, const struct graph *graph, double root_width);
/** The members `zoom`, `keep`, `zoomFound` and `keepFound`. */
void reply_graph_paths(struct reply *reply, const struct graph *graph);
/** The whole of the `locate` question. */
MUST_USE struct error *reply_locate(struct reply *reply, const struct params *params,
                                    const struct source *sources, size_t source_count);
/** Marks the subjects that the parameter `function` names, in an array that the caller frees. */
MUST_USE struct error *marks_from_params(const struct params *params,
                                         const struct subjects *subjects, uint8_t **marks);
/** Reads `group`. */
MUST_USE struct error *grouping_from_params(const struct params *params, enum grouping *out);
/** Reads `offset` and `limit`, as the rows from `*first` that a table of `total` has. */
MUST_USE struct error *page_of_rows(const struct params *params, size_t total, size_t *first,
                                    size_t *count);
