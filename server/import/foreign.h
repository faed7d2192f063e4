// Files that we recognise and do not read: what each is, and how to make one that we do.
#pragma once

#include "fireside/base/slice.h"

#define XCTRACE_COMMAND                                                                            \
    "'xctrace export --input FILE.trace --xpath \"//table[@schema=\\\"time-profile\\\"]\" > "      \
    "profile.xml'"
#define FOREIGN_INSTRUMENTS_TRACE                                                                  \
    "this is an Instruments trace; run " XCTRACE_COMMAND                                           \
    " and use that, or copy its call tree with Edit > Deep Copy"
#define FOREIGN_PERF_FOLDER                                                                        \
    "this is from 'perf record --threads', which writes a folder of parts; run 'perf script -i "   \
    "FOLDER > profile.txt' and use that"

/** By a signature, which outweighs whatever an importer makes of the rest. Null if it has none. */
const char *foreign_by_signature(struct slice head);
/** By weaker signs, for a file that no importer wants. Null if it has none. */
const char *foreign_by_likeness(struct slice head);
