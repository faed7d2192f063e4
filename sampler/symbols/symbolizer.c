#include "symbols/symbolizer.h"

#include <unistd.h>

#include "fireside/profile/names.h"
#include "process/procfs.h"
#include "symbols/advice.h"
#include "symbols/perf_map.h"
#include "symbols/python_builtins.h"

enum { MAX_WARNINGS = 8, MAX_IDLE_RESTARTS = 30 };

struct named_binary {
    enum binary_kind kind;
    char *path, *build_id;
    pid_t pid;
    int fd;
    struct stat status; // When we were told of it.
    bool opened, has_warned, is_interpreter;
    struct python_builtins builtins;
    struct module *module; // Null if it is unreadable.
    module_id row;         // 0 until the builder needs it.
    unsigned idle_restarts;
    struct perf_map perf_map;
    uint64_t perf_map_read_at; // The value of `named_count` then.
};

struct symbolizer {
    struct builder *builder;
    struct symbolizer_options options;
    VEC(struct named_binary *) binaries; // By id; null where we were told of none.
    VEC(struct named_binary *) others;   // Those that no sample led to, but a call count did.
    bool tried_kernel, reads_python;
    struct symbol_table kernel;
    struct locations seen;
    struct map location_of_address;       // To an index plus 1.
    VEC(struct script_line) script_lines; // Each owns its strings.
    struct map script_line_of_address;    // To an index plus 1.
    uint64_t warning_count, named_count;
};

struct symbolizer *symbolizer_create(struct builder *builder, struct symbolizer_options options)
{
    struct symbolizer *symbolizer = NEW(struct symbolizer);
    symbolizer->builder = symbolizer->seen.builder = builder;
    symbolizer->options = options;
    const char *obstacle = options.debuginfod ? debuginfod_obstacle() : NULL;
    if (obstacle)
        header_warn(builder->profile, "%s", obstacle);
    return symbolizer;
}

static void binary_destroy(struct named_binary *binary)
{
    if (!binary)
        return;
    module_close(binary->module);
    python_builtins_deinit(&binary->builtins);
    perf_map_deinit(&binary->perf_map);
    close_auto(&binary->fd);
    free(binary->path);
    free(binary->build_id);
    free(binary);
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    vec_each (binary, &symbolizer->binaries)
        binary_destroy(*binary);
    vec_each (binary, &symbolizer->others)
        binary_destroy(*binary);
    vec_deinit(&symbolizer->binaries);
    vec_deinit(&symbolizer->others);
    vec_each (line, &symbolizer->script_lines) {
        free((char *)line->name);
        free((char *)line->file);
    }
    vec_deinit(&symbolizer->script_lines);
    map_deinit(&symbolizer->script_line_of_address);
    symbol_table_deinit(&symbolizer->kernel);
    map_deinit(&symbolizer->location_of_address);
    vec_deinit(&symbolizer->seen.all);
    vec_deinit(&symbolizer->seen.frames);
    map_deinit(&symbolizer->seen.wanted_functions);
    free(symbolizer);
}

static void restart_binary(struct named_binary *binary)
{
    binary->idle_restarts = binary->row ? 0 : binary->idle_restarts + 1;
    binary->row = 0;
    vec_each (entry, &binary->perf_map.entries)
        entry->user_data = 0;
    binary->perf_map_read_at = 0;
    if (binary->idle_restarts < MAX_IDLE_RESTARTS)
        return;
    module_close(TAKE(binary->module));
    binary->opened = false;
    if (binary->perf_map.fd >= 0 && procfs_has_ended(binary->pid)) {
        perf_map_deinit(&binary->perf_map);
        binary->perf_map = (struct perf_map){ .fd = -1, .next_open_ns = INT64_MAX };
    }
}

void symbolizer_restart(struct symbolizer *symbolizer, struct builder *builder)
{
    symbolizer->builder = symbolizer->seen.builder = builder;
    symbolizer->seen.all.count = symbolizer->seen.frames.count = 0;
    map_deinit(&symbolizer->location_of_address);
    vec_each (binary, &symbolizer->binaries)
        if (*binary)
            restart_binary(*binary);
}

static struct named_binary *binary_create(enum binary_kind kind, const char *path, int fd)
{
    struct named_binary *binary = NEW(struct named_binary);
    *binary = (struct named_binary){ .kind = kind,
                                     .path = mem_strdup(path),
                                     .fd = kind == BINARY_JIT ? -1 : fd,
                                     .perf_map = { .fd = kind == BINARY_JIT ? fd : -1 } };
    if (fd >= 0)
        fstat(fd, &binary->status);
    return binary;
}

PRINTF_LIKE(2) static void warn_of_binary(struct symbolizer *symbolizer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *sentence = mem_vformat(format, args);
    va_end(args);
    if (++symbolizer->warning_count <= MAX_WARNINGS)
        header_warn(symbolizer->builder->profile, "%s%s", sentence,
                    symbolizer->warning_count == MAX_WARNINGS ? " More such files are not listed."
                                                              : "");
}

static bool is_32_bit_program(int fd)
{
    Elf32_Ehdr header;
    return pread(fd, &header, sizeof header, 0) == sizeof header &&
           header.e_ident[EI_CLASS] == ELFCLASS32 && header.e_entry;
}

void symbolizer_add_binary(struct symbolizer *symbolizer, const struct binary_info *info, int fd)
{
    struct named_binary *binary = binary_create(info->kind, info->path, fd);
    binary->pid = binary->perf_map.pid = info->pid;
    binary->perf_map.inner_pid = info->inner_pid;
    binary->build_id = mem_strdup(info->build_id);
    if (!symbolizer->options.is_offline && is_32_bit_program(fd))
        warn_of_binary(symbolizer, "%s is 32-bit code, whose stacks cannot be unwound.",
                       info->path);
    if (info->id >= symbolizer->binaries.count)
        vec_resize(&symbolizer->binaries, info->id + 1);
    binary_destroy(symbolizer->binaries.at[info->id]);
    symbolizer->binaries.at[info->id] = binary;
}

static struct named_binary *binary_of(const struct symbolizer *symbolizer, code_address address)
{
    binary_id id = code_address_binary(address);
    return id < symbolizer->binaries.count ? symbolizer->binaries.at[id] : NULL;
}

static void open_module(struct symbolizer *symbolizer, struct named_binary *binary)
{
    binary->opened = true;
    struct debug_search search = { binary->path, binary->pid,
                                   .debuginfod = symbolizer->options.debuginfod };
    binary->module = module_open(binary->fd, search);
    if (binary->module) {
        binary->module->image->status = binary->status;
        if (elf_image_changed(binary->module->image))
            module_close(TAKE(binary->module));
    }
    if (!binary->module && binary->kind == BINARY_FILE && !symbolizer->options.is_offline)
        warn_of_binary(
            symbolizer,
            "The functions in %s have no names: it is unreadable, or was replaced too soon.",
            binary->path);
}

static void open_binary(struct symbolizer *symbolizer, struct named_binary *binary)
{
    if (binary->row)
        return;
    if (!binary->opened)
        open_module(symbolizer, binary);
    AUTO(free) char *build_id = binary->module ? elf_image_build_id(binary->module->image) : NULL;
    binary->row =
        builder_module(symbolizer->builder, slice_of(binary->path), slice_of(build_id ?: binary->build_id ?: ""));
}

static function_id label_function(struct builder *builder, const char *name, module_id module,
                                  uint8_t flags)
{
    string_id text = builder_string(builder, slice_of(name));
    return builder_function(
        builder, (struct function_row){ .name = text, .module = module, .flags = flags });
}

static frame_id label_frame(struct builder *builder, const char *name, module_id module,
                            uint8_t flags)
{
    return builder_frame(
        builder, (struct frame_row){ .function = label_function(builder, name, module, flags) });
}

void symbolizer_mark_interpreter(struct symbolizer *symbolizer, binary_id id)
{
    struct named_binary *binary = binary_of(symbolizer, code_address_make(id, 0));
    if (!binary || binary->is_interpreter)
        return;
    binary->is_interpreter = symbolizer->reads_python = true;
    open_binary(symbolizer, binary);
    if (binary->module)
        python_builtins_load(&binary->builtins, binary->module->image);
}

void symbolizer_add_script_line(struct symbolizer *symbolizer, const struct script_line *line)
{
    uint64_t *index = map_slot(&symbolizer->script_line_of_address, line->address);
    if (*index)
        return;
    vec_push(&symbolizer->script_lines,
             (struct script_line){ line->address, mem_strdup(line->name), mem_strdup(line->file),
                                   line->first_line, line->line });
    *index = symbolizer->script_lines.count;
}

static frame_id script_frame(struct builder *builder, const struct script_line *line)
{
    struct function_row function = { .name = builder_string(builder, slice_of(line->name)),
                                     .line = line->first_line,
                                     .flags = FUNCTION_PYTHON };
    function.file = builder_string(builder, slice_of(line->file));
    return builder_frame(builder, (struct frame_row){ builder_function(builder, function),
                                                      .file = function.file, .line = line->line });
}

/** A program that has the interpreter linked into it keeps its own functions. */
static bool is_part_of_interpreter(const struct named_binary *binary, const char *function)
{
    struct slice file = slice_of(path_basename(binary->path)), name = slice_of(function);
    slice_take_prefix(&file, "lib");
    slice_take_prefix(&name, "_");
    return binary->is_interpreter &&
           (slice_starts_with(file, "python") || slice_starts_with(name, "Py"));
}

static void add_file_frames(struct symbolizer *symbolizer, struct named_binary *binary,
                            uint64_t elf_addr)
{
    struct builder *builder = symbolizer->builder;
    open_binary(symbolizer, binary);
    if (!binary->module) {
        AUTO(free) char *name = mem_format("[%s]", path_basename(binary->path));
        struct frame_row frame = { label_function(builder, name, binary->row,
                                                  FUNCTION_UNKNOWN | FUNCTION_FILE_OFFSETS),
                                   .address = elf_addr };
        vec_push(&symbolizer->seen.frames, builder_frame(builder, frame));
        return;
    }
    AUTO(description_deinit) struct description description = { 0 };
    module_describe(binary->module, elf_addr, &description);
    if (binary->module->problem && !binary->has_warned)
        warn_of_binary(symbolizer, "Inlined functions are missing from %s: %s.", binary->path,
                       binary->module->problem);
    binary->has_warned = binary->module->problem;
    struct source_function *owner = &description.positions.at[0].function;
    uint8_t flags = is_part_of_interpreter(binary, owner->name) ? FUNCTION_INTERPRETER : 0;
    AUTO(free) char *builtin = description.extent.exported
                                   ? NULL
                                   : python_builtins_name(&binary->builtins, binary->module->image,
                                                          description.extent.start);
    AUTO(free) char *known_as =
        builtin && !description.named ? mem_format("%s" BUILTIN_SUFFIX, builtin) : NULL;
    owner->name = known_as ?: owner->name;
    description.named |= known_as != NULL;
    locations_add_frames(
        &symbolizer->seen, &description, elf_addr,
        (struct framing){ binary->row, builtin ? 0 : flags, .inlined_flags = flags });
}

/** It has no address, since that would give away where the kernel is loaded. */
static frame_id kernel_frame(struct symbolizer *symbolizer, uint64_t address)
{
    struct builder *builder = symbolizer->builder;
    if (!symbolizer->tried_kernel) {
        symbolizer->tried_kernel = true;
        symbol_table_load_kernel(&symbolizer->kernel, "/proc/kallsyms");
        if (!symbolizer->kernel.symbols.count)
            header_warn(builder->profile, "Kernel functions have no names: /proc/kallsyms hides "
                                          "them from this user (see kernel.kptr_restrict).");
    }
    module_id module = builder_module(builder, SLICE("[kernel]"), SLICE(""));
    const struct symbol *symbol = symbol_table_find(&symbolizer->kernel, address);
    if (!symbol)
        return label_frame(builder, "[kernel]", module, FUNCTION_KERNEL | FUNCTION_UNKNOWN);
    AUTO(free) char *name = name_demangle(symbol->name);
    return label_frame(builder, name, module, FUNCTION_KERNEL);
}

/** Whether it is in the library that counts calls, or in a stub on the way there. */
static bool is_call_hook(struct symbolizer *symbolizer, struct named_binary *binary,
                         uint64_t elf_addr)
{
    if (strcmp(binary->path, "/memfd:" CALLS_LIBRARY_NAME) == 0)
        return true;
    open_binary(symbolizer, binary);
    const struct symbol *symbol =
        binary->module ? symbol_table_find(&binary->module->symbols, elf_addr) : NULL;
    return symbol && slice_starts_with(slice_of(symbol->name), "__cyg_profile_func_");
}

static struct location *location_of(struct symbolizer *symbolizer, code_address address)
{
    uint64_t *slot = map_slot(&symbolizer->location_of_address, address);
    if (*slot)
        return &symbolizer->seen.all.at[*slot - 1];

    struct builder *builder = symbolizer->builder;
    struct named_binary *binary = binary_of(symbolizer, address);
    struct location location = {
        .address = address,
        .first_frame = (uint32_t)symbolizer->seen.frames.count,
        .is_hook = binary && is_call_hook(symbolizer, binary, code_address_offset(address)),
        .is_heap_hook = binary && strcmp(binary->path, "/memfd:" HEAP_LIBRARY_NAME) == 0,
    };
    const uint64_t *line = map_find(&symbolizer->script_line_of_address, address);
    if (line)
        vec_push(&symbolizer->seen.frames,
                 script_frame(builder, &symbolizer->script_lines.at[*line - 1]));
    else if (code_address_binary(address) == BINARY_KERNEL)
        vec_push(&symbolizer->seen.frames, kernel_frame(symbolizer, code_address_offset(address)));
    else if (location.is_hook)
        vec_push(&symbolizer->seen.frames,
                 label_frame(builder, "[call counting]", 0, FUNCTION_SYNTHETIC));
    else if (location.is_heap_hook)
        vec_push(&symbolizer->seen.frames,
                 label_frame(builder, "[heap recording]", 0, FUNCTION_SYNTHETIC));
    else if (binary)
        add_file_frames(symbolizer, binary, code_address_offset(address));
    else
        vec_push(&symbolizer->seen.frames, label_frame(builder, "[unknown]", 0, FUNCTION_UNKNOWN));
    location.module = binary ? binary->module : NULL;
    location.has_source = location.module || line;
    location.frame_count = (uint32_t)symbolizer->seen.frames.count - location.first_frame;
    vec_push(&symbolizer->seen.all, location);
    *slot = symbolizer->seen.all.count;
    return &vec_last(&symbolizer->seen.all);
}

/** All the tiers of a function are one. The map does not say which of its lines an address is in.
 */
static frame_id jit_function_frame(struct builder *builder, const char *text, module_id module)
{
    struct function_row function = { .module = module, .flags = FUNCTION_JIT };
    struct slice name = slice_of(text), file = SLICE("");
    AUTO(free) char *path = name_jit_path(name);
    name_split_jit(&name, &file, &function.line);
    function.name = builder_string(builder, name);
    function.file = builder_string(builder, slice_of(path));
    return builder_frame(builder,
                         (struct frame_row){ builder_function(builder, function),
                                             .file = function.file, .line = function.line });
}

/** These are not kept by address, since a runtime reuses its addresses. */
static frame_id jit_frame(struct symbolizer *symbolizer, struct named_binary *binary,
                          uint64_t runtime_addr)
{
    open_binary(symbolizer, binary);
    if (binary->perf_map_read_at != symbolizer->named_count)
        perf_map_update(&binary->perf_map);
    binary->perf_map_read_at = symbolizer->named_count;
    struct perf_map_entry *entry = perf_map_find(&binary->perf_map, runtime_addr);
    if (!entry)
        return label_frame(symbolizer->builder, "[jit]", binary->row,
                           FUNCTION_JIT | FUNCTION_UNKNOWN);
    // The trampolines of `python -X perf` only repeat what Python's own frames show.
    if (symbolizer->reads_python && slice_starts_with(slice_of(entry->name), "py::"))
        return label_frame(symbolizer->builder, entry->name, binary->row,
                           FUNCTION_JIT | FUNCTION_INTERPRETER);
    if (!entry->user_data)
        entry->user_data = jit_function_frame(symbolizer->builder, entry->name, binary->row);
    return entry->user_data;
}

/** Whether the heap library's `hook` is passing a call on to the allocator, whose frame is
 * `callee`. */
static bool is_passing_on(code_address hook, code_address callee)
{
    return code_address_binary(callee) != code_address_binary(hook) &&
           code_address_binary(callee) != BINARY_KERNEL;
}

static stack_id name_stack(struct symbolizer *symbolizer, const code_address *frames, size_t count,
                           bool cut, bool is_counted)
{
    struct builder *builder = symbolizer->builder;
    symbolizer->named_count++;
    symbolizer->seen.stack_count += is_counted;
    stack_id stack =
        cut ? builder_stack(builder, 0, label_frame(builder, "[cut]", 0, FUNCTION_SYNTHETIC)) : 0;
    for (size_t i = count; i-- > 0;) {
        struct named_binary *binary = binary_of(symbolizer, frames[i]);
        if (binary && binary->kind == BINARY_JIT) {
            frame_id frame = jit_frame(symbolizer, binary, code_address_offset(frames[i]));
            stack = builder_stack(builder, stack, frame);
            continue;
        }
        struct location *location = location_of(symbolizer, frames[i]);
        if (location->is_heap_hook && i && is_passing_on(frames[i], frames[i - 1]))
            continue;
        for (uint32_t level = 0; level < location->frame_count; level++)
            stack = builder_stack(builder, stack,
                                  symbolizer->seen.frames.at[location->first_frame + level]);
        if (location->is_hook || location->is_heap_hook) // Whatever it calls is part of its cost.
            break;
        if (!is_counted)
            continue;
        location->self_hits += i == 0 || code_address_binary(frames[i - 1]) == BINARY_KERNEL;
        location->total_hits += location->counted_at != symbolizer->seen.stack_count;
        location->counted_at = symbolizer->seen.stack_count;
    }
    return stack;
}

stack_id symbolizer_stack(struct symbolizer *symbolizer, const code_address *frames, size_t count,
                          bool cut)
{
    return name_stack(symbolizer, frames, count, cut, true);
}

stack_id symbolizer_uncounted_stack(struct symbolizer *symbolizer, const code_address *frames,
                                    size_t count, bool cut)
{
    return name_stack(symbolizer, frames, count, cut, false);
}

void symbolizer_want_source(struct symbolizer *symbolizer, function_id function)
{
    map_slot(&symbolizer->seen.wanted_functions, function);
}

frame_id symbolizer_frame(struct symbolizer *symbolizer, code_address address)
{
    struct named_binary *binary = binary_of(symbolizer, address);
    if (binary && binary->kind == BINARY_JIT)
        return jit_frame(symbolizer, binary, code_address_offset(address));
    const struct location *location = location_of(symbolizer, address);
    return symbolizer->seen.frames.at[location->first_frame + location->frame_count - 1];
}

const struct module *symbolizer_module(struct symbolizer *symbolizer, code_address address)
{
    struct named_binary *binary = binary_of(symbolizer, address);
    if (binary)
        open_binary(symbolizer, binary);
    return binary ? binary->module : NULL;
}

void symbolizer_annotate(struct symbolizer *symbolizer)
{
    add_disassembly(&symbolizer->seen);
    add_source_excerpts(&symbolizer->seen);
}

void symbolizer_advise(struct symbolizer *symbolizer, const char *file, string_list *lines)
{
    locations_naming_advice(&symbolizer->seen, file, lines);
}

static struct named_binary *binary_at_path(struct symbolizer *symbolizer, const char *path)
{
    for (size_t i = symbolizer->binaries.count; i-- > 0;)
        if (symbolizer->binaries.at[i] && strcmp(symbolizer->binaries.at[i]->path, path) == 0)
            return symbolizer->binaries.at[i];
    vec_each (binary, &symbolizer->others)
        if (strcmp((*binary)->path, path) == 0)
            return *binary;
    vec_push(&symbolizer->others, binary_create(BINARY_FILE, path, open_regular_file(path)));
    return vec_last(&symbolizer->others);
}

void symbolizer_functions_in_file(struct symbolizer *symbolizer, const char *path,
                                  uint64_t elf_addr, function_list *out)
{
    size_t first = symbolizer->seen.frames.count;
    add_file_frames(symbolizer, binary_at_path(symbolizer, path), elf_addr);
    for (size_t i = first; i < symbolizer->seen.frames.count; i++)
        vec_push(out, symbolizer->builder->profile->frames.function[symbolizer->seen.frames.at[i]]);
    symbolizer->seen.frames.count = first;
}
