// Names addresses in a binary's data.
#pragma once

#include "symbols/module.h"

/** "cache", or "cache+40" inside it, to free; null if no symbol covers it. It searches them all. */
char *module_variable_name(const struct module *module, uint64_t elf_addr);
