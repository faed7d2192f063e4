// What is fuzzed: every importer, the JSON tokenizer, the index reader, the query parser and
// the tables in binaries. A target aborts if what it was given breaks a promise. Run from the root
// of the repository.
#pragma once

#include "fireside/base/slice.h"

/** The name at `index`, or null past the last. */
const char *fuzz_target_name(size_t index);
void fuzz_target_run(const char *name, struct slice bytes);

/** Aborts unless the tokenizer and jansson read the bytes alike, apart from their known
 * differences. */
void fuzz_json(struct slice bytes);
void fuzz_eh_frame(struct slice bytes);
void fuzz_go_table(struct slice bytes);
void fuzz_breakpad(struct slice bytes);
void fuzz_python(struct slice bytes);
void fuzz_push(struct slice bytes);
void fuzz_block(struct slice bytes);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);
