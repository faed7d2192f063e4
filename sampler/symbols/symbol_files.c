#include "symbols/symbol_files.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>

#include "binary/build_id.h"
#include "binary/elf_image.h"
#include "symbols/breakpad.h"

static unsigned contents_of(const struct elf_image *image)
{
    bool has_symbols = elf_image_section(image, ".symtab").handle ||
                       elf_image_section(image, ".gnu_debugdata").handle;
    // What dwz moves to a file of its own may be only strings.
    bool has_dwarf = elf_image_has_dwarf(image) || elf_image_section(image, ".debug_str").handle;
    return (elf_image_has_code(image) ? FILE_HAS_CODE : 0) | (has_symbols ? FILE_HAS_SYMBOLS : 0) |
           (has_dwarf ? FILE_HAS_DWARF : 0);
}

static struct error *explain_unusable(int fd)
{
    char start[4] = "";
    if (pread(fd, start, sizeof start, 0) > 0 &&
        (memcmp(start, "\xcf\xfa\xed\xfe", 4) == 0 || memcmp(start, "\xca\xfe\xba\xbe", 4) == 0))
        return error_new(ERROR_BAD_INPUT,
                         "it is a Mach-O file; make a Breakpad .sym file of it with dump_syms");
    return error_new(ERROR_BAD_INPUT, "it is neither an ELF file nor a Breakpad .sym file");
}

static struct error *add_file(symbol_files *files, const char *path, bool was_named)
{
    errno = 0;
    AUTO(close) int fd = open_regular_file(path);
    if (fd < 0)
        return errno ? error_from_errno("cannot open it")
                     : error_new(ERROR_BAD_INPUT, "it is not a regular file");
    AUTO(elf_image_close) struct elf_image *image = elf_image_open(fd);
    struct symbol_file file = { .contents = FILE_IS_BREAKPAD, .was_named = was_named };
    if (image) {
        if (image->header.e_shoff + (uint64_t)image->header.e_shnum * image->header.e_shentsize >
            (uint64_t)image->status.st_size)
            return error_new(ERROR_BAD_INPUT, "it is cut short");
        AUTO(free) char *build_id = elf_image_build_id(image);
        if (!*build_id)
            return error_new(ERROR_BAD_INPUT, "it has no build id, so nothing shows which build it "
                                              "is of; link with -Wl,--build-id");
        struct slice name = slice_of(path_basename(path));
        if (!slice_take_suffix(&name, ".debug"))
            slice_take_suffix(&name, ".dbg");
        file.module_name = mem_strndup(name.at, name.length);
        file.build_id = TAKE(build_id);
        file.contents = contents_of(image);
    } else if (!breakpad_identify(fd, &file.build_id, &file.module_name)) {
        return explain_unusable(fd);
    }
    file.path = mem_strdup(path);
    vec_push(files, file);
    return NULL;
}

struct error *symbol_files_add_file(symbol_files *files, const char *path)
{
    return add_file(files, path, true);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

struct error *symbol_files_add(symbol_files *files, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_from_errno("cannot open %s", path);
    if (!S_ISDIR(status.st_mode))
        return error_wrap(add_file(files, path, true), "%s", path);
    FTS *walk = fts_open((char *[]){ (char *)path, NULL },
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    if (!walk)
        return error_from_errno("cannot read %s", path);
    struct error *error = NULL;
    for (const FTSENT *entry; !error && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL) // Most are not symbols.
            error_free(add_file(files, entry->fts_path, false));
        if (entry->fts_info == FTS_DNR && entry->fts_level == FTS_ROOTLEVEL) {
            errno = entry->fts_errno;
            error = error_from_errno("cannot read %s", path);
        }
    }
    fts_close(walk);
    return error;
}

void symbol_files_deinit(symbol_files *files)
{
    vec_each (file, files) {
        free(file->path);
        free(file->build_id);
        free(file->module_name);
    }
    vec_deinit(files);
}

int symbol_files_open(symbol_files *files, const char *build_id, unsigned contents)
{
    int fd = -1;
    for (size_t i = 0; files && i < files->count; i++) {
        struct symbol_file *file = &files->at[i];
        if (!build_ids_match(file->build_id, build_id))
            continue;
        file->was_used = true;
        if (fd < 0 && file->contents & contents)
            fd = open_regular_file(file->path);
    }
    return fd;
}
