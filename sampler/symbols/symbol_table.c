#include "symbols/symbol_table.h"

#include <stdio.h>

#include "binary/sorted.h"
#include "fireside/base/cursor.h"
#include "fireside/base/map.h"
#include "unwind/cpu.h"

enum { PLT_STUB_ALIGNMENT = 8, LONGEST_JUMP = 16, PAGE_BYTES = 4096 };

void symbol_table_deinit(struct symbol_table *table)
{
    vec_deinit(&table->symbols);
    string_list_deinit(&table->owned_names);
}

static const char *own(struct symbol_table *table, char *name)
{
    vec_push(&table->owned_names, name);
    return name;
}

/** Of aliases such as __libc_free, cfree and free, people know the plainest. */
static int compare_symbols(const void *first, const void *second)
{
    const struct symbol *a = first, *b = second;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    int order = COMPARE(b->unsized, a->unsized);
    order = order ?: COMPARE(a->exported, b->exported);
    order = order ?: COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
    order = order ?: COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@"));
    return order ?: strcmp(b->name, a->name);
}

static void sort(struct symbol_table *table)
{
    vec_sort(&table->symbols, compare_symbols);
    // A label inside a function must not hide the rest of it.
    size_t kept = 0;
    uint64_t covered = 0;
    vec_each (symbol, &table->symbols) {
        if (!symbol->unsized)
            covered = MAX(covered, symbol->end);
        else if (symbol->start < covered)
            continue;
        table->symbols.at[kept++] = *symbol;
    }
    table->symbols.count = kept;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *all = table->symbols.at;
    size_t past = count_starting_by(all, table->symbols.count, sizeof *all, address);
    return past && address < all[past - 1].end ? &all[past - 1] : NULL;
}

static void add_section(struct symbol_table *table, const struct elf_image *image, const char *name)
{
    struct elf_section section = elf_image_section(image, name);
    Elf_Data *data = section.handle ? elf_getdata(section.handle, NULL) : NULL;
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        unsigned type = GELF_ST_TYPE(entry.st_info);
        GElf_Shdr home;
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
            !gelf_getshdr(elf_getscn(image->elf, entry.st_shndx), &home) ||
            !(home.sh_flags & SHF_EXECINSTR))
            continue;
        const char *text = elf_strptr(image->elf, section.header.sh_link, entry.st_name);
        // ARM's assemblers mark where code and data begin with labels such as $x and $d.
        if (text && text[0] && !(type == STT_NOTYPE && text[0] == '$'))
            vec_push(&table->symbols, (struct symbol){
                                          .start = entry.st_value,
                                          .end = entry.st_size ? entry.st_value + entry.st_size
                                                               : home.sh_addr + home.sh_size,
                                          .name = text,
                                          .exported = GELF_ST_BIND(entry.st_info) != STB_LOCAL,
                                          .unsized = !entry.st_size,
                                          .indirect = type == STT_GNU_IFUNC,
                                      });
    }
}

/** For a file with no sections, such as one copied out of a process. */
static void add_exports_by_segment(struct symbol_table *table, const struct elf_image *image)
{
    uint64_t entries = elf_image_dynamic(image, DT_SYMTAB),
             names = elf_image_dynamic(image, DT_STRTAB);
    // Linkers put the names after the entries, and both near the start. In a copy from memory the
    // loader has added its page-aligned bias to both, which the first entry, all zeros, gives away.
    static const Elf64_Sym null_entry;
    uint64_t distance = names - entries;
    Elf64_Sym entry;
    if (!elf_image_segment_at(image, entries))
        for (entries %= PAGE_BYTES; elf_image_read(image, entries, &entry, sizeof entry) &&
                                    memcmp(&entry, &null_entry, sizeof entry) != 0;)
            entries += PAGE_BYTES;
    struct slice text =
        elf_image_bytes(image, entries + distance, elf_image_dynamic(image, DT_STRSZ));
    struct slice rows = elf_image_bytes(image, entries, distance);
    for (; rows.length >= sizeof entry; rows = slice_skip(rows, sizeof entry)) {
        memcpy(&entry, rows.at, sizeof entry);
        if (entry.st_name >= text.length)
            break;
        if (GELF_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_size &&
            elf_image_segment_at(image, entry.st_value))
            vec_push(&table->symbols, (struct symbol){ .start = entry.st_value,
                                                       .end = entry.st_value + entry.st_size,
                                                       .name = bytes_string(text, entry.st_name),
                                                       .exported = true });
    }
}

/** Fills in the name of the function that each wanted GOT slot will be bound to. */
static void name_slots(const struct symbol_table *table, const struct elf_image *image,
                       const char *relocations, struct map *name_of_slot)
{
    struct elf_section section = elf_image_section(image, relocations);
    struct elf_section imports = elf_image_section(image, ".dynsym");
    Elf_Data *data = section.handle ? elf_getdata(section.handle, NULL) : NULL;
    GElf_Rela relocation;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        uint64_t *name = map_find(name_of_slot, relocation.r_offset);
        if (!name)
            continue;
        int index = (int)GELF_R_SYM(relocation.r_info);
        const struct symbol *chooser = symbol_table_find(table, (uint64_t)relocation.r_addend);
        GElf_Sym import;
        if (index && gelf_getsym(elf_getdata(imports.handle, NULL), index, &import))
            *name = (uintptr_t)elf_strptr(image->elf, imports.header.sh_link, import.st_name);
        else if (!index && chooser)
            *name = (uintptr_t)chooser->name;
    }
}

struct stub {
    uint64_t start, section_end, slot;
};

static void add_plt_stubs(struct symbol_table *table, const struct elf_image *image)
{
    AUTO(vec_deinit) VEC(struct stub) stubs = { 0 };
    AUTO(map_deinit) struct map name_of_slot = { 0 };
    for (const char *const *name = elf_plt_sections; *name; name++) {
        struct elf_section section = elf_image_section(image, *name);
        struct slice code = elf_section_bytes(section);
        for (size_t at = 0; at < code.length; at += PLT_STUB_ALIGNMENT) {
            uint64_t start = section.header.sh_addr + at;
            uint64_t slot = cpu_plt_slot(slice_skip(code, at), start);
            // The header, and the lazy halves of split stubs, go by the name of the section.
            if (slot || !at)
                vec_push(&stubs, (struct stub){ start, start - at + code.length, slot });
            *map_slot(&name_of_slot, slot) = 0;
        }
    }
    name_slots(table, image, ".rela.plt", &name_of_slot);
    if (elf_image_section(image, ".plt.got").handle || elf_image_section(image, ".iplt").handle)
        name_slots(table, image, ".rela.dyn", &name_of_slot);
    vec_each (stub, &stubs) {
        const char *target = (const char *)(uintptr_t)*map_slot(&name_of_slot, stub->slot);
        const char *name =
            target ? own(table, mem_format("%.*s@plt", (int)strcspn(target, "@"), target))
                   : "[plt]";
        bool has_next = stub + 1 < stubs.at + stubs.count && stub[1].start > stub->start;
        uint64_t end = has_next ? MIN(stub[1].start, stub->section_end) : stub->section_end;
        vec_push(&table->symbols,
                 (struct symbol){ .start = stub->start, .end = end, .name = name });
    }
}

/** Its plain aliases would read as libc's functions calling themselves. */
static void drop_vdso_aliases(struct symbol_table *table)
{
    size_t kept = 0;
    vec_each (symbol, &table->symbols)
        if (symbol->name[0] == '_')
            table->symbols.at[kept++] = *symbol;
    table->symbols.count = kept;
}

/** The vdso's exports may only jump to the code that does the work, which has no symbol. */
static void add_jump_targets(struct symbol_table *table, const struct elf_image *image)
{
    for (size_t i = 0, count = table->symbols.count; i < count; i++) {
        struct symbol symbol = table->symbols.at[i];
        char code[LONGEST_JUMP];
        struct slice head = { code, elf_image_read(image, symbol.start, code, sizeof code) };
        uint64_t target = cpu_jump_target(head, symbol.start);
        if (target && symbol.end - symbol.start <= LONGEST_JUMP)
            vec_push(&table->symbols, (struct symbol){ .start = target,
                                                       .end = UINT64_MAX,
                                                       .name = symbol.name,
                                                       .unsized = true });
    }
}

/** Merges symbols added since the first `sorted` into their places. */
static void merge_added(struct symbol_table *table, size_t sorted)
{
    size_t added = table->symbols.count - sorted;
    if (!added)
        return;
    struct symbol *all = table->symbols.at;
    AUTO(free) struct symbol *extra = mem_copy(all + sorted, added, sizeof *extra);
    qsort(extra, added, sizeof *extra, compare_symbols);
    while (added) {
        struct symbol *slot = &all[sorted + added - 1];
        bool old_is_later = sorted && compare_symbols(&all[sorted - 1], &extra[added - 1]) > 0;
        *slot = old_is_later ? all[--sorted] : extra[--added];
    }
}

void symbol_table_load(struct symbol_table *table, const struct elf_image *image,
                       const struct elf_image *debug_image, unsigned flags)
{
    add_section(table, image, ".symtab");
    if (!table->symbols.count && debug_image)
        add_section(table, debug_image, ".symtab");
    if (!table->symbols.count || flags & SYMBOLS_LACK_EXPORTS)
        add_section(table, image, ".dynsym");
    if (!table->symbols.count && !image->header.e_shnum)
        add_exports_by_segment(table, image);
    if (flags & SYMBOLS_OF_VDSO) {
        drop_vdso_aliases(table);
        add_jump_targets(table, image);
    }
    sort(table);
    size_t sorted = table->symbols.count;
    add_plt_stubs(table, image);
    merge_added(table, sorted);
}

void symbol_table_load_kernel(struct symbol_table *table, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    AUTO(free) char *text = NULL;
    size_t capacity = 0;
    while (getline(&text, &capacity, file) > 0) {
        struct slice line = slice_of(text);
        uint64_t start = 0;
        slice_take_hex(&line, &start);
        struct slice type = slice_take_word(&line), name = slice_take_word(&line);
        if (start && type.length && strchr("tTwW", type.at[0]) && name.length)
            vec_push(&table->symbols, (struct symbol){
                                          .start = start,
                                          .end = UINT64_MAX,
                                          .name = own(table, mem_strndup(name.at, name.length)),
                                          .exported = type.at[0] == 'T',
                                          .unsized = true,
                                      });
    }
    fclose(file);
    sort(table);
}
