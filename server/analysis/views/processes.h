// A selection's cost by thread and by process, and the tree that the processes form.
#pragma once

#include "analysis/selection.h"

#define NO_PROCESS UINT32_MAX

/** A row of the profile's threads, within one process. */
struct thread_cost {
    thread_id thread;
    uint32_t process; // An index into `processes`.
    int64_t total, samples;
};

/** One pid from its start to its end. Its name and command are those of the last program it ran. */
struct process_cost {
    int64_t pid;
    const char *name, *command; // Borrowed from the profile; "" if unknown.
    int64_t total, samples;
    int64_t subtree_total; // With all its descendants.
    bool has_lifetime;
    int64_t start, end;
    uint32_t parent, depth; // An index, or NO_PROCESS; and how many ancestors it has.
};

struct process_costs {
    VEC(struct process_cost) processes;
    VEC(struct thread_cost) threads; // Those with a cost, the heaviest first.
    uint32_t *tree_order;            // Parents before children, and the heaviest subtree first.
};

/** With a filter, a process that has no cost itself or below it is still listed. */
void process_costs_create(const struct selection *selection, struct process_costs *out);
void process_costs_deinit(struct process_costs *costs);
DEFINE_AUTO_IN_PLACE(struct process_costs, process_costs_deinit)

/**
 * A command for a narrow column: the program without its folder and, if that is still long, "…" in
 * place of its options, so that a compiler's line shows its file. The caller frees it.
 */
ALLOCATES char *process_short_command(const struct process_cost *process);
