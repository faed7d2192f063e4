// Interprets .eh_frame with libunwind's remote API, a frame at a time. A step takes microseconds,
// so it is mostly used once for each address, to learn a rule that is cheap to replay.
#pragma once

#include "binary/eh_frame.h"
#include "unwind/rule.h"
#include "unwind/stack_memory.h"

/** An address in a function that has an entry in the table. */
struct step_site {
    const struct eh_frame *table;
    struct eh_frame_function function;
    uint64_t bias, elf_addr;
};

struct stepper;

ALLOCATES struct stepper *stepper_create(void);
void stepper_destroy(struct stepper *stepper);

struct rule stepper_learn(struct stepper *stepper, const struct step_site *site);
/** Turns the registers into the caller's. False, with the reason in `*end`, if there is none. */
bool stepper_step(struct stepper *stepper, const struct step_site *site,
                  struct stack_memory *memory, struct registers *registers, enum stack_end *end);
