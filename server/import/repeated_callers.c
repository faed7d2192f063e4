#include "import/repeated_callers.h"

#include "import/text.h"

struct stack_line {
    size_t end; // Just past its LF.
    frame_id frame;
};

static void append_bytes(struct stack_text *text, struct slice bytes)
{
    vec_reserve(&text->bytes, text->bytes.count + bytes.length);
    memcpy(text->bytes.at + text->bytes.count, bytes.at, bytes.length);
    text->bytes.count += bytes.length;
}

void repeated_callers_follow(struct repeated_callers *repeats, struct input *input,
                             struct slice line, frame_list *frames)
{
    struct stack_text *current = &repeats->current;
    const struct stack_text *last = &repeats->last;
    frame_id frame = vec_last(frames);
    append_bytes(current, line);
    append_bytes(current, SLICE("\n"));
    vec_push(&current->lines, (struct stack_line){ current->bytes.count, frame });

    size_t seen =
        frame < repeats->line_of_frame.count ? repeats->line_of_frame.at[frame] : SIZE_MAX;
    if (seen >= last->lines.count || last->lines.at[seen].frame != frame)
        return;
    size_t start = last->lines.at[seen].end, next = seen + 1;
    struct slice expected = { last->bytes.at + start, last->bytes.count - start };
    size_t same = text_common_prefix(expected, input_peek(input, 0));
    for (; next < last->lines.count && last->lines.at[next].end - start <= same; next++) {
        struct stack_line repeated = last->lines.at[next];
        repeated.end += current->bytes.count - start;
        vec_push(&current->lines, repeated);
        vec_push(frames, repeated.frame);
    }
    struct slice taken = slice_head(expected, last->lines.at[next - 1].end - start);
    append_bytes(current, taken);
    input_skip_lines(input, taken.length, next - 1 - seen);
}

void repeated_callers_end_stack(struct repeated_callers *repeats)
{
    struct stack_text ended = repeats->current;
    repeats->current = repeats->last;
    repeats->current.bytes.count = repeats->current.lines.count = 0;
    repeats->last = ended;
    for (size_t line = ended.lines.count; line--;) {
        frame_id frame = ended.lines.at[line].frame;
        if (frame >= repeats->line_of_frame.count)
            vec_resize(&repeats->line_of_frame, frame + 1);
        repeats->line_of_frame.at[frame] = (uint32_t)line;
    }
}

void repeated_callers_deinit(struct repeated_callers *repeats)
{
    vec_deinit(&repeats->current.bytes);
    vec_deinit(&repeats->current.lines);
    vec_deinit(&repeats->last.bytes);
    vec_deinit(&repeats->last.lines);
    vec_deinit(&repeats->line_of_frame);
}
