#include "capture/stack_reader.h"

#include <linux/perf_event.h>

#include "capture/row_builder.h"
#include "runtime/python.h"

static void note_binary(void *context, const struct binary_info *notice, int fd)
{
    struct stack_reader *reader = context;
    vec_resize(&reader->shared_ids, MAX(reader->shared_ids.count, notice->id + 1));
    reader->shared_ids.at[notice->id] = observer_add_binary(reader->observer, notice, fd);
}

static void add_interpreter(struct row_builder *rows, const struct observation *seen)
{
    symbolizer_mark_interpreter(rows->symbolizer, (binary_id)seen->number);
}

static void note_interpreter(void *context, binary_id binary)
{
    struct stack_reader *reader = context;
    struct observation news = { OBSERVED_CUSTOM, add_interpreter,
                                .number = reader->shared_ids.at[binary] };
    observer_report_bytes(reader->observer, &news, NULL, 0);
}

/** The payload is the struct, and then its two strings. */
static void add_script_line(struct row_builder *rows, const struct observation *seen)
{
    struct script_line line;
    memcpy(&line, seen->payload, sizeof line);
    line.name = (const char *)seen->payload + sizeof line;
    line.file = line.name + strlen(line.name) + 1;
    symbolizer_add_script_line(rows->symbolizer, &line);
}

static void note_script_line(void *context, const struct script_line *line)
{
    AUTO(sink_deinit) struct sink payload = { 0 };
    sink_write(&payload, line, sizeof *line);
    sink_write(&payload, line->name, strlen(line->name) + 1);
    sink_write(&payload, line->file, strlen(line->file) + 1);
    struct observation news = { OBSERVED_CUSTOM, .add_rows = add_script_line };
    observer_report_bytes(((struct stack_reader *)context)->observer, &news, payload.buffer,
                          payload.length);
}

static void warn_of_python(void *context, const char *sentence)
{
    observer_warn(((struct stack_reader *)context)->observer, "%s", sentence);
}

static struct unwound_stack with_python_frames(struct stack_reader *reader,
                                               const struct raw_sample *sample,
                                               struct unwound_stack native)
{
    struct python_listener listener = { reader, note_interpreter, note_script_line,
                                        warn_of_python };
    if (!reader->python)
        reader->python = python_stacks_create(reader->processes, listener);
    return python_stacks_merge(reader->python, sample, native);
}

void stack_reader_init(struct stack_reader *reader, struct observer *observer)
{
    *reader = (struct stack_reader){ .observer = observer };
    for (binary_id id = 0; id < BINARY_FIRST; id++)
        vec_push(&reader->shared_ids, id);
    reader->processes = mapping_table_create(note_binary, reader);
    reader->unwinder = unwinder_create(reader->processes);
}

void stack_reader_deinit(struct stack_reader *reader)
{
    python_stacks_destroy(reader->python);
    unwinder_destroy(reader->unwinder);
    mapping_table_destroy(reader->processes);
    vec_deinit(&reader->shared_ids);
    vec_deinit(&reader->frames);
}

struct unwound_stack stack_reader_read(struct stack_reader *reader, const struct raw_sample *sample,
                                       const uint64_t *chain, size_t chain_count)
{
    frame_list *frames = &reader->frames;
    frames->count = 0;
    struct raw_sample whole = *sample;
    for (size_t i = 0; i < chain_count && !whole.frame_pointer_chain; i++) {
        bool is_return_address = frames->count > 0;
        if (chain[i] == (uint64_t)PERF_CONTEXT_USER) {
            whole.frame_pointer_chain = chain + i + 1;
            whole.chain_count = chain_count - i - 1;
        } else if (chain[i] < (uint64_t)PERF_CONTEXT_MAX) { // The rest are markers.
            vec_push(frames, code_address_make(BINARY_KERNEL, chain[i] - is_return_address));
        }
    }
    struct unwound_stack user = unwinder_unwind(reader->unwinder, &whole);
    if (sample->live && reader->observer->wants_python)
        user = with_python_frames(reader, sample, user);
    for (size_t i = 0; i < user.count; i++) {
        binary_id binary = reader->shared_ids.at[code_address_binary(user.frames[i])];
        vec_push(frames, code_address_make(binary, user.frames[i]));
    }
    return (struct unwound_stack){ frames->at, frames->count, .end = user.end };
}

code_address stack_reader_code_address(struct stack_reader *reader, pid_t pid,
                                       uint64_t runtime_addr)
{
    const struct mapping *mapping =
        mapping_list_find(mapping_table_mappings(reader->processes, pid), runtime_addr);
    if (!mapping)
        return 0;
    return code_address_make(reader->shared_ids.at[mapping->binary->id],
                             runtime_addr - mapping->bias);
}
