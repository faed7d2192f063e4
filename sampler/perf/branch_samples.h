// The CPU's records of its latest branches, on their way from a sample to the profile.
#pragma once

#include "capture/stack_reader.h"
#include "fireside/perf_record.h"
#include "fireside/profile/branch_log.h"

/** Has the writer thread add the sample's branches to `log`, which no other thread may touch. */
void branch_sample_report(struct stack_reader *stacks, struct task_identity task,
                          const struct perf_record *record, struct branch_log *log);
/** On the writer thread, once every sample has been added. */
void branch_samples_finish(struct branch_log *log, struct builder *builder);
