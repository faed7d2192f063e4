#include "symbols/module.h"

#include "unwind/rule_source.h"
#include <inttypes.h>

#include "fireside/profile/names.h"

struct module *module_open(int fd, struct debug_search search)
{
    struct elf_image *image = elf_image_open(fd);
    if (!image)
        return NULL;
    struct module *module = NEW(struct module);
    module->path = search.path;
    module->image = image;
    module->search = search;
    module->has_code = elf_image_has_code(image);
    module->debug_fd =
        elf_image_has_dwarf(image) || !module->has_code ? -1 : debug_file_open(image, search);
    bool is_partial =
        module->debug_fd < 0 && (module->debug_fd = debug_file_open_embedded(image)) >= 0;
    module->debug_image = elf_image_open(module->debug_fd);
    symbol_table_load(&module->symbols, image, module->debug_image,
                      (strcmp(search.path, "[vdso]") == 0 ? SYMBOLS_OF_VDSO : 0) |
                          (is_partial ? SYMBOLS_LACK_EXPORTS : 0));
    if (module->has_code) {
        eh_frame_init(&module->eh_frame, image);
        go_table_init(&module->go, image);
    }
    return module;
}

void module_close(struct module *module)
{
    if (!module)
        return;
    dwarf_index_close(module->dwarf);
    map_deinit(&module->rust_instances);
    eh_frame_deinit(&module->eh_frame);
    symbol_table_deinit(&module->symbols);
    elf_image_close(module->debug_image);
    close_auto(&module->debug_fd);
    elf_image_close(module->image);
    free(module->problem);
    free(module);
}

struct dwarf_index *module_dwarf(struct module *module)
{
    const struct elf_image *image = module->debug_image ?: module->image;
    if (!module->tried_dwarf && elf_image_has_dwarf(image))
        module->dwarf = dwarf_index_open(image, module->search, &module->problem);
    module->tried_dwarf = true;
    return module->dwarf;
}

struct code_extent module_extent(const struct module *module, uint64_t elf_addr)
{
    struct go_function go;
    if (go_table_find(&module->go, elf_addr, &go))
        return (struct code_extent){ go.start, go.end, go.name, false };
    if (module->has_code && is_signal_return(module->image, elf_addr))
        return (struct code_extent){ .symbol = "[signal]" };
    const struct symbol *symbol = symbol_table_find(&module->symbols, elf_addr);
    if (symbol && !symbol->unsized)
        return (struct code_extent){ symbol->start, symbol->end, symbol->name, symbol->exported };

    struct eh_frame_function function;
    struct code_extent extent = { 0 };
    if (eh_frame_find(&module->eh_frame, elf_addr, &function)) {
        // libc's signal trampoline exports no symbol, and its entry starts a byte early.
        if (function.signal_frame)
            return (struct code_extent){ .symbol = "[signal]" };
        extent = (struct code_extent){ .start = function.start, .end = function.end };
    }
    // A symbol with no size reaches as far as the next function that the unwind tables know.
    if (symbol && symbol->start >= eh_frame_previous_start(&module->eh_frame, elf_addr)) {
        bool is_last = symbol == &vec_last(&module->symbols.symbols);
        uint64_t end = is_last ? symbol->end : MIN(symbol->end, symbol[1].start);
        extent = (struct code_extent){ symbol->start, extent.end ?: end, symbol->name, false };
    }
    return extent;
}

char *module_extent_name(const struct module *module, struct code_extent extent)
{
    if (extent.symbol)
        return module->go.function_count && !name_is_mangled(extent.symbol)
                   ? mem_strndup(extent.symbol, LONGEST_FUNCTION_NAME)
                   : name_demangle(extent.symbol);
    const char *file = path_basename(module->path);
    if (extent.start)
        return mem_format("%s+0x%" PRIx64, file, extent.start);
    return file[0] == '[' ? mem_strdup(file) : mem_format("[%s]", file);
}

const char *module_line(struct module *module, uint64_t elf_addr, uint32_t *line)
{
    struct dwarf_index *dwarf = module_dwarf(module);
    struct go_function go;
    *line = 0;
    if (dwarf)
        return dwarf_index_line(dwarf, elf_addr, line);
    if (go_table_find(&module->go, elf_addr, &go))
        return go_function_position(&module->go, &go, elf_addr, line);
    return "";
}

/** libc defines __libc_malloc and exports it as malloc, which is the name that people know. */
static bool is_better_known_by_symbol(const struct code_extent *extent, const char *source_name)
{
    return !source_name[0] ||
           (source_name[0] == '_' && extent->exported && !name_is_mangled(extent->symbol));
}

/** The "0123456789abcdef" that ends one of Rust's older symbols, or nothing. */
static struct slice rust_hash(const char *symbol)
{
    struct slice stem = name_without_suffixes(slice_of(symbol));
    struct slice tail =
        slice_skip(stem, stem.length - MIN(stem.length, strlen("17h0123456789abcdefE")));
    return slice_take_prefix(&tail, "17h") && slice_take_suffix(&tail, "E") &&
                   strspn(tail.at, "0123456789abcdef") == tail.length
               ? tail
               : SLICE("");
}

static uint64_t *instance_slot(struct module *module, const char *symbol, struct slice hash)
{
    return map_slot(&module->rust_instances, hash_bytes(symbol, (size_t)(hash.at - symbol)));
}

/** With no DWARF only the hash tells instances apart. It is added only where there are several. */
static char *symbol_signature(struct module *module, const char *symbol)
{
    struct slice hash = rust_hash(symbol);
    if (!hash.length)
        return name_demangle_signature(symbol);
    if (!module->rust_instances.count) {
        vec_each (other, &module->symbols.symbols) {
            struct slice its = rust_hash(other->name);
            uint64_t *instance = its.length ? instance_slot(module, other->name, its) : NULL;
            uint64_t value = hash_bytes(its.at, its.length);
            if (instance)
                *instance = *instance && *instance != value ? 1 : value;
        }
    }
    AUTO(free) char *name = name_demangle(symbol);
    return *instance_slot(module, symbol, hash) == 1 ? mem_format("%s<#%.8s>", name, hash.at)
                                                     : TAKE(name);
}

void module_describe(struct module *module, uint64_t elf_addr, struct description *out)
{
    *out = (struct description){ .extent = module_extent(module, elf_addr) };
    if (module_dwarf(module))
        dwarf_index_positions(module->dwarf, elf_addr, &out->positions);
    if (!out->positions.count) {
        struct source_position position = { .function = { .name = "", .file = "" } };
        position.file = module_line(module, elf_addr, &position.line);
        if (out->extent.start)
            position.function.file =
                module_line(module, out->extent.start, &position.function.line);
        vec_push(&out->positions, position);
    }
    struct source_function *owner = &out->positions.at[0].function;
    out->named = owner->name[0] || out->extent.symbol;
    if (!is_better_known_by_symbol(&out->extent, owner->name))
        return;
    owner->name = out->made_name = module_extent_name(module, out->extent);
    if (out->extent.symbol && name_is_mangled(out->extent.symbol))
        out->made_signature = symbol_signature(module, out->extent.symbol);
    owner->signature = out->made_signature;
}

void description_deinit(struct description *description)
{
    vec_deinit(&description->positions);
    free(description->made_name);
    free(description->made_signature);
}
