// In text that lists a stack leaf first, one frame to a line, a line that the stack before also had
// is mostly followed by the same callers. Those lines are then compared in bulk, not looked up one
// by one. A zeroed one is empty.
#pragma once

#include "import/frame_text.h"

struct stack_text {
    VEC(char) bytes;
    VEC(struct stack_line) lines;
};

struct repeated_callers {
    struct stack_text current, last;
    VEC(uint32_t) line_of_frame; // In `last`, unless it is stale.
};

/**
 * Notes that the line just read stands for the last of `frames`. Then consumes the lines that
 * follow it in the input as they did in the stack before, and appends their frames.
 */
void repeated_callers_follow(struct repeated_callers *repeats, struct input *input,
                             struct slice line, frame_list *frames);
void repeated_callers_end_stack(struct repeated_callers *repeats);
void repeated_callers_deinit(struct repeated_callers *repeats);
