#include "unwind/unwind.h"

#include "fireside/profile/profile.h"
#include "unwind/code_reader.h"
#include "unwind/frame_size.h"
#include "unwind/go_frames.h"
#include "unwind/jit_frames.h"
#include "unwind/rule_source.h"

// Naming adds inlined frames, and the whole must stay within the profile's limit.
enum { MAX_FRAMES = PROFILE_MAX_DEPTH / 4, MAX_CHECKED_MAPPINGS = 16 };

struct unwinder {
    struct mapping_table *processes;
    struct stepper *stepper;
    VEC(struct rule_source *) sources; // By binary, loaded when first needed.
    struct map rule_of_address;        // To an index in `rules`.
    struct map rule_of_code;          // The same, for those read from the code at an exact address.
    struct map frame_size_of_address; // Plus 2, so that one which is unknown is 1.
    VEC(struct rule) rules;
    struct jit_methods jit;
    VEC(code_address) frames;
    VEC(uint64_t) stack_pointers;
    struct stack_memory memory;
};

/** The state of one sample's unwinding. */
struct walk {
    struct registers registers;
    struct mapping_list mappings;
    const struct mapping *mapping; // That of the current frame.
    bool interrupted;              // The frame's address is exact, and no return address.
    bool has_lost_sp;              // It is only the lowest that it can be.
    enum stack_end end;
    bool mappings_in_doubt;
    const struct mapping *checked[MAX_CHECKED_MAPPINGS];
    size_t checked_count;
};

struct unwinder *unwinder_create(struct mapping_table *processes)
{
    struct unwinder *unwinder = NEW(struct unwinder);
    unwinder->processes = processes;
    unwinder->stepper = stepper_create();
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    vec_each (source, &unwinder->sources)
        rule_source_destroy(*source);
    vec_deinit(&unwinder->sources);
    map_deinit(&unwinder->rule_of_address);
    map_deinit(&unwinder->rule_of_code);
    map_deinit(&unwinder->frame_size_of_address);
    vec_deinit(&unwinder->rules);
    jit_methods_deinit(&unwinder->jit);
    vec_deinit(&unwinder->frames);
    vec_deinit(&unwinder->stack_pointers);
    stepper_destroy(unwinder->stepper);
    free(unwinder);
}

static struct rule_source *source_of(struct unwinder *unwinder, const struct binary *binary)
{
    if (binary->id >= unwinder->sources.count)
        vec_resize(&unwinder->sources, binary->id + 1);
    struct rule_source **source = &unwinder->sources.at[binary->id];
    if (!*source && binary->image && binary->image->header.e_machine == cpu.elf_machine &&
        !elf_image_changed(binary->image))
        *source = rule_source_create(binary->image);
    return *source;
}

static const struct rule no_rule = { .kind = RULE_NONE };

const struct rule *unwinder_rule(const struct unwinder *unwinder, code_address frame)
{
    const uint64_t *index = map_find(&unwinder->rule_of_address, frame);
    return index ? &unwinder->rules.at[*index] : &no_rule;
}

static const struct rule *rule_at(struct unwinder *unwinder, const struct mapping *mapping,
                                  code_address address)
{
    const uint64_t *index = map_find(&unwinder->rule_of_address, address);
    if (index)
        return &unwinder->rules.at[*index];
    struct rule_source *source = source_of(unwinder, mapping->binary);
    if (!source)
        return &no_rule;
    *map_slot(&unwinder->rule_of_address, address) = unwinder->rules.count;
    vec_push(&unwinder->rules, rule_source_find(source, unwinder->stepper, mapping->bias,
                                                code_address_offset(address)));
    return &vec_last(&unwinder->rules);
}

static bool stop(struct walk *walk, enum stack_end end)
{
    walk->end = end;
    return false;
}

static inline bool apply_offsets(struct walk *walk, struct stack_memory *memory,
                                 const struct rule *rule)
{
    struct registers *registers = &walk->registers;
    uint64_t needed = register_bit(rule->base) |
                      (rule->returns_by_register ? register_bit(rule->return_register) : 0);
    if ((registers->known & needed) != needed)
        return stop(walk, STACK_CUT_NO_REGISTER);
    uint64_t sp = registers->value[cpu.sp];
    uint64_t frame = registers->value[rule->base] + (uint64_t)rule->offset;
    if (frame < sp || (frame == sp && !rule->returns_by_register))
        return stop(walk, STACK_CUT_UNREADABLE);
    if (rule->returns_by_register)
        registers->value[cpu.pc] = registers->value[rule->return_register];

    uint64_t kept = rule->clobbers ? (uint64_t)rule->keeps_fp << cpu.fp : cpu.preserved_registers;
    uint64_t known = registers->known & kept;
    for (unsigned i = 0; i < rule->saved_count; i++) {
        unsigned number = rule->saved[i].number;
        uint64_t slot = frame + (uint64_t)(rule->saved[i].word * WORD_BYTES);
        // An epilogue has popped it, so the register has its value back.
        if (slot < sp && !rule->saves_below_sp)
            continue;
        if (stack_memory_read(memory, slot, &registers->value[number]))
            known |= register_bit(number);
        else
            known &= ~register_bit(number);
    }
    uint64_t slot = frame + (uint64_t)(rule->return_word * WORD_BYTES);
    if (!rule->returns_by_register && !stack_memory_read(memory, slot, &registers->value[cpu.pc]))
        return stop(walk, stack_memory_diagnose(memory, slot));
    registers->value[cpu.pc] = cpu_plain_return_addr(registers->value[cpu.pc]);
    registers->value[cpu.sp] = frame;
    registers->known = known | register_bit(cpu.sp) | register_bit(cpu.pc);
    return true;
}

static bool apply_signal_frame(struct walk *walk, struct stack_memory *memory)
{
    struct registers *registers = &walk->registers;
    uint64_t slot = registers->value[cpu.sp] + cpu.signal_registers_offset;
    for (unsigned number = 0; number < cpu.register_count; number++, slot += WORD_BYTES)
        if (!stack_memory_read(memory, slot, &registers->value[number]))
            return stop(walk, stack_memory_diagnose(memory, slot));
    registers->known = register_bit(cpu.register_count) - 1;
    return walk->interrupted = true;
}

/** Makes a rule go by the frame pointer, which points to where it and the return address are saved.
 */
static bool rebase_on_fp(struct rule *rule)
{
    for (unsigned i = 0; i < rule->saved_count && !rule->returns_by_register; i++) {
        if (rule->saved[i].number == cpu.fp && rule->saved[i].word + 1 == rule->return_word) {
            rule->base = (uint8_t)cpu.fp;
            rule->offset = -rule->saved[i].word * WORD_BYTES;
            return true;
        }
    }
    return false;
}

/** Makes a rule that goes by the frame pointer go by the stack pointer, if its frame is fixed. */
static bool rebase_on_sp(struct unwinder *unwinder, const struct walk *walk, code_address address,
                         struct rule *rule)
{
    const struct mapping *mapping = walk->mapping;
    const struct rule_source *source = source_of(unwinder, mapping->binary);
    uint64_t *size = map_slot(&unwinder->frame_size_of_address, address);
    struct eh_frame_function function;
    if (!*size && source &&
        eh_frame_find(&source->eh_frame, code_address_offset(address), &function))
        *size = 2 + (uint64_t)frame_size_at(source->image, &function,
                                            walk->registers.value[cpu.pc] - mapping->bias);
    if (*size < 2 || rule->returns_by_register)
        return false;
    rule->base = (uint8_t)cpu.sp;
    rule->offset = (int32_t)*size - 2 + call_bytes();
    uint64_t above_sp = (uint64_t)(rule->offset + (int64_t)rule->return_word * WORD_BYTES);
    return holds_return_address(walk->mappings, &unwinder->memory,
                                walk->registers.value[cpu.sp] + above_sp);
}

static bool apply_expression(struct unwinder *unwinder, struct walk *walk, code_address address)
{
    struct step_site site;
    if (!rule_source_site(source_of(unwinder, walk->mapping->binary), walk->mapping->bias,
                          code_address_offset(address), &site))
        return stop(walk, STACK_CUT_NO_RULE);
    return stepper_step(unwinder->stepper, &site, &unwinder->memory, &walk->registers, &walk->end);
}

/** Generated code is replaced in place, so its rule is kept under the code as well as the address.
 */
static uint64_t key_of_code(const struct unwinder *unwinder, const struct walk *walk,
                            code_address address)
{
    char bytes[32];
    if (walk->mapping->binary->image)
        return address;
    struct slice code = read_code(walk->mapping, unwinder->memory.sample->tid,
                                  walk->registers.value[cpu.pc], bytes, sizeof bytes);
    return code.length ? hash_combine(address, hash_bytes(code.at, code.length)) : address;
}

static struct rule checked_rule_from_code(struct unwinder *unwinder, struct walk *walk,
                                          code_address address)
{
    // A call's last byte can be the first of no other instruction, so one key serves both kinds.
    uint64_t *slot = map_slot(&unwinder->rule_of_code, key_of_code(unwinder, walk, address));
    if (!*slot) {
        vec_push(&unwinder->rules,
                 rule_from_code(walk->mapping, unwinder->memory.sample->tid,
                                walk->registers.value[cpu.pc], !walk->interrupted));
        *slot = unwinder->rules.count;
    }
    uint64_t index = *slot;
    *map_slot(&unwinder->rule_of_code, address) = index; // For when the process has gone.
    struct rule rule = unwinder->rules.at[index - 1];
    // No compiler vouches for this rule, so what it finds must follow a call.
    const struct registers *registers = &walk->registers;
    unsigned source = rule.returns_by_register ? rule.return_register : rule.base;
    uint64_t value = registers->value[source];
    uint64_t slot_offset = (uint64_t)(rule.offset + (int64_t)rule.return_word * WORD_BYTES);
    if (registers->known & register_bit(source) &&
        !(rule.returns_by_register
              ? is_return_address(walk->mappings, unwinder->memory.sample->tid, value)
              : holds_return_address(walk->mappings, &unwinder->memory, value + slot_offset))) {
        // Generated code may have been called from more of it, in a mapping that is not yet known.
        walk->mappings_in_doubt |= rule.kind != RULE_NONE && !walk->mapping->binary->image;
        rule.kind = RULE_NONE;
    }
    return rule;
}

static struct rule rule_without_tables(struct unwinder *unwinder, struct walk *walk,
                                       code_address address)
{
    unsigned methods = jit_unwinding_methods(&unwinder->jit, walk->mappings, walk->mapping);
    struct rule rule = { .kind = RULE_NONE };
    if (methods & JIT_BY_CODE || (!methods && source_of(unwinder, walk->mapping->binary)))
        rule = checked_rule_from_code(unwinder, walk, address);
    if (rule.kind == RULE_NONE && methods & JIT_BY_FRAME_POINTER)
        rule = jit_rule(walk->mappings, walk->mapping, &unwinder->memory, &walk->registers,
                        walk->interrupted);
    return rule;
}

static enum stack_end follow_go_switch(struct unwinder *unwinder, const struct walk *walk,
                                       code_address address)
{
    binary_id binary = code_address_binary(address);
    code_address callee = unwinder->frames.count > 1 ? (&vec_last(&unwinder->frames))[-1] : 0;
    struct go_switch from = { &source_of(unwinder, walk->mapping->binary)->go, walk->mapping,
                              &walk->registers, code_address_offset(address),
                              code_address_binary(callee) == binary ? code_address_offset(callee)
                                                                    : 0 };
    AUTO(vec_deinit) go_callers callers = { 0 };
    enum stack_end end = go_follow_switch(&from, &unwinder->memory, &callers);
    vec_each (caller, &callers) {
        vec_push(&unwinder->frames, code_address_make(binary, *caller));
        vec_push(&unwinder->stack_pointers, walk->registers.value[cpu.sp]);
    }
    return end;
}

/** Moves to the caller of the frame at `address`. False, with the reason set, if there is none. */
static bool step(struct unwinder *unwinder, struct walk *walk, code_address address)
{
    const struct rule *rule = rule_at(unwinder, walk->mapping, address);
    struct rule made;
    switch ((enum rule_kind)rule->kind) {
    case RULE_OFFSETS:
        break;
    case RULE_OUTERMOST:
        return stop(walk, STACK_WHOLE);
    case RULE_OTHER_STACK:
        return stop(walk, follow_go_switch(unwinder, walk, address));
    case RULE_EXPRESSION:
        walk->interrupted = rule->interrupted;
        return apply_expression(unwinder, walk, address);
    case RULE_SIGNAL_RETURN:
        return walk->has_lost_sp ? stop(walk, STACK_CUT_NO_RULE)
                                 : apply_signal_frame(walk, &unwinder->memory);
    case RULE_CLONE_TAIL:
        if (cpu_is_clone_child(&walk->registers))
            return stop(walk, STACK_WHOLE);
        made = rule_above_sp(0);
        rule = &made;
        break;
    case RULE_CONTEXT_START:
        if (!walk->interrupted) {
            vec_last(&unwinder->frames)++;
            return stop(walk, STACK_WHOLE);
        }
        __attribute__((fallthrough));
    case RULE_NONE:
        made = rule_without_tables(unwinder, walk, address);
        if (made.kind == RULE_NONE)
            return stop(walk, STACK_CUT_NO_RULE);
        rule = &made;
        break;
    }
    if (walk->has_lost_sp && rule->base == cpu.sp) {
        made = *rule;
        if (!rebase_on_fp(&made))
            return stop(walk, STACK_CUT_NO_RULE);
        rule = &made;
    } else if (rule->base == cpu.fp && !(walk->registers.known & register_bit(cpu.fp))) {
        made = *rule;
        if (walk->has_lost_sp || !rebase_on_sp(unwinder, walk, address, &made))
            return stop(walk, STACK_CUT_NO_REGISTER);
        rule = &made;
    }
    walk->has_lost_sp = rule->loses_sp;
    walk->interrupted = rule->interrupted;
    return apply_offsets(walk, &unwinder->memory, rule);
}

/** Nothing tells us when a traced process swaps one library for another, so each sample asks. */
static void check_mapping(struct walk *walk, pid_t tid)
{
    for (size_t i = 0; i < walk->checked_count; i++)
        if (walk->checked[i] == walk->mapping)
            return;
    if (walk->checked_count < MAX_CHECKED_MAPPINGS)
        walk->checked[walk->checked_count++] = walk->mapping;
    walk->mappings_in_doubt |= !mapping_is_current(walk->mapping, tid);
}

static bool enter_mapping(struct walk *walk, const struct raw_sample *sample, uint64_t runtime_addr)
{
    if (walk->mapping && runtime_addr >= walk->mapping->start && runtime_addr < walk->mapping->end)
        return true;
    walk->mapping = mapping_list_find(walk->mappings, runtime_addr);
    if (!walk->mapping)
        walk->mappings_in_doubt = true;
    else if (sample->live)
        check_mapping(walk, sample->tid);
    return walk->mapping;
}

static bool is_at_entry(struct mapping_list mappings, const struct raw_sample *sample)
{
    enum { FIRST_BYTES = 16 };
    uint64_t pc = sample->registers.value[cpu.pc];
    const struct mapping *mapping = mapping_list_find(mappings, pc);
    const struct elf_image *image = mapping ? mapping->binary->image : NULL;
    return image && pc - mapping->bias - image->header.e_entry < FIRST_BYTES;
}

/** Fills `frames`. Sets `*mappings_in_doubt` if fresher mappings might give another answer. */
static enum stack_end walk_stack(struct unwinder *unwinder, const struct raw_sample *sample,
                                 bool *mappings_in_doubt)
{
    struct walk walk = {
        .registers = sample->registers,
        .mappings = mapping_table_mappings(unwinder->processes, sample->pid),
        .interrupted = !sample->is_at_call,
    };
    unwinder->frames.count = unwinder->stack_pointers.count = 0;
    stack_memory_init(&unwinder->memory, sample);
    for (bool more = true; more;) {
        // A return address may already belong to the next line, or the next function.
        uint64_t runtime_addr = walk.registers.value[cpu.pc] - !walk.interrupted;
        if (unwinder->frames.count == MAX_FRAMES) {
            more = stop(&walk, STACK_CUT_UNREADABLE);
        } else if (!enter_mapping(&walk, sample, runtime_addr)) {
            more = stop(&walk, STACK_CUT_NO_RULE);
        } else {
            code_address address =
                code_address_make(walk.mapping->binary->id, runtime_addr - walk.mapping->bias);
            vec_push(&unwinder->frames, address);
            vec_push(&unwinder->stack_pointers, walk.registers.value[cpu.sp]);
            more = step(unwinder, &walk, address);
        }
    }
    // A program starts with an empty link register, a moment before its table says so.
    if (cpu.link_register && unwinder->frames.count == 1 && !walk.registers.value[cpu.pc] &&
        is_at_entry(walk.mappings, sample))
        return STACK_WHOLE;
    *mappings_in_doubt = walk.mappings_in_doubt;
    return walk.end;
}

static bool refresh_mappings(struct mapping_table *processes, const struct raw_sample *sample)
{
    return sample->live ? mapping_table_scan_thread(processes, sample->pid, sample->tid)
                        : mapping_table_fill_gaps(processes, sample->pid, sample->tid);
}

struct unwound_stack unwinder_unwind(struct unwinder *unwinder, const struct raw_sample *sample)
{
    struct raw_sample saved;
    if (mapping_table_is_offline(unwinder->processes)) { // Its id may be another thread's by now.
        saved = *sample;
        saved.tid = saved.live = 0;
        sample = &saved;
    }
    uint64_t needed = register_bit(cpu.pc) | register_bit(cpu.sp);
    if ((sample->registers.known & needed) != needed) {
        // Its binaries are announced all the same, since they tell why: they are 32-bit.
        if (sample->live && !mapping_table_mappings(unwinder->processes, sample->pid).count)
            refresh_mappings(unwinder->processes, sample);
        return (struct unwound_stack){ .end = STACK_CUT_NO_RULE };
    }
    bool in_doubt = false;
    enum stack_end end = walk_stack(unwinder, sample, &in_doubt);
    if (in_doubt && refresh_mappings(unwinder->processes, sample))
        end = walk_stack(unwinder, sample, &in_doubt);
    return (struct unwound_stack){ unwinder->frames.at, unwinder->frames.count, end,
                                   unwinder->stack_pointers.at };
}
