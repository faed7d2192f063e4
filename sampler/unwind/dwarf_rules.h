// Rules from DWARF's call frame information, through libdw. It gives none that needs an expression.
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf_image.h"
#include "unwind/rule.h"

/** RULE_NONE if the table, which may be null, does not say or is seen to be wrong there. */
struct rule dwarf_rule_at(Dwarf_CFI *table, const struct elf_image *image, uint64_t elf_addr);
