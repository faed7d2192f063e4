// V8's CPU profile: a tree of nodes and a list of samples. It is a .cpuprofile file by itself, and
// comes in pieces inside a DevTools trace. A zeroed one is empty.
#pragma once

#include "import/json_document.h"
#include "import/sample_times.h"

typedef VEC(int64_t) v8_numbers;

struct v8_node {
    int64_t id;
    int64_t hits; // Bytes, in a heap profile.
    frame_id frame;
};

struct v8_link {
    int64_t parent, child;
};

struct v8_ticks {
    int64_t node, line, count;
};

struct v8_profile {
    VEC(struct v8_node) nodes;
    VEC(struct v8_link) links;
    VEC(struct v8_ticks) ticks; // A node's hits, by line.
    v8_numbers samples, lines, deltas, timestamps;
    struct decimal start, end;
    bool is_nested; // The older layout, where `start` and `end` are in seconds.
    bool is_heap;
};

/** Reads a member of a profile, or of a trace event's "data". Skips those it does not know. */
void v8_profile_read_member(struct v8_profile *profile, struct json_reader *json,
                            struct builder *builder, struct slice key);
/** Moves a later piece to the end of a profile. */
void v8_profile_append(struct v8_profile *profile, struct v8_profile *piece);
/** Adds the samples, at the file's own times. `time_name` names the metric of their durations. */
void v8_profile_add(struct v8_profile *profile, struct builder *builder, thread_id thread,
                    struct slice time_name);
void v8_profile_deinit(struct v8_profile *profile);
DEFINE_AUTO_IN_PLACE(struct v8_profile, v8_profile_deinit)
