// Adds the instructions of the hottest functions to the profile.
#include <capstone.h>
#include <inttypes.h>

#include "symbols/locations.h"
#include "unwind/cpu.h"

enum {
    MAX_INSTRUCTIONS = 15000,
    // Of a longer function only the surroundings of its samples are kept.
    LONGEST_WHOLE_FUNCTION = 4 << 10,
    CONTEXT_BYTES = 48,
    LONGEST_FUNCTION = 1 << 20,
};

/** A function, or one piece of it, and the run of sorted locations that lie in it. */
struct hot_code {
    struct module *module;
    struct code_extent extent;
    function_id function;
    const struct location *locations;
    size_t location_count;
    uint64_t self_hits, total_hits;
};

typedef VEC(struct hot_code) hot_code_list;

struct disassembler {
    struct builder *builder;
    csh capstone;
    cs_insn *instruction;
    struct map written; // Copies of a binary share their functions' rows.
};

static int compare_locations(const void *a, const void *b)
{
    return COMPARE(((const struct location *)a)->address, ((const struct location *)b)->address);
}

static int compare_heat(const void *first, const void *second)
{
    const struct hot_code *a = first, *b = second;
    int order = COMPARE(b->self_hits, a->self_hits) ?: COMPARE(b->total_hits, a->total_hits);
    return order ?: compare_locations(a->locations, b->locations);
}

static void group_by_function(const struct locations *locations, const struct location *sorted,
                              hot_code_list *out)
{
    for (size_t i = 0; i < locations->all.count; i++) {
        const struct location *location = &sorted[i];
        if (!location->module || !location->module->has_code ||
            location->module->image->header.e_machine != cpu.elf_machine)
            continue;
        struct code_extent extent =
            module_extent(location->module, code_address_offset(location->address));
        if (extent.end <= extent.start)
            continue;
        if (!out->count || vec_last(out).module != location->module ||
            vec_last(out).extent.start != extent.start) {
            frame_id outermost = locations->frames.at[location->first_frame];
            vec_push(out, (struct hot_code){
                              .module = location->module,
                              .extent = extent,
                              .function = locations->builder->profile->frames.function[outermost],
                              .locations = location,
                          });
        }
        vec_last(out).location_count = (size_t)(location - vec_last(out).locations) + 1;
        vec_last(out).self_hits += location->self_hits;
        vec_last(out).total_hits += location->total_hits;
    }
}

/** " <name>" for a direct call or jump, as objdump adds it. The caller frees it. */
static char *describe_target(const struct hot_code *code, const cs_insn *instruction)
{
    struct effect effect = cpu_instruction_effect(instruction);
    uint64_t target = (uint64_t)effect.value;
    if (effect.kind != EFFECT_CALL && effect.kind != EFFECT_JUMP && effect.kind != EFFECT_BRANCH)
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
    for (size_t i = from; i < code->location_count; i++) {
        // A caller's location is the last byte of its call.
        uint64_t start =
            code_address_offset(code->locations[i].address) + !code->locations[i].self_hits;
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
    size_t near = 0; // The first location that is not yet far behind.
    for (uint64_t at = start, next; at < start + size; at = next) {
        while (near < code->location_count &&
               code_address_offset(code->locations[near].address) + CONTEXT_BYTES < at)
            near++;
        bool whole = size <= LONGEST_WHOLE_FUNCTION;
        if (!whole && near == code->location_count)
            break;
        const uint8_t *cursor = bytes + (at - start);
        size_t left = start + size - at;
        next = at;
        bool decoded = cs_disasm_iter(disassembler->capstone, &cursor, &left, &next,
                                      disassembler->instruction);
        if (!decoded)
            next = next_sure_start(code, near, at);
        if (whole || next + CONTEXT_BYTES > code_address_offset(code->locations[near].address))
            write_instruction(disassembler, code, at,
                              decoded && disassembler->instruction->id ? disassembler->instruction
                                                                       : NULL);
    }
}

void add_disassembly(const struct locations *locations)
{
    struct disassembler disassembler = { .builder = locations->builder };
    if (!locations->all.count || !cpu_open_disassembler(&disassembler.capstone))
        return;
    disassembler.instruction = cs_malloc(disassembler.capstone);
    const struct instruction_table *held = &locations->builder->profile->instructions;
    for (uint32_t row = 0; row < held->count; row++) // A profile that is named again has some.
        *map_slot(&disassembler.written, hash_combine(held->function[row], held->address[row])) = 1;

    AUTO(free) struct location *sorted =
        mem_copy(locations->all.at, locations->all.count, sizeof *sorted);
    qsort(sorted, locations->all.count, sizeof *sorted, compare_locations);
    AUTO(vec_deinit) hot_code_list functions = { 0 };
    group_by_function(locations, sorted, &functions);
    vec_sort(&functions, compare_heat);
    vec_each (code, &functions)
        if (disassembler.written.count < MAX_INSTRUCTIONS && code->total_hits &&
            hits_are_notable(locations, code->total_hits) &&
            !elf_image_changed(code->module->image))
            disassemble(&disassembler, code);

    map_deinit(&disassembler.written);
    cs_free(disassembler.instruction, 1);
    cs_close(&disassembler.capstone);
}
