#include "symbols/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

/** What a debug file must match: the build id, or where there is none, the link's checksum. */
struct wanted {
    const char *build_id;
    GElf_Word checksum;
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
    if (!image || !(elf_image_section(image, ".symtab").handle ||
                    elf_image_section(image, ".debug_info").handle))
        return false;
    AUTO(free) char *build_id = elf_image_build_id(image);
    return wanted.build_id[0] ? strcmp(build_id, wanted.build_id) == 0
                              : checksum_of(fd) == wanted.checksum;
}

static int keep_if_matching(int fd, struct wanted wanted)
{
    if (fd < 0 || matches(fd, wanted))
        return fd;
    close(fd);
    return -1;
}

static int find_under(const char *root, const char *path, const char *link, struct wanted wanted)
{
    AUTO(string_list_deinit) string_list paths = { 0 };
    if (wanted.build_id[0])
        vec_push(&paths, mem_format("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root,
                                    wanted.build_id, wanted.build_id + 2));
    if (link) {
        int folder = (int)(path_basename(path) - path);
        vec_push(&paths, mem_format("%s%.*s.debug/%s", root, folder, path, link));
        vec_push(&paths, mem_format("%s" DEBUG_FOLDER "%.*s%s", root, folder, path, link));
        vec_push(&paths, mem_format("%s%.*s%s", root, folder, path, link));
    }
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < paths.count; i++)
        fd = keep_if_matching(open_regular_file(paths.at[i]), wanted);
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

static int fetch(const char *build_id)
{
    void *library = debuginfod_library();
    if (!library)
        return -1;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return -1;
    int fd = find(client, build_id, 0, NULL); // A length of 0 says that the id is in hex.
    end(client);
    return MAX(fd, -1);
}

int debug_file_open(const struct elf_image *image, struct debug_search search)
{
    AUTO(free) char *build_id = elf_image_build_id(image);
    struct wanted wanted = { .build_id = build_id };
    const char *link = dwelf_elf_gnu_debuglink(image->elf, &wanted.checksum);
    int fd = find_under("", search.path, link, wanted);
    if (fd < 0 && search.pid) {
        AUTO(free) char *root = mem_format("/proc/%d/root", search.pid);
        fd = find_under(root, search.path, link, wanted);
    }
    if (fd < 0 && search.debuginfod && build_id[0])
        fd = keep_if_matching(fetch(build_id), wanted);
    return fd;
}
