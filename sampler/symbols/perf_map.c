#include "symbols/perf_map.h"

#include <unistd.h>

#include "fireside/base/units.h"
#include "fireside/profile/names.h"
#include "process/binary.h"

enum { PAGE_SHIFT = 12, LARGEST_FUNCTION = 64 << 20 };
#define REOPEN_NS (10 * NS_PER_MS)

void perf_map_deinit(struct perf_map *map)
{
    close_auto(&map->fd);
    sink_deinit(&map->unparsed);
    vec_each (entry, &map->entries)
        free(entry->name);
    vec_deinit(&map->entries);
    map_deinit(&map->first_link_of_page);
    vec_deinit(&map->links);
}

/** "START SIZE name", the numbers in hex. */
static void add_line(struct perf_map *map, struct slice line)
{
    struct slice first = slice_take_word(&line), second = slice_take_word(&line);
    struct slice name = slice_head(slice_trim(line), LONGEST_FUNCTION_NAME);
    uint64_t start, size;
    if (!slice_take_hex(&first, &start) || !slice_take_hex(&second, &size) || !name.length ||
        !size || size > LARGEST_FUNCTION)
        return;
    for (uint64_t page = start >> PAGE_SHIFT; page <= (start + size - 1) >> PAGE_SHIFT; page++) {
        uint64_t *first_link = map_slot(&map->first_link_of_page, page);
        vec_push(&map->links,
                 (struct perf_map_link){ (uint32_t)map->entries.count, (uint32_t)*first_link });
        *first_link = map->links.count;
    }
    vec_push(&map->entries,
             (struct perf_map_entry){ start, start + size, mem_strndup(name.at, name.length), 0 });
}

void perf_map_add_text(struct perf_map *map, struct slice text)
{
    for (const char *end; (end = slice_find(text, "\n"));) {
        sink_slice(&map->unparsed, slice_between(text.at, end));
        add_line(map, sink_contents(&map->unparsed));
        map->unparsed.length = 0;
        text = slice_between(end + 1, slice_end(text));
    }
    if (map->unparsed.length < LONGEST_FUNCTION_NAME)
        sink_slice(&map->unparsed, text);
}

void perf_map_update(struct perf_map *map)
{
    if (map->fd < 0 && clock_now_ns() >= map->next_open_ns) {
        map->fd = open_perf_map(map->pid, map->inner_pid);
        map->next_open_ns = clock_now_ns() + REOPEN_NS;
    }
    char block[16 << 10];
    for (ssize_t count; map->fd >= 0 && (count = read(map->fd, block, sizeof block)) > 0;)
        perf_map_add_text(map, (struct slice){ block, (size_t)count });
}

struct perf_map_entry *perf_map_find(const struct perf_map *map, uint64_t runtime_addr)
{
    const uint64_t *first = map_find(&map->first_link_of_page, runtime_addr >> PAGE_SHIFT);
    for (uint64_t link = first ? *first : 0; link; link = map->links.at[link - 1].next) {
        struct perf_map_entry *entry = &map->entries.at[map->links.at[link - 1].entry];
        if (runtime_addr >= entry->start && runtime_addr < entry->end)
            return entry;
    }
    return NULL;
}
