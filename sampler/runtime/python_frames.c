#include "runtime/python_frames.h"

#include "process/binary.h"
#include "unwind/cpu.h"

enum { PAGE_BYTES = 4096, PAGE_COUNT = 8 };
enum { MAX_FRAMES = 25000, MAX_THREAD_STATES = 20000, MAX_KNOWN_THREADS = 1 << 16 };
enum { THREAD_NEXT = 8, FIRST_OWNER_ON_C_STACK = 3, POINTER_TAGS = 3 };

struct known_thread {
    pid_t pid, inner_tid;
    uint64_t state, pthread; // Its PyThreadState, and the `thread_id` in that.
};

struct python_reader {
    struct python_codes codes;
    struct map thread_of_tid; // To an index in `threads`, plus 1.
    VEC(struct known_thread) threads;

    // Of the present sample.
    const struct python_layout *layout;
    pid_t tid;
    VEC(struct python_frame) frames;
    VEC(uint64_t) code_addresses;
    VEC(uint64_t) instructions;
    VEC(const struct python_code *) found;
    size_t pages_read;
    uint64_t page_start[PAGE_COUNT];
    char pages[PAGE_COUNT][PAGE_BYTES];
};

struct python_reader *python_reader_create(void)
{
    return NEW(struct python_reader);
}

void python_reader_destroy(struct python_reader *reader)
{
    python_codes_deinit(&reader->codes);
    map_deinit(&reader->thread_of_tid);
    vec_deinit(&reader->threads);
    vec_deinit(&reader->frames);
    vec_deinit(&reader->code_addresses);
    vec_deinit(&reader->instructions);
    vec_deinit(&reader->found);
    free(reader);
}

/** 0 if it cannot be read. Frames lie side by side, so one call fetches a page of them. */
static uint64_t read_number(struct python_reader *reader, uint64_t address, size_t size)
{
    uint64_t offset = address % PAGE_BYTES, start = address - offset, value = 0;
    size_t page = 0, held = MIN(reader->pages_read, PAGE_COUNT);
    while (page < held && reader->page_start[page] != start)
        page++;
    if (!start || address % size)
        return 0;
    if (page == held) {
        page = reader->pages_read++ % PAGE_COUNT;
        reader->page_start[page] = start;
        if (read_process_memory(reader->tid, start, reader->pages[page], PAGE_BYTES) != PAGE_BYTES)
            memset(reader->pages[page], 0, PAGE_BYTES);
    }
    memcpy(&value, reader->pages[page] + offset, size);
    return value;
}

static uint64_t read_word(struct python_reader *reader, uint64_t address)
{
    return read_number(reader, address, sizeof(uint64_t));
}

static bool has_c_frames(const struct python_layout *layout)
{
    return layout->c_frame_previous;
}

static bool is_running_code(struct python_reader *reader, uint64_t state)
{
    uint64_t top = read_word(reader, state + reader->layout->thread_frame);
    return has_c_frames(reader->layout) ? read_word(reader, top + reader->layout->c_frame_previous)
                                        : top;
}

/** A thread that is asleep is not stopped to ask for its registers, so this goes by its id. */
static bool is_state_of(struct python_reader *reader, uint64_t state, pid_t inner_tid)
{
    uint64_t field = state + reader->layout->thread_id, pthread = read_word(reader, field),
             tid = (uint64_t)inner_tid;
    return (reader->layout->minor >= 11 && read_word(reader, field + sizeof pthread) == tid) ||
           read_number(reader, pthread + CPU_GLIBC_TID, sizeof inner_tid) == tid ||
           read_number(reader, pthread + CPU_MUSL_TID, sizeof inner_tid) == tid;
}

/** Other threads may change the lists meanwhile, which at worst loses this one sample's frames. */
static uint64_t search_states(struct python_reader *reader, uint64_t runtime, pid_t inner_tid)
{
    const struct python_layout *layout = reader->layout;
    size_t steps = 0;
    for (uint64_t interpreter = read_word(reader, runtime + layout->first_interpreter);
         interpreter && steps++ < MAX_THREAD_STATES;
         interpreter = read_word(reader, interpreter + layout->next_interpreter))
        for (uint64_t state = read_word(reader, interpreter + layout->first_thread);
             state && steps++ < MAX_THREAD_STATES; state = read_word(reader, state + THREAD_NEXT))
            if (is_running_code(reader, state) && is_state_of(reader, state, inner_tid))
                return state;
    return 0;
}

/** The thread's PyThreadState, or 0 if it has none with frames. */
static uint64_t find_state(struct python_reader *reader, const struct python_process *process)
{
    if (reader->threads.count == MAX_KNOWN_THREADS) {
        map_deinit(&reader->thread_of_tid);
        reader->threads.count = 0;
    }
    uint64_t *index = map_slot(&reader->thread_of_tid, (uint64_t)reader->tid);
    if (!*index) {
        vec_push(&reader->threads, (struct known_thread){ 0 });
        *index = reader->threads.count;
    }
    struct known_thread *thread = &reader->threads.at[*index - 1];
    if (thread->pid != process->pid)
        *thread = (struct known_thread){ process->pid, .inner_tid = inner_id_of(reader->tid) };
    uint64_t id_offset = reader->layout->thread_id;
    if (!thread->state || read_word(reader, thread->state + id_offset) != thread->pthread ||
        !is_running_code(reader, thread->state)) {
        thread->state = search_states(reader, process->runtime, thread->inner_tid);
        thread->pthread = read_word(reader, thread->state + id_offset);
    }
    return thread->state;
}

static void add_frame(struct python_reader *reader, uint64_t frame, uint64_t stack_address)
{
    const struct python_layout *layout = reader->layout;
    vec_push(&reader->frames, (struct python_frame){ .stack_address = stack_address });
    vec_push(&reader->code_addresses,
             read_word(reader, frame + layout->frame_code) & ~(uint64_t)POINTER_TAGS);
    vec_push(&reader->instructions, read_word(reader, frame + layout->frame_instruction));
}

static void keep_frames(struct python_reader *reader, size_t count)
{
    reader->frames.count = reader->code_addresses.count = reader->instructions.count = count;
}

/** Adds the frames from `frame` up to `end`. False if the chain does not lead there. */
static bool add_chain(struct python_reader *reader, uint64_t frame, uint64_t end,
                      uint64_t stack_address)
{
    const struct python_layout *layout = reader->layout;
    size_t unplaced = reader->frames.count;
    for (size_t steps = unplaced; frame != end;
         frame = read_word(reader, frame + layout->frame_previous)) {
        if (!frame || steps++ >= MAX_FRAMES)
            return false;
        // From 3.12 on, each call of the evaluator puts a frame of its own on the C stack.
        if (!layout->frame_owner ||
            read_number(reader, frame + layout->frame_owner, 1) < FIRST_OWNER_ON_C_STACK)
            add_frame(reader, frame, stack_address);
        else
            while (unplaced < reader->frames.count)
                reader->frames.at[unplaced++].stack_address = frame;
    }
    return true;
}

/** Each call of the evaluator has a _PyCFrame, which points to the innermost frame that it runs. */
static bool add_by_c_frames(struct python_reader *reader, uint64_t innermost)
{
    const struct python_layout *layout = reader->layout;
    size_t steps = 0;
    for (uint64_t c_frame = innermost, outer;
         (outer = read_word(reader, c_frame + layout->c_frame_previous)); c_frame = outer) {
        bool is_whole = add_chain(reader, read_word(reader, c_frame + layout->c_frame_current),
                                  read_word(reader, outer + layout->c_frame_current), c_frame);
        if (steps++ == MAX_FRAMES ||
            (!is_whole && (steps > 1 || reader->frames.count == MAX_FRAMES)))
            return false;
        if (!is_whole) // The evaluator has only begun, and has yet to fill it in.
            keep_frames(reader, 0);
    }
    return true;
}

static int64_t instruction_offset(const struct python_layout *layout, uint64_t code,
                                  uint64_t instruction)
{
    if (layout->minor >= 11)
        return (int64_t)(instruction - code - layout->code_bytes);
    return (int64_t)(int32_t)instruction * (layout->minor == 10 ? 2 : 1);
}

/** 3.13 runs a class's __init__ under a made-up frame of that name, in a file of that name. */
static bool is_made_up(const struct python_code *code)
{
    return strcmp(code->file.text, "__init__") == 0;
}

struct python_frames python_reader_read(struct python_reader *reader,
                                        const struct python_process *process, pid_t tid)
{
    const struct python_layout *layout = reader->layout = process->layout;
    reader->tid = tid;
    reader->pages_read = 0;
    keep_frames(reader, 0);
    uint64_t state = find_state(reader, process);
    uint64_t top = state ? read_word(reader, state + layout->thread_frame) : 0;
    bool is_whole =
        has_c_frames(layout) ? add_by_c_frames(reader, top) : add_chain(reader, top, 0, 0);

    size_t count = reader->frames.count, kept = 0;
    vec_resize(&reader->found, count);
    python_codes_find(&reader->codes, process, tid, reader->code_addresses.at, count,
                      reader->found.at);
    for (size_t i = 0; i < count; i++) {
        const struct python_code *code = reader->found.at[i];
        if (!code && i) { // Only the innermost frame can be half made, or half cleared.
            is_whole = false;
            break;
        }
        if (!code || is_made_up(code))
            continue;
        int64_t offset =
            instruction_offset(layout, reader->code_addresses.at[i], reader->instructions.at[i]);
        reader->frames.at[kept++] = (struct python_frame){ code, python_code_line(code, offset),
                                                           reader->frames.at[i].stack_address };
    }
    return (struct python_frames){ reader->frames.at, kept, !is_whole };
}
