// The call chain of one of perf's samples, without its markers, and starting where the sample fell.
#pragma once

#include "fireside/saved_processes.h"
#include "import/perf/data_header.h"

typedef VEC(struct saved_address) address_chain;

/** Replaces the chain's contents. Returns whether the record listed any of the user's frames. */
bool data_chain_read(const struct data_header *header, const struct perf_event_attr *attributes,
                     const struct perf_record *record, address_chain *chain);
