#include "offline/saved_kernel.h"

#include <inttypes.h>

#include "binary/build_id.h"
#include "fireside/base/cursor.h"
#include "process/procfs.h"

#define CORE_NAME "[kernel.kallsyms]"

enum { MAX_PARTS = 20000 }; // Each new address searches them all.

void saved_kernel_map(struct saved_kernel *kernel, const struct saved_mapping *mapping)
{
    struct slice anchor = slice_of(mapping->path);
    bool is_core = slice_take_prefix(&anchor, CORE_NAME);
    if (kernel->parts.count == MAX_PARTS)
        return;
    if (is_core) {
        free(kernel->anchor);
        kernel->anchor = mem_strdup(anchor.at);
        kernel->anchor_address = mapping->file_offset;
    }
    struct kernel_part part = {
        .start = mapping->start,
        .end = mapping->start + MIN(mapping->length, UINT64_MAX - mapping->start),
        .path = mem_strdup(is_core ? CORE_NAME : mapping->path),
        .build_id = mem_strdup(mapping->build_id),
        .kind = is_core                        ? PART_CORE
                : strchr("/[", *mapping->path) ? PART_MODULE
                                               : PART_PROGRAM,
    };
    // Old versions of perf map the core from address 0, and give its true start as the offset.
    if (is_core && !part.start)
        part.start = mapping->file_offset;
    if (is_core || *part.path != '_') { // The entry trampolines are copies of the core's code.
        vec_push(&kernel->parts, part);
    } else {
        free(part.path);
        free(part.build_id);
    }
}

/** The core's range may cover the others. Otherwise the latest wins. */
static const struct kernel_part *part_at(const struct saved_kernel *kernel, uint64_t address)
{
    const struct kernel_part *found = NULL;
    vec_each (part, &kernel->parts)
        if (part->start <= address && address < part->end && (!found || part->kind != PART_CORE))
            found = part;
    return found;
}

bool saved_kernel_holds(const struct saved_kernel *kernel, uint64_t address)
{
    const struct kernel_part *part = part_at(kernel, address);
    return part && part->start;
}

static char *running_build_id(void)
{
    size_t length = 0;
    AUTO(free) char *bytes = procfs_read(&length, "/sys/kernel/notes");
    for (struct cursor notes = { .rest = { bytes ?: "", length } }; notes.rest.length;) {
        uint64_t name_bytes = cursor_unsigned(&notes, 4), id_bytes = cursor_unsigned(&notes, 4);
        bool is_id =
            cursor_unsigned(&notes, 4) == NT_GNU_BUILD_ID && slice_starts_with(notes.rest, "GNU");
        notes.rest = slice_skip(notes.rest, (name_bytes + 3) & ~UINT64_C(3));
        if (is_id)
            return build_id_text(notes.rest.at, MIN(id_bytes, notes.rest.length));
        notes.rest = slice_skip(notes.rest, (id_bytes + 3) & ~UINT64_C(3));
    }
    return mem_strdup("");
}

/** Each boot puts the kernel somewhere else, so the anchor must be found. */
static bool load_symbols_from(struct saved_kernel *kernel, const char *path)
{
    symbol_table_load_kernel(&kernel->symbols, path);
    vec_each (symbol, &kernel->symbols.symbols) {
        if (kernel->anchor_address && strcmp(symbol->name, kernel->anchor) == 0) {
            kernel->shift = symbol->start - kernel->anchor_address;
            return true;
        }
    }
    symbol_table_deinit(&kernel->symbols);
    kernel->symbols = (struct symbol_table){ 0 };
    return false;
}

static void load_symbols(struct saved_kernel *kernel)
{
    const char *build_id = NULL;
    vec_each (part, &kernel->parts)
        if (part->kind == PART_CORE)
            build_id = part->build_id;
    kernel->has_tried_symbols = true;
    if (!build_id || !kernel->files->is_allowed)
        return;
    AUTO(free) char *running = running_build_id();
    AUTO(free) char *cached = build_id_cache_path(build_id, "/kallsyms");
    bool is_same = *build_id ? build_ids_match(build_id, running) : kernel->files->is_same_machine;
    kernel->is_running = is_same && load_symbols_from(kernel, "/proc/kallsyms");
    if (kernel->is_running)
        kernel->loaded_modules = procfs_read(NULL, "/proc/modules");
    else if (*build_id)
        load_symbols_from(kernel, cached);
}

/** A module has names only while it is still loaded at the same address. */
static const char *name_at(struct saved_kernel *kernel, const struct kernel_part *part,
                           uint64_t address)
{
    if (part->kind == PART_PROGRAM)
        return part->path;
    if (!kernel->has_tried_symbols)
        load_symbols(kernel);
    uint64_t shift = part->kind == PART_CORE ? kernel->shift : 0;
    AUTO(free) char *place = mem_format(" 0x%016" PRIx64, part->start);
    if (part->kind == PART_MODULE &&
        (kernel->shift || !strstr(kernel->loaded_modules ?: "", place)))
        return NULL;
    const struct symbol *symbol = symbol_table_find(&kernel->symbols, address + shift);
    return symbol && symbol->start - shift >= part->start ? symbol->name : NULL;
}

frame_id saved_kernel_frame(struct saved_kernel *kernel, uint64_t address)
{
    uint64_t *known = map_slot(&kernel->frame_of_address, address);
    if (*known)
        return (frame_id)*known;
    struct builder *builder = kernel->builder;
    const struct kernel_part *part = part_at(kernel, address);
    const char *name = part ? name_at(kernel, part, address) : NULL;
    const char *path = part                  ? part->path
                       : kernel->parts.count ? ""
                                             : CORE_NAME,
               *file = path_basename(path);
    AUTO(free) char *label = mem_format(*file == '[' ? "%s" : "[%s]", *file ? file : "unknown");
    struct function_row function = {
        .name = builder_string(builder, slice_of(name ?: label)),
        .module = builder_module(builder, slice_of(path), slice_of(part ? part->build_id : "")),
        .flags = FUNCTION_KERNEL | (name ? 0 : FUNCTION_UNKNOWN),
    };
    struct frame_row frame = { builder_function(builder, function), .address = address };
    return (frame_id)(*known = builder_frame(builder, frame));
}

void saved_kernel_deinit(struct saved_kernel *kernel)
{
    vec_each (part, &kernel->parts) {
        free(part->path);
        free(part->build_id);
    }
    vec_deinit(&kernel->parts);
    free(kernel->anchor);
    free(kernel->loaded_modules);
    symbol_table_deinit(&kernel->symbols);
    map_deinit(&kernel->frame_of_address);
}
