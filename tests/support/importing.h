// Steps that the tests of the importers share. Each fails the test on an error.
#pragma once

#include "import/import.h"
#include "support/unit.h"

/** Imports with the default options. */
struct profile *imported(struct slice bytes);
/** The bytes of a file, followed by a NUL that the length leaves out. Free `at`. */
struct slice file_contents(const char *path);
/** Imports a file of tests/fixtures/. */
struct profile *imported_fixture(const char *name);
/** The first function of that name. */
function_id function_named(const struct profile *profile, const char *name);
/** Checks the default metric's stacks, in the form of text_of_profile. */
void assert_stacks(const struct profile *profile, const char *expected);
/** Checks that some warning holds `text`, or for null that there is no warning. */
void assert_warning(const struct profile *profile, const char *text);
