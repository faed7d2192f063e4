// Reads a text of lines on two cores. It is cut into blocks of whole lines, which two lanes take in
// turn. Lanes scan their blocks at the same time, but read them one at a time and in order, so the
// profile, its warnings and its errors are those of one thread.
#pragma once

#include "import/importer.h"

enum { LANE_COUNT = 2 };

struct block_reader {
    /** Prepares whatever the text alone decides. It may change nothing but its lane. */
    void (*scan)(void *lane, struct slice text);
    /** Reads the block that the lane last scanned. Meanwhile the import's input is that block. */
    struct error *(*read)(void *lane);
    void *lanes[LANE_COUNT];
};

/** Reads the rest of the input, or stops at the first error. */
MUST_USE struct error *import_blocks(struct import *import, const struct block_reader *reader);
