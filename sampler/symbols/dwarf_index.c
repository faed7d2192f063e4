#include "symbols/dwarf_index.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "binary/build_id.h"
#include "binary/sorted.h"
#include "fireside/base/sink.h"
#include "symbols/dwarf_names.h"

/** Code that belongs to a unit or a function. */
struct range {
    uint64_t start, end;
    Dwarf_Die owner;
};

typedef VEC(struct range) range_list;

struct dwarf_index {
    Dwarf *dwarf, *shared;
    int shared_fd;
    struct debug_search search;
    char **problem;
    range_list units;             // clang writes no .debug_aranges, so libdw cannot find them.
    VEC(range_list) functions;    // Of the units read so far.
    struct map functions_of_unit; // From the address of a unit's entry to an index in `functions`.
    struct map paths;             // From the address of libdw's string to ours.
    struct map names;             // From the address of a function's entry to its name.
    struct map signatures;        // The same for its signature.
    struct dwarf_scopes scopes;
    string_list strings;
};

static void add_ranges(range_list *ranges, Dwarf_Die *entry, Dwarf_Die owner)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        if (start > 1 && start < end) // Code that the linker dropped is left at 0 or 1.
            vec_push(ranges, (struct range){ start, end, owner });
}

static int compare_ranges(const void *a, const void *b)
{
    const struct range *first = a, *second = b;
    return COMPARE(first->start, second->start)
               ?: COMPARE((uintptr_t)second->owner.addr, (uintptr_t)first->owner.addr);
}

static Dwarf_Die *owner_of(const range_list *ranges, uint64_t elf_addr)
{
    size_t past = count_starting_by(ranges->at, ranges->count, sizeof *ranges->at, elf_addr);
    return past && elf_addr < ranges->at[past - 1].end ? &ranges->at[past - 1].owner : NULL;
}

static bool next_unit(Dwarf *dwarf, Dwarf_CU **unit, Dwarf_Die *entry)
{
    uint8_t type;
    while (dwarf_get_units(dwarf, *unit, unit, NULL, &type, entry, NULL) == 0)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            return true;
    return false;
}

/** With split DWARF a unit's functions are in a .dwo file, if that can still be found. */
static Dwarf_Die contents_of(struct dwarf_index *index, Dwarf_Die *unit)
{
    Dwarf_Die split = { 0 };
    uint8_t type = 0;
    dwarf_cu_info(unit->cu, NULL, &type, NULL, index->search.is_confined ? NULL : &split, NULL,
                  NULL, NULL);
    if (type == DW_UT_skeleton && !split.addr && !*index->problem) {
        AUTO(free) char *package = mem_format("%s.dwp", index->search.path);
        bool is_packaged = !index->search.is_confined && access(package, F_OK) == 0;
        *index->problem = mem_format(
            "%s; build without -gsplit-dwarf%s",
            is_packaged ? "this version of libdw cannot read its .dwp file"
                        : "its .dwo files are not at hand",
            index->search.is_confined ? "" : ", or keep the .dwo files where the build left them");
    }
    return split.addr ? split : *unit;
}

/** libdw unpacks every section that it knows, and those about variables and macros are large. */
static void hide_unneeded_sections(const struct elf_image *image)
{
    static const char *const unneeded[] = { ".debug_loc", ".debug_loclists", ".debug_macro",
                                            ".debug_macinfo" };
    for (size_t i = 0; i < COUNT_OF(unneeded); i++) {
        Elf_Scn *section = elf_image_section(image, unneeded[i]).handle;
        GElf_Shdr header;
        if (section && gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

/** libdw passes over a section that it fails to unpack. Gives the method of any such, or 0. */
static GElf_Word compression_left(const struct elf_image *image)
{
    static const char *const needed[] = { ".debug_info",    ".debug_abbrev",   ".debug_str",
                                          ".debug_line",    ".debug_line_str", ".debug_ranges",
                                          ".debug_rnglists" };
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        struct elf_section section = elf_image_section(image, needed[i]);
        GElf_Chdr header;
        if (section.handle && gelf_getchdr(section.handle, &header))
            return header.ch_type;
    }
    return 0;
}

/** libdw would look for dwz's shared file by itself, but on this machine only and with no check. */
static bool attach_shared_file(struct dwarf_index *index, const struct elf_image *image)
{
    const char *link;
    const void *bytes;
    ssize_t length = dwelf_dwarf_gnu_debugaltlink(index->dwarf, &link, &bytes);
    if (length <= 0)
        return true;
    AUTO(free) char *build_id = build_id_text(bytes, (size_t)length);
    index->shared_fd = debug_file_open_shared(build_id, link, image->fd, index->search);
    if (index->shared_fd >= 0)
        index->shared = dwarf_begin(index->shared_fd, DWARF_C_READ);
    if (index->shared)
        dwarf_setalt(index->dwarf, index->shared);
    else
        *index->problem = mem_format("part of its DWARF is in %s, build id %s, which was not found",
                                     link, build_id);
    return index->shared;
}

struct dwarf_index *dwarf_index_open(const struct elf_image *image, struct debug_search search,
                                     char **problem)
{
    hide_unneeded_sections(image);
    struct dwarf_index *index = NEW(struct dwarf_index);
    *index = (struct dwarf_index){ dwarf_begin_elf(image->elf, DWARF_C_READ, NULL), .shared_fd = -1,
                                   .search = search, .problem = problem };
    enum { COMPRESS_ZSTD = 2 };
    GElf_Word compression = compression_left(image);
    if (compression == COMPRESS_ZSTD)
        *problem = mem_strdup("this version of libdw cannot read DWARF that is compressed with "
                              "zstd; convert it with objcopy --compress-debug-sections=zlib");
    else if (compression)
        *problem = mem_strdup(
            "its DWARF could not be unpacked, being damaged or too large for the memory allowed");
    else if (!index->dwarf)
        *problem = mem_format("its DWARF cannot be read (%s)", dwarf_errmsg(-1));
    if (*problem || !attach_shared_file(index, image)) {
        dwarf_index_close(index);
        return NULL;
    }
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL; next_unit(index->dwarf, &unit, &entry);)
        add_ranges(&index->units, &entry, entry);
    vec_sort(&index->units, compare_ranges);
    return index;
}

void dwarf_index_close(struct dwarf_index *index)
{
    if (!index)
        return;
    vec_deinit(&index->units);
    vec_each (ranges, &index->functions)
        vec_deinit(ranges);
    vec_deinit(&index->functions);
    map_deinit(&index->functions_of_unit);
    map_deinit(&index->paths);
    map_deinit(&index->names);
    map_deinit(&index->signatures);
    dwarf_scopes_deinit(&index->scopes);
    string_list_deinit(&index->strings);
    dwarf_end(index->dwarf);
    dwarf_end(index->shared);
    close_auto(&index->shared_fd);
    free(index);
}

char *source_path(const char *folder, const char *path)
{
    // A relative folder is already part of the paths that libdw gives.
    bool joined = path[0] != '/' && folder && folder[0] == '/';
    AUTO(free) char *whole = joined ? mem_format("%s/%s", folder, path) : mem_strdup(path);
    AUTO(vec_deinit) VEC(struct slice) parts = { 0 };
    for (struct slice rest = slice_of(whole); rest.length;) {
        struct slice part = slice_take_until(&rest, '/');
        if (slice_is(part, "..") && parts.count && !slice_is(vec_last(&parts), ".."))
            parts.count--;
        else if (part.length && !slice_is(part, "."))
            vec_push(&parts, part);
    }
    AUTO(sink_deinit) struct sink clean = { 0 };
    for (size_t i = 0; i < parts.count; i++)
        sink_printf(&clean, "%s%.*s", i || whole[0] == '/' ? "/" : "", SLICE_ARGS(parts.at[i]));
    return sink_take_string(&clean);
}

static uint64_t keep(struct dwarf_index *index, char *text)
{
    vec_push(&index->strings, text);
    return (uintptr_t)text;
}

/** Units spell one header in many ways, and a function must have one row. */
static const char *clean_path(struct dwarf_index *index, Dwarf_Die *unit, const char *path)
{
    if (!path)
        return "";
    uint64_t *slot = map_slot(&index->paths, (uintptr_t)path);
    Dwarf_Attribute attribute;
    if (!*slot) {
        const char *folder =
            dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
        *slot = keep(index, source_path(folder, path));
    }
    return (const char *)(uintptr_t)*slot;
}

static uint32_t number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &value);
    return (uint32_t)value;
}

/** dwarf_decl_file would refuse file 0, which clang uses in DWARF 5. */
static const char *file_of(struct dwarf_index *index, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Half version;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (version < 5 && !number) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return "";
    return clean_path(index, &unit, dwarf_filesrc(files, number, NULL, NULL));
}

const char *dwarf_index_line(struct dwarf_index *index, uint64_t elf_addr, uint32_t *line)
{
    Dwarf_Die *unit = owner_of(&index->units, elf_addr);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, elf_addr) : NULL;
    int number = 0;
    dwarf_lineno(row, &number);
    *line = (uint32_t)number;
    return row ? clean_path(index, unit, dwarf_linesrc(row, NULL, NULL)) : "";
}

static void add_functions(range_list *ranges, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    dwarf_each_child(child, parent)
    {
        if (dwarf_tag(&child) == DW_TAG_subprogram) {
            if (dwarf_hasattr(&child, DW_AT_declaration))
                continue;
            add_ranges(ranges, &child, child);
        }
        if (dwarf_may_hold_functions(&child) && depth < DWARF_MAX_NESTING)
            add_functions(ranges, &child, depth + 1);
    }
}

static const range_list *functions_of(struct dwarf_index *index, Dwarf_Die *unit)
{
    uint64_t *slot = map_slot(&index->functions_of_unit, (uintptr_t)unit->addr);
    if (!*slot) {
        range_list ranges = { 0 };
        Dwarf_Die contents = contents_of(index, unit);
        add_functions(&ranges, &contents, 0);
        vec_sort(&ranges, compare_ranges);
        vec_push(&index->functions, ranges);
        *slot = index->functions.count;
    }
    return &index->functions.at[*slot - 1];
}

static const char *name_of(struct dwarf_index *index, Dwarf_Die *entry, bool as_signature)
{
    Dwarf_Attribute reference;
    Dwarf_Die origin;
    if (!dwarf_formref_die(dwarf_attr(entry, DW_AT_abstract_origin, &reference), &origin))
        origin = *entry;
    uint64_t *slot =
        map_slot(as_signature ? &index->signatures : &index->names, (uintptr_t)origin.addr);
    if (!*slot)
        *slot = keep(index, (as_signature ? dwarf_function_signature
                                          : dwarf_function_name)(&index->scopes, &origin));
    return (const char *)(uintptr_t)*slot;
}

static struct source_position position_in(struct dwarf_index *index, Dwarf_Die *entry)
{
    return (struct source_position){
        .function = { name_of(index, entry, false), file_of(index, entry, DW_AT_decl_file),
                      number_of(entry, DW_AT_decl_line), name_of(index, entry, true) }
    };
}

static bool find_inlined_call(Dwarf_Die *scope, uint64_t elf_addr, int depth, Dwarf_Die *out)
{
    Dwarf_Die child;
    dwarf_each_child(child, scope)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, elf_addr) > 0) {
            *out = child;
            return true;
        }
        if (tag != DW_TAG_lexical_block || depth >= DWARF_MAX_NESTING)
            continue;
        bool has_code = dwarf_hasattr(&child, DW_AT_ranges) || dwarf_hasattr(&child, DW_AT_low_pc);
        if ((!has_code || dwarf_haspc(&child, elf_addr) > 0) &&
            find_inlined_call(&child, elf_addr, depth + 1, out))
            return true;
    }
    return false;
}

void dwarf_index_positions(struct dwarf_index *index, uint64_t elf_addr, position_list *out)
{
    Dwarf_Die *unit = owner_of(&index->units, elf_addr);
    const Dwarf_Die *function = unit ? owner_of(functions_of(index, unit), elf_addr) : NULL;
    if (!function)
        return;
    Dwarf_Die scope = *function;
    vec_push(out, position_in(index, &scope));
    for (int depth = 0; depth < DWARF_MAX_NESTING && find_inlined_call(&scope, elf_addr, 0, &scope);
         depth++) {
        vec_last(out).file = file_of(index, &scope, DW_AT_call_file);
        vec_last(out).line = number_of(&scope, DW_AT_call_line);
        vec_push(out, position_in(index, &scope));
    }
    vec_last(out).file = dwarf_index_line(index, elf_addr, &vec_last(out).line);
}

struct inlined_visitor {
    struct dwarf_index *index;
    void (*visit)(void *context, const char *name);
    void *context;
};

static void visit_inlined(const struct inlined_visitor *visitor, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    dwarf_each_child(child, parent)
    {
        bool inlined = dwarf_tag(&child) == DW_TAG_inlined_subroutine;
        if (inlined)
            visitor->visit(visitor->context, name_of(visitor->index, &child, false));
        if ((inlined || dwarf_may_hold_functions(&child)) && depth < DWARF_MAX_NESTING)
            visit_inlined(visitor, &child, depth + 1);
    }
}

void dwarf_index_each_inlined(struct dwarf_index *index,
                              void (*visit)(void *context, const char *name), void *context)
{
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL; next_unit(index->dwarf, &unit, &entry);) {
        Dwarf_Die contents = contents_of(index, &entry);
        visit_inlined(&(struct inlined_visitor){ index, visit, context }, &contents, 0);
    }
}
