// What a store needs to bring debug files and profiles together: the keys of their build ids.
#include "binary/build_id.h"
#include "binary/elf_image.h"
#include "fireside/symbolize.h"
#include "symbols/breakpad.h"
#include "symbols/symbol_files.h"

void symbol_file_identity_deinit(struct symbol_file_identity *identity)
{
    free(identity->build_id);
    string_list_deinit(&identity->keys);
    string_list_deinit(&identity->shared_keys);
}

/** The section holds a path, a NUL, and the build id. */
static void find_shared_keys(int fd, string_list *keys)
{
    AUTO(elf_image_close) struct elf_image *image = elf_image_open(fd);
    if (!image)
        return;
    struct slice link = elf_section_bytes(elf_image_section(image, ".gnu_debugaltlink"));
    if (!link.length)
        return;
    slice_take_until(&link, '\0');
    AUTO(free) char *build_id = build_id_text(link.at, link.length);
    build_id_keys(build_id, keys);
}

struct error *symbol_file_check(const char *path, struct symbol_file_identity *out)
{
    AUTO(symbol_files_deinit) symbol_files files = { 0 };
    TRY(symbol_files_add_file(&files, path));
    AUTO(close) int fd = open_regular_file(path);
    if (files.at->contents == FILE_IS_BREAKPAD) {
        AUTO(breakpad_destroy) struct breakpad *symbols = NULL;
        TRY(breakpad_read(fd, &symbols));
    } else if (!(files.at->contents & ~FILE_HAS_CODE)) {
        return error_new(
            ERROR_BAD_INPUT,
            "it is stripped, and has no names to give; send the debug file of build id %s",
            files.at->build_id);
    }
    find_shared_keys(fd, &out->shared_keys);
    build_id_keys(files.at->build_id, &out->keys);
    out->build_id = TAKE(files.at->build_id);
    return out->keys.count ? NULL : error_new(ERROR_BAD_INPUT, "its build id is not hexadecimal");
}

struct error *symbol_files_list(const char *path, string_list *paths)
{
    AUTO(symbol_files_deinit) symbol_files files = { 0 };
    TRY(symbol_files_add(&files, path));
    vec_each (file, &files)
        if (file->was_named || file->contents & ~FILE_HAS_CODE)
            vec_push(paths, TAKE(file->path));
    return NULL;
}

void profile_symbol_keys(const struct profile *profile, bool only_unnamed, string_list *keys)
{
    const struct function_table *functions = &profile->functions;
    AUTO(free) bool *lacks_names = NEW_ARRAY(bool, profile->modules.count);
    for (function_id function = 1; only_unnamed && function < functions->count; function++)
        lacks_names[functions->module[function]] |= functions->flags[function] & FUNCTION_UNKNOWN;
    for (module_id module = 1; module < profile->modules.count; module++)
        if (!only_unnamed || lacks_names[module])
            build_id_keys(profile_text(profile, profile->modules.build_id[module]), keys);
}
