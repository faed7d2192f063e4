// Reads aarch64 machine code. Instructions are decoded from their bits, since capstone 4 does not
// know those of branch protection, nor the atomic ones.
#include "unwind/rule.h"

#if defined(__aarch64__)

#include <capstone.h>

#include "fireside/base/cursor.h"

enum { X16 = 16, X17, FP = 29, LR, SP, INSTRUCTION_BYTES = 4 };

// Whole instructions.
#define SVC 0xd4000001
#define NUMBER_IS_SIGRETURN 0xd2801168 // mov x8, #139
#define NUMBER_IS_CLONE 0xd2801b88     // mov x8, #220
#define NUMBER_IS_CLONE3 0xd2803668    // mov x8, #435
#define COMPARE_X0_WITH_0 0xf100001f
#define BTI_C 0xd503245f
#define FP_FROM_SP 0x910003fd

/** 0, which is no instruction, outside the code. */
static uint32_t word_at(struct slice code, size_t offset)
{
    return (uint32_t)bytes_unsigned(code, offset, INSTRUCTION_BYTES);
}

static unsigned bits(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((1U << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned first, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return (bits(word, first, count) ^ sign) - sign;
}

/** In most operands, 31 is the zero register and not the stack pointer. */
static unsigned data_register(uint32_t word, unsigned first)
{
    return bits(word, first, 5) == SP ? NO_REGISTER : bits(word, first, 5);
}

static struct effect writes(unsigned target)
{
    return (struct effect){ target == NO_REGISTER ? EFFECT_NONE : EFFECT_WRITE, .target = target };
}

static struct effect goes_to(enum effect_kind kind, uint64_t address, int64_t instructions)
{
    return (struct effect){ kind, .value = (int64_t)address + instructions * INSTRUCTION_BYTES };
}

static struct effect effect_of_branch_by_register(uint32_t word)
{
    enum { BR, BLR, RET };
    unsigned operation = bits(word, 21, 3), source = bits(word, 5, 5);
    if (operation == BLR)
        return (struct effect){ .kind = EFFECT_CALL };
    if (operation == RET) // retaa and retab name no register.
        return (struct effect){ EFFECT_RETURN, .source = source == SP ? LR : source };
    // Stubs and tail calls go through these two.
    if (operation == BR && (source == X16 || source == X17))
        return (struct effect){ EFFECT_RETURN, .source = LR };
    return (struct effect){ .kind = EFFECT_UNKNOWN };
}

static struct effect effect_of_control(uint32_t word, uint64_t address)
{
    if ((word & 0x7c000000) == 0x14000000) // b, bl
        return goes_to(word >> 31 ? EFFECT_CALL : EFFECT_JUMP, address, signed_bits(word, 0, 26));
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) // b.cond, cbz
        return goes_to(EFFECT_BRANCH, address, signed_bits(word, 5, 19));
    if ((word & 0x7e000000) == 0x36000000) // tbz
        return goes_to(EFFECT_BRANCH, address, signed_bits(word, 5, 14));
    if ((word & 0xfe000000) == 0xd6000000)
        return effect_of_branch_by_register(word);
    if ((word & 0xffc00000) == 0xd5000000) // Hints, barriers, msr and mrs.
        return writes(bits(word, 21, 1) ? data_register(word, 0) : NO_REGISTER);
    return (struct effect){ .kind = word == SVC ? EFFECT_NONE : EFFECT_UNKNOWN };
}

static struct effect effect_of_transfer(uint32_t word)
{
    enum { AFTER = 1, BEFORE = 3 }; // When the base is moved, if it is.
    bool is_vector = bits(word, 26, 1), loads = bits(word, 22, 1);
    unsigned size = word >> 30, indexing = 0;
    struct effect effect = { loads ? EFFECT_LOAD : EFFECT_STORE, data_register(word, 0),
                             .source = bits(word, 5, 5), .second = NO_REGISTER };
    bool is_whole_register = !is_vector && size == 3;
    if ((word & 0x3a000000) == 0x28000000) { // ldp, stp
        is_whole_register = !is_vector && size == 2;
        indexing = bits(word, 23, 2);
        effect.second = data_register(word, 10);
        effect.value = signed_bits(word, 15, 7) * (4 << (is_vector ? size : size >> 1));
    } else if ((word & 0x3b200000) == 0x38000000) { // ldr and str with a signed offset
        indexing = bits(word, 10, 2);
        effect.value = signed_bits(word, 12, 9);
    } else if ((word & 0x3b000000) == 0x39000000) { // The same with an unsigned one.
        effect.value = (int64_t)bits(word, 10, 12) << size;
    } else if ((word & 0xbe800000) == 0x0c800000) { // ld1 and its kin, moving the base.
        return writes(effect.source);
    } else {
        return writes(loads && !is_vector ? effect.target : NO_REGISTER);
    }
    effect.advance = indexing == AFTER || indexing == BEFORE ? effect.value : 0;
    effect.value = indexing == AFTER ? 0 : effect.value;
    if (!is_whole_register && !effect.advance)
        return writes(loads && !is_vector ? effect.target : NO_REGISTER);
    if (!is_whole_register)
        effect.target = effect.second = NO_REGISTER;
    return effect;
}

static struct effect effect_of_arithmetic(uint32_t word)
{
    unsigned target = bits(word, 0, 5);
    if ((word & 0xbf800000) == 0x91000000) { // add or sub of a constant, which mov from sp is too
        int64_t amount = (int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1);
        return (struct effect){ EFFECT_COPY, target, bits(word, 5, 5),
                                .value = bits(word, 30, 1) ? -amount : amount };
    }
    if ((word & 0xffe0ffe0) == 0xaa0003e0 && target != SP && bits(word, 16, 5) != SP) // mov
        return (struct effect){ EFFECT_COPY, target, .source = bits(word, 16, 5) };
    bool may_write_sp = (word & 0x3fe00000) == 0x0b200000 || // add or sub of an extended register
                        ((word & 0x1f800000) == 0x12000000 && bits(word, 29, 2) != 3); // and, orr
    return writes(may_write_sp ? target : data_register(word, 0));
}

static struct effect effect_of(uint32_t word, uint64_t address)
{
    if ((word & 0x1c000000) == 0x14000000)
        return effect_of_control(word, address);
    if ((word & 0x0a000000) == 0x08000000)
        return effect_of_transfer(word);
    if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        return effect_of_arithmetic(word);
    if ((word & 0xffe0f800) == 0x04205000) // addvl, by the length of an SVE vector
        return writes(bits(word, 0, 5));
    return (struct effect){ .kind = word >> 16 ? EFFECT_NONE : EFFECT_UNKNOWN }; // udf
}

bool cpu_open_disassembler(size_t *capstone)
{
    if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, capstone) != CS_ERR_OK)
        return false;
    cs_option(*capstone, CS_OPT_SKIPDATA, CS_OPT_ON);
    return true;
}

struct effect cpu_instruction_effect(const cs_insn *instruction)
{
    struct slice code = { (const char *)instruction->bytes, instruction->size };
    return effect_of(word_at(code, 0), instruction->address);
}

size_t cpu_bytes_since_write(struct slice code, unsigned number)
{
    for (size_t back = INSTRUCTION_BYTES; back <= code.length; back += INSTRUCTION_BYTES) {
        struct effect effect = effect_of(word_at(code, code.length - back), 0);
        bool moves_base = effect.advance && effect.source == number;
        switch (effect.kind) {
        case EFFECT_LOAD:
            if (moves_base || effect.target == number || effect.second == number)
                return back;
            break;
        case EFFECT_STORE:
            if (moves_base)
                return back;
            break;
        case EFFECT_COPY:
        case EFFECT_WRITE:
            if (effect.target == number)
                return back;
            break;
        case EFFECT_NONE:
            break;
        default:
            return 0;
        }
    }
    return 0;
}

static bool pushes_16_bytes(uint32_t word)
{
    struct effect effect = effect_of(word, 0);
    return effect.kind == EFFECT_STORE && effect.source == SP && effect.advance == -16;
}

unsigned cpu_plt_frame_bytes(struct slice section, uint64_t offset)
{
    // To bind lazily a stub jumps to the header, which pushes two registers.
    enum { HEADER_BYTES = 32 };
    size_t push = word_at(section, 0) == BTI_C ? INSTRUCTION_BYTES : 0;
    return offset > push && offset < HEADER_BYTES && pushes_16_bytes(word_at(section, push)) ? 16
                                                                                             : 0;
}

uint64_t cpu_plt_slot(struct slice code, uint64_t elf_addr)
{
    size_t at = word_at(code, 0) == BTI_C ? INSTRUCTION_BYTES : 0;
    uint32_t page = word_at(code, at), load = word_at(code, at + INSTRUCTION_BYTES);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0; // It is not adrp x16, PAGE; ldr x17, [x16, #OFFSET].
    int64_t pages = signed_bits(page, 5, 19) * 4 + bits(page, 29, 2);
    return ((elf_addr + at) & ~UINT64_C(0xfff)) + (uint64_t)pages * 0x1000 +
           (uint64_t)bits(load, 10, 12) * WORD_BYTES;
}

uint64_t cpu_jump_target(struct slice code, uint64_t elf_addr)
{
    size_t at = word_at(code, 0) == BTI_C ? INSTRUCTION_BYTES : 0;
    struct effect effect = effect_of(word_at(code, at), elf_addr + at);
    return effect.kind == EFFECT_JUMP ? (uint64_t)effect.value : 0;
}

int cpu_frameless_bytes(struct slice code)
{
    uint32_t word = word_at(code, 0);
    struct effect effect = effect_of(word, 0);
    // pacia and its kin sign the link register before a frame is made, and check it afterwards.
    if ((word & 0xffffff1f) == 0xd503231f || (word & 0xffffff3f) == 0xd503241f || // or bti
        (effect.kind == EFFECT_RETURN && bits(word, 22, 1)) ||
        (pushes_16_bytes(word) && effect.second == LR))
        return 0;
    return word == FP_FROM_SP ? 16 : -1;
}

static struct effect last_effect(struct slice code, uint64_t next)
{
    return effect_of(word_at(code, code.length - INSTRUCTION_BYTES), next - INSTRUCTION_BYTES);
}

bool cpu_ends_with_call(struct slice code)
{
    return last_effect(code, 0).kind == EFFECT_CALL;
}

uint64_t cpu_call_target(struct slice code, uint64_t next)
{
    struct effect effect = last_effect(code, next);
    return effect.kind == EFFECT_CALL && next % INSTRUCTION_BYTES == 0 ? (uint64_t)effect.value : 0;
}

bool cpu_is_clone_tail(struct slice code, size_t offset)
{
    // mov x8, #clone; svc; cmp x0, #0; b.eq child
    for (size_t back = 2; back <= 3; back++) {
        size_t at = offset - back * INSTRUCTION_BYTES;
        if ((word_at(code, at) == NUMBER_IS_CLONE || word_at(code, at) == NUMBER_IS_CLONE3) &&
            word_at(code, at + 4) == SVC && word_at(code, at + 8) == COMPARE_X0_WITH_0)
            return true;
    }
    return false;
}

bool cpu_is_signal_return(struct slice code, size_t offset)
{
    // The byte before it, which stands for a handler's return address, or either instruction.
    const size_t starts[] = { offset + 1, offset, offset - INSTRUCTION_BYTES };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (word_at(code, starts[i]) == NUMBER_IS_SIGRETURN &&
            word_at(code, starts[i] + INSTRUCTION_BYTES) == SVC)
            return true;
    return false;
}

void cpu_go_rule(int32_t frame_bytes, bool is_injected, struct rule *out)
{
    // The link register is at the stack pointer, and the caller's frame pointer is just below it.
    enum { INJECTED_BYTES = 16 }; // Where the runtime's signal handler kept the link register.
    *out = rule_above_sp(frame_bytes + (is_injected ? INJECTED_BYTES : 0));
    out->saves_below_sp = true;
    out->interrupted = is_injected;
    if (is_injected)
        rule_add_saved(out, LR, -INJECTED_BYTES);
    if (frame_bytes > 0) {
        out->clobbers = true;
        rule_add_saved(out, cpu.pc, -out->offset);
        rule_add_saved(out, FP, -out->offset - WORD_BYTES);
    }
}

#endif
