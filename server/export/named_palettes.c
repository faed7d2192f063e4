#include "export/named_palettes.h"

#include "export/palette.h"

/** A range of hues, in degrees, and a saturation, in percent. */
static const struct family {
    const char *name;
    int first_hue, last_hue, saturation;
} families[] = {
    { "hot", 5, 52, 95 },     { "mem", 110, 175, 60 },   { "io", 220, 245, 70 },
    { "red", 0, 8, 85 },      { "green", 105, 135, 60 }, { "blue", 210, 230, 80 },
    { "aqua", 172, 190, 60 }, { "yellow", 50, 60, 75 },  { "purple", 275, 300, 60 },
    { "orange", 24, 36, 95 },
};

static bool is_java(struct slice name)
{
    static const char *const packages[] = { "java/", "javax/", "jdk/", "net/",
                                            "org/",  "com/",   "io/",  "sun/" };
    slice_take_prefix(&name, "L");
    for (size_t i = 0; i < COUNT_OF(packages); i++)
        if (slice_starts_with(name, packages[i]))
            return true;
    return slice_find(name, ":::");
}

/** The palettes of mixed-mode graphs tell a runtime's code from C++, the kernel and the rest. */
static const char *family_in_runtime(const char *runtime, const struct subject *subject,
                                     bool inlined)
{
    struct slice name = slice_of(subject->name), module = slice_of(subject->module);
    bool is_compiled = slice_ends_with(name, "_[j]") || slice_ends_with(module, ".map") ||
                       slice_starts_with(module, "[JIT");
    if (subject->kind == KIND_KERNEL || slice_ends_with(name, "_[k]"))
        return "orange";
    if (strcmp(runtime, "java") == 0 && (slice_ends_with(name, "_[i]") || (inlined && is_compiled)))
        return "aqua";
    if (is_compiled || (strcmp(runtime, "java") == 0 && is_java(name)))
        return "green";
    if (slice_find(name, "::"))
        return "yellow";
    if (strcmp(runtime, "perl") == 0)
        return slice_find(name, "Perl") || slice_find(name, ".pl") ? "green" : "red";
    if (strcmp(runtime, "js") != 0)
        return "red";
    return slice_find(name, ".js") ? "green" : slice_find(name, ":") ? "aqua" : "red";
}

uint32_t named_palette_fill(const char *palette, const struct subject *subject, bool inlined,
                            bool is_waker, uint64_t seed)
{
    if (strcmp(subject->name, "-") == 0 || strcmp(subject->name, "--") == 0)
        return SAME_GREY;
    const char *name = palette;
    if (strcmp(palette, "wakeup") == 0)
        name = "aqua";
    else if (strcmp(palette, "chain") == 0)
        name = is_waker || slice_ends_with(slice_of(subject->name), "_[w]") ? "aqua" : "blue";
    else if (strstr("java js perl", palette))
        name = family_in_runtime(palette, subject, inlined);
    const struct family *family = families;
    while (family + 1 < families + COUNT_OF(families) && strcmp(family->name, name) != 0)
        family++;
    double along = (double)(seed & 0xff) / 0xff, lighter = (double)(seed >> 8 & 0xff) / 0xff;
    return palette_rgb(family->first_hue + along * (family->last_hue - family->first_hue),
                       family->saturation, 64 + 14 * lighter);
}

bool named_background(const char *name, uint32_t *rgb)
{
    static const struct {
        const char *name;
        uint32_t rgb;
    } tints[] = { { "yellow", 0xf7f4d4 },
                  { "blue", 0xe6eafb },
                  { "green", 0xe4f5e4 },
                  { "grey", 0xefefef },
                  { "gray", 0xefefef } };
    for (size_t i = 0; i < COUNT_OF(tints); i++)
        if (strcmp(name, tints[i].name) == 0) {
            *rgb = tints[i].rgb;
            return true;
        }
    if (*name != '#' || strspn(name + 1, "0123456789abcdefABCDEF") != 6 || name[7])
        return false;
    *rgb = (uint32_t)strtoul(name + 1, NULL, 16);
    return true;
}
