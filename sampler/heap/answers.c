#include "heap/answers.h"

static struct heap_rule replayable(const struct rule *rule)
{
    struct heap_rule only_here = { .kind = HEAP_RULE_ASK };
    if (rule->kind == RULE_OUTERMOST)
        return (struct heap_rule){ .kind = HEAP_RULE_OUTERMOST };
    if (rule->kind != RULE_OFFSETS || rule->interrupted || rule->returns_by_register ||
        rule->return_word != (int16_t)rule->return_word || (rule->clobbers && !rule->keeps_fp) ||
        (rule->base != cpu.sp && rule->base != cpu.fp))
        return only_here;
    struct heap_rule made = { rule->offset, (int16_t)rule->return_word,
                              .kind =
                                  rule->base == cpu.sp ? HEAP_RULE_FROM_SP : HEAP_RULE_FROM_FP };
    for (unsigned i = 0; i < rule->saved_count; i++) {
        int word = rule->saved[i].word - rule->return_word;
        if (rule->saved[i].number != cpu.fp)
            continue;
        if (word != (int8_t)word)
            return only_here;
        made.fp_word = (int8_t)word;
    }
    return made;
}

static uint64_t runtime_addr_of(struct mapping_list mappings, code_address frame)
{
    for (const struct mapping *at = mappings.at; at < mappings.at + mappings.count; at++) {
        uint64_t runtime_addr = code_address_offset(frame) + at->bias;
        if (at->binary->id == code_address_binary(frame) && runtime_addr >= at->start &&
            runtime_addr < at->end)
            return runtime_addr;
    }
    return 0;
}

void heap_answer(struct stack_reader *stacks, pid_t pid, const struct heap_event *question,
                 struct heap_channel *channel)
{
    struct raw_sample sample = { pid, question->tid, .live = true, .is_at_call = true };
    cpu_registers_from_sp_pc(question->caller.sp, question->caller.return_addr, &sample.registers);
    sample.registers.value[cpu.fp] = question->caller.fp;
    sample.registers.known |= register_bit(cpu.fp);
    struct unwound_stack stack = unwinder_unwind(stacks->unwinder, &sample);
    uint64_t word;
    bool is_readable =
        stack.end == STACK_WHOLE ||
        read_process_memory(question->tid, question->caller.sp - sizeof word, &word, sizeof word);

    struct mapping_list mappings = mapping_table_mappings(stacks->processes, pid);
    size_t count = MIN(stack.count, HEAP_MAX_FRAMES);
    for (size_t i = 0; i < count; i++) {
        uint64_t runtime_addr = runtime_addr_of(mappings, stack.frames[i]);
        struct heap_frame frame = { runtime_addr + 1,
                                    replayable(unwinder_rule(stacks->unwinder, stack.frames[i])),
                                    stack_reader_code_address(stacks, pid, runtime_addr) };
        bool is_last = i + 1 == stack.count;
        if (is_last && stack.end == STACK_WHOLE &&
            unwinder_rule(stacks->unwinder, stack.frames[i] - 1)->kind == RULE_CONTEXT_START)
            frame =
                (struct heap_frame){ runtime_addr, { .kind = HEAP_RULE_OUTERMOST }, frame.code };
        // The library would fault where the unwinder could not read.
        if (is_last && stack.end == STACK_CUT_UNREADABLE && is_readable)
            frame.rule.kind = HEAP_RULE_ASK;
        channel->answer[i] = frame;
    }
    channel->answer_count = (uint32_t)count;
    channel->answer_is_cut = stack.end != STACK_WHOLE || count < stack.count;
}
