// An open ELF file, read by the addresses that it was linked at. One thread at a time.
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "fireside/base/slice.h"
#include "fireside/base/vec.h"

struct elf_image {
    int fd;
    struct stat status; // When it was opened.
    Elf *elf;
    GElf_Ehdr header;
    VEC(GElf_Phdr) segments;
};

struct elf_section {
    Elf_Scn *handle; // Null if there is no such section.
    GElf_Shdr header;
};

/** Null unless it is an ELF file. The descriptor stays the caller's, and must outlive the image. */
struct elf_image *elf_image_open(int fd);
/** Accepts null. */
void elf_image_close(struct elf_image *image);
DEFINE_AUTO(struct elf_image, elf_image_close)

/** Whether the file has been overwritten in place, so that nothing more can be read from it. */
bool elf_image_changed(const struct elf_image *image);

/** As against a library: it has an interpreter or a fixed address. */
bool elf_image_is_program(const struct elf_image *image);
/** What to add to a file offset, in the code that this part of the file holds, to get its address.
 */
uint64_t elf_image_code_shift(const struct elf_image *image, uint64_t file_offset, uint64_t length);

/** The first segment of that type, or null. */
const GElf_Phdr *elf_image_segment(const struct elf_image *image, uint32_t type);
/** The loaded segment that holds the address, or null. */
const GElf_Phdr *elf_image_segment_at(const struct elf_image *image, uint64_t elf_addr);
/** Copies what lies at the address, stopping at the end of its segment. Returns how much. */
size_t elf_image_read(const struct elf_image *image, uint64_t elf_addr, void *out, size_t length);
/** The same, as bytes that live as long as the image. */
struct slice elf_image_bytes(const struct elf_image *image, uint64_t elf_addr, uint64_t length);

/** The pointer that is stored at the address, as it would be if nothing moved the file; or 0. */
uint64_t elf_image_pointer(const struct elf_image *image, uint64_t elf_addr);
/** Finds what the file defines and exports under that name. */
bool elf_image_export(const struct elf_image *image, const char *name, GElf_Sym *out);
/** False for a debug file, which has the code's addresses without its bytes. */
bool elf_image_has_code(const struct elf_image *image);
bool elf_image_has_dwarf(const struct elf_image *image);

/** The value of the first entry with that tag in the dynamic segment, or 0. */
uint64_t elf_image_dynamic(const struct elf_image *image, int64_t tag);

/** Only a section whose contents are in this file. */
struct elf_section elf_image_section(const struct elf_image *image, const char *name);
struct slice elf_section_bytes(struct elf_section section);

static inline bool elf_section_holds(struct elf_section section, uint64_t elf_addr)
{
    return section.handle && elf_addr - section.header.sh_addr < section.header.sh_size;
}

/** The sections that linkers put call stubs in, then null. */
extern const char *const elf_plt_sections[];

/** In hex, or "" if it has none. The caller frees it. */
ALLOCATES char *elf_image_build_id(const struct elf_image *image);

/** Opens a regular file for reading, or gives -1. Never blocks on a FIFO or wakes a device. */
int open_regular_file(const char *path);
/** Every 64-bit process has the same vdso, so a copy of ours stands in for theirs. Or -1. */
int open_vdso(void);
/** Makes a file of loaded segments say that it has no section headers, which are never loaded. */
bool elf_drop_sections(int fd);
