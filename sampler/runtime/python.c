#include "runtime/python.h"

#include "runtime/python_binary.h"
#include "runtime/python_frames.h"

enum binary_role { ROLE_UNCHECKED, ROLE_OTHER, ROLE_INTERPRETER };

struct checked_binary {
    enum binary_role role;
    // Of an interpreter. A program that embeds one may hold the live copy of its `runtime` and
    // `code_type`, and for any other binary those are all that is set.
    struct python_binary python;
};

struct python_stacks {
    struct mapping_table *processes;
    struct python_listener listener;
    struct python_reader *reader;
    VEC(struct checked_binary) binaries; // By id.
    struct map announced;
    VEC(size_t) evaluators;
    VEC(code_address) frames;
};

struct python_stacks *python_stacks_create(struct mapping_table *processes,
                                           struct python_listener listener)
{
    struct python_stacks *stacks = NEW(struct python_stacks);
    *stacks = (struct python_stacks){ processes, listener, .reader = python_reader_create() };
    return stacks;
}

void python_stacks_destroy(struct python_stacks *stacks)
{
    if (!stacks)
        return;
    python_reader_destroy(stacks->reader);
    vec_deinit(&stacks->binaries);
    map_deinit(&stacks->announced);
    vec_deinit(&stacks->evaluators);
    vec_deinit(&stacks->frames);
    free(stacks);
}

static void check_binary(struct python_stacks *stacks, const struct binary *binary,
                         struct checked_binary *out)
{
    const struct python_listener *listener = &stacks->listener;
    GElf_Sym symbol;
    out->role = ROLE_OTHER;
    if (!binary->image)
        return;
    if (!python_binary_is_interpreter(binary->image)) {
        bool is_program = elf_image_is_program(binary->image);
        out->python.runtime = is_program && elf_image_export(binary->image, "_PyRuntime", &symbol)
                                  ? symbol.st_value
                                  : 0;
        out->python.code_type =
            is_program && elf_image_export(binary->image, "PyCode_Type", &symbol) ? symbol.st_value
                                                                                  : 0;
        return;
    }
    AUTO(free) char *unknown = python_binary_read(binary->image, &out->python);
    if (unknown) {
        AUTO(free) char *sentence =
            mem_format("Only native frames were recorded for %s: it is %s, and Python's own are "
                       "read from the ordinary builds of 3.9 to 3.14.",
                       binary->path, unknown);
        listener->warn(listener->context, sentence);
    } else {
        out->role = ROLE_INTERPRETER;
        listener->found_interpreter(listener->context, binary->id);
    }
}

/** The mapping of the process's interpreter, or null. */
static const struct mapping *find_interpreter(struct python_stacks *stacks, pid_t pid,
                                              struct python_process *out)
{
    struct mapping_list mappings = mapping_table_mappings(stacks->processes, pid);
    const struct mapping *found = NULL;
    *out = (struct python_process){ .pid = pid };
    for (const struct mapping *mapping = mappings.at;
         mapping && mapping < mappings.at + mappings.count; mapping++) {
        binary_id id = mapping->binary->id;
        vec_resize(&stacks->binaries, MAX(stacks->binaries.count, id + 1));
        struct checked_binary *binary = &stacks->binaries.at[id];
        if (binary->role == ROLE_UNCHECKED)
            check_binary(stacks, mapping->binary, binary);
        // The program lies below its libraries, and its copy of a variable is the one in use.
        if (!out->runtime && binary->python.runtime)
            out->runtime = binary->python.runtime + mapping->bias;
        if (!out->code_type && binary->python.code_type)
            out->code_type = binary->python.code_type + mapping->bias;
        if (!found && binary->role == ROLE_INTERPRETER)
            found = mapping;
    }
    out->layout = found ? &stacks->binaries.at[found->binary->id].python.layout : NULL;
    return found;
}

static code_address address_of(struct python_stacks *stacks, const struct python_frame *frame)
{
    const struct python_code *code = frame->code;
    code_address address =
        code_address_make(BINARY_PYTHON, hash_combine(code->identity, frame->line));
    if (!(*map_slot(&stacks->announced, address))++)
        stacks->listener.found_line(stacks->listener.context,
                                    &(struct script_line){ address, code->name.text,
                                                           code->file.text, code->first_line,
                                                           frame->line });
    return address;
}

/** Lists the native frames that are calls of the evaluator. */
static void list_evaluators(struct python_stacks *stacks, binary_id binary,
                            struct unwound_stack native)
{
    const struct python_binary *python = &stacks->binaries.at[binary].python;
    stacks->evaluators.count = 0;
    for (size_t i = 0; i < native.count; i++) {
        uint64_t elf_addr = code_address_offset(native.frames[i]);
        for (size_t part = 0;
             code_address_binary(native.frames[i]) == binary && part < COUNT_OF(python->evaluator);
             part++)
            if (elf_addr >= python->evaluator[part].start && elf_addr < python->evaluator[part].end)
                vec_push(&stacks->evaluators, i);
    }
}

/**
 * Before 3.11 each frame has a call of the evaluator to itself. The innermost call may have no
 * frame yet, or none any more, so they are paired from the root where that is in sight.
 */
static size_t host_by_count(const struct python_stacks *stacks, struct unwound_stack native,
                            size_t frame, size_t frame_count)
{
    size_t calls = stacks->evaluators.count;
    if (native.end == STACK_WHOLE && calls)
        return stacks->evaluators.at[MAX(frame + calls, frame_count) - frame_count];
    return frame < calls               ? stacks->evaluators.at[frame]
           : native.end == STACK_WHOLE ? 0
                                       : native.count;
}

/** The native frame, from `first` on, whose part of the stack holds the address. */
static size_t host_by_address(struct unwound_stack native, size_t first, uint64_t stack_address)
{
    for (size_t i = first; i + 1 < native.count; i++)
        if (stack_address >= native.stack_pointers[i] &&
            stack_address < native.stack_pointers[i + 1])
            return i;
    return native.end == STACK_WHOLE || !native.count ? first : native.count - 1;
}

struct unwound_stack python_stacks_merge(struct python_stacks *stacks,
                                         const struct raw_sample *sample,
                                         struct unwound_stack native)
{
    struct python_process process;
    const struct mapping *interpreter = find_interpreter(stacks, sample->pid, &process);
    bool may_run_python = interpreter && native.end != STACK_WHOLE;
    for (size_t i = 0; interpreter && !may_run_python && i < native.count; i++)
        may_run_python = code_address_binary(native.frames[i]) == interpreter->binary->id;
    if (!may_run_python)
        return native;

    struct python_frames frames = python_reader_read(stacks->reader, &process, sample->tid);
    bool has_addresses = process.layout->minor >= 11;
    if (!has_addresses)
        list_evaluators(stacks, interpreter->binary->id, native);
    size_t next = 0;
    stacks->frames.count = 0;
    for (size_t i = 0; i < frames.count; i++) {
        size_t host = has_addresses ? host_by_address(native, next, frames.at[i].stack_address)
                                    : host_by_count(stacks, native, i, frames.count);
        while (next < host)
            vec_push(&stacks->frames, native.frames[next++]);
        vec_push(&stacks->frames, address_of(stacks, &frames.at[i]));
    }
    // Where Python's outer frames are missing, the native ones would pass for their callers.
    while (next < native.count && !(frames.is_cut && frames.count))
        vec_push(&stacks->frames, native.frames[next++]);
    return (struct unwound_stack){ stacks->frames.at, stacks->frames.count,
                                   .end = frames.is_cut ? STACK_CUT_UNREADABLE : native.end };
}
