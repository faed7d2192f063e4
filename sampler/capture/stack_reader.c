#include "capture/stack_reader.h"

#include <linux/perf_event.h>

#include "process/binary.h"

static void note_binary(void *context, const struct binary_info *notice, int fd)
{
    struct stack_reader *reader = context;
    vec_resize(&reader->shared_ids, MAX(reader->shared_ids.count, notice->id + 1));
    reader->shared_ids.at[notice->id] = observer_add_binary(reader->observer, notice, fd);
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
