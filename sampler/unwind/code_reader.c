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
    struct value home[CPU_MAX_REGISTERS]; // Where the path saved what they held at its start.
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

static void load(struct path *path, unsigned number, struct value slot)
{
    struct value home = path->home[number];
    bool is_back = home.known && slot.known && home.base == slot.base && home.offset == slot.offset;
    path->slot[number] = slot;
    assign(path, number, (struct value){ is_back, number, 0 });
    path->overwritten &= ~register_bit(number);
    path->popped |= is_back ? 0 : register_bit(number);
}

static void pop(struct path *path, unsigned number)
{
    struct value slot = path->sp;
    path->sp.offset += WORD_BYTES;
    load(path, number, slot);
}

static void transfer(struct path *path, struct effect effect)
{
    const unsigned numbers[] = { effect.target, effect.second };
    struct value slot = value_of(path, effect.source, effect.value);
    if (effect.advance)
        assign(path, effect.source, value_of(path, effect.source, effect.advance));
    for (size_t i = 0; i < COUNT_OF(numbers); i++, slot.offset += WORD_BYTES) {
        if (numbers[i] == NO_REGISTER)
            continue;
        if (effect.kind == EFFECT_LOAD)
            load(path, numbers[i], slot);
        else if (!((path->popped | path->overwritten) & register_bit(numbers[i])) &&
                 !path->home[numbers[i]].known)
            path->home[numbers[i]] = slot;
    }
}

static void note_call(struct path *path)
{
    if (cpu.link_register)
        assign(path, cpu.link_register, (struct value){ 0 });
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
            return effect.source == cpu.link_register;
        case EFFECT_NONE:
            break;
        case EFFECT_CALL:
            path->sp_at_call = path->sp;
            note_call(path);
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
        case EFFECT_LOAD:
        case EFFECT_STORE:
            transfer(path, effect);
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
    int64_t frame_bytes = path->sp.offset + call_bytes() - sp_at_call.offset;
    return frame_bytes > 0 && frame_bytes % cpu.call_alignment == 0;
}

/** False if the path has lost what the link register held. */
static bool add_link_register(const struct path *path, struct rule *rule)
{
    struct value slot = path->slot[cpu.link_register];
    if (path->popped & register_bit(cpu.link_register))
        return slot.known && slot.base == rule->base &&
               rule_add_saved(rule, cpu.pc, slot.offset - rule->offset);
    return !(path->overwritten & register_bit(cpu.link_register));
}

static struct rule rule_of_path(const struct path *path, bool after_call)
{
    struct value sp_at_start = { after_call, cpu.sp, 0 };
    if (!path->sp.known || path->sp.offset != (int16_t)path->sp.offset ||
        !is_plausible(path, path->sp_at_call) || !is_plausible(path, sp_at_start))
        return (struct rule){ .kind = RULE_NONE };
    struct rule rule = rule_above_sp((int32_t)path->sp.offset);
    rule.base = (uint8_t)path->sp.base;
    if (cpu.link_register && !add_link_register(path, &rule))
        return (struct rule){ .kind = RULE_NONE };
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
    if (!cpu_open_disassembler(&search.capstone))
        return rule;
    search.instruction = cs_malloc(search.capstone);
    vec_push(&search.paths,
             (struct path){ runtime_addr, .sp = { true, cpu.sp, 0 }, .fp = { true, cpu.fp, 0 } });
    if (after_call)
        note_call(search.paths.at);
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

bool is_return_address(struct mapping_list mappings, pid_t tid, uint64_t value)
{
    value = cpu_plain_return_addr(value);
    const struct mapping *mapping = mapping_list_find(mappings, value);
    char code[8];
    return mapping &&
           cpu_ends_with_call(read_code(mapping, tid, value - sizeof code, code, sizeof code));
}

bool holds_return_address(struct mapping_list mappings, struct stack_memory *memory, uint64_t slot)
{
    uint64_t value = 0;
    return stack_memory_read(memory, slot, &value) &&
           is_return_address(mappings, memory->sample->tid, value);
}
