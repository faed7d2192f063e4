#include "unwind/jit_frames.h"

#include "fireside/base/units.h"
#include "unwind/code_reader.h"

#define RECHECK_NS (20 * NS_PER_MS)

void frame_pointer_cache_deinit(struct frame_pointer_cache *cache)
{
    map_deinit(&cache->next_check_ns);
}

/** V8 keeps frame pointers in all that it generates, including the built-ins in its own binary. */
static bool exports_v8(const struct elf_image *image)
{
    struct slice names = elf_section_bytes(elf_image_section(image, ".dynstr"));
    return slice_find(names, "_ZN2v87Isolate") != NULL;
}

/** A runtime that writes a perf map expects to be unwound as perf would do it. */
static bool has_perf_map(const struct binary *binary)
{
    AUTO(close) int fd = open_perf_map(binary->pid, binary->inner_pid);
    return fd >= 0 || binary->fd >= 0;
}

static bool binary_keeps_frame_pointers(struct frame_pointer_cache *cache,
                                        const struct binary *binary)
{
    uint64_t *next_check_ns = map_find(&cache->next_check_ns, binary->id);
    if (next_check_ns && !*next_check_ns)
        return true;
    uint64_t now_ns = (uint64_t)clock_now_ns();
    if (next_check_ns && now_ns < *next_check_ns)
        return false;
    bool jit = binary->kind == BINARY_JIT;
    bool keeps = jit ? has_perf_map(binary) : binary->image && exports_v8(binary->image);
    uint64_t recheck_ns = jit ? now_ns + RECHECK_NS : UINT64_MAX;
    *map_slot(&cache->next_check_ns, binary->id) = keeps ? 0 : recheck_ns;
    return keeps;
}

bool jit_keeps_frame_pointers(struct frame_pointer_cache *cache, struct mapping_list mappings,
                              const struct mapping *mapping)
{
    if (binary_keeps_frame_pointers(cache, mapping->binary))
        return true;
    if (mapping->binary->kind != BINARY_JIT)
        return false;
    for (size_t i = 0; i < mappings.count; i++) {
        const struct binary *other = mappings.at[i].binary;
        if (other->kind == BINARY_FILE && binary_keeps_frame_pointers(cache, other)) {
            *map_slot(&cache->next_check_ns, mapping->binary->id) = 0;
            return true;
        }
    }
    return false;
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
        if (mapping->binary->kind == BINARY_FILE &&
            holds_return_address(mappings, memory, registers->value[cpu.sp]))
            return rule_above_sp(0);
    }
    struct rule rule = { .kind = RULE_OFFSETS,
                         .clobbers = true,
                         .base = (uint8_t)cpu.fp,
                         .offset = 2 * WORD_BYTES,
                         .return_word = -1 };
    rule_add_saved(&rule, cpu.fp, -2 * WORD_BYTES);
    return rule;
}
