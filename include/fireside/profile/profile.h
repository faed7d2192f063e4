// The profile: interned tables of columns that refer to each other by row number. In the tables of
// strings, modules, functions, frames, stacks, processes and threads, row 0 means "none". A
// finished profile never changes, so any number of threads may read it.
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "fireside/base/error.h"
#include "fireside/base/slice.h"

enum {
    PROFILE_MAX_METRICS = 64,
    PROFILE_MAX_DECIMALS = 18,
    PROFILE_MAX_DEPTH = 100000,        // The default limit on frames in a stack.
    PROFILE_MAX_NAME_BYTES = 64 << 10, // The default limit on a string.
};
/** The bound on a time, a weight and a metric's total, which leaves room to add any two. */
#define PROFILE_MAX_VALUE ((INT64_C(1) << 62) - 1)

typedef uint32_t string_id, module_id, function_id, frame_id, stack_id, process_id, thread_id;
typedef uint32_t metric_id;
#define METRIC_NONE UINT32_MAX

#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_SAMPLES "samples"
#define UNIT_COUNT "count"
#define UNIT_BYTES "bytes"

/** How much noise a metric's numbers carry, which is what a diff needs to know. */
enum metric_basis {
    BASIS_COUNTED, // Each unit is one sample.
    BASIS_SCALED,  // Samples times a period, or measured time.
    BASIS_EXACT,   // Counted in full, as instructions under callgrind are.
};

struct metric {
    string_id name, unit;
    enum metric_basis basis;
    metric_id counts;  // For BASIS_SCALED: the metric that counts its samples, or METRIC_NONE.
    uint32_t decimals; // A weight stands for weight / 10^decimals; only fractional input needs it.
};

/** Every table starts with these. */
#define TABLE_ROWS uint32_t count, capacity

/** Valid UTF-8. String s is bytes[start[s]] up to its NUL, at bytes[start[s + 1] - 1]. */
struct string_table {
    TABLE_ROWS;
    uint64_t *start;
    char *bytes;
    uint64_t byte_capacity;
};

struct module_table {
    TABLE_ROWS;
    string_id *path, *build_id;
};

enum function_flag {
    FUNCTION_KERNEL = 1,
    FUNCTION_UNKNOWN = 2,   // It has no symbol; the name is made from a module or an address.
    FUNCTION_JIT = 4,       // Compiled at run time.
    FUNCTION_SYNTHETIC = 8, // Not code: "[cut]", "(garbage collector)".
    FUNCTION_PYTHON = 16,
    FUNCTION_INTERPRETER = 32,  // Native code that runs those, which is folded away by default.
    FUNCTION_FILE_OFFSETS = 64, // Its frames' addresses are offsets in a file that was not at hand.
};

struct function_table {
    TABLE_ROWS;
    string_id *name;
    module_id *module;
    string_id *file;
    uint32_t *line; // Where it is defined, or 0.
    uint8_t *flags;
    string_id *signature; // What tells namesakes apart, as "parse(int)"; 0 if it is the name.
    string_id *display;   // Short and demangled; 0 if it is the name. Derived when finished.
};

/**
 * A place in a function. An inlined call gives one frame for each level, all at one address. In a
 * recording the address is the module's own (as objdump shows it), and a caller's lies within its
 * call instruction.
 */
struct frame_table {
    TABLE_ROWS;
    function_id *function;
    uint64_t *address;
    uint32_t *offset; // Bytes from the start of the symbol, or 0.
    string_id *file;
    uint32_t *line;
    uint8_t *inlined;
};

/**
 * A prefix tree. Row 0 is the empty stack, and every other row has parent[s] < s. In a finished
 * profile the rows are in preorder, so the subtree of s is the rows from s up to end[s].
 */
struct stack_table {
    TABLE_ROWS;
    stack_id *parent;
    frame_id *frame;
    stack_id *end;         // Derived; null until finished.
    function_id *function; // Derived from `frame`; null until finished.
};

struct process_table {
    TABLE_ROWS;
    string_id *name;
    int64_t *pid;
};

struct thread_table {
    TABLE_ROWS;
    string_id *name;
    int64_t *tid;
    process_id *process;
};

/** In any order. Weights are never negative. */
struct sample_table {
    TABLE_ROWS;
    stack_id *stack;
    thread_id *thread;
    int64_t *time;    // Nanoseconds since the profile began, if it `has_times`.
    uint8_t *waiting; // The thread was known not to be running.
    uint8_t *error;   // The standard error of its weights in percent, where they are the heap's.
    int64_t *weight[PROFILE_MAX_METRICS];
};

/** Exact calls from one function to another. Rows for the same pair add up. */
struct edge_table {
    TABLE_ROWS;
    function_id *caller, *callee; // Caller 0 is unknown.
    int64_t *calls;
    int64_t *weight[PROFILE_MAX_METRICS]; // Inclusive; used only if the profile is estimated.
};

/** What is known exactly of a whole function. Rows for the same function add up. */
struct tally_table {
    TABLE_ROWS;
    function_id *function;
    int64_t *calls;                       // 0 if unknown.
    int64_t *weight[PROFILE_MAX_METRICS]; // Inclusive, 0 if unknown; used only if estimated.
};

enum span_kind { SPAN_REGION, SPAN_SYSCALL, SPAN_KIND_COUNT };

/** A named stretch of one thread's time. A sample is in a region if such a span covers its time. */
struct span_table {
    TABLE_ROWS;
    string_id *name;
    thread_id *thread;
    int64_t *start, *duration;
    uint8_t *kind;
    string_id *error; // "ENOENT", for a system call that failed.
};

/** Excerpts of source files, a row for each line. `file` is the string that frames use. */
struct source_table {
    TABLE_ROWS;
    string_id *file;
    uint32_t *line;
    string_id *text;
};

/** Disassembly. `function` owns the machine code; `file` and `line` are the innermost inlined. */
struct instruction_table {
    TABLE_ROWS;
    function_id *function;
    uint64_t *address;
    string_id *text, *file;
    uint32_t *line;
};

/** Jumps, calls and returns that were taken, in the whole run. Rows for the same pair add up. */
struct branch_table {
    TABLE_ROWS;
    frame_id *from, *to; // The innermost frame at each end.
    int64_t *taken, *mispredicted;
    int64_t *executed; // The runs of the instruction at `from`, wherever it went; 0 if unknown.
    int64_t *loop_entries, *loop_trips; // Of the loop that this jump ends, if it ends one.
};

/**
 * How a process came to run, and when. A row of `processes` is a pid and a name, so a pid has one
 * for each program that it ran. Such a row may have no lifetime, or several if its pid was reused.
 * Nothing keeps parents from forming a cycle.
 */
struct lifetime_table {
    TABLE_ROWS;
    process_id *process, *parent; // Parent 0 was not recorded.
    string_id *command;           // Its arguments, as a shell would read them back; 0 if unknown.
    int64_t *start, *end;         // Like a sample's time, and within the recording.
};

/**
 * Blocks of the heap that were freed at a later time than their sample's. With the samples of
 * "leak-bytes", they tell what was live at any moment.
 */
struct free_table {
    TABLE_ROWS;
    stack_id *stack;
    thread_id *thread;
    int64_t *allocated, *freed; // Like a sample's time.
    int64_t *bytes;
    uint8_t *error; // As a sample's.
};

/** The bytes that all processes had from a time until the next row's; in order of time. */
struct memory_table {
    TABLE_ROWS;
    int64_t *time;
    int64_t *heap;     // The most that was live.
    int64_t *resident; // 0 if unknown.
};

struct profile {
    json_t *header; // An object; docs/profile-format.md lists its fields. See also header.h.
    bool has_times;
    metric_id metric_count, default_metric;
    struct metric metrics[PROFILE_MAX_METRICS];

    struct string_table strings;
    struct module_table modules;
    struct function_table functions;
    struct frame_table frames;
    struct stack_table stacks;
    struct process_table processes;
    struct thread_table threads;
    struct sample_table samples;
    struct edge_table edges;
    struct tally_table tallies;
    struct span_table spans;
    struct source_table sources;
    struct instruction_table instructions;
    struct branch_table branches;
    struct lifetime_table lifetimes;
    struct free_table frees;
    struct memory_table memory;

    atomic_uint references;
    void *mapping; // If set, the columns point into this mapped index and own nothing.
    size_t mapping_bytes;
    int mapping_fd; // Owned, if there is a mapping. Another process can map the index by it.
    // Borrowed, or null: where what is derived from it is kept, under keys that hold its "%p ".
    struct cache *cache;
    struct profile *lender; // If set, it is retained, and owns every table but the samples.
};

/** A profile whose samples are a copy, which may be changed before it is shared. */
struct profile *profile_with_own_samples(const struct profile *profile);
struct profile *profile_retain(const struct profile *profile);
/** Accepts null. */
void profile_release(struct profile *profile);
DEFINE_AUTO(struct profile, profile_release)

static inline const char *profile_text(const struct profile *profile, string_id id)
{
    return profile->strings.bytes + profile->strings.start[id];
}

static inline struct slice profile_slice(const struct profile *profile, string_id id)
{
    const uint64_t *start = profile->strings.start;
    return (struct slice){ profile_text(profile, id), start[id + 1] - start[id] - 1 };
}

static inline const char *profile_function_name(const struct profile *profile, function_id id)
{
    return profile_text(profile, profile->functions.name[id]);
}

static inline const char *profile_function_signature(const struct profile *profile, function_id id)
{
    return profile_text(profile, profile->functions.signature[id] ?: profile->functions.name[id]);
}

static inline const char *profile_function_display(const struct profile *profile, function_id id)
{
    return profile_text(profile, profile->functions.display[id] ?: profile->functions.name[id]);
}

static inline const char *profile_metric_name(const struct profile *profile, metric_id id)
{
    return profile_text(profile, profile->metrics[id].name);
}

static inline const char *profile_metric_unit(const struct profile *profile, metric_id id)
{
    return profile_text(profile, profile->metrics[id].unit);
}

/** The metric of that name, or METRIC_NONE. */
metric_id profile_find_metric(const struct profile *profile, const char *name);
/** The metric that counts the samples behind `metric`, which may be itself, or METRIC_NONE. */
metric_id profile_counts_metric(const struct profile *profile, metric_id metric);
int64_t profile_metric_total(const struct profile *profile, metric_id metric);

/** Checks every invariant above; all later code trusts them. */
MUST_USE struct error *profile_validate(const struct profile *profile);
