// Builds a profile, interning its rows. No call fails: the first broken limit is remembered, row 0
// is returned in its place, and builder_check or builder_finish reports it. One thread at a time.
#pragma once

#include "fireside/base/map.h"
#include "fireside/base/vec.h"
#include "fireside/profile/header.h"

struct builder {
    struct profile *profile; // Read it freely; write only its header and scalar fields.
    uint32_t max_depth, max_name_bytes;
    struct error *error;

    // Private.
    struct row_index strings, modules, functions, frames, stacks, processes, threads;
    struct map mended_strings; // By the hash of their bytes, since conversion is slow.
    VEC(stack_id) first_child;
    VEC(frame_id) plain_frame_of_name;
};

struct function_row {
    string_id name;
    module_id module;
    string_id file;
    uint32_t line;
    uint8_t flags; // Not part of its identity: flags given for the same function are combined.
    string_id signature;
};

struct frame_row {
    function_id function;
    uint64_t address;
    uint32_t offset;
    string_id file;
    uint32_t line;
    bool inlined;
};

struct sample_row {
    stack_id stack;
    thread_id thread;
    int64_t time; // Set the profile's `has_times` too.
    bool waiting;
};

struct span_row {
    string_id name;
    thread_id thread;
    int64_t start, duration;
    enum span_kind kind;
    string_id error;
};

struct instruction_row {
    function_id function;
    uint64_t address;
    string_id text, file;
    uint32_t line;
};

struct lifetime_row {
    process_id process, parent;
    string_id command;
    int64_t start, end;
};

ALLOCATES struct builder *builder_create(void);
void builder_destroy(struct builder *builder);
DEFINE_AUTO(struct builder, builder_destroy)

/** The first limit broken so far, if any. */
MUST_USE struct error *builder_check(struct builder *builder);
/**
 * Renumbers the stacks into preorder, validates, and hands the profile over. If it `has_times`, any
 * negative ones are first shifted so that the earliest is 0. Only builder_destroy may follow.
 */
MUST_USE struct error *builder_finish(struct builder *builder, struct profile **out);
/** Shifts every sample and span so that the earliest is at 0, for input with absolute times. */
void builder_rebase_times(struct builder *builder);

/** Finds or adds the metric; the first is the default. Earlier rows weigh 0 in a new one. */
metric_id builder_metric(struct builder *builder, struct slice name, const char *unit,
                         enum metric_basis basis);

/** Any bytes, mended to UTF-8. They must not lie in this profile's own strings. */
string_id builder_string(struct builder *builder, struct slice text);
/** An empty path gives module 0. */
module_id builder_module(struct builder *builder, struct slice path, struct slice build_id);
function_id builder_function(struct builder *builder, struct function_row row);
frame_id builder_frame(struct builder *builder, struct frame_row row);
/** The frame of a function of which only the name is known. */
frame_id builder_plain_frame(struct builder *builder, struct slice name);
/** The stack that is `parent` plus one more frame. */
stack_id builder_stack(struct builder *builder, stack_id parent, frame_id frame);
process_id builder_process(struct builder *builder, int64_t pid, struct slice name);
/** A thread is its process, id and name: one that is renamed gets another row. */
thread_id builder_thread(struct builder *builder, process_id process, int64_t tid,
                         struct slice name);

// These append a row and return its number. Its weights start at 0; set them in the profile.
uint32_t builder_sample(struct builder *builder, struct sample_row row);
uint32_t builder_edge(struct builder *builder, function_id caller, function_id callee,
                      int64_t calls);
uint32_t builder_tally(struct builder *builder, function_id function, int64_t calls);

/** Appends a sample that weighs something in one metric, and returns its row. */
uint32_t builder_weighted_sample(struct builder *builder, struct sample_row row, metric_id metric,
                                 int64_t weight);
void builder_span(struct builder *builder, struct span_row row);
void builder_source_line(struct builder *builder, string_id file, uint32_t line, struct slice text);
void builder_instruction(struct builder *builder, struct instruction_row row);
void builder_lifetime(struct builder *builder, struct lifetime_row row);
