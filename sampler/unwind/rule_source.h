// Finds the rule for an address of one binary, in whichever of its tables has it.
#pragma once

#include <elfutils/libdw.h>

#include "binary/go_table.h"
#include "unwind/stepper.h"

struct rule_source {
    const struct elf_image *image;
    struct eh_frame eh_frame;
    struct go_table go;
    bool tried_debug_frame;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame_by_libdw; // Null where libunwind reads it.
};

/** The image must outlive it. */
ALLOCATES struct rule_source *rule_source_create(const struct elf_image *image);
/** Accepts null. */
void rule_source_destroy(struct rule_source *source);

/** Takes microseconds; the caller keeps the answer. */
struct rule rule_source_find(struct rule_source *source, struct stepper *stepper, uint64_t bias,
                             uint64_t elf_addr);
/** Whether the address is in a signal return that has no table. */
bool is_signal_return(const struct elf_image *image, uint64_t elf_addr);
/** False if .eh_frame does not cover the address. */
bool rule_source_site(const struct rule_source *source, uint64_t bias, uint64_t elf_addr,
                      struct step_site *out);
