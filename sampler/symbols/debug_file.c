#include "symbols/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "binary/build_id.h"
#include "fireside/base/sink.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum { LARGEST_EMBEDDED_FILE = 256 << 20 };

/** What a debug file must match: the build id, or where there is none, the link's checksum. */
struct wanted {
    const char *build_id;
    GElf_Word checksum;
    bool is_binary;
};

static uLong checksum_of(int fd)
{
    uLong checksum = 0;
    unsigned char block[16 << 10];
    ssize_t count;
    for (off_t at = 0; (count = pread(fd, block, sizeof block, at)) > 0; at += count)
        checksum = crc32(checksum, block, (uInt)count);
    return checksum;
}

static bool matches(int fd, struct wanted wanted)
{
    AUTO(elf_image_close) struct elf_image *image = elf_image_open(fd);
    if (!image || !(wanted.is_binary ? elf_image_has_code(image)
                                     : elf_image_section(image, ".symtab").handle ||
                                           elf_image_has_dwarf(image) ||
                                           elf_image_section(image, ".debug_str").handle))
        return false;
    AUTO(free) char *build_id = elf_image_build_id(image);
    return wanted.build_id[0] ? build_ids_match(build_id, wanted.build_id)
                              : checksum_of(fd) == wanted.checksum;
}

static int keep_if_matching(int fd, struct wanted wanted)
{
    if (fd < 0 || matches(fd, wanted))
        return fd;
    close(fd);
    return -1;
}

/** Tries each path, and then each under the root of the process. */
static int find_among(string_list *paths, struct wanted wanted, struct debug_search search)
{
    int fd = -1;
    for (int in_root = 0; !search.is_confined && in_root <= (search.pid != 0); in_root++) {
        for (size_t i = 0; fd < 0 && i < paths->count; i++) {
            AUTO(free) char *rooted =
                in_root ? mem_format("/proc/%d/root%s", search.pid, paths->at[i]) : NULL;
            fd = keep_if_matching(open_regular_file(rooted ?: paths->at[i]), wanted);
        }
    }
    return fd;
}

/** It is loaded only on request, so that it is no dependency and nothing else can reach for it. */
static void *debuginfod_library(void)
{
    return dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
}

const char *debuginfod_obstacle(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[0])
        return "No debug files were fetched: set DEBUGINFOD_URLS to the servers to ask.";
    return debuginfod_library() ? NULL : "No debug files were fetched: install libdebuginfod1.";
}

static int fetch(const char *build_id, bool is_binary)
{
    void *library = debuginfod_library();
    if (!library)
        return -1;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) =
        dlsym(library, is_binary ? "debuginfod_find_executable" : "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return -1;
    int fd = find(client, build_id, 0, NULL); // A length of 0 says that the id is in hex.
    end(client);
    return MAX(fd, -1);
}

/** Takes the paths, which are tried after the usual place for the build id. */
static int find(struct wanted wanted, string_list *others, struct debug_search search)
{
    const char *id = wanted.build_id;
    bool has_id = strlen(id) > 2 && strspn(id, "0123456789abcdefABCDEF") ==
                                        strlen(id); // A profile may give any text.
    AUTO(string_list_deinit) string_list paths = { 0 };
    if (has_id && !wanted.is_binary)
        vec_push(&paths, mem_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
    vec_each (path, others)
        vec_push(&paths, *path);
    vec_deinit(others);

    int fd = symbol_files_open(search.given, id, wanted.is_binary ? FILE_HAS_CODE : FILE_HAS_DWARF);
    if (fd < 0)
        fd = find_among(&paths, wanted, search);
    if (fd < 0 && search.debuginfod && has_id)
        fd = keep_if_matching(fetch(id, wanted.is_binary), wanted);
    return fd < 0 && !wanted.is_binary ? symbol_files_open(search.given, id, FILE_HAS_SYMBOLS) : fd;
}

int debug_file_open(const struct elf_image *image, struct debug_search search)
{
    AUTO(free) char *build_id = elf_image_build_id(image);
    struct wanted wanted = { .build_id = build_id };
    const char *link = dwelf_elf_gnu_debuglink(image->elf, &wanted.checksum), *path = search.path;
    int folder = (int)(path_basename(path) - path);
    string_list paths = { 0 };
    if (link) {
        vec_push(&paths, mem_format("%.*s.debug/%s", folder, path, link));
        vec_push(&paths, mem_format(DEBUG_FOLDER "%.*s%s", folder, path, link));
        vec_push(&paths, mem_format("%.*s%s", folder, path, link));
    }
    return find(wanted, &paths, search);
}

int debug_file_open_by_id(const char *build_id, struct debug_search search)
{
    return find((struct wanted){ .build_id = build_id }, &(string_list){ 0 }, search);
}

int debug_file_open_shared(const char *build_id, const char *link, int debug_fd,
                           struct debug_search search)
{
    // The kernel gives a container's file the path that it has in the container.
    AUTO(free) char *descriptor = mem_format("/proc/self/fd/%d", debug_fd);
    char path[PATH_MAX] = "";
    int folder = link[0] != '/' && readlink(descriptor, path, sizeof path - 1) > 0
                     ? (int)(path_basename(path) - path)
                     : 0;
    string_list paths = { 0 };
    vec_push(&paths, mem_format("%.*s%s", folder, path, link));
    return find((struct wanted){ .build_id = build_id }, &paths, search);
}

int debug_file_open_binary(const char *build_id, struct debug_search search)
{
    string_list paths = { 0 };
    vec_push(&paths, mem_strdup(search.path));
    return find((struct wanted){ build_id, .is_binary = true }, &paths, search);
}

int debug_file_open_embedded(const struct elf_image *image)
{
    struct slice packed = elf_section_bytes(elf_image_section(image, ".gnu_debugdata"));
    lzma_stream stream = { .next_in = (const uint8_t *)packed.at, .avail_in = packed.length };
    if (!packed.length || lzma_stream_decoder(&stream, LARGEST_EMBEDDED_FILE, 0) != LZMA_OK)
        return -1;
    int fd = memfd_create("symbols", MFD_CLOEXEC);
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && stream.total_out < LARGEST_EMBEDDED_FILE) {
        uint8_t block[16 << 10];
        stream.next_out = block;
        stream.avail_out = sizeof block;
        result = lzma_code(&stream, LZMA_FINISH);
        if (!fd_write_all(fd, block, sizeof block - stream.avail_out))
            result = LZMA_BUF_ERROR;
    }
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        return fd;
    close_auto(&fd);
    return -1;
}
