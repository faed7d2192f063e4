// In text that lists a stack leaf first, one frame to a line, a line that the stack before also had
// is mostly followed by the same callers. Those lines are then compared in bulk, not looked up one
// by one. A zeroed one is empty.
#pragma once

#include "import/frame_text.h"

struct stack_text {
    VEC(char) bytes;
    VEC(struct stack_line) lines;
};

struct frame_echo {
    struct stack_text current, last;
    VEC(uint32_t) line_of_frame; // In `last`, unless it is stale.
};

/**
 * Notes that the line just read stands for the last of `frames`. Then consumes the lines that
 * follow it in the input as they did in the stack before, and appends their frames.
 */
void frame_echo_follow(struct frame_echo *echo, struct input *input, struct slice line,
                       frame_list *frames);
void frame_echo_end_stack(struct frame_echo *echo);
void frame_echo_deinit(struct frame_echo *echo);
