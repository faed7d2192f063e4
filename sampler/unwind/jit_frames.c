#include "unwind/jit_frames.h"

#include "fireside/base/units.h"
#include "process/procfs.h"
#include "unwind/code_reader.h"

#define RECHECK_NS (20 * NS_PER_MS)

void jit_methods_deinit(struct jit_methods *cache)
{
    map_deinit(&cache->of_binary);
    map_deinit(&cache->next_check_ns);
}

enum { HAS_V8 = 4, HAS_JVM = 8, HAS_PYTHON = 16, IS_KNOWN = 32 };

static unsigned runtimes_in_file(struct jit_methods *cache, const struct binary *binary)
{
    uint64_t *known = map_slot(&cache->of_binary, binary->id);
    if (!*known && binary->image) {
        struct slice names = elf_section_bytes(elf_image_section(binary->image, ".dynstr"));
        GElf_Sym symbol;
        *known = IS_KNOWN | (slice_find(names, "_ZN2v87Isolate") ? HAS_V8 : 0) |
                 (elf_image_export(binary->image, "gHotSpotVMStructs", &symbol) ? HAS_JVM : 0) |
                 (elf_image_export(binary->image, "_PyRuntime", &symbol) ? HAS_PYTHON : 0);
    }
    return (unsigned)*known;
}

/** A runtime that writes a perf map expects to be unwound as perf would do it. */
static bool has_perf_map(const struct binary *binary)
{
    AUTO(close) int fd = open_perf_map(binary->pid, binary->inner_pid);
    return fd >= 0 || binary->fd >= 0;
}

/** The flag may also be in JAVA_TOOL_OPTIONS. The last one counts, and the command line is last. */
static bool jvm_keeps_frame_pointers(pid_t pid)
{
    static const char *const files[] = { "cmdline", "environ" };
    for (size_t i = 0; pid && i < COUNT_OF(files); i++) {
        size_t length = 0;
        AUTO(free) char *text = procfs_read(&length, "/proc/%d/%s", pid, files[i]);
        const char *flag =
            text ? slice_find_last((struct slice){ text, length }, "PreserveFramePointer") : NULL;
        if (flag)
            return flag > text && flag[-1] == '+';
    }
    return false;
}

unsigned jit_unwinding_methods(struct jit_methods *cache, struct mapping_list mappings,
                               const struct mapping *mapping)
{
    // V8 keeps frame pointers in all that it generates, including the built-ins in its own binary.
    const struct binary *binary = mapping->binary;
    if (binary->kind == BINARY_FILE)
        return runtimes_in_file(cache, binary) & HAS_V8 ? JIT_BY_FRAME_POINTER : 0;
    uint64_t methods = *map_slot(&cache->of_binary, binary->id);
    if (methods & JIT_BY_FRAME_POINTER ||
        (uint64_t)clock_now_ns() < *map_slot(&cache->next_check_ns, binary->id))
        return (unsigned)methods;
    unsigned runtimes = 0;
    for (size_t i = 0; i < mappings.count; i++)
        if (mappings.at[i].binary->kind == BINARY_FILE)
            runtimes |= runtimes_in_file(cache, mappings.at[i].binary);
    bool keeps = runtimes & HAS_V8 || has_perf_map(binary) ||
                 (runtimes & HAS_JVM && jvm_keeps_frame_pointers(binary->pid));
    bool is_python = (runtimes & (HAS_V8 | HAS_JVM | HAS_PYTHON)) == HAS_PYTHON;
    methods = (keeps ? JIT_BY_FRAME_POINTER : 0) | (is_python ? JIT_BY_CODE : 0);
    *map_slot(&cache->next_check_ns, binary->id) = (uint64_t)(clock_now_ns() + RECHECK_NS);
    return (unsigned)(*map_slot(&cache->of_binary, binary->id) = methods);
}

struct rule jit_rule(struct mapping_list mappings, const struct mapping *mapping,
                     struct stack_memory *memory, const struct registers *registers,
                     bool interrupted)
{
    if (interrupted) {
        // Outside its frame, the frame pointer is still the caller's, and would skip the caller.
        char code[8];
        int bytes = cpu_frameless_bytes(
            read_code(mapping, memory->sample->tid, registers->value[cpu.pc], code, sizeof code));
        if (bytes >= 0)
            return rule_above_sp(bytes);
        // Most of V8's built-ins make no frame on their fast paths.
        if (mapping->binary->kind == BINARY_FILE && !cpu.link_register &&
            holds_return_address(mappings, memory, registers->value[cpu.sp]))
            return rule_above_sp(0);
    }
    return rule_by_frame_pointer();
}
