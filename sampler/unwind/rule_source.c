#include "unwind/rule_source.h"

#include "unwind/dwarf_rules.h"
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
    if (!CPU_USES_LIBUNWIND)
        source->eh_frame_by_libdw = dwarf_getcfi_elf(image->elf);
    return source;
}

void rule_source_destroy(struct rule_source *source)
{
    if (!source)
        return;
    dwarf_end(source->dwarf);
    dwarf_cfi_end(source->eh_frame_by_libdw);
    eh_frame_deinit(&source->eh_frame);
    free(source);
}

bool rule_source_site(const struct rule_source *source, uint64_t bias, uint64_t elf_addr,
                      struct step_site *out)
{
    *out = (struct step_site){ .table = &source->eh_frame, .bias = bias, .elf_addr = elf_addr };
    return eh_frame_find(&source->eh_frame, elf_addr, &out->function);
}

/** `-g -fno-asynchronous-unwind-tables` leaves the rules in .debug_frame alone. */
static struct rule debug_frame_rule(struct rule_source *source, uint64_t elf_addr)
{
    if (!source->tried_debug_frame && (elf_image_section(source->image, ".debug_frame").handle ||
                                       elf_image_section(source->image, ".zdebug_frame").handle))
        source->dwarf = dwarf_begin_elf(source->image->elf, DWARF_C_READ, NULL);
    source->tried_debug_frame = true;
    return dwarf_rule_at(dwarf_getcfi(source->dwarf), source->image, elf_addr);
}

enum { NEARBY_BYTES = 16 };

/** The code around an address, which is at NEARBY_BYTES in it. */
struct nearby_code {
    char bytes[2 * NEARBY_BYTES];
};

static struct slice read_nearby(const struct elf_image *image, uint64_t elf_addr,
                                struct nearby_code *room)
{
    return (struct slice){ room->bytes, elf_image_read(image, elf_addr - NEARBY_BYTES, room->bytes,
                                                       sizeof room->bytes) };
}

bool is_signal_return(const struct elf_image *image, uint64_t elf_addr)
{
    struct nearby_code room;
    return cpu.signal_registers_offset &&
           cpu_is_signal_return(read_nearby(image, elf_addr, &room), NEARBY_BYTES);
}

/** The tail of clone, a signal return, or the byte before the root of a makecontext stack. */
static struct rule rule_of_switch(const struct rule_source *source, uint64_t elf_addr)
{
    struct nearby_code room;
    struct slice code = read_nearby(source->image, elf_addr, &room);
    if (cpu_is_clone_tail(code, NEARBY_BYTES))
        return (struct rule){ .kind = RULE_CLONE_TAIL };
    if (cpu_is_signal_return(code, NEARBY_BYTES))
        return (struct rule){ .kind = RULE_SIGNAL_RETURN };
    if (eh_frame_previous_start(&source->eh_frame, elf_addr + 1) == elf_addr + 1 &&
        code.length > NEARBY_BYTES &&
        !cpu_ends_with_call((struct slice){ code.at, NEARBY_BYTES + 1 }))
        return (struct rule){ .kind = RULE_CONTEXT_START };
    return no_rule;
}

/** Code that is known to come without rules: ld.so's entry, and the PLT of some linkers. */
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
    return rule_of_switch(source, elf_addr);
}

struct rule rule_source_find(struct rule_source *source, struct stepper *stepper, uint64_t bias,
                             uint64_t elf_addr)
{
    struct go_function function;
    if (go_table_find(&source->go, elf_addr, &function))
        return go_rule(&source->go, &function, elf_addr);
    // Tables may claim such code too. They can be overruled only where the last byte of a function
    // is never an instruction.
    struct rule rule = cpu.instruction_alignment > 1 ? rule_of_switch(source, elf_addr) : no_rule;
    if (rule.kind != RULE_NONE)
        return rule;
    struct step_site site;
    if (rule_source_site(source, bias, elf_addr, &site))
        return CPU_USES_LIBUNWIND
                   ? stepper_learn(stepper, &site)
                   : dwarf_rule_at(source->eh_frame_by_libdw, source->image, elf_addr);
    rule = debug_frame_rule(source, elf_addr);
    return rule.kind == RULE_NONE ? well_known_rule(source, elf_addr) : rule;
}
