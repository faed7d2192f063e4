#include "unwind/frame_size.h"

#include <capstone.h>

#include "unwind/rule.h"

enum { MAX_FUNCTION_BYTES = 1 << 18, MAX_FRAME_BYTES = 1 << 26, UNKNOWN = -1 };

/** There is one for each byte of the function, and one for its end. */
struct place {
    struct effect effect;
    uint8_t length; // 0 if no instruction starts here.
    bool is_reached;
    int64_t frame_bytes;
};

struct flow {
    const struct eh_frame_function *function;
    struct place *places;
    VEC(uint64_t) pending;
};

static bool computes_sp(struct effect effect)
{
    bool is_from_elsewhere = effect.source != cpu.sp && effect.source != cpu.fp;
    return effect.target == cpu.sp &&
           (effect.kind == EFFECT_WRITE || (effect.kind == EFFECT_COPY && is_from_elsewhere));
}

/** False unless it is all code, and nothing in it gives the stack pointer a computed value. */
static bool decode(const struct elf_image *image, struct flow *flow)
{
    uint64_t start = flow->function->start, next = start;
    size_t wanted = flow->function->end - start;
    AUTO(free) char *bytes = mem_alloc(wanted + 1, 1);
    size_t left = elf_image_read(image, start, bytes, wanted);
    csh capstone;
    if (left < wanted || !cpu_open_disassembler(&capstone))
        return false;
    cs_insn *instruction = cs_malloc(capstone);
    bool is_fixed = true;
    for (const uint8_t *code = (uint8_t *)bytes;
         is_fixed && cs_disasm_iter(capstone, &code, &left, &next, instruction);) {
        struct effect effect = cpu_instruction_effect(instruction);
        flow->places[instruction->address - start] =
            (struct place){ .effect = effect, .length = (uint8_t)instruction->size };
        is_fixed = !computes_sp(effect);
    }
    cs_free(instruction, 1);
    cs_close(&capstone);
    return is_fixed && !left;
}

/** False if another way came there with another size. */
static bool arrive(struct flow *flow, uint64_t elf_addr, int64_t frame_bytes)
{
    if (elf_addr < flow->function->start || elf_addr > flow->function->end)
        return true;
    struct place *place = &flow->places[elf_addr - flow->function->start];
    if (place->is_reached)
        return place->frame_bytes == frame_bytes || elf_addr == flow->function->end;
    place->is_reached = true;
    place->frame_bytes = frame_bytes;
    vec_push(&flow->pending, elf_addr);
    return frame_bytes >= 0 && frame_bytes < MAX_FRAME_BYTES;
}

static bool go_on(struct flow *flow, uint64_t elf_addr)
{
    const struct place *place = &flow->places[elf_addr - flow->function->start];
    struct effect effect = place->effect;
    int64_t bytes = place->frame_bytes;
    uint64_t next = elf_addr + place->length, target = (uint64_t)effect.value;
    bool is_inside = target < flow->function->end;
    switch (effect.kind) {
    case EFFECT_UNKNOWN:
    case EFFECT_RETURN:
    case EFFECT_LEAVE:
        return true;
    case EFFECT_JUMP:
        return !is_inside || arrive(flow, target, bytes);
    case EFFECT_BRANCH:
        return (!is_inside || arrive(flow, target, bytes)) && arrive(flow, next, bytes);
    case EFFECT_POP:
        return arrive(flow, next, bytes - WORD_BYTES);
    case EFFECT_LOAD:
    case EFFECT_STORE:
        return arrive(flow, next, bytes - (effect.source == cpu.sp ? effect.advance : 0));
    case EFFECT_COPY:
        if (effect.target == cpu.sp) // From the frame pointer, it begins to return.
            return effect.source != cpu.sp || arrive(flow, next, bytes - effect.value);
        break;
    case EFFECT_NONE:
    case EFFECT_CALL:
    case EFFECT_WRITE:
        break;
    }
    return arrive(flow, next, bytes);
}

int32_t frame_size_at(const struct elf_image *image, const struct eh_frame_function *function,
                      uint64_t elf_addr)
{
    uint64_t length = function->end - function->start, offset = elf_addr - function->start;
    if (length > MAX_FUNCTION_BYTES || offset > length)
        return UNKNOWN;
    AUTO(free) struct place *places = NEW_ARRAY(struct place, length + 1);
    struct flow flow = { .function = function, .places = places };
    bool is_fixed = decode(image, &flow) && arrive(&flow, function->start, 0);
    while (is_fixed && flow.pending.count)
        is_fixed = go_on(&flow, vec_pop(&flow.pending));
    vec_deinit(&flow.pending);
    return is_fixed && places[offset].is_reached ? (int32_t)places[offset].frame_bytes : UNKNOWN;
}
