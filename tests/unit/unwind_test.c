// Unwinds made-up registers and stack bytes through code whose rules are written out below.
#include <fcntl.h>
#include <unistd.h>

#include "support/unit.h"
#include "symbols/symbolizer.h"
#include "unwind/unwind.h"

#if defined(__x86_64__)

__asm__(".text\n"
        "root: .cfi_startproc; .cfi_undefined rip\n"
        "    call framed\n"
        "after_root: hlt; .cfi_endproc\n"

        "framed: .cfi_startproc\n"
        "    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "    mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"
        "    call saver\n"
        "after_framed: .cfi_endproc\n" // The call does not return, so this is the next function.

        "mover: .cfi_startproc\n" // Only its frame pointer tells the size of its frame.
        "    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "    mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"
        "    sub %rax, %rsp; call saver\n"
        "after_mover: hlt; .cfi_endproc\n"

        "saver: .cfi_startproc\n"
        "    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "saver_body: pop %rbp; .cfi_def_cfa_offset 8\n"
        "saver_epilogue: ret; .cfi_endproc\n"

        "indirect: .cfi_startproc\n" // The frame address is the word that rsp points to.
        "    .cfi_escape 0x0f, 3, 0x77, 0, 0x06\n"
        "    nop; .cfi_endproc\n"

        "in_register: .cfi_startproc; .cfi_def_cfa_offset 0; .cfi_register rip, rdx\n"
        "    nop; .cfi_endproc\n"

        "    nop\n"
        "bare: nop; nop; jmp *%rax\n"

        // These have no rules either, but can be read.
        "by_hand: push %rbp; sub $16, %rsp\n"
        "by_hand_loop: dec %rbp; jz 1f; jmp by_hand_loop\n"
        "1:  lea 16(%rsp), %rsp; pop %rbp; ret\n"
        "realigner: push %rbp; mov %rsp, %rbp; and $-64, %rsp\n"
        "realigner_body: nop; leave; ret\n"
        "never_returns: call saver\n"
        "    ret\n");
extern const char after_root[], after_framed[], saver[], saver_body[], saver_epilogue[], indirect[],
    bare[], by_hand[], by_hand_loop[], realigner[], realigner_body[], never_returns[],
    in_register[], after_mover[];

#define SP UINT64_C(0x7000)
#define WORD(index) (SP + 8 * (index))
#define CODE(label) ((uint64_t)(uintptr_t)(label))
#define JUNK UINT64_C(0x1234)

static struct mapping_table *processes;
static struct unwinder *unwinder;

static int set_up(__attribute__((unused)) void **state)
{
    processes = mapping_table_create(NULL, NULL);
    unwinder = unwinder_create(processes);
    return !mapping_table_scan(processes, getpid());
}

static int tear_down(__attribute__((unused)) void **state)
{
    unwinder_destroy(unwinder);
    mapping_table_destroy(processes);
    return 0;
}

static code_address address_of(const char *code)
{
    const struct mapping *mapping =
        mapping_list_find(mapping_table_mappings(processes, getpid()), CODE(code));
    return code_address_make(mapping->binary->id, CODE(code) - mapping->bias);
}

/** A frame pointer of 0 is unknown. */
static struct raw_sample sample_at(uint64_t pc, uint64_t fp, const uint64_t *stack, size_t words)
{
    struct raw_sample sample = { getpid(), getpid(), .stack = stack, .stack_bytes = words * 8,
                                 .stack_requested = words * 8 };
    cpu_registers_from_sp_pc(SP, pc, &sample.registers);
    sample.registers.value[cpu.fp] = fp;
    sample.registers.known |= (uint64_t)(fp != 0) << cpu.fp;
    return sample;
}

TEST(every_instruction_of_a_function_has_the_same_callers)
{
    const struct {
        const char *pc;
        uint64_t fp, stack[6];
    } cases[] = {
        { saver, WORD(1), { CODE(after_framed), JUNK, CODE(after_root) } },
        { saver_body, JUNK, { WORD(2), CODE(after_framed), JUNK, CODE(after_root) } },
        { saver_body, 0, { WORD(2), CODE(after_framed), JUNK, CODE(after_root) } },
        { saver_epilogue, WORD(1), { CODE(after_framed), JUNK, CODE(after_root) } },
        { by_hand, WORD(1), { CODE(after_framed), JUNK, CODE(after_root) } },
        { by_hand_loop, JUNK, { JUNK, JUNK, WORD(4), CODE(after_framed), JUNK, CODE(after_root) } },
        { saver, 0, { CODE(after_framed), JUNK, CODE(after_root) } },
        { realigner, WORD(1), { CODE(after_framed), JUNK, CODE(after_root) } },
        { realigner_body, WORD(1), { JUNK, WORD(3), CODE(after_framed), JUNK, CODE(after_root) } },
        { indirect, WORD(2), { WORD(2), CODE(after_framed), JUNK, CODE(after_root) } },
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) { // The second time from the cache.
        size_t row = i % COUNT_OF(cases);
        struct raw_sample sample =
            sample_at(CODE(cases[row].pc), cases[row].fp, cases[row].stack, 6);
        struct unwound_stack stack = unwinder_unwind(unwinder, &sample);
        code_address expected[] = { address_of(cases[row].pc), address_of(after_framed) - 1,
                                    address_of(after_root) - 1 };
        assert_int_equal(stack.end, STACK_WHOLE);
        assert_int_equal(stack.count, COUNT_OF(expected));
        assert_memory_equal(stack.frames, expected, sizeof expected);
    }
}

TEST(a_return_address_may_be_in_a_register_and_frames_keep_their_stack_pointers)
{
    enum { RDX = 1 };
    const uint64_t words[] = { JUNK, JUNK, CODE(after_root) }, expected[] = { SP, SP, WORD(3) };
    struct raw_sample sample = sample_at(CODE(in_register), WORD(1), words, COUNT_OF(words));
    assert_int_equal(unwinder_unwind(unwinder, &sample).end, STACK_CUT_NO_REGISTER);
    sample.registers.value[RDX] = CODE(after_framed);
    sample.registers.known |= 1 << RDX;
    struct unwound_stack stack = unwinder_unwind(unwinder, &sample);
    assert_int_equal(stack.end, STACK_WHOLE);
    assert_int_equal(stack.count, 3);
    assert_int_equal(stack.frames[1], address_of(after_framed) - 1);
    assert_memory_equal(stack.stack_pointers, expected, sizeof expected);
}

static int open_saved(__attribute__((unused)) void *context, const struct mapping_event *event)
{
    return strcmp(event->path, "/elsewhere/app") ? -1 : open("/proc/self/exe", O_RDONLY);
}

static void name_saved(void *symbolizer, const struct binary_info *info, int fd)
{
    symbolizer_add_binary(symbolizer, info, fd < 0 ? fd : dup(fd));
}

TEST(a_saved_sample_is_unwound_and_named_with_no_process)
{
    AUTO(builder_destroy) struct builder *builder = builder_create();
    AUTO(symbolizer_destroy) struct symbolizer *symbolizer =
        symbolizer_create(builder, (struct symbolizer_options){ 0 });
    AUTO(mapping_table_destroy) struct mapping_table *saved =
        mapping_table_create_offline(open_saved, name_saved, symbolizer);
    AUTO(unwinder_destroy) struct unwinder *offline = unwinder_create(saved);
    // It has our id and had this file at another address, so to look at /proc would mislead.
    const uint64_t moved = UINT64_C(1) << 32;
    const struct mapping *ours =
        mapping_list_find(mapping_table_mappings(processes, getpid()), CODE(saver));
    uint64_t shift = elf_image_segment_at(ours->binary->image, CODE(saver) - ours->bias)->p_vaddr -
                     elf_image_segment_at(ours->binary->image, CODE(saver) - ours->bias)->p_offset;
    mapping_table_map(saved, getpid(),
                      &(struct mapping_event){ ours->start + moved, ours->end - ours->start,
                                               ours->start - ours->bias - shift,
                                               .path = "/elsewhere/app" });
    mapping_table_map(
        saved, getpid(),
        &(struct mapping_event){ 0x10000, 0x1000, 0x2000, .path = "/elsewhere/lost.so" });
    const struct {
        uint64_t pc;
        const char *names;
        uint64_t leaf_address;
    } cases[] = {
        { CODE(saver) + moved, "saver framed root ", CODE(saver) - ours->bias },
        { 0x10123, "[lost.so] [cut] ", 0x2123 },
        { CODE(saver), "[cut] ", 0 },
    };
    const uint64_t words[] = { CODE(after_framed) + moved, JUNK, CODE(after_root) + moved };
    const struct profile *profile = builder->profile;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct raw_sample sample = sample_at(cases[i].pc, WORD(1), words, COUNT_OF(words));
        struct unwound_stack unwound = unwinder_unwind(offline, &sample);
        stack_id leaf =
            symbolizer_stack(symbolizer, unwound.frames, unwound.count, unwound.end != STACK_WHOLE);
        char names[100] = "";
        for (stack_id stack = leaf; stack; stack = profile->stacks.parent[stack])
            sprintf(strchr(names, 0), "%s ",
                    profile_function_name(profile,
                                          profile->frames.function[profile->stacks.frame[stack]]));
        assert_string_equal(names, cases[i].names);
        assert_int_equal(profile->frames.address[profile->stacks.frame[leaf]],
                         cases[i].leaf_address);
    }
}

TEST(a_stack_that_cannot_be_followed_is_cut_and_says_why)
{
    const struct {
        const char *pc;
        uint64_t fp, stack[3];
        size_t words, requested_words, frames;
        enum stack_end end;
    } cases[] = {
        { saver, 0, { CODE(after_mover), JUNK, CODE(after_root) }, 3, 3, 2, STACK_CUT_NO_REGISTER },
        { saver, WORD(1), { CODE(after_framed), JUNK }, 2, 2, 2, STACK_CUT_TOO_DEEP },
        { saver, WORD(1), { CODE(after_framed), JUNK }, 2, 64, 2, STACK_CUT_UNREADABLE },
        { saver, WORD(-9), { CODE(after_framed) }, 3, 3, 2, STACK_CUT_UNREADABLE },
        { saver, WORD(1), { JUNK }, 3, 3, 1, STACK_CUT_NO_RULE },
        { saver, WORD(1), { 0 }, 0, 0, 1, STACK_CUT_UNREADABLE },
        { never_returns, WORD(1), { CODE(after_framed) }, 3, 3, 1, STACK_CUT_NO_RULE },
        { by_hand, WORD(1), { CODE(by_hand_loop) }, 3, 3, 1, STACK_CUT_NO_RULE },
        // The frame pointer leads to a plausible caller, but to follow it would be a guess.
        { bare, WORD(0), { JUNK, CODE(after_root) }, 3, 3, 1, STACK_CUT_NO_RULE },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct raw_sample sample =
            sample_at(CODE(cases[i].pc), cases[i].fp, cases[i].stack, cases[i].words);
        sample.stack_requested = cases[i].requested_words * 8;
        struct unwound_stack stack = unwinder_unwind(unwinder, &sample);
        assert_int_equal(stack.end, cases[i].end);
        assert_int_equal(stack.count, cases[i].frames);
    }
}

TEST(random_registers_and_stacks_give_only_mapped_frames)
{
    struct mapping_list mappings = mapping_table_mappings(processes, getpid());
    uint64_t seed = 1;
    size_t deepest = 0;
    for (int round = 0; round < 2000; round++) {
        uint64_t words[65];
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            const struct mapping *mapping = &mappings.at[random_below(&seed, mappings.count)];
            uint64_t code = mapping->start + random_below(&seed, mapping->end - mapping->start);
            words[i] = i && !random_below(&seed, 4) ? WORD(random_below(&seed, 70)) : code;
        }
        struct raw_sample sample =
            sample_at(words[0], WORD(random_below(&seed, 70)), words + 1, 64);
        struct unwound_stack stack = unwinder_unwind(unwinder, &sample);
        assert_in_range(stack.count, 1, 65);
        for (size_t i = 0; i < stack.count; i++)
            assert_true(code_address_binary(stack.frames[i]) >= BINARY_FIRST);
        deepest = MAX(deepest, stack.count);
    }
    assert_true(deepest > 2);
}

TEST(later_mappings_replace_just_what_they_overlap)
{
    enum { PAGES = 64, PARENT = -2, CHILD = -3 };
    uint64_t seed = 2, expected_bias[PAGES] = { 0 };
    for (int round = 0; round < 300; round++) {
        uint32_t first = random_below(&seed, PAGES),
                 count = 1 + random_below(&seed, MIN(PAGES - first, 9));
        // With no file to read, the bias is the start less the offset.
        struct mapping_event event = { first, count, first - (uint64_t)(round + 1), 1,
                                       "/no/such/file" };
        mapping_table_map(processes, PARENT, &event);
        for (uint32_t page = first; page < first + count; page++)
            expected_bias[page] = (uint64_t)round + 1;
        mapping_table_fork(processes, PARENT, CHILD);
        for (uint64_t page = 0; page < PAGES; page++) {
            const struct mapping *found =
                mapping_list_find(mapping_table_mappings(processes, CHILD), page);
            assert_int_equal(found ? found->bias : 0, expected_bias[page]);
        }
    }
    mapping_table_forget(processes, PARENT);
    assert_int_equal(mapping_table_mappings(processes, PARENT).count, 0);
    assert_int_not_equal(mapping_table_mappings(processes, CHILD).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_of_a_function_has_the_same_callers),
        cmocka_unit_test(
            a_return_address_may_be_in_a_register_and_frames_keep_their_stack_pointers),
        cmocka_unit_test(a_saved_sample_is_unwound_and_named_with_no_process),
        cmocka_unit_test(a_stack_that_cannot_be_followed_is_cut_and_says_why),
        cmocka_unit_test(random_registers_and_stacks_give_only_mapped_frames),
        cmocka_unit_test(later_mappings_replace_just_what_they_overlap),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

#else

int main(void)
{
    print_message("skipped: this processor cannot record\n");
    return 0;
}

#endif
