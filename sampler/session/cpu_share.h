// The recorder's share of the CPU. Beside hundreds of busy threads, an equal share is too little to
// empty perf's rings in time.
#pragma once

#include <stdbool.h>

/**
 * Starts a session, which autogroup schedules as one unit, and raises the priority if that is
 * allowed. Call it while the process has one thread, and after forking whatever should not inherit.
 */
void cpu_share_claim(void);

/**
 * Whether a claim has any effect here. It races a child against a crowd of threads for a fraction
 * of a second, since no setting tells: a CPU cgroup overrides autogroup, and a container may hide
 * that it is in one. Call it while the process has one thread.
 */
bool cpu_share_can_be_claimed(void);
