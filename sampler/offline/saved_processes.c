#include "fireside/saved_processes.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "fireside/base/sink.h"
#include "fireside/base/units.h"
#include "offline/saved_kernel.h"
#include "symbols/symbolizer.h"
#include "unwind/unwind.h"

struct saved_processes {
    struct builder *builder;
    struct local_files files;
    struct saved_kernel kernel;
    struct mapping_table *mappings;
    struct unwinder *unwinder;
    struct symbolizer *symbolizer;
    struct map other_builds; // The hashes of the paths that hold another build now.
    VEC(code_address) frames;
    int64_t copies, cut_copies;
};

static int open_binary(void *context, const struct mapping_event *event)
{
    struct saved_processes *processes = context;
    bool is_another_build = false;
    int fd = local_files_open(&processes->files, event, &is_another_build);
    struct slice path = slice_of(event->path);
    slice_take_suffix(&path, " (deleted)");
    if (is_another_build)
        map_slot(&processes->other_builds, hash_bytes(path.at, path.length));
    return fd;
}

static void announce_binary(void *context, const struct binary_info *info, int fd)
{
    struct saved_processes *processes = context;
    symbolizer_add_binary(processes->symbolizer, info, fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

struct saved_processes *saved_processes_create(struct builder *builder,
                                               struct saved_machine machine)
{
    struct rlimit descriptors; // A whole system maps thousands of files.
    if (machine.opens_files && getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ descriptors.rlim_max, descriptors.rlim_max });
    struct saved_processes *processes = NEW(struct saved_processes);
    processes->builder = builder;
    processes->files = local_files_of(machine);
    processes->kernel = (struct saved_kernel){ .builder = builder, .files = &processes->files };
    processes->symbolizer =
        symbolizer_create(builder, (struct symbolizer_options){ .is_offline = true });
    processes->mappings = mapping_table_create_offline(open_binary, announce_binary, processes);
    processes->unwinder = unwinder_create(processes->mappings);
    return processes;
}

void saved_processes_destroy(struct saved_processes *processes)
{
    unwinder_destroy(processes->unwinder);
    mapping_table_destroy(processes->mappings);
    symbolizer_destroy(processes->symbolizer);
    saved_kernel_deinit(&processes->kernel);
    map_deinit(&processes->other_builds);
    vec_deinit(&processes->frames);
    free(processes);
}

void saved_processes_map(struct saved_processes *processes, pid_t pid,
                         const struct saved_mapping *mapping)
{
    struct mapping_event event = { mapping->start, mapping->length, mapping->file_offset,
                                   mapping->inode, mapping->path,   .build_id = mapping->build_id };
    if (pid == SAVED_KERNEL_PID)
        saved_kernel_map(&processes->kernel, mapping);
    else
        mapping_table_map(processes->mappings, pid, &event);
}

void saved_processes_start(struct saved_processes *processes, pid_t parent, pid_t child)
{
    if (parent)
        mapping_table_fork(processes->mappings, parent, child);
    else
        mapping_table_forget(processes->mappings, child);
}

/** `*mapping` is that of the address before, which is most often this one's too. */
static inline code_address code_at(struct mapping_list mappings, const struct mapping **mapping,
                                   uint64_t address)
{
    if (!*mapping || address < (*mapping)->start || address >= (*mapping)->end)
        *mapping = mapping_list_find(mappings, address);
    return *mapping ? code_address_make((*mapping)->binary->id, address - (*mapping)->bias)
                    : code_address_make(BINARY_NONE, 0);
}

static frame_id guest_frame(struct builder *builder)
{
    struct function_row function = { .name = builder_string(builder, SLICE("[guest]")),
                                     .flags = FUNCTION_SYNTHETIC };
    return builder_frame(builder,
                         (struct frame_row){ .function = builder_function(builder, function) });
}

/** The frames of the chain that are not the user's go on top of the user's stack. */
static stack_id add_kernel_frames(struct saved_processes *processes, stack_id stack,
                                  const struct saved_address *chain, size_t count)
{
    while (count--) {
        if (chain[count].space == SAVED_KERNEL)
            stack =
                builder_stack(processes->builder, stack,
                              saved_kernel_frame(&processes->kernel,
                                                 chain[count].address - chain[count].is_return));
        else if (chain[count].space == SAVED_GUEST && !count)
            stack = builder_stack(processes->builder, stack, guest_frame(processes->builder));
    }
    return stack;
}

stack_id saved_processes_stack(struct saved_processes *processes, pid_t pid,
                               const struct saved_address *chain, size_t count)
{
    struct mapping_list mappings = mapping_table_mappings(processes->mappings, pid);
    const struct mapping *mapping = NULL;
    size_t frame_count = 0;
    vec_reserve(&processes->frames, count);
    for (const struct saved_address *link = chain; link < chain + count; link++)
        if (link->space == SAVED_USER)
            processes->frames.at[frame_count++] =
                code_at(mappings, &mapping, link->address - link->is_return);
    stack_id stack =
        symbolizer_stack(processes->symbolizer, processes->frames.at, frame_count, false);
    return frame_count == count ? stack : add_kernel_frames(processes, stack, chain, count);
}

/** perf asks for more registers than we do, so ours are picked out. */
static bool read_registers(const struct perf_record *record, uint64_t mask, struct registers *out)
{
    uint64_t values[64];
    size_t count = 0, index = 0;
    if (!record->sample.registers.length ||
        (mask & cpu.perf_register_mask) != cpu.perf_register_mask)
        return false;
    for (; mask; mask &= mask - 1, index++)
        if (mask & -mask & cpu.perf_register_mask)
            memcpy(&values[count++], record->sample.registers.at + index * sizeof *values,
                   sizeof *values);
    return cpu_registers_from_perf(record->sample.register_abi, values, out);
}

stack_id saved_processes_unwind(struct saved_processes *processes, const struct perf_record *sample,
                                uint64_t register_mask, const struct saved_address *chain,
                                size_t count)
{
    if (!sample->sample.register_abi) // A kernel thread.
        return saved_processes_stack(processes, sample->pid, chain, count);
    struct raw_sample raw = { .pid = sample->pid,
                              .stack = sample->sample.stack.at,
                              .stack_bytes = sample->sample.stack.length,
                              .stack_requested = sample->sample.stack_room };
    if (!processes->files.is_same_architecture ||
        !read_registers(sample, register_mask, &raw.registers))
        raw.registers.known = 0;
    struct unwound_stack unwound = unwinder_unwind(processes->unwinder, &raw);
    vec_resize(&processes->frames, MAX(unwound.count, count && chain->space == SAVED_USER));
    if (unwound.count)
        memcpy(processes->frames.at, unwound.frames, unwound.count * sizeof *unwound.frames);
    // A precise event knows the instruction, which the registers may be a little past.
    if (count && chain->space == SAVED_USER)
        processes->frames.at[0] = code_at(mapping_table_mappings(processes->mappings, sample->pid),
                                          &(const struct mapping *){ NULL }, chain->address);
    bool is_cut = unwound.end != STACK_WHOLE;
    processes->copies++;
    processes->cut_copies += is_cut;
    stack_id stack = symbolizer_stack(processes->symbolizer, processes->frames.at,
                                      processes->frames.count, is_cut);
    return add_kernel_frames(processes, stack, chain, count);
}

frame_id saved_processes_frame(struct saved_processes *processes, pid_t pid, uint64_t address)
{
    const struct mapping *mapping = NULL;
    code_address code =
        code_at(mapping_table_mappings(processes->mappings, pid), &mapping, address);
    if (mapping)
        return symbolizer_frame(processes->symbolizer, code);
    if (address >> 63 || map_find(&processes->kernel.frame_of_address, address) ||
        saved_kernel_holds(&processes->kernel, address))
        return saved_kernel_frame(&processes->kernel, address);
    struct builder *builder = processes->builder;
    struct function_row function = { .name = builder_string(builder, SLICE("[unknown]")),
                                     .flags = FUNCTION_UNKNOWN };
    return builder_frame(
        builder, (struct frame_row){ builder_function(builder, function), .address = address });
}

/** Names the sampled files that were not at hand: either those whose path holds another, or the
 * rest. */
static void warn_of_files(struct saved_processes *processes, bool of_other_builds, const char *why)
{
    enum { MAX_NAMED = 4 };
    struct profile *profile = processes->builder->profile;
    AUTO(sink_deinit) struct sink names = { 0 };
    size_t count = 0;
    for (function_id function = 1; function < profile->functions.count; function++) {
        struct slice path =
            profile_slice(profile, profile->modules.path[profile->functions.module[function]]);
        bool is_other = map_find(&processes->other_builds, hash_bytes(path.at, path.length));
        if (profile->functions.flags[function] & FUNCTION_FILE_OFFSETS &&
            is_other == of_other_builds && count++ < MAX_NAMED)
            sink_printf(&names, "%s%.*s", names.length ? ", " : "", SLICE_ARGS(path));
    }
    if (count > MAX_NAMED)
        sink_printf(&names, " and %zu more", count - MAX_NAMED);
    if (count)
        header_warn(profile, "there are no names for %.*s: %s", SLICE_ARGS(sink_contents(&names)),
                    why);
}

void saved_processes_finish(struct saved_processes *processes)
{
    struct profile *profile = processes->builder->profile;
    if (processes->cut_copies)
        header_set_integer(profile, "cut_samples", processes->cut_copies);
    if (processes->copies && !processes->files.is_same_architecture)
        header_warn(
            profile,
            "its copies of the stack can be unwound only on the architecture that recorded them");
    else if (processes->copies && !processes->files.is_allowed)
        header_warn(profile, "its copies of the stack can be unwound only where the programs are; "
                             "there, send it with 'fireside push'");
    if (!processes->files.is_allowed)
        return;
    symbolizer_annotate(processes->symbolizer);
    warn_of_files(processes, true, "the file here is not known to be the build that ran");
    warn_of_files(processes, false, "the file is not on this machine");
    if (processes->kernel.has_tried_symbols && !processes->kernel.symbols.symbols.count)
        header_warn(profile, "there are no names for the kernel: neither /proc/kallsyms nor perf's "
                             "cache has those of the one that ran");
}
