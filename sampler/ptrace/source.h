// The source behind the ptrace engine, wall mode, --syscalls and --calls=FUNC.
#pragma once

#include "capture/source.h"

extern const struct capture_source ptrace_source;
