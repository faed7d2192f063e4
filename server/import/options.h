// What the caller of an import chooses.
#pragma once

#include "codec/input.h"

#define SAMPLE_LABEL_START "\x1f"

struct import_options {
    const char *format; // An importer's name, or null to detect it.
    bool is_stored; // A store once accepted these bytes, so they open even if they would not now.
    /** Formats that hold only addresses may open the programs that they name. Never in a server. */
    bool opens_programs;
    /** pprof's labels become their thread's name, each as SAMPLE_LABEL_START, KEY, '=' and VALUE.
     */
    bool keeps_sample_labels;
    bool uses_one_thread;
    size_t block_bytes; // About how much of a long text a thread takes at a time.
    struct input_limits limits;
    uint32_t max_depth, max_name_bytes;
    /** Optional. Called now and then with the bytes read, and the file's size or 0. */
    void (*progress)(void *context, uint64_t done, uint64_t size);
    void *progress_context;
};
