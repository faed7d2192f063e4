#include "symbols/symbolizer.h"

#include <unistd.h>

#include "symbols/demangle.h"
#include "symbols/places.h"

enum { MAX_WARNINGS = 8 };

struct symbolizer *symbolizer_create(struct builder *builder, struct symbolizer_options options)
{
    struct symbolizer *symbolizer = NEW(struct symbolizer);
    symbolizer->builder = builder;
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
    perf_map_deinit(&binary->perf_map);
    close_auto(&binary->fd);
    free(binary->path);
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
    symbol_table_deinit(&symbolizer->kernel);
    map_deinit(&symbolizer->place_of_address);
    vec_deinit(&symbolizer->places);
    vec_deinit(&symbolizer->frames);
    free(symbolizer);
}

static struct named_binary *binary_create(enum binary_kind kind, const char *path, int fd)
{
    struct named_binary *binary = NEW(struct named_binary);
    *binary = (struct named_binary){
        .kind = kind, .path = mem_strdup(path), .fd = fd, .perf_map = { .fd = -1 }
    };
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

void symbolizer_add_binary(struct symbolizer *symbolizer, const struct binary_info *notice, int fd)
{
    struct named_binary *binary = binary_create(notice->kind, notice->path, fd);
    binary->pid = binary->perf_map.pid = notice->pid;
    binary->perf_map.inner_pid = notice->inner_pid;
    if (is_32_bit_program(fd))
        warn_of_binary(symbolizer, "%s is 32-bit code, whose stacks cannot be unwound.",
                       notice->path);
    if (notice->id >= symbolizer->binaries.count)
        vec_resize(&symbolizer->binaries, notice->id + 1);
    binary_destroy(symbolizer->binaries.at[notice->id]);
    symbolizer->binaries.at[notice->id] = binary;
}

static struct named_binary *binary_of(const struct symbolizer *symbolizer, code_address address)
{
    binary_id id = code_address_binary(address);
    return id < symbolizer->binaries.count ? symbolizer->binaries.at[id] : NULL;
}

struct named_binary *place_binary(const struct symbolizer *symbolizer, const struct place *place)
{
    struct named_binary *binary = binary_of(symbolizer, place->address);
    return binary && binary->module ? binary : NULL;
}

static void open_binary(struct symbolizer *symbolizer, struct named_binary *binary)
{
    if (binary->opened)
        return;
    binary->opened = true;
    struct debug_search search = { binary->path, binary->pid, symbolizer->options.debuginfod };
    binary->module = module_open(binary->fd, search);
    if (binary->module) {
        binary->module->image->status = binary->status;
        if (elf_image_changed(binary->module->image))
            module_close(TAKE(binary->module));
    }
    if (!binary->module && binary->kind == BINARY_FILE)
        warn_of_binary(
            symbolizer,
            "The functions in %s have no names: it is unreadable, or was replaced too soon.",
            binary->path);
    AUTO(free) char *build_id = binary->module ? elf_image_build_id(binary->module->image) : NULL;
    binary->row =
        builder_module(symbolizer->builder, slice_of(binary->path), slice_of(build_id ?: ""));
}

static frame_id label_frame(struct builder *builder, const char *name, module_id module,
                            uint8_t flags)
{
    struct function_row function = { .name = builder_string(builder, slice_of(name)),
                                     .module = module,
                                     .flags = flags };
    return builder_frame(builder,
                         (struct frame_row){ .function = builder_function(builder, function) });
}

static function_id intern_function(struct builder *builder, const struct named_binary *binary,
                                   const struct description *description, size_t level)
{
    const struct source_function *function = &description->positions.at[level].function;
    bool named = level ? function->name[0] : description->named;
    return builder_function(
        builder, (struct function_row){
                     .name = builder_string(
                         builder, slice_of(function->name[0] ? function->name : "[inlined]")),
                     .module = binary->row,
                     .file = builder_string(builder, slice_of(function->file)),
                     .line = function->line,
                     .flags = named ? 0 : FUNCTION_UNKNOWN,
                 });
}

static void add_file_frames(struct symbolizer *symbolizer, struct named_binary *binary,
                            uint64_t elf_addr)
{
    struct builder *builder = symbolizer->builder;
    open_binary(symbolizer, binary);
    if (!binary->module) {
        AUTO(free) char *name = mem_format("[%s]", path_basename(binary->path));
        vec_push(&symbolizer->frames, label_frame(builder, name, binary->row, FUNCTION_UNKNOWN));
        return;
    }
    AUTO(description_deinit) struct description description = { 0 };
    module_describe(binary->module, elf_addr, &description);
    for (size_t level = 0; level < description.positions.count; level++) {
        const struct source_position *position = &description.positions.at[level];
        struct frame_row frame = {
            .function = intern_function(builder, binary, &description, level),
            .address = elf_addr,
            .offset =
                description.extent.start ? (uint32_t)(elf_addr - description.extent.start) : 0,
            .file = builder_string(builder, slice_of(position->file)),
            .line = position->line,
            .inlined = level > 0,
        };
        vec_push(&symbolizer->frames, builder_frame(builder, frame));
    }
}

/** It has no address, since that would give away where the kernel is loaded. */
static frame_id kernel_frame(struct symbolizer *symbolizer, uint64_t address)
{
    struct builder *builder = symbolizer->builder;
    if (!symbolizer->tried_kernel) {
        symbolizer->tried_kernel = true;
        symbol_table_load_kernel(&symbolizer->kernel);
        if (!symbolizer->kernel.symbols.count)
            header_warn(builder->profile, "Kernel functions have no names: /proc/kallsyms hides "
                                          "them from this user (see kernel.kptr_restrict).");
    }
    module_id module = builder_module(builder, SLICE("[kernel]"), SLICE(""));
    const struct symbol *symbol = symbol_table_find(&symbolizer->kernel, address);
    if (!symbol)
        return label_frame(builder, "[kernel]", module, FUNCTION_KERNEL | FUNCTION_UNKNOWN);
    AUTO(free) char *name = demangle(symbol->name);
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

static struct place *place_of(struct symbolizer *symbolizer, code_address address)
{
    uint64_t *slot = map_slot(&symbolizer->place_of_address, address);
    if (*slot)
        return &symbolizer->places.at[*slot - 1];

    struct builder *builder = symbolizer->builder;
    struct named_binary *binary = binary_of(symbolizer, address);
    struct place place = {
        .address = address,
        .first_frame = (uint32_t)symbolizer->frames.count,
        .is_hook = binary && is_call_hook(symbolizer, binary, code_address_offset(address)),
    };
    if (code_address_binary(address) == BINARY_KERNEL)
        vec_push(&symbolizer->frames, kernel_frame(symbolizer, code_address_offset(address)));
    else if (place.is_hook)
        vec_push(&symbolizer->frames,
                 label_frame(builder, "[call counting]", 0, FUNCTION_SYNTHETIC));
    else if (binary)
        add_file_frames(symbolizer, binary, code_address_offset(address));
    else
        vec_push(&symbolizer->frames, label_frame(builder, "[unknown]", 0, FUNCTION_UNKNOWN));
    place.frame_count = (uint32_t)symbolizer->frames.count - place.first_frame;
    vec_push(&symbolizer->places, place);
    *slot = symbolizer->places.count;
    return &vec_last(&symbolizer->places);
}

/** These are not kept by address, since a runtime reuses its addresses. */
static frame_id jit_frame(struct symbolizer *symbolizer, struct named_binary *binary,
                          uint64_t runtime_addr)
{
    open_binary(symbolizer, binary);
    if (binary->perf_map_read_at != symbolizer->stack_count)
        perf_map_update(&binary->perf_map);
    binary->perf_map_read_at = symbolizer->stack_count;
    struct perf_map_entry *entry = perf_map_find(&binary->perf_map, runtime_addr);
    if (!entry)
        return label_frame(symbolizer->builder, "[jit]", binary->row,
                           FUNCTION_JIT | FUNCTION_UNKNOWN);
    if (!entry->user_data)
        entry->user_data = label_frame(symbolizer->builder, entry->name, binary->row, FUNCTION_JIT);
    return entry->user_data;
}

stack_id symbolizer_stack(struct symbolizer *symbolizer, const code_address *frames, size_t count,
                          bool cut)
{
    struct builder *builder = symbolizer->builder;
    symbolizer->stack_count++;
    stack_id stack =
        cut ? builder_stack(builder, 0, label_frame(builder, "[cut]", 0, FUNCTION_SYNTHETIC)) : 0;
    for (size_t i = count; i-- > 0;) {
        struct named_binary *binary = binary_of(symbolizer, frames[i]);
        if (binary && binary->kind == BINARY_JIT) {
            frame_id frame = jit_frame(symbolizer, binary, code_address_offset(frames[i]));
            stack = builder_stack(builder, stack, frame);
            continue;
        }
        struct place *place = place_of(symbolizer, frames[i]);
        for (uint32_t level = 0; level < place->frame_count; level++)
            stack =
                builder_stack(builder, stack, symbolizer->frames.at[place->first_frame + level]);
        if (place->is_hook) // Whatever it calls is part of its cost.
            break;
        place->self_hits += i == 0 || code_address_binary(frames[i - 1]) == BINARY_KERNEL;
        place->total_hits += place->counted_at != symbolizer->stack_count;
        place->counted_at = symbolizer->stack_count;
    }
    return stack;
}

void symbolizer_annotate(struct symbolizer *symbolizer)
{
    add_disassembly(symbolizer);
    add_source_excerpts(symbolizer);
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
    size_t first = symbolizer->frames.count;
    add_file_frames(symbolizer, binary_at_path(symbolizer, path), elf_addr);
    for (size_t i = first; i < symbolizer->frames.count; i++)
        vec_push(out, symbolizer->builder->profile->frames.function[symbolizer->frames.at[i]]);
    symbolizer->frames.count = first;
}
