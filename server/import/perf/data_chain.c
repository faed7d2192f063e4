#include "import/perf/data_chain.h"

enum { WORD = 8 };

static int space_of_mode(uint16_t misc)
{
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN)
        return SAVED_USER;
    return mode == PERF_RECORD_MISC_KERNEL ? SAVED_KERNEL : SAVED_GUEST;
}

/** `perf record --call-graph lbr` has the CPU keep the calls that have yet to return. */
static void add_recorded_calls(const struct data_header *header, struct slice branches,
                               address_chain *chain)
{
    size_t kept = 0;
    while (kept < chain->count &&
           !(chain->at[kept].space == SAVED_USER && chain->at[kept].is_return))
        kept++;
    chain->count = kept;
    for (; branches.length; branches = slice_skip(branches, sizeof(struct perf_branch_entry))) {
        struct cursor entry = data_cursor(header, branches);
        uint64_t from = cursor_unsigned(&entry, WORD);
        if (from)
            vec_push(chain, (struct saved_address){ from, SAVED_USER, false });
    }
}

bool data_chain_read(const struct data_header *header, const struct perf_event_attr *attributes,
                     const struct perf_record *record, address_chain *chain)
{
    struct saved_address link = { record->sample.ip, space_of_mode(record->misc), false },
                         leaf = link;
    bool has_leaf = attributes->sample_type & PERF_SAMPLE_IP, has_user_frames = false,
         is_first = has_leaf;
    vec_reserve(chain, 1 + record->sample.callchain.length / WORD);
    chain->at[0] = leaf;
    chain->count = has_leaf;
    for (struct cursor cursor = data_cursor(header, record->sample.callchain);
         cursor.rest.length;) {
        link.address = cursor_unsigned(&cursor, WORD);
        if (link.address >= PERF_CONTEXT_MAX) {
            link.space = link.address == PERF_CONTEXT_USER     ? SAVED_USER
                         : link.address == PERF_CONTEXT_KERNEL ? SAVED_KERNEL
                                                               : SAVED_GUEST;
            link.is_return = false;
            continue;
        }
        // The interrupt for a precise event comes late, even after the program has entered the
        // kernel.
        bool is_after_leaf = has_leaf && leaf.space == SAVED_USER && link.space != SAVED_USER;
        bool is_leaf = is_first && link.space == leaf.space;
        if (link.address && !is_after_leaf && !is_leaf)
            chain->at[chain->count++] = link;
        is_first &= is_after_leaf;
        has_user_frames |= link.space == SAVED_USER;
        link.is_return = true;
    }
    if (attributes->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
        record->sample.branches.length) {
        add_recorded_calls(header, record->sample.branches, chain);
        return true;
    }
    return has_user_frames;
}
