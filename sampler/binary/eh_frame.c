#include "binary/eh_frame.h"

#include <dwarf.h>

#include "fireside/base/cursor.h"

enum { FORMAT_MASK = 0x0f, BASE_MASK = 0x70 };

static uint64_t read_encoded(struct cursor *cursor, unsigned encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_unsigned(cursor, 4);
    case DW_EH_PE_udata4:
        return cursor_unsigned(cursor, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_unsigned(cursor, 8);
    default:
        cursor->failed = true;
        return 0;
    }
}

/** What a function's FDE takes from the CIE that it points to. */
struct cie {
    unsigned address_encoding;
    bool signal_frame;
};

static bool read_cie(struct slice bytes, uint64_t offset, struct cie *out)
{
    *out = (struct cie){ DW_EH_PE_absptr, false };
    const char *augmentation = bytes_string(bytes, offset + 9); // After length, id and version.
    if (augmentation[0] != 'z')
        return !augmentation[0];
    struct cursor cursor = cursor_at(bytes, offset + 9 + strlen(augmentation) + 1);
    for (int i = 0; i < 4; i++) // Two alignments, the return register, and the length of the rest.
        cursor_varint(&cursor);
    for (const char *letter = augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            out->address_encoding = (unsigned)cursor_unsigned(&cursor, 1);
        else if (*letter == 'P')
            read_encoded(&cursor, (unsigned)cursor_unsigned(&cursor, 1));
        else if (*letter == 'L')
            cursor_unsigned(&cursor, 1);
        else if (*letter == 'S')
            out->signal_frame = true;
    }
    return !cursor.failed;
}

static bool read_fde(const struct eh_frame *table, uint64_t offset, struct eh_frame_function *out)
{
    struct cursor cursor = cursor_at(table->bytes, offset + 4);
    uint64_t distance_to_cie = cursor_unsigned(&cursor, 4);
    struct cie cie;
    if (!distance_to_cie || distance_to_cie > offset + 4 ||
        !read_cie(table->bytes, offset + 4 - distance_to_cie, &cie))
        return false;
    out->fde = table->elf_addr + offset;
    out->start = read_encoded(&cursor, cie.address_encoding);
    if ((cie.address_encoding & BASE_MASK) == DW_EH_PE_pcrel)
        out->start += out->fde + 8;
    out->end = out->start + read_encoded(&cursor, cie.address_encoding);
    out->signal_frame = cie.signal_frame;
    return !cursor.failed;
}

/** Takes the linker's index. It is found by segment, since section headers may be stripped. */
static bool load_index(struct eh_frame *table, const struct elf_image *image)
{
    static const char usual_form[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                       DW_EH_PE_datarel | DW_EH_PE_sdata4 };
    struct {
        char form[4];
        int32_t frames;
        uint32_t count;
    } header;
    const GElf_Phdr *segment = elf_image_segment(image, PT_GNU_EH_FRAME);
    if (!segment ||
        elf_image_read(image, segment->p_vaddr, &header, sizeof header) != sizeof header ||
        memcmp(header.form, usual_form, sizeof usual_form) != 0)
        return false;
    size_t size = header.count * sizeof(struct eh_frame_row);
    if (size > (uint64_t)image->status.st_size)
        return false;
    table->base = segment->p_vaddr;
    table->elf_addr = segment->p_vaddr + sizeof header.form + (uint64_t)header.frames;
    vec_resize(&table->rows, header.count);
    table->rows.count = elf_image_read(image, table->base + sizeof header, table->rows.at, size) /
                        sizeof(struct eh_frame_row);
    return true;
}

static int compare_rows(const void *a, const void *b)
{
    return COMPARE(((const struct eh_frame_row *)a)->start,
                   ((const struct eh_frame_row *)b)->start);
}

/** `gcc -static` links no index. */
static void build_index(struct eh_frame *table)
{
    table->base = table->elf_addr;
    uint64_t length;
    for (uint64_t at = 0; (length = bytes_unsigned(table->bytes, at, 4)); at += 4 + length) {
        struct eh_frame_function function;
        if (read_fde(table, at, &function) && function.end > function.start)
            vec_push(&table->rows,
                     (struct eh_frame_row){ (int32_t)(function.start - table->base), (int32_t)at });
    }
    vec_sort(&table->rows, compare_rows);
}

void eh_frame_init(struct eh_frame *table, const struct elf_image *image)
{
    struct elf_section section = elf_image_section(image, ".eh_frame");
    *table = (struct eh_frame){ .elf_addr = section.header.sh_addr, .bytes = SLICE("") };
    bool indexed = load_index(table, image);
    if (!indexed && !section.handle)
        return;
    table->bytes = elf_image_bytes(image, table->elf_addr,
                                   section.handle ? section.header.sh_size : UINT64_MAX);
    if (!indexed)
        build_index(table);
}

void eh_frame_deinit(struct eh_frame *table)
{
    vec_deinit(&table->rows);
}

static const struct eh_frame_row *previous_row(const struct eh_frame *table, uint64_t elf_addr)
{
    size_t low = 0, high = table->rows.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->rows.at[middle].start <= (int64_t)(elf_addr - table->base))
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &table->rows.at[low - 1] : NULL;
}

bool eh_frame_find(const struct eh_frame *table, uint64_t elf_addr, struct eh_frame_function *out)
{
    const struct eh_frame_row *row = previous_row(table, elf_addr);
    return row && read_fde(table, table->base + (uint64_t)row->fde - table->elf_addr, out) &&
           elf_addr >= out->start && elf_addr < out->end;
}

uint64_t eh_frame_previous_start(const struct eh_frame *table, uint64_t elf_addr)
{
    const struct eh_frame_row *row = previous_row(table, elf_addr);
    return row ? table->base + (uint64_t)row->start : 0;
}
