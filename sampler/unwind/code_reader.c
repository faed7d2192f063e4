#include "unwind/code_reader.h"

#include <capstone.h>

enum {
    MAX_INSTRUCTIONS = 2000,
    MAX_OFFSET = 1 << 24,
    BLOCK_BYTES = 1024,
    LONGEST_INSTRUCTION = 16
};

/** A register's value, in terms of the registers where the path began. */
struct value {
    bool known;
    unsigned base;
    int64_t offset;
};

/** One way through the code. */
struct path {
    uint64_t runtime_addr;
    struct value sp, fp;
    struct value sp_at_call; // At the last call on it, if any.
    uint64_t popped, overwritten;
    struct value slot[CPU_MAX_REGISTERS]; // Of those that were popped.
};

struct search {
    const struct mapping *mapping;
    pid_t tid;
    csh capstone;
    cs_insn *instruction;
    VEC(struct path) paths; // Branches that are still to be tried.
    struct map visited;
    uint8_t block[BLOCK_BYTES];
    uint64_t block_start;
    size_t block_length;
};

static struct effect read_instruction(struct search *search, struct path *path)
{
    uint64_t offset = path->runtime_addr - search->block_start;
    if (offset >= search->block_length || search->block_length - offset < LONGEST_INSTRUCTION) {
        search->block_start = path->runtime_addr;
        search->block_length = read_code(search->mapping, search->tid, path->runtime_addr,
                                         (char *)search->block, BLOCK_BYTES)
                                   .length;
        offset = 0;
    }
    const uint8_t *code = search->block + offset;
    size_t length = search->block_length - offset;
    if (!cs_disasm_iter(search->capstone, &code, &length, &path->runtime_addr, search->instruction))
        return (struct effect){ .kind = EFFECT_UNKNOWN };
    return cpu_instruction_effect(search->instruction);
}

static struct value value_of(const struct path *path, unsigned number, int64_t addend)
{
    bool untouched = !((path->popped | path->overwritten) & register_bit(number));
    struct value value = number == cpu.sp   ? path->sp
                         : number == cpu.fp ? path->fp
                                            : (struct value){ untouched, number, 0 };
    value.known &= addend > -MAX_OFFSET && addend < MAX_OFFSET;
    value.offset += value.known ? addend : 0;
    return value;
}

static void assign(struct path *path, unsigned number, struct value value)
{
    if (number == cpu.sp)
        path->sp = value;
    else if (number == cpu.fp)
        path->fp = value;
    path->overwritten |= register_bit(number);
    path->popped &= ~register_bit(number);
}

static void pop(struct path *path, unsigned number)
{
    path->slot[number] = path->sp;
    path->sp.offset += WORD_BYTES;
    assign(path, number, (struct value){ 0 });
    path->overwritten &= ~register_bit(number);
    path->popped |= register_bit(number);
}

/** True if the path comes to a return. */
static bool follow(struct search *search, struct path *path)
{
    while (search->visited.count < MAX_INSTRUCTIONS &&
           !(*map_slot(&search->visited, path->runtime_addr))++) {
        struct effect effect = read_instruction(search, path);
        switch (effect.kind) {
        case EFFECT_UNKNOWN:
            return false;
        case EFFECT_RETURN:
            return true;
        case EFFECT_NONE:
            break;
        case EFFECT_CALL:
            path->sp_at_call = path->sp;
            break;
        case EFFECT_BRANCH:
            vec_push(&search->paths, *path);
            vec_last(&search->paths).runtime_addr = (uint64_t)effect.value;
            break;
        case EFFECT_JUMP:
            path->runtime_addr = (uint64_t)effect.value;
            break;
        case EFFECT_LEAVE:
            path->sp = path->fp;
            pop(path, cpu.fp);
            break;
        case EFFECT_POP:
            pop(path, effect.target);
            break;
        case EFFECT_COPY:
            assign(path, effect.target, value_of(path, effect.source, effect.value));
            break;
        case EFFECT_WRITE:
            assign(path, effect.target, (struct value){ 0 });
            break;
        }
    }
    return false;
}

/**
 * After a call that never returns, a path runs on through the next function, and comes to a return
 * with the stack as it was at the call. A frame that can make calls never looks like that.
 */
static bool is_plausible(const struct path *path, struct value sp_at_call)
{
    if (!sp_at_call.known || sp_at_call.base != path->sp.base)
        return true;
    int64_t frame_bytes = path->sp.offset + WORD_BYTES - sp_at_call.offset;
    return frame_bytes > 0 && frame_bytes % cpu.call_alignment == 0;
}

static struct rule rule_of_path(const struct path *path, bool after_call)
{
    struct value sp_at_start = { after_call, cpu.sp, 0 };
    if (!path->sp.known || path->sp.offset != (int16_t)path->sp.offset ||
        !is_plausible(path, path->sp_at_call) || !is_plausible(path, sp_at_start))
        return (struct rule){ .kind = RULE_NONE };
    struct rule rule = rule_above_sp((int32_t)path->sp.offset);
    rule.base = (uint8_t)path->sp.base;
    rule.clobbers = path->overwritten & cpu.preserved_registers;
    rule.keeps_fp = !((path->overwritten | path->popped) & register_bit(cpu.fp)) ||
                    (path->popped & register_bit(cpu.fp) && path->slot[cpu.fp].known &&
                     path->slot[cpu.fp].base == rule.base);
    for (unsigned number = 0; number < cpu.register_count; number++) {
        struct value slot = path->slot[number];
        if (path->popped & cpu.preserved_registers & register_bit(number))
            rule.clobbers |= !slot.known || slot.base != rule.base ||
                             !rule_add_saved(&rule, number, slot.offset - rule.offset);
    }
    return rule;
}

struct rule rule_from_code(const struct mapping *mapping, pid_t tid, uint64_t runtime_addr,
                           bool after_call)
{
    struct rule rule = { .kind = RULE_NONE };
    struct search search = { .mapping = mapping, .tid = tid };
    if (cs_open(cpu.capstone_architecture, cpu.capstone_mode, &search.capstone) != CS_ERR_OK)
        return rule;
    cs_option(search.capstone, CS_OPT_DETAIL, CS_OPT_ON);
    search.instruction = cs_malloc(search.capstone);
    vec_push(&search.paths,
             (struct path){ runtime_addr, .sp = { true, cpu.sp, 0 }, .fp = { true, cpu.fp, 0 } });
    while (search.paths.count && rule.kind == RULE_NONE) {
        struct path path = vec_pop(&search.paths);
        if (follow(&search, &path))
            rule = rule_of_path(&path, after_call);
    }
    vec_deinit(&search.paths);
    map_deinit(&search.visited);
    cs_free(search.instruction, 1);
    cs_close(&search.capstone);
    return rule;
}

struct slice read_code(const struct mapping *mapping, pid_t tid, uint64_t runtime_addr, char *out,
                       size_t length)
{
    const struct elf_image *image = mapping->binary->image;
    return (struct slice){ out,
                           image ? elf_image_read(image, runtime_addr - mapping->bias, out, length)
                                 : read_process_memory(tid, runtime_addr, out, length) };
}

bool holds_return_address(struct mapping_list mappings, struct stack_memory *memory, uint64_t slot)
{
    uint64_t value = 0;
    const struct mapping *mapping =
        stack_memory_read(memory, slot, &value) ? mapping_list_find(mappings, value) : NULL;
    char code[8];
    return mapping && cpu_ends_with_call(read_code(mapping, memory->sample->tid,
                                                   value - sizeof code, code, sizeof code));
}
