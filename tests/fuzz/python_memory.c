// The reader of Python's frames. The process that it reads is this one, in which an interpreter's
// memory is laid out at a fixed address, and the input is edits to that.
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/targets.h"
#include "runtime/python_frames.h"

// Each object has a slot of its own.
enum {
    RUNTIME,
    INTERPRETER,
    THREAD,
    C_FRAME,
    ROOT_C_FRAME,
    INNER,
    OUTER,
    SHIM,
    CODE,
    NAME,
    LINES,
    TYPE,
    PTHREAD,
    SLOTS = 16,
    SLOT_BYTES = 256
};
#define BASE UINT64_C(0x300000000000)
#define AT(slot) (BASE + (uint64_t)(slot)*SLOT_BYTES)

static void put(unsigned slot, uint64_t offset, uint64_t value, size_t size)
{
    memcpy((char *)AT(slot) + offset, &value, size);
}

/** One thread, in two frames of a function "fun" that starts at line 7. */
static void lay_out(const struct python_layout *layout)
{
    memset((void *)BASE, 0, SLOTS * SLOT_BYTES);
    put(RUNTIME, layout->first_interpreter, AT(INTERPRETER), 8);
    put(INTERPRETER, layout->first_thread, AT(THREAD), 8);
    put(THREAD, layout->thread_id, AT(PTHREAD), 8);
    put(PTHREAD, 0x2d0, (uint64_t)getpid(), 4);
    put(THREAD, layout->thread_frame, AT(layout->c_frame_previous ? C_FRAME : INNER), 8);
    put(C_FRAME, layout->c_frame_previous, AT(ROOT_C_FRAME), 8);
    put(C_FRAME, layout->c_frame_current, AT(INNER), 8);
    for (unsigned frame = INNER; frame <= OUTER; frame++) {
        put(frame, layout->frame_previous,
            frame == INNER || layout->frame_owner ? AT(frame + 1) : 0, 8);
        put(frame, layout->frame_code, AT(CODE), 8);
        put(frame, layout->frame_instruction,
            layout->minor >= 11 ? AT(CODE) + layout->code_bytes + 2 : 2, 8);
    }
    put(SHIM, layout->frame_owner, 3, 1);
    put(CODE, 8, AT(TYPE), 8);
    put(CODE, layout->code_first_line, 7, 4);
    put(CODE, layout->code_name, AT(NAME), 8);
    put(CODE, layout->code_file, AT(NAME), 8);
    put(CODE, layout->code_lines, AT(LINES), 8);
    put(NAME, 16, 3, 8);
    put(NAME, 32, 0x64, 1); // Compact ASCII.
    put(NAME, layout->ascii_bytes, 'f' | 'u' << 8 | 'n' << 16, 4);
    put(LINES, 16, 2, 8);
    put(LINES, 32,
        layout->minor >= 11   ? 0x04ef
        : layout->minor == 10 ? 0x0210
                              : 0x0200,
        2); // Two lines on.
}

static struct python_frames read_checked(struct python_reader *reader,
                                         const struct python_process *process)
{
    struct python_frames frames = python_reader_read(reader, process, getpid());
    for (size_t i = 0; i < frames.count; i++)
        REQUIRE(strlen(frames.at[i].code->name.text) + strlen(frames.at[i].code->file.text) <
                1 << 16);
    return frames;
}

void fuzz_python(struct slice bytes)
{
    static void *memory;
    if (!memory)
        memory = mmap((void *)BASE, SLOTS * SLOT_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    REQUIRE(memory == (void *)BASE);
    struct python_layout layout =
        *python_layout_of(9 + (bytes.length ? (uint8_t)*bytes.at % 6 : 0));
    layout.first_thread = layout.first_thread ?: 16;
    struct python_process process = { &layout, getpid(), AT(RUNTIME), AT(TYPE) };
    AUTO(python_reader_destroy) struct python_reader *reader = python_reader_create();
    lay_out(&layout);
    struct python_frames frames = read_checked(reader, &process);
    REQUIRE(frames.count == 2 && !frames.is_cut && frames.at[1].line == 9 &&
            strcmp(frames.at[0].code->name.text, "fun") == 0);

    enum { SET_BYTE, SET_POINTER, SET_WORD, SAMPLE, EDIT_KINDS };
    struct {
        uint8_t kind, slot, offset;
        int8_t value;
    } edit;
    for (bytes = slice_head(slice_skip(bytes, 1), 256); bytes.length >= sizeof edit;
         bytes = slice_skip(bytes, sizeof edit)) {
        memcpy(&edit, bytes.at, sizeof edit);
        unsigned kind = edit.kind % EDIT_KINDS, slot = edit.slot % SLOTS;
        if (kind == SET_BYTE)
            put(slot, edit.offset, (uint64_t)edit.value, 1);
        else if (kind == SAMPLE) // So that what it has kept goes stale.
            read_checked(reader, &process);
        else
            put(slot, edit.offset & ~7U,
                kind == SET_WORD ? (uint64_t)edit.value : AT((uint8_t)edit.value % (SLOTS + 2)), 8);
    }
    read_checked(reader, &process);
}
