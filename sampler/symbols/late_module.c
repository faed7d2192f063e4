#include "symbols/late_module.h"

#include "fireside/profile/header.h"

static uint64_t first_address(const struct elf_image *image)
{
    const GElf_Phdr *segment = elf_image_segment(image, PT_LOAD);
    return segment ? segment->p_vaddr - segment->p_offset : 0;
}

struct error *late_module_open(struct late_module *module, const char *build_id,
                               struct debug_search search)
{
    *module = (struct late_module){ .fd = debug_file_open_binary(build_id, search) };
    if (module->fd < 0)
        module->fd = debug_file_open_by_id(build_id, search);
    module->elf = module_open(module->fd, search);
    module->base = module->elf ? first_address(module->elf->image) : 0;
    if (module->elf && elf_image_has_dwarf(module->elf->debug_image ?: module->elf->image))
        return NULL;
    AUTO(close) int fd = symbol_files_open(search.given, build_id, FILE_IS_BREAKPAD);
    return fd < 0 ? NULL : breakpad_read(fd, &module->breakpad);
}

void late_module_close(struct late_module *module)
{
    module_close(module->elf);
    breakpad_destroy(module->breakpad);
    close_auto(&module->fd);
}

static bool is_from(const struct profile *profile, const char *format)
{
    return strcmp(header_text(profile, "source_format"), format) == 0;
}

static bool has_own_addresses(const struct profile *profile)
{
    return !is_from(profile, "sample") && !is_from(profile, "spindump") &&
           !is_from(profile, "firefox");
}

void late_module_find_base(struct late_module *module, const struct profile *profile, module_id id)
{
    static const uint64_t bases[] = { 0, 0x400000, 0x200000 }; // Those of PIE, GNU ld and lld.
    size_t votes[COUNT_OF(bases)] = { 0 }, best = 0;
    if (module->elf || !module->breakpad || !has_own_addresses(profile))
        return;
    const struct frame_table *frames = &profile->frames;
    for (frame_id frame = 1; frame < frames->count; frame++) {
        if (profile->functions.module[frames->function[frame]] != id ||
            profile->functions.flags[frames->function[frame]] & FUNCTION_FILE_OFFSETS)
            continue;
        for (size_t i = 0; i < COUNT_OF(bases); i++) {
            AUTO(vec_deinit) position_list positions = { 0 };
            uint64_t start, address = frames->address[frame];
            votes[i] +=
                breakpad_positions(module->breakpad, address - bases[i], &positions, &start) &&
                start + bases[i] == address - frames->offset[frame];
            best = votes[i] > votes[best] ? i : best;
        }
    }
    module->base = bases[best];
}

/** objcopy does not keep the offsets in a debug file, but segments follow one another in the file.
 */
static uint64_t address_of_offset(const struct module *module, uint64_t file_offset)
{
    uint64_t next = 0;
    vec_each (segment, &module->image->segments) {
        if (segment->p_type != PT_LOAD)
            continue;
        uint64_t start = module->has_code
                             ? segment->p_offset
                             : next + (segment->p_vaddr - next) % MAX(segment->p_align, 1);
        if (segment->p_flags & PF_X && file_offset - start < segment->p_memsz)
            return file_offset - start + segment->p_vaddr;
        next = start + segment->p_memsz;
    }
    return 0;
}

uint64_t late_module_address(const struct late_module *module, const struct profile *profile,
                             frame_id frame, bool is_caller)
{
    function_id function = profile->frames.function[frame];
    unsigned flags = profile->functions.flags[function];
    uint64_t address = profile->frames.address[frame];
    if (!address || flags & (FUNCTION_KERNEL | FUNCTION_JIT | FUNCTION_SYNTHETIC))
        return 0;
    if (flags & FUNCTION_FILE_OFFSETS)
        return module->elf ? address_of_offset(module->elf, address) : address;
    if (has_own_addresses(profile))
        return address;
    if (is_from(profile, "firefox"))
        return module->base + address;
    // Apple's tools give the distance from the load address only where they have no name, and for
    // a caller they give the return address.
    struct slice name = profile_slice(profile, profile->functions.name[function]);
    const char *plus = flags & FUNCTION_UNKNOWN ? slice_find_last(name, "+0x") : NULL;
    struct slice digits = slice_between(plus ? plus + 1 : slice_end(name), slice_end(name));
    return slice_take_hex(&digits, &address) ? module->base + address - is_caller : 0;
}

bool late_module_describe(struct late_module *module, uint64_t elf_addr, struct description *out)
{
    *out = (struct description){ .named = true };
    if (module->breakpad && breakpad_positions(module->breakpad, elf_addr - module->base,
                                               &out->positions, &out->extent.start)) {
        out->extent.start += module->base;
        return true;
    }
    if (!module->elf)
        return false;
    module_describe(module->elf, elf_addr, out);
    if (out->named)
        return true;
    description_deinit(out);
    *out = (struct description){ 0 };
    return false;
}
