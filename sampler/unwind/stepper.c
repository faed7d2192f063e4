#include "unwind/stepper.h"

#if CPU_USES_LIBUNWIND

#include <libunwind.h>

// libunwind exports this for its own ptrace and core-file back ends, but does not declare it.
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                               unw_proc_info_t *info, int need_unwind_info, void *argument);

// To learn a rule, libunwind steps through a pretend thread. Each register holds a tag that names
// it, and each word of memory holds its own address, marked. What comes out then shows where it
// came from. No real address has any of these high bits.
enum { TAG_SHIFT = 48, FIRST_TAG = 0x100 };
#define LOADED_MARK (UINT64_C(1) << 62)
/** Where libunwind is told that the search table is. It is given only the row that it needs. */
#define ROW_ADDRESS (UINT64_C(1) << 63)

struct stepper {
    unw_addr_space_t space;
    const struct step_site *site;
    const struct registers *registers; // Null, as is `memory`, while learning.
    struct stack_memory *memory;
    bool searching;
    unsigned loads;
    enum stack_end failure;
};

static uint64_t tag_of(unsigned number)
{
    return (uint64_t)(FIRST_TAG + number) << TAG_SHIFT | UINT64_C(1) << (TAG_SHIFT - 1);
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    struct stepper *stepper = argument;
    const struct step_site *site = stepper->site;
    unw_dyn_info_t table = {
        .start_ip = site->bias + site->function.start,
        .end_ip = site->bias + site->function.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = { .segbase = site->bias + site->table->base,
                   .table_data = ROW_ADDRESS,
                   .table_len = 1 },
    };
    stepper->searching = true;
    int result = ip >= table.start_ip && ip < table.end_ip
                     ? search_unwind_table(space, ip, &table, info, need_unwind_info, argument)
                     : -1;
    stepper->searching = false;
    // With any other error libunwind would guess through the frame pointer, and report success.
    return result < 0 ? -UNW_ESTOPUNWIND : result;
}

static bool read_table(const struct step_site *site, uint64_t runtime_addr, unw_word_t *value)
{
    const struct eh_frame *table = site->table;
    if (runtime_addr == ROW_ADDRESS) {
        struct eh_frame_row row = { (int32_t)(site->function.start - table->base),
                                    (int32_t)(site->function.fde - table->base) };
        memcpy(value, &row, sizeof row);
        return true;
    }
    // It reads aligned words, which may hang over either end.
    uint64_t offset = runtime_addr - site->bias - table->elf_addr;
    if (offset + sizeof *value >= table->bytes.length + sizeof *value)
        return false;
    if (offset < table->bytes.length && table->bytes.length - offset >= sizeof *value) {
        memcpy(value, table->bytes.at + offset, sizeof *value);
        return true;
    }
    char word[sizeof *value];
    for (size_t i = 0; i < sizeof word; i++)
        word[i] = offset + i < table->bytes.length ? table->bytes.at[offset + i] : 0;
    memcpy(value, word, sizeof word);
    return true;
}

static int access_memory(__attribute__((unused)) unw_addr_space_t space, unw_word_t address,
                         unw_word_t *value, int write, void *argument)
{
    struct stepper *stepper = argument;
    *value = 0;
    if (write)
        return -UNW_EINVAL;
    // A search also follows pointers to exception handlers, which do not matter here.
    if (read_table(stepper->site, address, value) || stepper->searching)
        return 0;
    if (!stepper->memory) {
        stepper->loads++;
        *value = address | LOADED_MARK;
    } else if (!stack_memory_read(stepper->memory, address, value)) {
        stepper->failure = stack_memory_diagnose(stepper->memory, address);
        return -UNW_EINVAL;
    }
    return 0;
}

static int access_register(__attribute__((unused)) unw_addr_space_t space, unw_regnum_t number,
                           unw_word_t *value, int write, void *argument)
{
    struct stepper *stepper = argument;
    if (write || (unsigned)number >= cpu.register_count)
        return -UNW_EBADREG;
    if ((unsigned)number == cpu.pc) {
        *value = stepper->site->bias + stepper->site->elf_addr;
    } else if (!stepper->registers) {
        *value = tag_of((unsigned)number);
    } else if (stepper->registers->known & register_bit((unsigned)number)) {
        *value = stepper->registers->value[number];
    } else {
        stepper->failure = STACK_CUT_NO_REGISTER;
        return -UNW_EBADREG;
    }
    return 0;
}

static void put_unwind_info(__attribute__((unused)) unw_addr_space_t space,
                            __attribute__((unused)) unw_proc_info_t *info,
                            __attribute__((unused)) void *argument)
{
}

static int find_dynamic_info(__attribute__((unused)) unw_addr_space_t space,
                             __attribute__((unused)) unw_word_t *address,
                             __attribute__((unused)) void *argument)
{
    return -UNW_ENOINFO;
}

struct stepper *stepper_create(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = find_dynamic_info,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    struct stepper *stepper = NEW(struct stepper);
    stepper->space = unw_create_addr_space(&accessors, 0);
    if (!stepper->space)
        abort(); // Only for want of a few bytes of memory.
    // Its cache goes by address alone, and this one address space serves every process.
    unw_set_caching_policy(stepper->space, UNW_CACHE_NONE);
    return stepper;
}

void stepper_destroy(struct stepper *stepper)
{
    unw_destroy_addr_space(stepper->space);
    free(stepper);
}

/** Positive if there is a caller, 0 at the outermost frame, negative on failure. */
static int step(struct stepper *stepper, const struct step_site *site, struct stack_memory *memory,
                const struct registers *registers, unw_cursor_t *cursor)
{
    *stepper =
        (struct stepper){ stepper->space, site, registers, memory, .failure = STACK_CUT_NO_RULE };
    return unw_init_remote(cursor, stepper->space, stepper) < 0 ? -1 : unw_step(cursor);
}

/** Adds where the register was saved to the rule. False if a rule cannot say that. */
static bool learn_register(unw_cursor_t *cursor, unsigned number, uint64_t frame, struct rule *rule)
{
    unw_word_t value = 0;
    if (unw_get_reg(cursor, (unw_regnum_t)number, &value) < 0)
        return false;
    uint64_t holder = (value >> TAG_SHIFT) - FIRST_TAG;
    if (number == cpu.pc && holder < cpu.register_count && value == tag_of((unsigned)holder)) {
        rule->return_register = (uint8_t)holder;
        return rule->returns_by_register = true;
    }
    return value == tag_of(number) ||
           rule_add_saved(rule, number, (int64_t)((value ^ LOADED_MARK) - frame));
}

struct rule stepper_learn(struct stepper *stepper, const struct step_site *site)
{
    struct rule expression = { .kind = RULE_EXPRESSION,
                               .interrupted = site->function.signal_frame };
    if (site->function.signal_frame)
        return expression;
    unw_cursor_t cursor;
    int result = step(stepper, site, NULL, NULL, &cursor);
    if (result <= 0)
        return (struct rule){ .kind = result == 0 ? RULE_OUTERMOST : RULE_NONE };

    unw_word_t frame = 0;
    unsigned loads = stepper->loads; // Any but that of the return address belongs to an expression.
    if (unw_get_reg(&cursor, UNW_REG_SP, &frame) < 0)
        return expression;
    uint64_t base = (frame >> TAG_SHIFT) - FIRST_TAG;
    int64_t offset = (int64_t)(frame - tag_of((unsigned)base));
    if (base >= cpu.register_count || offset != (int32_t)offset)
        return expression;

    struct rule rule = { .kind = RULE_OFFSETS, .base = (uint8_t)base, .offset = (int32_t)offset };
    uint64_t wanted = cpu.preserved_registers | register_bit(cpu.pc);
    for (unsigned number = 0; number < cpu.register_count; number++)
        if (wanted & register_bit(number) && !learn_register(&cursor, number, frame, &rule))
            return expression;
    return loads == !rule.returns_by_register ? rule : expression;
}

bool stepper_step(struct stepper *stepper, const struct step_site *site,
                  struct stack_memory *memory, struct registers *registers, enum stack_end *end)
{
    unw_cursor_t cursor;
    int result = step(stepper, site, memory, registers, &cursor);
    if (result <= 0) {
        *end = result == 0 ? STACK_WHOLE : stepper->failure;
        return false;
    }
    uint64_t wanted = cpu.preserved_registers | register_bit(cpu.pc) | register_bit(cpu.sp);
    struct registers caller = { 0 };
    for (unsigned number = 0; number < cpu.register_count; number++)
        if ((site->function.signal_frame || wanted & register_bit(number)) &&
            unw_get_reg(&cursor, (unw_regnum_t)number, &caller.value[number]) == 0)
            caller.known |= register_bit(number);
    *registers = caller;
    return true;
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct stepper *stepper_create(void)
{
    return mem_alloc(1, 1);
}

void stepper_destroy(struct stepper *stepper)
{
    free(stepper);
}

struct rule stepper_learn(struct stepper *stepper, const struct step_site *site)
{
    return (struct rule){ .kind = RULE_NONE };
}

bool stepper_step(struct stepper *stepper, const struct step_site *site,
                  struct stack_memory *memory, struct registers *registers, enum stack_end *end)
{
    *end = STACK_CUT_NO_RULE;
    return false;
}

#endif
