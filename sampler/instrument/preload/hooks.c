// The hooks that -finstrument-functions calls, preloaded into the target. They keep no shadow
// stack: a call is known by its return addresses alone, and the recorder works out the caller from
// those. So longjmp, exceptions, signals and coroutines cannot confuse them.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "instrument/calls_protocol.h"

#define EXPORTED __attribute__((visibility("default")))

enum { FIRST_CAPACITY = 128, KNOWN_FILES = 32 };

struct slot {
    uintptr_t hook_site, call_site;
    uint64_t *count; // In the shared tables.
};

/** An open-addressing table from return addresses to counts. */
struct index {
    size_t mask, used;
    unsigned unloads; // It is stale once a library has been unloaded.
    struct slot slots[];
};

struct known_file {
    uintptr_t start, size, bias;
    binary_id id;
};

/** What one thread counts with. When the thread ends, the next new one takes it over. */
struct counter {
    struct index *index;
    struct call_row *next_row, *block_end;
    struct known_file files[KNOWN_FILES];
    size_t file_count;
    struct counter *next_spare;
};

static struct call_tables *tables; // Null if there is no recorder.
static pthread_once_t connected = PTHREAD_ONCE_INIT;
static pthread_key_t counter_key;
static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;
static struct counter *spares;
static atomic_uint unloads;

static __thread __attribute__((tls_model("initial-exec"))) struct {
    struct index *index;
    struct counter *counter;
    bool busy; // What we call may be instrumented too, as a program's own malloc is.
} self;

static void *allocate(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void retire_counter(void *retired)
{
    self.busy = true;
    self.index = NULL;
    self.counter = NULL;
    pthread_mutex_lock(&spares_lock);
    ((struct counter *)retired)->next_spare = spares;
    spares = retired;
    pthread_mutex_unlock(&spares_lock);
    self.busy = false;
}

/** The rows stay the parent's. */
static void forget_counters_after_fork(void)
{
    self.index = NULL;
    self.counter = spares = NULL;
    pthread_mutex_init(&spares_lock, NULL);
    pthread_setspecific(counter_key, NULL);
}

static void connect_to_recorder(void)
{
    const char *path = getenv(CALLS_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (fd < 0)
        return;
    void *memory = lseek(fd, 0, SEEK_END) == sizeof *tables
                       ? mmap(NULL, sizeof *tables, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    close(fd);
    if (memory == MAP_FAILED || pthread_key_create(&counter_key, retire_counter) != 0)
        return;
    madvise(memory, sizeof *tables, MADV_DONTDUMP);
    pthread_atfork(NULL, NULL, forget_counters_after_fork);
    tables = memory;
}

static struct counter *own_counter(void)
{
    if (self.counter)
        return self.counter;
    pthread_mutex_lock(&spares_lock);
    self.counter = spares;
    spares = spares ? spares->next_spare : NULL;
    pthread_mutex_unlock(&spares_lock);
    if (!self.counter)
        self.counter = allocate(sizeof *self.counter);
    pthread_setspecific(counter_key, self.counter);
    return self.counter;
}

static binary_id publish_file(const char *name)
{
    char path[PATH_MAX];
    if (!realpath(name[0] ? name : "/proc/self/exe", path))
        *stpncpy(path, name[0] ? name : program_invocation_name, sizeof path - 1) = '\0';
    unsigned count = MIN(tables->file_count, CALLS_MAX_FILES);
    for (unsigned i = 0; i < count; i++)
        if (tables->files[i].ready && strcmp(tables->files[i].path, path) == 0)
            return i + 1;
    unsigned claimed = atomic_fetch_add(&tables->file_count, 1);
    if (claimed >= CALLS_MAX_FILES)
        return BINARY_NONE;
    struct call_file *file = &tables->files[claimed];
    memcpy(file->path, path, strnlen(path, sizeof file->path - 1));
    file->ready = true;
    return claimed + 1;
}

/** `wanted->start` comes in as the address to look for. */
static int find_file(struct dl_phdr_info *info, __attribute__((unused)) size_t size, void *wanted)
{
    struct known_file *file = wanted;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && file->start - start < segment->p_memsz) {
            *file = (struct known_file){ start, segment->p_memsz, info->dlpi_addr,
                                         publish_file(info->dlpi_name) };
            return 1;
        }
    }
    return 0;
}

static code_address locate(struct counter *counter, uintptr_t runtime_addr)
{
    for (size_t i = 0; i < MIN(counter->file_count, KNOWN_FILES); i++) {
        const struct known_file *file = &counter->files[i];
        if (runtime_addr - file->start < file->size)
            return code_address_make(file->id, runtime_addr - file->bias);
    }
    struct known_file file = { .start = runtime_addr };
    if (dl_iterate_phdr(find_file, &file))
        counter->files[counter->file_count++ % KNOWN_FILES] = file;
    return code_address_make(file.id, runtime_addr - file.bias);
}

/** The slot for that pair, or the empty one where it belongs. */
static inline struct slot *find_slot(struct index *index, uintptr_t hook_site, uintptr_t call_site)
{
    for (size_t i = (hook_site * 31 + call_site) * 0x9e3779b97f4a7c15U >> 32;; i++) {
        struct slot *slot = &index->slots[i & index->mask];
        if ((slot->hook_site == hook_site && slot->call_site == call_site) || !slot->count)
            return slot;
    }
}

/** An outgrown index is never unmapped, as a hook that a signal interrupted may be reading it. */
static bool make_room(struct counter *counter)
{
    struct index *old = counter->index;
    if (old && old->unloads != unloads) {
        memset(old->slots, 0, (old->mask + 1) * sizeof *old->slots);
        old->unloads = unloads;
        old->used = counter->file_count = 0;
    }
    if (old && old->used < old->mask / 2)
        return true;
    size_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
    struct index *index = allocate(sizeof *index + capacity * sizeof *index->slots);
    if (!index)
        return false;
    *index = (struct index){ capacity - 1, old ? old->used : 0, old ? old->unloads : unloads };
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->slots[i].count)
            *find_slot(index, old->slots[i].hook_site, old->slots[i].call_site) = old->slots[i];
    counter->index = index;
    return true;
}

static struct call_row *claim_row(struct counter *counter)
{
    if (counter->next_row == counter->block_end) {
        unsigned block = tables->block_count < CALLS_MAX_BLOCKS
                             ? atomic_fetch_add(&tables->block_count, 1)
                             : CALLS_MAX_BLOCKS;
        if (block >= CALLS_MAX_BLOCKS)
            return NULL;
        counter->next_row = tables->blocks[block];
        counter->block_end = counter->next_row + CALLS_BLOCK_ROWS;
    }
    return counter->next_row++;
}

static bool count_in_new_row(uintptr_t function, uintptr_t hook_site, uintptr_t call_site)
{
    struct counter *counter = own_counter();
    if (!counter || !make_room(counter))
        return false;
    self.index = counter->index;
    struct slot *slot = find_slot(counter->index, hook_site, call_site);
    if (!slot->count) { // A counter that was taken over may have it already.
        struct call_row *row = claim_row(counter);
        if (!row)
            return false;
        *row = (struct call_row){ locate(counter, function), locate(counter, hook_site - 1),
                                  locate(counter, call_site - 1), 0 };
        *slot = (struct slot){ hook_site, call_site, &row->count };
        counter->index->used++;
    }
    ++*slot->count;
    return true;
}

static __attribute__((noinline)) void count_first_call(uintptr_t function, uintptr_t hook_site,
                                                       uintptr_t call_site)
{
    static atomic_bool no_recorder;
    if (self.busy || no_recorder)
        return;
    int saved_errno = errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    self.busy = true;
    pthread_once(&connected, connect_to_recorder);
    if (!tables)
        no_recorder = true;
    else if (!count_in_new_row(function, hook_site, call_site))
        tables->uncounted++;
    self.busy = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved_errno;
}

EXPORTED void __cyg_profile_func_enter(void *function, void *call_site);
EXPORTED void __cyg_profile_func_exit(void *function, void *call_site);

void __cyg_profile_func_enter(void *function, void *call_site)
{
    uintptr_t hook_site = (uintptr_t)__builtin_return_address(0);
    struct index *index = self.index;
    uint64_t *count = NULL;
    if (index && index->unloads == atomic_load_explicit(&unloads, memory_order_relaxed)) {
        const struct slot *slot = find_slot(index, hook_site, (uintptr_t)call_site);
        // A signal handler may just have taken an empty slot for another pair.
        count = slot->hook_site == hook_site ? slot->count : NULL;
    }
    if (count)
        ++*count;
    else
        count_first_call((uintptr_t)function, hook_site, (uintptr_t)call_site);
}

void __cyg_profile_func_exit(__attribute__((unused)) void *function,
                             __attribute__((unused)) void *call_site)
{
}

/** The next library may be loaded at the same addresses. */
EXPORTED int dlclose(void *handle)
{
    int (*next)(void *) = dlsym(RTLD_NEXT, "dlclose");
    int result = next(handle);
    unloads++;
    return result;
}
