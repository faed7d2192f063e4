// Checks a finished recording against the kernel's own account of its CPU time. What no sample
// covers becomes "[unsampled]", and each large gap in the picture gets a warning with its cause.
#pragma once

#include "capture/source.h"

/** `usage` is that of a command that has been reaped, or null. It sets the status's totals. */
void cpu_account_settle(const struct capture_plan *plan, const struct rusage *usage,
                        struct row_builder *rows);
/** The same for one window of a recording, whose counts are in `status`. What the samples fall
 * short of a whole interval, or run ahead by, is carried to the next window. */
void cpu_account_settle_window(const struct capture_plan *plan, const process_usage_list *usage,
                               struct row_builder *rows, int64_t end_ns,
                               struct recording_status *status);
