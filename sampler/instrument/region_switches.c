#include "instrument/region_switches.h"

#include <elf.h>

#include "fireside.h"
#include "process/process_memory.h"

enum { NOTE_VERSION = 2, MAX_SEGMENTS = 64, MAX_NOTE_BYTES = 1 << 20 };

struct image {
    pid_t pid;
    uint64_t bias;
    size_t count;
    Elf64_Phdr segments[MAX_SEGMENTS];
};

static bool peek(pid_t pid, uint64_t runtime_addr, void *out, size_t size)
{
    return read_process_memory(pid, runtime_addr, out, size) == size;
}

/** False unless a 64-bit ELF file is loaded from there on. */
static bool read_image(pid_t pid, uint64_t start, struct image *image)
{
    Elf64_Ehdr header;
    if (!peek(pid, start, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum > MAX_SEGMENTS ||
        !peek(pid, start + header.e_phoff, image->segments, header.e_phnum * sizeof(Elf64_Phdr)))
        return false;
    image->pid = pid;
    image->count = header.e_phnum;
    for (size_t i = 0; i < image->count; i++) {
        image->bias = start - (image->segments[i].p_vaddr - image->segments[i].p_offset);
        if (image->segments[i].p_type == PT_LOAD)
            return true;
    }
    return false;
}

static bool is_in_data(const struct image *image, uint64_t runtime_addr)
{
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->count;
         segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
            runtime_addr - image->bias - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

static size_t padded(size_t size)
{
    return (size + 3) & ~(size_t)3;
}

/** Each source file that marks regions has a note, and all lead to the one switch. 0 if none. */
static uint64_t follow_notes(const struct image *image, const Elf64_Phdr *segment)
{
    uint64_t start = image->bias + segment->p_vaddr, distance;
    size_t size = MIN(segment->p_filesz, MAX_NOTE_BYTES);
    AUTO(free) char *notes = mem_alloc(size + 1, 1);
    size = read_process_memory(image->pid, start, notes, size);
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note, value = name + padded(note.n_namesz);
        at = value + padded(note.n_descsz);
        if (at > size || note.n_type != NOTE_VERSION || note.n_descsz != sizeof distance ||
            note.n_namesz != sizeof FIRESIDE_V2_NOTE ||
            memcmp(notes + name, FIRESIDE_V2_NOTE, note.n_namesz) != 0)
            continue;
        memcpy(&distance, notes + value, sizeof distance);
        return is_in_data(image, start + value + distance) ? start + value + distance : 0;
    }
    return 0;
}

/** A copy that was mapped beside the loaded file does not have its code where its header says. */
static bool has_code_at(const struct image *image, const struct mapping_event *code)
{
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->count;
         segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            image->bias + segment->p_vaddr - segment->p_offset == code->start - code->file_offset)
            return true;
    return false;
}

static uint64_t find_switch(pid_t pid, uint64_t start, const struct mapping_event *code)
{
    struct image image;
    uint64_t found = 0;
    if (!read_image(pid, start, &image) || !has_code_at(&image, code))
        return 0;
    for (size_t i = 0; i < image.count && !found; i++)
        if (image.segments[i].p_type == PT_NOTE)
            found = follow_notes(&image, &image.segments[i]);
    return found;
}

void region_switches_find(pid_t pid, address_list *out)
{
    AUTO(maps_reader_deinit) struct maps_reader maps;
    if (!maps_reader_init(&maps, pid))
        return;
    // A file that is only being read has no code mapped. One that is loaded has it after its
    // header, which lld's segments may each map again.
    struct mapping_event mapping, first = { 0 };
    for (bool is_code, was_tried = false; maps_reader_next(&maps, &mapping, &is_code);) {
        if (mapping.inode != first.inode) {
            first = mapping;
            was_tried = false;
        }
        if (!is_code || was_tried || !first.inode || first.file_offset)
            continue;
        was_tried = true;
        uint64_t found = find_switch(pid, first.start, &mapping);
        if (found)
            vec_push(out, found);
    }
}
