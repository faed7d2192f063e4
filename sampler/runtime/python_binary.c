#include "runtime/python_binary.h"

#include <capstone.h>

#include "binary/eh_frame.h"
#include "fireside/base/cursor.h"
#include "unwind/cpu.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"

enum { TYPE_BASIC_SIZE = 32, RELEASE_CANDIDATE = 0xc, LONGEST_EVALUATOR = 1 << 20 };
// In _Py_DebugOffsets, with which _PyRuntime begins from 3.13 on.
enum {
    OFFSETS_FREE_THREADED = 16,
    OFFSETS_FIRST_INTERPRETER = 40,
    OFFSETS_NEXT_INTERPRETER = 64,
    OFFSETS_FIRST_THREAD = 72,
    OFFSETS_BYTES = 80
};

static uint64_t address_of(const struct elf_image *image, const char *name)
{
    GElf_Sym symbol;
    return elf_image_export(image, name, &symbol) ? symbol.st_value : 0;
}

static uint64_t word_at(const struct elf_image *image, uint64_t elf_addr)
{
    uint64_t value = 0;
    elf_image_read(image, elf_addr, &value, sizeof value);
    return value;
}

bool python_binary_is_interpreter(const struct elf_image *image)
{
    return address_of(image, EVALUATOR);
}

/** As PY_VERSION_HEX. Before 3.11 there is no such symbol, and newer functions tell the version. */
static uint64_t version_of(const struct elf_image *image)
{
    uint64_t symbol = address_of(image, "Py_Version");
    if (symbol)
        return word_at(image, symbol);
    return address_of(image, "Py_NewRef")       ? 0x030a00f0
           : address_of(image, "PyCMethod_New") ? 0x030900f0
                                                : 0;
}

/** A stripped file does not name the cold part, but only it is reached by a conditional jump. */
static void find_evaluator(const struct elf_image *image, struct code_range *out)
{
    GElf_Sym symbol;
    csh capstone;
    if (!elf_image_export(image, EVALUATOR, &symbol) || !cpu_open_disassembler(&capstone))
        return;
    out[0] = (struct code_range){ symbol.st_value, symbol.st_value + symbol.st_size };
    cs_insn *instruction = cs_malloc(capstone);
    struct slice code =
        elf_image_bytes(image, symbol.st_value, MIN(symbol.st_size, LONGEST_EVALUATOR));
    const uint8_t *next = (const uint8_t *)code.at;
    uint64_t outside = 0;
    for (uint64_t at = symbol.st_value;
         !outside && cs_disasm_iter(capstone, &next, &code.length, &at, instruction);) {
        struct effect effect = cpu_instruction_effect(instruction);
        if (effect.kind == EFFECT_BRANCH &&
            (uint64_t)effect.value - symbol.st_value >= symbol.st_size)
            outside = (uint64_t)effect.value;
    }
    cs_free(instruction, 1);
    cs_close(&capstone);

    struct eh_frame table;
    struct eh_frame_function cold;
    eh_frame_init(&table, image);
    if (outside && eh_frame_find(&table, outside, &cold))
        out[1] = (struct code_range){ cold.start, cold.end };
    eh_frame_deinit(&table);
}

char *python_binary_read(const struct elf_image *image, struct python_binary *out)
{
    uint64_t version = version_of(image);
    unsigned major = version >> 24 & 0xff, minor = version >> 16 & 0xff;
    const struct python_layout *layout = major == 3 ? python_layout_of(minor) : NULL;
    if (!version)
        return mem_strdup("Python 3.8 or older");
    if (!layout)
        return mem_format("Python %u.%u", major, minor);
    if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return mem_format("an alpha or beta of Python 3.%u", minor);
    *out = (struct python_binary){ *layout, .runtime = address_of(image, "_PyRuntime"),
                                   .code_type = address_of(image, "PyCode_Type") };

    bool is_known =
        out->runtime && word_at(image, out->code_type + TYPE_BASIC_SIZE) == layout->code_bytes;
    if (minor >= 13) {
        struct slice offsets = elf_image_bytes(image, out->runtime, OFFSETS_BYTES);
        bool has_offsets = slice_starts_with(offsets, "xdebugpy");
        if (has_offsets && bytes_unsigned(offsets, OFFSETS_FREE_THREADED, 8))
            return mem_format("a free-threaded build of Python 3.%u", minor);
        is_known &= has_offsets;
        out->layout.first_interpreter = bytes_unsigned(offsets, OFFSETS_FIRST_INTERPRETER, 8);
        out->layout.next_interpreter = bytes_unsigned(offsets, OFFSETS_NEXT_INTERPRETER, 8);
        out->layout.first_thread = bytes_unsigned(offsets, OFFSETS_FIRST_THREAD, 8);
    }
    if (!is_known)
        return mem_format("a build of Python 3.%u whose objects are laid out in another way",
                          minor);
    if (minor < 11)
        find_evaluator(image, out->evaluator);
    return NULL;
}
