#include "unwind/dwarf_rules.h"

#include <dwarf.h>

enum { LONGEST_PROLOGUE = 64, NEXT_FEW_BYTES = 16, MOST_ROWS = 100 };

static const struct rule no_rule = { .kind = RULE_NONE };

/** libdw gives "saved at the frame address plus N" as one or two operations. */
static bool add_saved(struct rule *rule, unsigned number, const Dwarf_Op *operations, size_t count)
{
    if (!count || count > 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        (count == 2 && operations[1].atom != DW_OP_plus_uconst))
        return false;
    return rule_add_saved(rule, number, count == 2 ? (int64_t)operations[1].number : 0);
}

/**
 * Nothing of a function's lies above its frame address. glibc's lazy binder for aarch64 says
 * otherwise, as it does not count what the PLT has pushed, which ends with the return address.
 */
static void cover_return_address(struct rule *rule)
{
    int32_t words = rule->return_word + 1;
    if (!cpu.link_register || rule->returns_by_register || words != 2)
        return;
    rule->offset += words * WORD_BYTES;
    rule->return_word -= words;
    for (unsigned i = 0; i < rule->saved_count; i++)
        rule->saved[i].word -= words;
}

static struct rule rule_of_frame(Dwarf_Frame *frame)
{
    Dwarf_Op space[3], *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1 ||
        operations->atom != DW_OP_bregx || operations->number >= cpu.register_count)
        return no_rule;
    struct rule rule = { .kind = RULE_OFFSETS,
                         .base = (uint8_t)operations->number,
                         .offset = (int32_t)operations->number2 };
    int column = dwarf_frame_info(frame, NULL, NULL, NULL);
    if (dwarf_frame_register(frame, column, space, &operations, &count) != 0)
        return no_rule;
    if (!count && operations)
        return (struct rule){ .kind = RULE_OUTERMOST };
    if (!count || operations->atom == DW_OP_regx) {
        uint64_t holder = count ? operations->number : (uint64_t)column;
        if (holder >= cpu.register_count || holder == cpu.pc)
            return no_rule;
        rule.returns_by_register = true;
        rule.return_register = (uint8_t)holder;
    } else if (!add_saved(&rule, cpu.pc, operations, count)) {
        return no_rule;
    }
    for (unsigned number = 0; number < cpu.register_count; number++)
        if (cpu.preserved_registers & register_bit(number) &&
            (dwarf_frame_register(frame, (int)number, space, &operations, &count) != 0 ||
             (count && !add_saved(&rule, number, operations, count))))
            return no_rule;
    cover_return_address(&rule);
    return rule;
}

/** Whether the frame's size depends on the length of SVE's vectors, which no sample holds. */
static bool is_scalable(Dwarf_Frame *frame)
{
    Dwarf_Op *operations;
    size_t count;
    return dwarf_frame_cfa(frame, &operations, &count) == 0 && count > 1 &&
           operations[1].atom == DW_OP_bregx && operations[1].number >= cpu.register_count;
}

static bool has_moved(Dwarf_Frame *frame, unsigned number)
{
    Dwarf_Op space[3], *operations;
    size_t count;
    return dwarf_frame_register(frame, (int)number, space, &operations, &count) != 0 || count;
}

/** Where the run of rows that save the link register and lead up to `elf_addr` begins. */
static uint64_t start_of_saving(Dwarf_CFI *table, uint64_t elf_addr)
{
    for (uint64_t start = elf_addr + 1, steps = 0; steps < MOST_ROWS; steps++) {
        AUTO(free) Dwarf_Frame *frame = NULL;
        if (dwarf_cfi_addrframe(table, start - 1, &frame) != 0 ||
            !has_moved(frame, cpu.link_register))
            return start;
        dwarf_frame_info(frame, &start, NULL, NULL);
    }
    return elf_addr;
}

/** It goes by the frame pointer, if the function is seen to set that as it makes its frame. */
static struct rule rule_of_scalable_frame(Dwarf_CFI *table, Dwarf_Frame *frame,
                                          const struct elf_image *image, uint64_t elf_addr)
{
    if (!has_moved(frame, cpu.link_register)) {
        struct rule leaf = rule_above_sp(0);
        leaf.loses_sp = leaf.clobbers = true;
        leaf.keeps_fp = !has_moved(frame, cpu.fp);
        return leaf;
    }
    char code[NEXT_FEW_BYTES];
    uint64_t start = start_of_saving(table, elf_addr);
    size_t length = elf_image_read(image, start, code, MIN(elf_addr - start, sizeof code));
    for (size_t at = 0; at < length; at += cpu.instruction_alignment)
        if (cpu_frameless_bytes((struct slice){ code + at, length - at }) > 0)
            return rule_by_frame_pointer();
    return no_rule;
}

static struct rule rule_in_table(Dwarf_CFI *table, const struct elf_image *image, uint64_t elf_addr)
{
    AUTO(free) Dwarf_Frame *frame = NULL;
    if (!table || dwarf_cfi_addrframe(table, elf_addr, &frame) != 0)
        return no_rule;
    return cpu.link_register && is_scalable(frame)
               ? rule_of_scalable_frame(table, frame, image, elf_addr)
               : rule_of_frame(frame);
}

struct rule dwarf_rule_at(Dwarf_CFI *table, const struct elf_image *image, uint64_t elf_addr)
{
    struct rule rule = rule_in_table(table, image, elf_addr);
    if (rule.kind != RULE_OFFSETS || elf_addr % cpu.instruction_alignment ||
        (rule.loses_sp && rule.returns_by_register))
        return rule;
    // Some compilers, such as clang 14 for aarch64, describe only a function's body. In its
    // prologue and epilogue the rule's base has changed, and the rule has not.
    char code[LONGEST_PROLOGUE];
    size_t length = elf_image_read(image, elf_addr - sizeof code, code, sizeof code);
    size_t back = length == sizeof code
                      ? cpu_bytes_since_write((struct slice){ code, length }, rule.base)
                      : 0;
    struct rule before = back ? rule_in_table(table, image, elf_addr - back) : no_rule;
    bool lags =
        before.kind == RULE_OFFSETS && before.base == rule.base && before.offset == rule.offset;
    return lags ? no_rule : rule;
}
