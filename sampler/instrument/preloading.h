// Libraries that this binary carries as data, and has the loader put into a command.
#pragma once

#include "fireside/base/slice.h"
#include "fireside/base/vec.h"
#include "instrument/shared_file.h"

/** Takes in build/generated/NAME.so, for CARRIED(NAME). */
#define CARRY_LIBRARY(name)                                                                        \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"build/generated/" #name ".so\"\n" #name    \
            "_end:\n.popsection");                                                                 \
    extern __attribute__((visibility("hidden"))) const char name[], name##_end[]
#define CARRIED(name) ((struct slice){ name, (uintptr_t)name##_end - (uintptr_t)name })

/** Puts the library in `file`, and first in the LD_PRELOAD of `settings`. */
MUST_USE struct error *preload_library(struct shared_file *file, const char *name,
                                       struct slice bytes, string_list *settings);
