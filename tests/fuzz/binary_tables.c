// The tables in a binary, each as the one section of a small ELF file, and Breakpad's text.
#include <sys/mman.h>

#include "binary/eh_frame.h"
#include "binary/go_table.h"
#include "fireside/base/sink.h"
#include "fuzz/targets.h"
#include "symbols/breakpad.h"

struct elf_start {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
    Elf64_Shdr sections[3];
    char names[32];
};

/** The bytes are loaded at their offset in the file, and are also the segment of type `also`. */
static int elf_file_of(const char *section, struct slice bytes, uint32_t also)
{
    enum { AT = sizeof(struct elf_start) };
    struct elf_start start = {
        .header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
                    .e_version = EV_CURRENT,
                    .e_phoff = offsetof(struct elf_start, segments),
                    .e_shoff = offsetof(struct elf_start, sections),
                    .e_phentsize = sizeof(Elf64_Phdr),
                    .e_phnum = 2,
                    .e_shentsize = sizeof(Elf64_Shdr),
                    .e_shnum = 3,
                    .e_shstrndx = 2 },
        .segments = { { PT_LOAD, .p_filesz = AT + bytes.length }, { also, .p_vaddr = AT } },
        .sections = { { 0 },
                      { 1, SHT_PROGBITS, .sh_addr = AT, .sh_offset = AT, .sh_size = bytes.length },
                      { 0, SHT_STRTAB, .sh_offset = offsetof(struct elf_start, names),
                        .sh_size = sizeof start.names } },
    };
    memcpy(start.names + 1, section, strlen(section));
    int fd = memfd_create("elf", MFD_CLOEXEC);
    REQUIRE(fd_write_all(fd, &start, sizeof start) && fd_write_all(fd, bytes.at, bytes.length));
    return fd;
}

void fuzz_eh_frame(struct slice bytes)
{
    AUTO(close) int fd = elf_file_of(".eh_frame", bytes, PT_GNU_EH_FRAME);
    AUTO(elf_image_close) struct elf_image *image = elf_image_open(fd);
    REQUIRE(image);
    struct eh_frame table;
    eh_frame_init(&table, image);
    vec_each (row, &table.rows) {
        uint64_t elf_addr = table.base + (uint64_t)row->start + 1;
        struct eh_frame_function function;
        if (eh_frame_find(&table, elf_addr, &function))
            REQUIRE(function.start <= elf_addr && elf_addr < function.end);
    }
    eh_frame_deinit(&table);
}

void fuzz_go_table(struct slice bytes)
{
    AUTO(close) int fd = elf_file_of(".gopclntab", bytes, PT_NULL);
    AUTO(elf_image_close) struct elf_image *image = elf_image_open(fd);
    REQUIRE(image);
    struct go_table table;
    go_table_init(&table, image);
    for (uint64_t offset = 0; offset < 256; offset += 7) {
        uint64_t elf_addr = table.text_start + offset;
        struct go_function function;
        uint32_t line;
        if (!go_table_find(&table, elf_addr, &function))
            continue;
        REQUIRE(function.start <= elf_addr && elf_addr < function.end);
        REQUIRE(strlen(function.name) <= bytes.length);
        go_function_frame_bytes(&table, &function, elf_addr);
        REQUIRE(strlen(go_function_position(&table, &function, elf_addr, &line)) <= bytes.length);
    }
}

void fuzz_breakpad(struct slice bytes)
{
    AUTO(close) int fd = memfd_create("symbols", MFD_CLOEXEC);
    REQUIRE(fd_write_all(fd, bytes.at, bytes.length));
    AUTO(free) char *build_id = NULL;
    AUTO(free) char *name = NULL;
    AUTO(breakpad_destroy) struct breakpad *symbols = NULL;
    REQUIRE(!breakpad_identify(fd, &build_id, &name) || *build_id);
    AUTO(error_free) struct error *error = breakpad_read(fd, &symbols);
    for (uint64_t offset = 0, start; !error && offset < 0x100; offset += 5) {
        AUTO(vec_deinit) position_list positions = { 0 };
        if (breakpad_positions(symbols, offset, &positions, &start))
            REQUIRE(start <= offset && positions.count);
        vec_each (position, &positions)
            REQUIRE(strlen(position->function.name) <= strlen(position->function.signature) &&
                    strlen(position->file) <= bytes.length);
    }
}
