#include "symbols/variables.h"

#include <inttypes.h>

#include "fireside/profile/names.h"

static char *search(const struct elf_image *image, const char *table, uint64_t elf_addr)
{
    struct elf_section section =
        image ? elf_image_section(image, table) : (struct elf_section){ 0 };
    Elf_Data *data = section.handle ? elf_getdata(section.handle, NULL) : NULL;
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        uint64_t offset = elf_addr - entry.st_value;
        if (GELF_ST_TYPE(entry.st_info) != STT_OBJECT || offset >= entry.st_size)
            continue;
        const char *symbol = elf_strptr(image->elf, section.header.sh_link, entry.st_name);
        if (!symbol || !*symbol)
            continue;
        AUTO(free) char *name = name_demangle(symbol);
        return offset ? mem_format("%s+%" PRIu64, name, offset) : TAKE(name);
    }
    return NULL;
}

char *module_variable_name(const struct module *module, uint64_t elf_addr)
{
    return search(module->image, ".symtab", elf_addr)
               ?: search(module->debug_image, ".symtab", elf_addr)
                      ?: search(module->image, ".dynsym", elf_addr);
}
