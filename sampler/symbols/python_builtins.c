#include "symbols/python_builtins.h"

enum { LONGEST_NAME = 64 };

/** PyMethodDef. */
struct method {
    uint64_t name, function, flags, documentation;
};

static bool has_valid_flags(uint64_t flags)
{
    enum { BINDING = 0x70 }; // METH_CLASS, METH_STATIC and METH_COEXIST.
    static const uint64_t conventions[] = { 0x1, 0x3, 0x4, 0x8, 0x80, 0x82, 0x282 };
    for (size_t i = 0; i < COUNT_OF(conventions); i++)
        if ((flags & ~(uint64_t)BINDING) == conventions[i])
            return true;
    return false;
}

/** Null unless it is an identifier. Those such as __getitem__ are operators, which any code calls.
 */
static char *read_name(const struct elf_image *image, uint64_t elf_addr)
{
    char text[LONGEST_NAME + 1] = "";
    elf_image_read(image, elf_addr, text, LONGEST_NAME);
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return length && length < LONGEST_NAME && !text[length] && strncmp(text, "__", 2) != 0
               ? mem_strdup(text)
               : NULL;
}

static void add_method(struct python_builtins *builtins, const struct elf_image *image,
                       struct method method)
{
    const GElf_Phdr *code =
        has_valid_flags(method.flags) ? elf_image_segment_at(image, method.function) : NULL;
    if (!code || !(code->p_flags & PF_X) || !method.name ||
        (method.documentation && !elf_image_segment_at(image, method.documentation)) ||
        map_find(&builtins->name_of_function, method.function))
        return;
    AUTO(free) char *name = read_name(image, method.name);
    if (name)
        *map_slot(&builtins->name_of_function, method.function) = method.name;
}

void python_builtins_load(struct python_builtins *builtins, const struct elf_image *image)
{
    struct slice data = elf_section_bytes(elf_image_section(image, ".data"));
    for (struct method method; data.length >= sizeof method;
         data = slice_skip(data, sizeof(uint64_t))) {
        memcpy(&method, data.at, sizeof method);
        add_method(builtins, image, method);
    }
}

void python_builtins_deinit(struct python_builtins *builtins)
{
    map_deinit(&builtins->name_of_function);
}

char *python_builtins_name(const struct python_builtins *builtins, const struct elf_image *image,
                           uint64_t start)
{
    const uint64_t *name = map_find(&builtins->name_of_function, start);
    return name ? read_name(image, *name) : NULL;
}
