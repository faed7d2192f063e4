// The source of --heap. A library that this binary carries is preloaded into the program, and
// reports through memory that outlives it, so the profile survives whatever ends the program.
#include <errno.h>
#include <semaphore.h>
#include <sys/stat.h>

#include "capture/source.h"
#include "capture/thread.h"
#include "heap/obstacles.h"
#include "heap/reader.h"
#include "instrument/preloading.h"

CARRY_LIBRARY(heap_library);

struct heap_source {
    struct shared_file library, memory;
    const struct process_log *processes;
    struct heap_rows rows;
    struct heap_reader reader;
    pthread_t thread;
    sem_t is_reading;
    bool has_thread;
};

static void set_up_shared(struct heap_shared *shared, bool is_exact)
{
    shared->is_exact = is_exact;
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) == 0)
        shared->pid_namespace = namespace.st_ino;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared->recorder, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

static struct error *prepare(void *state, struct capture_plan *plan)
{
    struct heap_source *heap = state;
    if (!plan->options->heap)
        return NULL;
    if (!plan->is_launched)
        return error_new(ERROR_USAGE,
                         "--heap cannot see the heap of a process that is running already: the "
                         "library that counts allocations must be loaded as it starts, as in "
                         "'fireside record --heap -- ./my-program'");
    if (plan->options->only_regions)
        return error_new(ERROR_USAGE, "--heap records the whole run; leave out --only-regions");
    TRY(heap_check_command(plan->options->command[0]));
    TRY(shared_file_init(&heap->memory, "fireside-heap-events", sizeof(struct heap_shared)));
    TRY(preload_library(&heap->library, HEAP_LIBRARY_NAME, CARRIED(heap_library),
                        &plan->environment));
    vec_push(&plan->environment, mem_format(HEAP_VARIABLE "=%s", heap->memory.path));
    heap->processes = plan->processes;
    heap->rows =
        (struct heap_rows){ plan->observer, .is_exact = plan->options->heap == HEAP_EXACT };
    heap->reader.shared = heap->memory.bytes;
    heap->reader.rows = &heap->rows;
    set_up_shared(heap->reader.shared, heap->rows.is_exact);
    return NULL;
}

static void *run_reader(void *state)
{
    struct heap_source *heap = state;
    thread_request_low_latency();
    pthread_mutex_lock(&heap->reader.shared->recorder);
    sem_post(&heap->is_reading);
    heap_reader_run(&heap->reader);
    pthread_mutex_unlock(&heap->reader.shared->recorder);
    return NULL;
}

static struct error *start(void *state, struct capture_plan *plan)
{
    struct heap_source *heap = state;
    if (!plan->options->heap)
        return NULL;
    sem_init(&heap->is_reading, 0, 0);
    TRY(thread_start(&heap->thread, "heap", run_reader, heap));
    heap->has_thread = true;
    TEMP_FAILURE_RETRY(sem_wait(&heap->is_reading));
    return NULL;
}

static void stop(void *state)
{
    struct heap_source *heap = state;
    if (!heap->has_thread)
        return;
    heap->reader.should_stop = true;
    heap_ring_doorbell(heap->reader.shared);
    pthread_join(heap->thread, NULL);
}

static void drain(void *state, struct row_builder *rows, int64_t end_ns)
{
    struct heap_source *heap = state;
    if (!heap->has_thread || !end_ns)
        return;
    const struct heap_ledger *ledger = &heap->reader.ledger;
    struct profile *profile = rows->builder->profile;
    heap_rows_finish(&heap->rows, rows);
    heap_warn_of_unseen(profile, heap->processes, &heap->reader.started_ns, heap->reader.shared);
    if (!heap->rows.has_metrics)
        header_warn(profile, "no heap was seen, so the profile has only the program's time");
    else if (!ledger->calls)
        header_warn(profile, "nothing was allocated with malloc or new; memory that a program "
                             "takes with mmap, or with an allocator of its own, is not seen");
    rows->status->heap = (struct heap_totals){ heap->rows.has_metrics, ledger->calls, ledger->bytes,
                                               ledger->peak_bytes, ledger->left_bytes };
}

static void deinit(void *state)
{
    struct heap_source *heap = state;
    heap_reader_deinit(&heap->reader);
    heap_rows_deinit(&heap->rows);
    shared_file_deinit(&heap->library);
    shared_file_deinit(&heap->memory);
}

const struct capture_source heap_source = {
    .state_bytes = sizeof(struct heap_source),
    .prepare = prepare,
    .start = start,
    .drain = drain,
    .stop = stop,
    .deinit = deinit,
};
