#include "heap/preload/stacks.h"

#include "heap/preload/caller.h"

enum { FIRST_CAPACITY = 512, LARGEST_FRAME_BYTES = 64 << 20 };

struct known_frame {
    _Atomic uint64_t return_addr;
    _Atomic struct heap_rule rule;
    code_address code;
};

/**
 * By open addressing. Threads read it with no lock, so an address never moves or leaves, and a
 * table that has been outgrown stays mapped. A fork may copy it at any moment.
 */
struct frame_table {
    size_t mask, used;
    struct known_frame at[];
};

static struct frame_table *_Atomic known;

INLINE struct known_frame *place_of(struct frame_table *table, uint64_t return_addr)
{
    for (size_t i = return_addr * 0x9e3779b97f4a7c15U >> 40;; i++) {
        struct known_frame *place = &table->at[i & table->mask];
        uint64_t there = atomic_load_explicit(&place->return_addr, memory_order_acquire);
        if (there == return_addr || !there)
            return place;
    }
}

INLINE struct heap_frame look_up(uint64_t return_addr)
{
    struct frame_table *table = atomic_load_explicit(&known, memory_order_acquire);
    if (!return_addr)
        return (struct heap_frame){ .rule.kind = HEAP_RULE_CUT };
    const struct known_frame *place = table ? place_of(table, return_addr) : NULL;
    if (!place || atomic_load_explicit(&place->return_addr, memory_order_acquire) != return_addr)
        return (struct heap_frame){ 0 };
    struct heap_rule rule = atomic_load_explicit(&place->rule, memory_order_acquire);
    return (struct heap_frame){ return_addr, rule, place->code };
}

static void put(struct frame_table *table, struct heap_frame frame)
{
    struct known_frame *place = place_of(table, frame.return_addr);
    table->used += !place->return_addr;
    place->code = frame.code;
    atomic_store_explicit(&place->rule, frame.rule, memory_order_release);
    atomic_store_explicit(&place->return_addr, frame.return_addr, memory_order_release);
}

static void remember(struct heap_frame frame)
{
    struct frame_table *old = known;
    if (!old || old->used > old->mask / 3) {
        size_t capacity = old ? 4 * (old->mask + 1) : FIRST_CAPACITY;
        struct frame_table *table = map_memory(sizeof *table + capacity * sizeof *table->at, false);
        if (!table)
            return;
        table->mask = capacity - 1;
        for (size_t i = 0; old && i <= old->mask; i++)
            if (old->at[i].return_addr)
                put(table, look_up(old->at[i].return_addr));
        known = table;
    }
    put(known, frame);
}

/** With the lock held. The answer stays in the channel. */
static bool ask(struct heap_caller frame)
{
    if (!channel_send(&(struct heap_event){ .kind = HEAP_QUESTION, .caller = frame }, NULL) ||
        !channel_await())
        return false;
    const struct heap_channel *channel = process->channel;
    for (size_t i = 0; i < channel->answer_count; i++)
        if (channel->answer[i].return_addr && !look_up(channel->answer[i].return_addr).rule.kind)
            remember(channel->answer[i]);
    if (!channel->answer_count)
        remember((struct heap_frame){ frame.return_addr, .rule.kind = HEAP_RULE_CUT });
    return true;
}

INLINE uint64_t replay(struct heap_rule rule, struct heap_caller *frame)
{
    if (rule.kind != HEAP_RULE_FROM_SP && rule.kind != HEAP_RULE_FROM_FP)
        return 0;
    uint64_t above =
        (rule.kind == HEAP_RULE_FROM_SP ? frame->sp : frame->fp) + (uint64_t)rule.offset;
    if (above - frame->sp - 1 >= LARGEST_FRAME_BYTES)
        return 0;
    uint64_t slot = above + (uint64_t)(rule.return_word * (int)sizeof above);
    if (rule.fp_word)
        frame->fp = stack_word(slot + (uint64_t)(rule.fp_word * (int)sizeof above));
    frame->return_addr = cpu_plain_return_addr(stack_word(slot));
    frame->sp = above;
    return slot;
}

uint64_t stack_step(struct heap_caller *frame)
{
    struct heap_rule rule = look_up(frame->return_addr).rule;
    if (!rule.kind) {
        pthread_mutex_lock(&process->lock);
        ask(*frame);
        pthread_mutex_unlock(&process->lock);
        rule = look_up(frame->return_addr).rule;
    }
    return replay(rule, frame);
}

static size_t take_answer(size_t count, bool *is_cut)
{
    const struct heap_channel *channel = process->channel;
    size_t taken = MIN(channel->answer_count, HEAP_MAX_FRAMES - count);
    for (size_t i = 0; i < taken; i++)
        process->frames[count + i] = channel->answer[i].code;
    *is_cut = channel->answer_is_cut || taken < channel->answer_count;
    return count + taken;
}

size_t stack_read(struct heap_caller frame, bool *is_cut)
{
    code_address *frames = process->frames;
    size_t count = 0;
    *is_cut = true;
    while (count < HEAP_MAX_FRAMES) {
        struct heap_frame found = look_up(frame.return_addr);
        if (!found.rule.kind || found.rule.kind == HEAP_RULE_ASK) {
            if (!ask(frame))
                break;
            found = look_up(frame.return_addr);
            if (!found.rule.kind || found.rule.kind == HEAP_RULE_ASK)
                return take_answer(count, is_cut);
        }
        if (found.code)
            frames[count++] = found.code;
        if (!replay(found.rule, &frame)) {
            *is_cut = found.rule.kind != HEAP_RULE_OUTERMOST;
            break;
        }
    }
    return count;
}

void stack_forget_rules(void)
{
    pthread_mutex_lock(&process->lock);
    struct frame_table *table = known;
    for (size_t i = 0; table && i <= table->mask; i++)
        if (table->at[i].return_addr)
            atomic_store_explicit(&table->at[i].rule, (struct heap_rule){ 0 },
                                  memory_order_relaxed);
    pthread_mutex_unlock(&process->lock);
}
