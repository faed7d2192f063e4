// Checks a finished recording against the kernel's own account of its CPU time. What no sample
// covers becomes "[unsampled]", and each large gap in the picture gets a warning with its cause.
#pragma once

#include "capture/source.h"

/** `usage` is that of a command that has been reaped, or null. It sets the status's totals. */
void cpu_account_settle(const struct capture_plan *plan, const struct rusage *usage,
                        struct row_builder *rows);
