// Takes samples of a command, then unwinds them with our unwinder and with plain libunwind, and
// prints the time that each takes for a frame and how many stacks differ, as JSON.
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <libunwind.h>

#include "binary/eh_frame.h"
#include "fireside/base/units.h"
#include "process/binary.h"
#include "process/mapping_table.h"
#include "unwind/stack_memory.h"
#include "unwind/unwind.h"

#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *,
                               int, void *);

enum { STACK_BYTES = 64 << 10, MAX_SAMPLES = 3000, MAX_DEPTH = 4096 };

/** A binary's read-only data, copied so that libunwind pays for no system call of ours. */
struct tables {
    struct mapping mapping;
    uint64_t start;
    struct slice bytes;
    struct eh_frame eh_frame;
};

static VEC(struct tables) binaries;
static VEC(struct raw_sample) samples;

static const struct tables *tables_for(uint64_t runtime_addr)
{
    vec_each (tables, &binaries)
        if (runtime_addr >= tables->mapping.start && runtime_addr < tables->mapping.end)
            return tables;
    return NULL;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need,
                          void *sample)
{
    const struct tables *tables = tables_for(ip);
    if (!tables)
        return -UNW_ESTOPUNWIND;
    uint64_t header = tables->mapping.bias + tables->eh_frame.base;
    unw_dyn_info_t table = {
        .start_ip = tables->mapping.start,
        .end_ip = tables->mapping.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = { .segbase = header,
                   .table_data = header + 12,
                   .table_len = tables->eh_frame.rows.count },
    };
    return search_unwind_table(space, ip, &table, info, need, sample) < 0 ? -UNW_ESTOPUNWIND : 0;
}

static int read_word(__attribute__((unused)) unw_addr_space_t space, unw_word_t address,
                     unw_word_t *value, __attribute__((unused)) int write, void *argument)
{
    const struct raw_sample *sample = argument;
    uint64_t offset = address - sample->registers.value[cpu.sp];
    const char *from =
        offset <= sample->stack_bytes - 8 ? (const char *)sample->stack + offset : NULL;
    for (size_t i = 0; !from && i < binaries.count; i++)
        if (address - binaries.at[i].start < binaries.at[i].bytes.length)
            from = binaries.at[i].bytes.at + (address - binaries.at[i].start);
    *value = 0;
    if (from)
        memcpy(value, from, sizeof *value);
    return 0;
}

static int read_register(__attribute__((unused)) unw_addr_space_t space, unw_regnum_t number,
                         unw_word_t *value, __attribute__((unused)) int write, void *sample)
{
    *value = ((const struct raw_sample *)sample)->registers.value[number];
    return 0;
}

static int nothing(void)
{
    return -UNW_ENOINFO;
}

static size_t unwind_plainly(unw_addr_space_t space, struct raw_sample *sample, uint64_t *out)
{
    unw_cursor_t cursor;
    size_t count = 0;
    unw_init_remote(&cursor, space, sample);
    do
        unw_get_reg(&cursor, UNW_REG_IP, &out[count++]);
    while (count < MAX_DEPTH && unw_step(&cursor) > 0);
    return count;
}

/** Leaves the command stopped, so that its mappings can be read. */
static pid_t take_samples(char **command)
{
    pid_t pid = fork();
    if (!pid) {
        execvp(command[0], command);
        _exit(127);
    }
    usleep(300000); // Until its libraries are loaded.
    ptrace(PTRACE_SEIZE, pid, NULL, PTRACE_O_EXITKILL);
    for (int status = 0; samples.count < MAX_SAMPLES;) {
        ptrace(PTRACE_CONT, pid, NULL, NULL);
        usleep(500);
        struct raw_sample sample = { .pid = pid, .tid = pid, .stack_requested = STACK_BYTES };
        if (ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) != 0 || waitpid(pid, &status, 0) != pid ||
            !cpu_read_thread(pid, false, NULL, &sample.registers, NULL))
            return -1;
        char *stack = mem_alloc(STACK_BYTES, 1);
        sample.stack_bytes =
            read_process_memory(pid, sample.registers.value[cpu.sp], stack, STACK_BYTES);
        sample.stack = mem_resize(stack, sample.stack_bytes, 1);
        vec_push(&samples, sample);
    }
    return pid;
}

static void copy_tables(struct mapping_list mappings)
{
    for (size_t i = 0; i < mappings.count; i++) {
        const struct elf_image *image = mappings.at[i].binary->image;
        struct tables tables = { .mapping = mappings.at[i] };
        if (!image)
            continue;
        eh_frame_init(&tables.eh_frame, image);
        const GElf_Phdr *segment = elf_image_segment_at(image, tables.eh_frame.base);
        if (!segment)
            continue;
        char *bytes = mem_zalloc(segment->p_filesz + 8, 1);
        tables.bytes = (struct slice){ bytes, elf_image_read(image, segment->p_vaddr, bytes,
                                                             segment->p_filesz) };
        tables.start = segment->p_vaddr + tables.mapping.bias;
        vec_push(&binaries, tables);
    }
}

static bool same_stack(struct unwound_stack ours, const uint64_t *theirs, size_t count)
{
    for (size_t i = 0; i < count && i < ours.count; i++) {
        const struct tables *tables = tables_for(theirs[i]);
        if (!tables ||
            ours.frames[i] != code_address_make(tables->mapping.binary->id,
                                                theirs[i] - (i > 0) - tables->mapping.bias))
            return false;
    }
    return count == ours.count;
}

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)(now.tv_sec * NS_PER_SECOND + now.tv_nsec);
}

int main(int argc, char **argv)
{
    pid_t pid = argc > 1 ? take_samples(argv + 1) : -1;
    struct mapping_table *processes = mapping_table_create(NULL, NULL);
    if (pid < 0 || !mapping_table_scan(processes, pid)) {
        fputs("usage: unwind_speed COMMAND..., which must run for several seconds\n", stderr);
        return 2;
    }
    kill(pid, SIGKILL);
    copy_tables(mapping_table_mappings(processes, pid));
    unw_accessors_t accessors = { .find_proc_info = find_proc_info,
                                  .put_unwind_info = (void *)nothing,
                                  .get_dyn_info_list_addr = (void *)nothing,
                                  .access_mem = read_word,
                                  .access_reg = read_register };
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    for (int i = 0; i < 2; i++) // Room for every rule. The first call has no effect.
        unw_set_cache_size(space, 1 << 14, 0);
    struct unwinder *unwinder = unwinder_create(processes);

    // The first pass of each includes learning every rule.
    static uint64_t addresses[MAX_DEPTH];
    double our_ns[2], plain_ns[2];
    size_t frames = 0, different = 0;
    for (int pass = 0; pass < 2; pass++) {
        double start = cpu_ns();
        vec_each (sample, &samples)
            unwinder_unwind(unwinder, sample);
        our_ns[pass] = cpu_ns() - start;
        start = cpu_ns();
        vec_each (sample, &samples)
            unwind_plainly(space, sample, addresses);
        plain_ns[pass] = cpu_ns() - start;
    }
    vec_each (sample, &samples) {
        size_t count = unwind_plainly(space, sample, addresses);
        different += !same_stack(unwinder_unwind(unwinder, sample), addresses, count);
        frames += count;
    }
    printf("{\"samples\": %zu, \"frames\": %zu, \"different\": %zu, \"firstNs\": %.0f, "
           "\"laterNs\": %.0f, \"plainFirstNs\": %.0f, \"plainLaterNs\": %.0f}\n",
           samples.count, frames, different, our_ns[0], our_ns[1], plain_ns[0], plain_ns[1]);
    return 0;
}
