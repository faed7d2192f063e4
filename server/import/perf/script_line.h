// The lines of `perf script`. Any field may be left out with -F, and a command's name may hold
// spaces and digits, so a record's first line is read from its time or its event outwards.
#pragma once

#include "import/frame_text.h"

/** "FS Broker 5906  7564/7598 [002] 2574592.839818:   1000 cycles:u:  7f44 main+0x4 (/bin/app)" */
struct perf_heading {
    struct slice command, event;
    struct slice rest; // A tracepoint's fields, or the one frame of a sample with no call stack.
    int64_t pid, tid, time_ns, period;
    bool has_pid, has_time, has_period;
};

/** For a line with a time. */
bool perf_parse_timed(struct slice line, struct perf_heading *out);
/** For any other line, which is read as best it can be. False if only a command would be left. */
bool perf_parse_untimed(struct slice line, struct perf_heading *out);
/** The frame within a heading's `rest`, or an empty slice. */
struct slice perf_find_frame(struct slice rest);
/** "7f443cc6f090 _start+0x4 (/lib/ld.so)". `*has_module` is false if the brackets are missing. */
bool perf_parse_frame(struct slice line, struct frame_text *out, bool *has_module);
/** "  file.c:12 (inlined)", which -F +srcline puts under a frame. Changes only what it gives. */
bool perf_parse_source(struct slice line, struct frame_text *frame);
