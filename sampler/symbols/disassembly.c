// Adds the instructions of the hottest functions to the profile.
#include <capstone.h>
#include <inttypes.h>

#include "symbols/places.h"
#include "unwind/cpu.h"

enum {
    MAX_INSTRUCTIONS = 15000,
    // Of a longer function only the surroundings of its samples are kept.
    LONGEST_WHOLE_FUNCTION = 4 << 10,
    CONTEXT_BYTES = 48,
    LONGEST_FUNCTION = 1 << 20,
};

/** A function, or one piece of it, and the run of sorted places that lie in it. */
struct hot_code {
    struct module *module;
    struct code_extent extent;
    function_id function;
    const struct place *places;
    size_t place_count;
    uint64_t self_hits, total_hits;
};

typedef VEC(struct hot_code) hot_code_list;

struct disassembler {
    struct builder *builder;
    csh capstone;
    cs_insn *instruction;
    struct map written; // Copies of a binary share their functions' rows.
};

static int compare_places(const void *a, const void *b)
{
    return COMPARE(((const struct place *)a)->address, ((const struct place *)b)->address);
}

static int compare_heat(const void *first, const void *second)
{
    const struct hot_code *a = first, *b = second;
    int order = COMPARE(b->self_hits, a->self_hits) ?: COMPARE(b->total_hits, a->total_hits);
    return order ?: compare_places(a->places, b->places);
}

static void group_by_function(const struct symbolizer *symbolizer, const struct place *places,
                              hot_code_list *out)
{
    for (size_t i = 0; i < symbolizer->places.count; i++) {
        const struct place *place = &places[i];
        const struct named_binary *binary = place_binary(symbolizer, place);
        if (!binary || binary->module->image->header.e_machine != cpu.elf_machine)
            continue;
        struct code_extent extent =
            module_extent(binary->module, code_address_offset(place->address));
        if (extent.end <= extent.start)
            continue;
        if (!out->count || vec_last(out).module != binary->module ||
            vec_last(out).extent.start != extent.start) {
            frame_id outermost = symbolizer->frames.at[place->first_frame];
            vec_push(out, (struct hot_code){
                              .module = binary->module,
                              .extent = extent,
                              .function = symbolizer->builder->profile->frames.function[outermost],
                              .places = place,
                          });
        }
        vec_last(out).place_count = (size_t)(place - vec_last(out).places) + 1;
        vec_last(out).self_hits += place->self_hits;
        vec_last(out).total_hits += place->total_hits;
    }
}

/** " <name>" for a direct call or jump, as objdump adds it. The caller frees it. */
static char *describe_target(const struct hot_code *code, const cs_insn *instruction)
{
    struct slice operand = slice_of(instruction->op_str);
    uint64_t target = 0;
    if (!slice_starts_with(operand, "0x") || !slice_take_hex(&operand, &target) || operand.length ||
        strcmp(instruction->mnemonic, "push") == 0 || strcmp(instruction->mnemonic, "ret") == 0)
        return mem_strdup("");
    if (target > code->extent.start && target < code->extent.end)
        return mem_format(" <+%" PRIu64 ">", target - code->extent.start);
    struct code_extent extent = module_extent(code->module, target);
    if (!extent.start)
        return mem_strdup("");
    AUTO(free) char *name = module_extent_name(code->module, extent);
    return target == extent.start ? mem_format(" <%s>", name)
                                  : mem_format(" <%s+%" PRIu64 ">", name, target - extent.start);
}

/** A null instruction stands for bytes that capstone does not know. */
static void write_instruction(struct disassembler *disassembler, const struct hot_code *code,
                              uint64_t elf_addr, const cs_insn *instruction)
{
    struct builder *builder = disassembler->builder;
    if ((*map_slot(&disassembler->written, hash_combine(code->function, elf_addr)))++)
        return;
    AUTO(free) char *target = instruction ? describe_target(code, instruction) : NULL;
    AUTO(free) char *text =
        instruction ? mem_format("%s %s%s", instruction->mnemonic, instruction->op_str, target)
                    : mem_strdup("(not decoded)");
    struct instruction_row row = { .function = code->function, .address = elf_addr };
    row.text = builder_string(builder, slice_trim_end(slice_of(text)));
    row.file = builder_string(builder, slice_of(module_line(code->module, elf_addr, &row.line)));
    builder_instruction(builder, row);
}

/** A sample's own address is sure to start an instruction. The next such after `elf_addr`. */
static uint64_t next_sure_start(const struct hot_code *code, size_t from, uint64_t elf_addr)
{
    for (size_t i = from; i < code->place_count; i++) {
        // A caller's place is the last byte of its call.
        uint64_t start = code_address_offset(code->places[i].address) + !code->places[i].self_hits;
        if (start > elf_addr)
            return start;
    }
    return code->extent.end;
}

static void disassemble(struct disassembler *disassembler, const struct hot_code *code)
{
    uint64_t start = code->extent.start, size = MIN(code->extent.end - start, LONGEST_FUNCTION);
    AUTO(free) uint8_t *bytes = mem_alloc(size, 1);
    size = elf_image_read(code->module->image, start, bytes, size);
    size_t near = 0; // The first place that is not yet far behind.
    for (uint64_t at = start, next; at < start + size; at = next) {
        while (near < code->place_count &&
               code_address_offset(code->places[near].address) + CONTEXT_BYTES < at)
            near++;
        bool whole = size <= LONGEST_WHOLE_FUNCTION;
        if (!whole && near == code->place_count)
            break;
        const uint8_t *cursor = bytes + (at - start);
        size_t left = start + size - at;
        next = at;
        bool decoded = cs_disasm_iter(disassembler->capstone, &cursor, &left, &next,
                                      disassembler->instruction);
        if (!decoded)
            next = next_sure_start(code, near, at);
        if (whole || next + CONTEXT_BYTES > code_address_offset(code->places[near].address))
            write_instruction(disassembler, code, at, decoded ? disassembler->instruction : NULL);
    }
}

void add_disassembly(struct symbolizer *symbolizer)
{
    struct disassembler disassembler = { .builder = symbolizer->builder };
    if (!symbolizer->places.count ||
        cs_open(cpu.capstone_architecture, cpu.capstone_mode, &disassembler.capstone) != CS_ERR_OK)
        return;
    disassembler.instruction = cs_malloc(disassembler.capstone);

    AUTO(free) struct place *places =
        mem_copy(symbolizer->places.at, symbolizer->places.count, sizeof *places);
    qsort(places, symbolizer->places.count, sizeof *places, compare_places);
    AUTO(vec_deinit) hot_code_list functions = { 0 };
    group_by_function(symbolizer, places, &functions);
    vec_sort(&functions, compare_heat);
    vec_each (code, &functions)
        if (disassembler.written.count < MAX_INSTRUCTIONS &&
            hits_are_notable(symbolizer, code->total_hits) &&
            !elf_image_changed(code->module->image))
            disassemble(&disassembler, code);

    map_deinit(&disassembler.written);
    cs_free(disassembler.instruction, 1);
    cs_close(&disassembler.capstone);
}
