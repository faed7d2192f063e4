#include "unwind/go_frames.h"

enum { MAX_CALLERS = 10000, MAX_CLOSURES = 32, LONGEST_FUNCTION = 64 << 10, CALL_BYTES = 8 };

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names;
}

/** The system stack begins afresh at each of these, which never return. */
static bool begins_stack(const struct go_function *function)
{
    static const char *const names[] = { "runtime.mcall", "runtime.morestack", NULL };
    return function->outermost || is_one_of(function->name, names);
}

struct rule go_rule(const struct go_table *table, const struct go_function *function,
                    uint64_t elf_addr)
{
    if (begins_stack(function))
        return (struct rule){ .kind = RULE_OUTERMOST };
    if (function->switches_stack)
        return (struct rule){ .kind = RULE_OTHER_STACK };
    int32_t bytes = go_function_frame_bytes(table, function, elf_addr);
    if (bytes < 0)
        return (struct rule){ .kind = RULE_NONE };
    // A signal handler fakes a call to these, from wherever the goroutine was.
    bool preempts = strcmp(function->name, "runtime.asyncPreempt") == 0;
    struct rule rule;
    cpu_go_rule(bytes, preempts || strcmp(function->name, "runtime.sigpanic") == 0, &rule);
    rule.interrupted |= preempts;
    return rule;
}

/** The return addresses from one frame pointer on: in a stopped thread, or in the kernel's chain.
 */
struct chain {
    struct stack_memory *memory;
    uint64_t fp;
    size_t next;
};

/** The kernel began at the sample's own frame pointer. The copied stack must agree with it. */
static bool find_in_kernel_chain(struct chain *chain)
{
    const struct raw_sample *sample = chain->memory->sample;
    uint64_t fp = sample->registers.value[cpu.fp], returns_to;
    for (chain->next = 1; chain->next < sample->chain_count; chain->next++) {
        if (fp == chain->fp)
            return true;
        if (!stack_memory_read(chain->memory, fp + WORD_BYTES, &returns_to) ||
            returns_to != sample->frame_pointer_chain[chain->next] ||
            !stack_memory_read(chain->memory, fp, &fp))
            break;
    }
    return false;
}

/** Where Go saves it below the stack pointer, the copy lacks the first link. */
static bool find_after_return_address(struct chain *chain, uint64_t returns_to)
{
    const struct raw_sample *sample = chain->memory->sample;
    if (sample->registers.value[cpu.fp] + WORD_BYTES != sample->registers.value[cpu.sp])
        return false;
    for (chain->next = 1; chain->next < sample->chain_count;)
        if (sample->frame_pointer_chain[chain->next++] == returns_to)
            return true;
    return false;
}

static bool next_return_address(struct chain *chain, uint64_t *out)
{
    const struct raw_sample *sample = chain->memory->sample;
    if (sample->live) {
        uint64_t fp = chain->fp;
        return stack_memory_read(chain->memory, fp, &chain->fp) &&
               stack_memory_read(chain->memory, fp + WORD_BYTES, out);
    }
    if (chain->next == sample->chain_count)
        return false;
    *out = sample->frame_pointer_chain[chain->next++];
    return true;
}

/** Where the direct call that returns to the address goes, or 0. */
static uint64_t called_before(const struct elf_image *image, uint64_t returns_to)
{
    char code[CALL_BYTES];
    size_t length = elf_image_read(image, returns_to - sizeof code, code, sizeof code);
    return length == sizeof code ? cpu_call_target((struct slice){ code, length }, returns_to) : 0;
}

/** The function's call of `target`; its start if it has several, and 0 if none. */
static uint64_t find_call(const struct elf_image *image, const struct go_function *function,
                          uint64_t target)
{
    size_t length = MIN(function->end - function->start, LONGEST_FUNCTION);
    AUTO(free) char *code = mem_alloc(length + 1, 1);
    length = elf_image_read(image, function->start, code, length);
    uint64_t found = 0;
    for (size_t end = 1; end <= length; end++)
        if (cpu_call_target((struct slice){ code, end }, function->start + end) == target)
            found = found ? function->start : function->start + end - 1;
    return found;
}

/** "runtime.gcStart.func2" lies shortly after "runtime.gcStart". */
static bool find_enclosing(const struct go_table *table, uint64_t in_closure,
                           struct go_function *out)
{
    if (!go_table_find(table, in_closure, out))
        return false;
    const char *end = slice_find_last(slice_of(out->name), ".func");
    struct slice name = slice_between(out->name, end ?: out->name);
    for (int i = 0; end && i < MAX_CLOSURES && go_table_find(table, out->start - 1, out); i++)
        if (slice_is(name, out->name))
            return true;
    return false;
}

/**
 * Before Go 1.21 systemstack makes no frame, so the chain skips its caller. That is the function
 * which the next frame called, or which holds the closure; either way it must hold the call.
 */
static uint64_t skipped_caller(const struct go_switch *from, uint64_t switcher, uint64_t called)
{
    const struct elf_image *image = from->mapping->binary->image;
    struct go_function caller;
    uint64_t call =
        go_table_find(from->table, called, &caller) ? find_call(image, &caller, switcher) : 0;
    if (!call && find_enclosing(from->table, from->callee, &caller))
        call = find_call(image, &caller, switcher);
    return call;
}

enum stack_end go_follow_switch(const struct go_switch *from, struct stack_memory *memory,
                                go_callers *out)
{
    // The others that write the stack pointer, such as gogo, do not come back.
    static const char *const returning[] = { "runtime.systemstack",
                                             "runtime.asmcgocall",
                                             "runtime.nanotime1",
                                             "runtime.walltime",
                                             "time.now",
                                             "runtime.vgetrandom1",
                                             NULL };
    struct go_function function;
    if (!go_table_find(from->table, from->elf_addr, &function) ||
        !is_one_of(function.name, returning))
        return STACK_CUT_UNREADABLE;
    struct chain chain = { memory, .fp = from->registers->value[cpu.fp] };
    if (memory->sample->live ||
        !find_after_return_address(&chain, from->mapping->bias + from->elf_addr + 1)) {
        if (!(from->registers->known & register_bit(cpu.fp)))
            return STACK_CUT_NO_REGISTER;
        if (!memory->sample->live && !find_in_kernel_chain(&chain))
            return STACK_CUT_UNREADABLE;
    }

    for (uint64_t returns_to;
         out->count < MAX_CALLERS && next_return_address(&chain, &returns_to);) {
        returns_to -= from->mapping->bias;
        uint64_t called =
            out->count ? function.start : called_before(from->mapping->binary->image, returns_to);
        if (called != function.start) {
            uint64_t skipped = skipped_caller(from, function.start, called);
            if (!skipped)
                break;
            vec_push(out, skipped);
        }
        bool was_interrupted = strcmp(function.name, "runtime.asyncPreempt") == 0;
        if (!go_table_find(from->table, returns_to - !was_interrupted, &function))
            break;
        vec_push(out, returns_to - !was_interrupted);
        if (begins_stack(&function))
            return STACK_WHOLE;
    }
    return STACK_CUT_UNREADABLE;
}
