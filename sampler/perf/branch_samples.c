#include "perf/branch_samples.h"

#include "capture/row_builder.h"

enum { MAX_BRANCHES = 64 }; // The most that any CPU keeps: Arm's BRBE.

struct seen_branches {
    struct branch_log *log;
    bool has_predictions;
    size_t count;
    struct seen_branch {
        code_address from, to;
        bool is_mispredicted;
    } at[MAX_BRANCHES];
};

static void add_branches(struct row_builder *rows, const struct observation *observation)
{
    const struct seen_branches *seen = (const void *)observation->payload;
    struct branch_record records[MAX_BRANCHES];
    for (size_t i = 0; i < seen->count; i++) {
        records[i].from = symbolizer_frame(rows->symbolizer, seen->at[i].from);
        records[i].to = symbolizer_frame(rows->symbolizer, seen->at[i].to);
        records[i].is_mispredicted = seen->at[i].is_mispredicted;
    }
    seen->log->has_mispredictions |= seen->has_predictions;
    branch_log_add_records(seen->log, records, seen->count);
}

void branch_sample_report(struct stack_reader *stacks, struct task_identity task,
                          const struct perf_record *record, struct branch_log *log)
{
    struct seen_branches seen = { .log = log };
    struct perf_branch_entry entry;
    for (struct slice rest = record->sample.branches; rest.length && seen.count < MAX_BRANCHES;
         rest = slice_skip(rest, sizeof entry)) {
        memcpy(&entry, rest.at, sizeof entry);
        if (!entry.from && !entry.to) // The CPU's buffer was not yet full.
            continue;
        seen.has_predictions |= entry.mispred || entry.predicted;
        seen.at[seen.count++] =
            (struct seen_branch){ stack_reader_code_address(stacks, record->pid, entry.from),
                                  stack_reader_code_address(stacks, record->pid, entry.to),
                                  entry.mispred };
    }
    struct observation observation = { OBSERVED_CUSTOM, add_branches, task, record->time_ns,
                                       .count = 1 };
    observer_report_bytes(stacks->observer, &observation, &seen,
                          offsetof(struct seen_branches, at) + seen.count * sizeof *seen.at);
}

void branch_samples_finish(struct branch_log *log, struct builder *builder)
{
    branch_log_finish(log, builder);
    if (!builder->profile->branches.count)
        header_warn(builder->profile, "the CPU gave no branch records");
}
