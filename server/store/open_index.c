#include "store/open_index.h"

#include <unistd.h>

#include "fireside/profile/index.h"

struct error *open_index_map(struct open_index *index, int fd)
{
    close_auto(&index->fd);
    index->fd = fd;
    if (fd < 0 || fstat(fd, &index->file) < 0)
        return store_error("cannot open the profile's index");
    return error_as_system(index_open(fd, &index->profile));
}

struct error *open_index_map_file(struct open_index *index, const struct temp_file *file)
{
    int fd = -1;
    TRY(temp_file_open(file, &fd));
    return open_index_map(index, fd);
}

/** Requests that are reading the profile keep it until they end. */
static void close_index(void *value)
{
    AUTO(free) struct open_index *index = value;
    if (index->profile) {
        AUTO(free) char *address = mem_format("%p ", (void *)index->profile);
        cache_forget(index->profile->cache, address);
    }
    profile_release(index->profile);
    close_auto(&index->fd);
}
DEFINE_AUTO(struct open_index, close_index)

struct opening {
    struct cache *cache;
    index_opener *opener;
    const void *context;
};

static struct error *create_index(const void *context, void **value, size_t *bytes)
{
    const struct opening *opening = context;
    AUTO(close_index) struct open_index *index = NEW(struct open_index);
    index->fd = -1;
    TRY(opening->opener(opening->context, index));
    index->profile->cache = opening->cache;
    *bytes = index->profile->mapping_bytes;
    *value = TAKE(index);
    return NULL;
}

static void *retain_profile(void *index)
{
    return profile_retain(((struct open_index *)index)->profile);
}

// Reading a mapping whose file was cut short would raise SIGBUS.
static bool was_overwritten(const void *value)
{
    const struct open_index *index = value;
    struct stat now;
    return fstat(index->fd, &now) < 0 || file_changed(&index->file, &now);
}

struct error *open_index_get(struct cache *cache, const char *path, index_opener *opener,
                             const void *context, struct profile **out)
{
    static const struct cache_kind kind = { create_index, retain_profile, close_index,
                                            was_overwritten };
    return cache_get(cache, &kind, path, &(struct opening){ cache, opener, context }, out);
}
