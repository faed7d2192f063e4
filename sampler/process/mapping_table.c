#include "process/mapping_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "binary/sorted.h"
#include "fireside/base/units.h"

#define FILL_INTERVAL_NS (100 * NS_PER_MS)

struct process {
    pid_t pid;
    VEC(struct mapping) mappings; // Sorted, and never overlapping.
    struct binary *jit;           // Null until it maps anonymous code.
    int64_t next_fill_ns;
};

struct mapping_table {
    struct binary_set binaries;
    struct map processes; // By pid.
};

struct mapping_table *mapping_table_create_offline(binary_opener *opener, binary_listener *listener,
                                                   void *context)
{
    struct mapping_table *table = NEW(struct mapping_table);
    table->binaries =
        (struct binary_set){ .listener = listener, .opener = opener, .context = context };
    return table;
}

struct mapping_table *mapping_table_create(binary_listener *listener, void *context)
{
    return mapping_table_create_offline(NULL, listener, context);
}

bool mapping_table_is_offline(const struct mapping_table *table)
{
    return table->binaries.opener;
}

static void process_destroy(struct process *process)
{
    vec_deinit(&process->mappings);
    free(process);
}

void mapping_table_destroy(struct mapping_table *table)
{
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&table->processes, &cursor, &entry);)
        process_destroy((struct process *)(uintptr_t)entry.value);
    map_deinit(&table->processes);
    binary_set_deinit(&table->binaries);
    free(table);
}

static struct process *find_process(const struct mapping_table *table, pid_t pid)
{
    const uint64_t *slot = map_find(&table->processes, (uint64_t)pid);
    return slot ? (struct process *)(uintptr_t)*slot : NULL;
}

static struct process *find_or_add_process(struct mapping_table *table, pid_t pid)
{
    struct process *process = find_process(table, pid);
    if (!process) {
        process = NEW(struct process);
        process->pid = pid;
        *map_slot(&table->processes, (uint64_t)pid) = (uintptr_t)process;
    }
    return process;
}

static struct mapping_list list_of(const struct process *process)
{
    return process ? (struct mapping_list){ process->mappings.at, process->mappings.count }
                   : (struct mapping_list){ 0 };
}

/** The first mapping that ends after the address, or the count. */
static size_t first_ending_after(struct mapping_list list, uint64_t runtime_addr)
{
    size_t past = count_starting_by(list.at, list.count, sizeof *list.at, runtime_addr);
    return past && runtime_addr < list.at[past - 1].end ? past - 1 : past;
}

const struct mapping *mapping_list_find(struct mapping_list list, uint64_t runtime_addr)
{
    size_t index = first_ending_after(list, runtime_addr);
    return index < list.count && list.at[index].start <= runtime_addr ? &list.at[index] : NULL;
}

struct mapping_list mapping_table_mappings(struct mapping_table *table, pid_t pid)
{
    return list_of(find_process(table, pid));
}

/** Puts the mapping in place of whatever it overlaps, keeping the parts that stick out. */
static void insert(struct process *process, struct mapping added)
{
    struct mapping_list old = list_of(process);
    size_t first = first_ending_after(old, added.start), past = first;
    while (past < old.count && old.at[past].start < added.end)
        past++;

    struct mapping pieces[3];
    size_t count = 0;
    if (first < past && old.at[first].start < added.start) {
        pieces[count] = old.at[first];
        pieces[count++].end = added.start;
    }
    pieces[count++] = added;
    if (first < past && old.at[past - 1].end > added.end) {
        pieces[count] = old.at[past - 1];
        pieces[count++].start = added.end;
    }
    vec_reserve(&process->mappings, old.count + count);
    struct mapping *at = process->mappings.at;
    memmove(at + first + count, at + past, (old.count - past) * sizeof *at);
    memcpy(at + first, pieces, count * sizeof *at);
    process->mappings.count = old.count - (past - first) + count;
}

static struct binary *jit_of(struct mapping_table *table, struct process *process)
{
    if (!process->jit)
        process->jit = binary_set_add_jit(&table->binaries, process->pid);
    return process->jit;
}

static void add_mapping(struct mapping_table *table, struct process *process, pid_t tid,
                        const struct mapping_event *event)
{
    uint64_t end = event->start + event->length;
    if (end <= event->start || strcmp(event->path, "[vsyscall]") == 0)
        return;
    struct binary *binary = binary_set_file(&table->binaries, tid, event);
    if (!binary)
        binary = jit_of(table, process);
    if (binary)
        insert(process, (struct mapping){ event->start, end, binary_bias(binary, event), binary });
}

void mapping_table_map(struct mapping_table *table, pid_t pid, const struct mapping_event *event)
{
    add_mapping(table, find_or_add_process(table, pid), pid, event);
}

void mapping_table_forget(struct mapping_table *table, pid_t pid)
{
    struct process *process = find_process(table, pid);
    if (process) {
        process_destroy(process);
        map_remove(&table->processes, (uint64_t)pid);
    }
}

void mapping_table_fork(struct mapping_table *table, pid_t parent, pid_t child)
{
    if (parent == child)
        return;
    mapping_table_forget(table, child);
    // Inherited run-time code stays the parent's, whose perf map names it.
    struct mapping_list inherited = mapping_table_mappings(table, parent);
    struct process *process = find_or_add_process(table, child);
    for (size_t i = 0; i < inherited.count; i++)
        vec_push(&process->mappings, inherited.at[i]);
}

static bool scan(struct mapping_table *table, struct process *process, pid_t tid, bool replace)
{
    AUTO(maps_reader_deinit) struct maps_reader maps = { 0 };
    if (mapping_table_is_offline(table) || !maps_reader_init(&maps, tid))
        return false;
    if (replace)
        process->mappings.count = 0;
    struct mapping_event event;
    for (bool executable; maps_reader_next(&maps, &event, &executable);) {
        if (executable && !(mapping_list_find(list_of(process), event.start) &&
                            mapping_list_find(list_of(process), event.start + event.length - 1)))
            add_mapping(table, process, tid, &event);
    }
    return true;
}

bool mapping_table_scan_thread(struct mapping_table *table, pid_t pid, pid_t tid)
{
    return scan(table, find_or_add_process(table, pid), tid, true);
}

bool mapping_table_scan(struct mapping_table *table, pid_t pid)
{
    return mapping_table_scan_thread(table, pid, pid);
}

bool mapping_table_fill_gaps(struct mapping_table *table, pid_t pid, pid_t tid)
{
    struct process *process = find_process(table, pid);
    int64_t now_ns = clock_now_ns();
    if (!process || now_ns < process->next_fill_ns)
        return false;
    process->next_fill_ns = now_ns + FILL_INTERVAL_NS;
    return scan(table, process, tid, false);
}

bool mapping_is_current(const struct mapping *mapping, pid_t tid)
{
    const struct binary *binary = mapping->binary;
    // Only libraries are unloaded.
    if (!binary->image || binary->path[0] != '/' || elf_image_is_program(binary->image))
        return true;
    char name[80], link[PATH_MAX];
    snprintf(name, sizeof name, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
             mapping->end);
    ssize_t length = readlink(name, link, sizeof link);
    struct slice target = { link, (size_t)MAX(length, 0) };
    bool deleted = slice_take_suffix(&target, " (deleted)");
    // A library that was rebuilt and loaded again has the same name, but ours is then deleted
    // or written over.
    struct stat status;
    return slice_is(target, binary->path) && fstat(binary->fd, &status) == 0 &&
           (deleted || status.st_nlink > 0) && !elf_image_changed(binary->image);
}
