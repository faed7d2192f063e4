// Breakpad's text format for symbols, which dump_syms makes from ELF, Mach-O and PDB files alike.
// Its addresses count from where the module was loaded.
#pragma once

#include "fireside/base/error.h"
#include "symbols/source_position.h"

struct breakpad;

/** False unless the file is one. Otherwise the caller frees both. */
bool breakpad_identify(int fd, char **build_id, char **module_name);

/** An error gives the line. */
MUST_USE struct error *breakpad_read(int fd, struct breakpad **out);
/** Accepts null. */
void breakpad_destroy(struct breakpad *symbols);
DEFINE_AUTO(struct breakpad, breakpad_destroy)

/**
 * Appends the function that owns the address, then each that is inlined there, and gives the start
 * of the first. False if it is in none. The strings live as long as the symbols.
 */
bool breakpad_positions(struct breakpad *symbols, uint64_t offset, position_list *out,
                        uint64_t *start);
