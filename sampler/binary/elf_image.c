#include "binary/elf_image.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/build_id.h"
#include "fireside/base/cursor.h"
#include "fireside/base/sink.h"

// A mapped file that someone truncates raises SIGBUS, so only files too large to copy are mapped.
enum { LARGEST_COPIED_FILE = 256 << 20 };

const char *const elf_plt_sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt", NULL };

__attribute__((constructor)) static void choose_elf_version(void)
{
    elf_version(EV_CURRENT);
}

int open_regular_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int open_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0) // Section headers come last. A failed write leaves no ELF file, which is noticed.
        fd_write_all(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
    return fd;
}

bool elf_drop_sections(int fd)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return false;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    return pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

struct elf_image *elf_image_open(int fd)
{
    AUTO(elf_image_close) struct elf_image *image = NEW(struct elf_image);
    image->fd = fd;
    if (fd < 0 || fstat(fd, &image->status) != 0)
        return NULL;
    bool large = image->status.st_size > LARGEST_COPIED_FILE;
    image->elf = elf_begin(fd, large ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
    size_t count = 0;
    if (!gelf_getehdr(image->elf, &image->header) || elf_getphdrnum(image->elf, &count) != 0)
        return NULL;
    GElf_Phdr segment;
    for (size_t i = 0; i < count && gelf_getphdr(image->elf, (int)i, &segment); i++)
        vec_push(&image->segments, segment);
    return TAKE(image);
}

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    vec_deinit(&image->segments);
    free(image);
}

bool elf_image_changed(const struct elf_image *image)
{
    struct stat now;
    return fstat(image->fd, &now) != 0 || now.st_size != image->status.st_size ||
           now.st_mtim.tv_sec != image->status.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != image->status.st_mtim.tv_nsec;
}

const GElf_Phdr *elf_image_segment(const struct elf_image *image, uint32_t type)
{
    vec_each (segment, &image->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

const GElf_Phdr *elf_image_segment_at(const struct elf_image *image, uint64_t elf_addr)
{
    vec_each (segment, &image->segments)
        if (segment->p_type == PT_LOAD && elf_addr - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

bool elf_image_is_program(const struct elf_image *image)
{
    return image->header.e_type == ET_EXEC || elf_image_segment(image, PT_INTERP);
}

uint64_t elf_image_code_shift(const struct elf_image *image, uint64_t file_offset, uint64_t length)
{
    // lld packs segments, so each has its own distance between address and file offset, and the
    // first page of the executable one also holds the end of the one before.
    vec_each (segment, &image->segments)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            segment->p_offset < file_offset + length &&
            file_offset < segment->p_offset + segment->p_filesz)
            return segment->p_vaddr - segment->p_offset;
    return 0;
}

/** Where the address is in the file. Shortens `*length` to what its segment holds. */
static off_t locate(const struct elf_image *image, uint64_t elf_addr, uint64_t *length)
{
    const GElf_Phdr *segment = elf_image_segment_at(image, elf_addr);
    uint64_t within = segment ? elf_addr - segment->p_vaddr : 0;
    *length = segment ? MIN(*length, segment->p_filesz - within) : 0;
    return segment ? (off_t)(segment->p_offset + within) : 0;
}

size_t elf_image_read(const struct elf_image *image, uint64_t elf_addr, void *out, size_t length)
{
    uint64_t available = length;
    off_t file_offset = locate(image, elf_addr, &available);
    ssize_t count = pread(image->fd, out, available, file_offset);
    return count < 0 ? 0 : (size_t)count;
}

uint64_t elf_image_dynamic(const struct elf_image *image, int64_t tag)
{
    const GElf_Phdr *segment = elf_image_segment(image, PT_DYNAMIC);
    Elf64_Dyn entry;
    for (uint64_t at = 0; segment && at < segment->p_filesz; at += sizeof entry)
        if (elf_image_read(image, segment->p_vaddr + at, &entry, sizeof entry) == sizeof entry &&
            entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

static struct slice slice_of_data(const Elf_Data *data)
{
    return data && data->d_buf ? (struct slice){ data->d_buf, data->d_size } : SLICE("");
}

struct slice elf_image_bytes(const struct elf_image *image, uint64_t elf_addr, uint64_t length)
{
    off_t file_offset = locate(image, elf_addr, &length);
    return slice_of_data(length ? elf_getdata_rawchunk(image->elf, file_offset, length, ELF_T_BYTE)
                                : NULL);
}

struct elf_section elf_image_section(const struct elf_image *image, const char *name)
{
    struct elf_section section = { 0 };
    size_t names = 0;
    if (elf_getshdrstrndx(image->elf, &names) != 0)
        return section;
    while ((section.handle = elf_nextscn(image->elf, section.handle))) {
        if (!gelf_getshdr(section.handle, &section.header) || section.header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(image->elf, names, section.header.sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return (struct elf_section){ 0 };
}

struct slice elf_section_bytes(struct elf_section section)
{
    return slice_of_data(section.handle ? elf_getdata(section.handle, NULL) : NULL);
}

char *elf_image_build_id(const struct elf_image *image)
{
    const void *bytes = NULL;
    ssize_t length = dwelf_elf_gnu_build_id(image->elf, &bytes);
    return build_id_text(bytes, (size_t)MAX(length, 0));
}

uint64_t elf_image_pointer(const struct elf_image *image, uint64_t elf_addr)
{
    uint64_t value = 0;
    elf_image_read(image, elf_addr, &value, sizeof value);
    if (value || image->header.e_type != ET_DYN)
        return value;
    // Some linkers leave it to the relocation alone.
    struct slice rows = elf_image_bytes(image, elf_image_dynamic(image, DT_RELA),
                                        elf_image_dynamic(image, DT_RELASZ));
    for (Elf64_Rela row; rows.length >= sizeof row; rows = slice_skip(rows, sizeof row)) {
        memcpy(&row, rows.at, sizeof row);
        if (row.r_offset == elf_addr && !ELF64_R_SYM(row.r_info))
            return (uint64_t)row.r_addend;
    }
    return 0;
}

bool elf_image_export(const struct elf_image *image, const char *name, GElf_Sym *out)
{
    struct elf_section symbols = elf_image_section(image, ".dynsym");
    struct slice names = elf_section_bytes(elf_image_section(image, ".dynstr"));
    if (!symbols.handle || !memmem(names.at, names.length, name, strlen(name) + 1))
        return false;
    Elf_Data *data = elf_getdata(symbols.handle, NULL);
    for (int i = 0; gelf_getsym(data, i, out); i++)
        if (out->st_shndx != SHN_UNDEF && strcmp(bytes_string(names, out->st_name), name) == 0)
            return true;
    return false;
}

bool elf_image_has_code(const struct elf_image *image)
{
    return !image->header.e_shnum || elf_image_section(image, ".text").handle ||
           !(elf_image_has_dwarf(image) || elf_image_section(image, ".symtab").handle ||
             elf_image_section(image, ".debug_str").handle);
}

bool elf_image_has_dwarf(const struct elf_image *image)
{
    return elf_image_section(image, ".debug_info").handle ||
           elf_image_section(image, ".zdebug_info").handle;
}
