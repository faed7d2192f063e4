#include "unwind/rule_source.h"

#include <dwarf.h>

#include "unwind/go_frames.h"

enum { LONGEST_ENTRY_CODE = 128 };

static const struct rule no_rule = { .kind = RULE_NONE };
static const struct rule outermost = { .kind = RULE_OUTERMOST };

struct rule_source *rule_source_create(const struct elf_image *image)
{
    struct rule_source *source = NEW(struct rule_source);
    source->image = image;
    eh_frame_init(&source->eh_frame, image);
    go_table_init(&source->go, image);
    return source;
}

void rule_source_destroy(struct rule_source *source)
{
    if (!source)
        return;
    dwarf_end(source->dwarf);
    eh_frame_deinit(&source->eh_frame);
    free(source);
}

bool rule_source_site(const struct rule_source *source, uint64_t bias, uint64_t elf_addr,
                      struct step_site *out)
{
    *out = (struct step_site){ .table = &source->eh_frame, .bias = bias, .elf_addr = elf_addr };
    return eh_frame_find(&source->eh_frame, elf_addr, &out->function);
}

/** libdw gives "saved at the frame address plus N" as one or two operations. */
static bool add_saved_from_dwarf(struct rule *rule, unsigned number, const Dwarf_Op *operations,
                                 size_t count)
{
    if (!count || count > 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        (count == 2 && operations[1].atom != DW_OP_plus_uconst))
        return false;
    return rule_add_saved(rule, number, count == 2 ? (int64_t)operations[1].number : 0);
}

static struct rule rule_of_dwarf_frame(Dwarf_Frame *frame)
{
    Dwarf_Op space[3], *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1 ||
        operations->atom != DW_OP_bregx || operations->number >= cpu.register_count)
        return no_rule;
    struct rule rule = { .kind = RULE_OFFSETS,
                         .base = (uint8_t)operations->number,
                         .offset = (int32_t)operations->number2 };
    int return_register = dwarf_frame_info(frame, NULL, NULL, NULL);
    if (dwarf_frame_register(frame, return_register, space, &operations, &count) != 0)
        return no_rule;
    if (!count && operations)
        return outermost;
    if (!add_saved_from_dwarf(&rule, cpu.pc, operations, count))
        return no_rule;
    for (unsigned number = 0; number < cpu.register_count; number++)
        if (cpu.preserved_registers & register_bit(number) &&
            (dwarf_frame_register(frame, (int)number, space, &operations, &count) != 0 ||
             (count && !add_saved_from_dwarf(&rule, number, operations, count))))
            return no_rule;
    return rule;
}

/** `-g -fno-asynchronous-unwind-tables` leaves the rules in .debug_frame alone. */
static struct rule debug_frame_rule(struct rule_source *source, uint64_t elf_addr)
{
    if (!source->tried_debug_frame && (elf_image_section(source->image, ".debug_frame").handle ||
                                       elf_image_section(source->image, ".zdebug_frame").handle))
        source->dwarf = dwarf_begin_elf(source->image->elf, DWARF_C_READ, NULL);
    source->tried_debug_frame = true;
    AUTO(free) Dwarf_Frame *frame = NULL;
    if (!source->dwarf || dwarf_cfi_addrframe(dwarf_getcfi(source->dwarf), elf_addr, &frame) != 0)
        return no_rule;
    return rule_of_dwarf_frame(frame);
}

/** Code that is known to come without rules: ld.so's entry, lld's PLT, and the tail of clone. */
static struct rule well_known_rule(const struct rule_source *source, uint64_t elf_addr)
{
    const struct elf_image *image = source->image;
    uint64_t entry = image->header.e_entry; // In a library that needs others, it means nothing.
    if (entry && elf_addr - entry < LONGEST_ENTRY_CODE && !elf_image_dynamic(image, DT_NEEDED) &&
        source->eh_frame.rows.count && eh_frame_previous_start(&source->eh_frame, elf_addr) < entry)
        return outermost;
    for (const char *const *name = elf_plt_sections; *name; name++) {
        struct elf_section plt = elf_image_section(image, *name);
        if (elf_section_holds(plt, elf_addr))
            return rule_above_sp((int32_t)cpu_plt_frame_bytes(elf_section_bytes(plt),
                                                              elf_addr - plt.header.sh_addr));
    }
    char code[32];
    size_t before = sizeof code / 2;
    size_t length = elf_image_read(image, elf_addr - before, code, sizeof code);
    if (cpu_is_clone_tail((struct slice){ code, length }, before))
        return (struct rule){ .kind = RULE_CLONE_TAIL };
    if (eh_frame_previous_start(&source->eh_frame, elf_addr + 1) == elf_addr + 1 &&
        length > before && !cpu_ends_with_call((struct slice){ code, before + 1 }))
        return (struct rule){ .kind = RULE_CONTEXT_START };
    return no_rule;
}

struct rule rule_source_find(struct rule_source *source, struct stepper *stepper, uint64_t bias,
                             uint64_t elf_addr)
{
    struct go_function function;
    if (go_table_find(&source->go, elf_addr, &function))
        return go_rule(&source->go, &function, elf_addr);
    struct step_site site;
    if (rule_source_site(source, bias, elf_addr, &site))
        return stepper_learn(stepper, &site);
    struct rule rule = debug_frame_rule(source, elf_addr);
    return rule.kind == RULE_NONE ? well_known_rule(source, elf_addr) : rule;
}
