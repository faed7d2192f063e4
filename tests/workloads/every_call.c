// every_call SEED [threads|process]: makes every kind of read, write, copy, socket, sleep and wait
// call until its input ends, and checks each byte, result and time-out. With "threads" each is also
// sent signals that it ignores; with "process" so is the whole, as it leaves SIGCHLD unblocked.
// It prints, as JSON, how many calls it made and what was wrong.
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "workload.h"

enum { BLOCK = 1 << 20, PERIOD = 251, PARTS = 4, DATAGRAMS = 6, MAX_THREADS = 32 };

static unsigned char pattern[BLOCK + PERIOD];
static int pattern_file;
static atomic_bool is_done;
static atomic_long calls, late_waits, waits;
static unsigned first_seed;
static __thread unsigned seed;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char faults[4096];
static pid_t tids[MAX_THREADS];
static atomic_int thread_count;

DISTINCT void counted(void)
{
    __asm__ volatile("");
}

static void on_trap(int number)
{
    (void)number;
}

static void check(bool holds, const char *what, long result)
{
    int error = errno;
    calls++;
    counted();
    if (holds)
        return;
    pthread_mutex_lock(&lock);
    size_t length = strlen(faults);
    if (length < sizeof faults - 100)
        snprintf(faults + length, 100, "%s\"%s: %ld, errno %d\"", length ? ", " : "", what, result,
                 error);
    pthread_mutex_unlock(&lock);
}

static long below(long bound)
{
    return rand_r(&seed) % bound;
}

static void begin_thread(void)
{
    pthread_mutex_lock(&lock);
    seed = first_seed * MAX_THREADS + (unsigned)thread_count;
    tids[thread_count] = gettid();
    thread_count++;
    pthread_mutex_unlock(&lock);
}

static void split(struct iovec *parts, unsigned char *bytes, long size)
{
    for (int i = 0; i < PARTS; i++) {
        long length = i == PARTS - 1 ? size : below(size / 2);
        parts[i] = (struct iovec){ bytes, (size_t)length };
        bytes += length;
        size -= length;
    }
}

enum link { PIPE, UNIX, TCP, TIMED_UNIX };

struct stream {
    enum link link;
    const char *writes, *reads;
    int ends[2];
};

static long send_by_splice(int fd, unsigned char *bytes, long size)
{
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    long room = fcntl(ends[1], F_SETPIPE_SZ, BLOCK), done = 0;
    // Without the larger pipe, which a user may be denied, it goes in pieces.
    for (long piece = room > 0 ? size : 4096; done < size; done += piece) {
        piece = piece < size - done ? piece : size - done;
        require(write(ends[1], bytes + done, (size_t)piece) == piece, "write");
        long moved = splice(ends[0], NULL, fd, NULL, (size_t)piece, 0);
        if (moved != piece) {
            done += moved;
            break;
        }
    }
    close(ends[0]);
    close(ends[1]);
    return done;
}

static long send_block(const char *how, int fd, long position, long size)
{
    off_t offset = position % PERIOD;
    struct iovec parts[PARTS];
    split(parts, pattern + offset, size);
    struct mmsghdr halves[] = { { .msg_hdr = { .msg_iov = parts, .msg_iovlen = 2 } },
                                { .msg_hdr = { .msg_iov = parts + 2, .msg_iovlen = PARTS - 2 } } };
    if (strcmp(how, "write") == 0)
        return write(fd, pattern + offset, (size_t)size);
    if (strcmp(how, "writev") == 0)
        return writev(fd, parts, PARTS);
    if (strcmp(how, "pwritev2") == 0)
        return pwritev2(fd, parts, PARTS, -1, 0);
    if (strcmp(how, "send") == 0)
        return send(fd, pattern + offset, (size_t)size, 0);
    if (strcmp(how, "sendmsg") == 0)
        return sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = PARTS }, 0);
    if (strcmp(how, "sendfile") == 0)
        return sendfile(fd, pattern_file, &offset, (size_t)size);
    if (strcmp(how, "splice") == 0)
        return send_by_splice(fd, pattern + offset, size);
    return sendmmsg(fd, halves, 2, 0) < 0 ? -1 : (long)halves[0].msg_len + halves[1].msg_len;
}

static void *run_writer(void *argument)
{
    const struct stream *stream = argument;
    begin_thread();
    for (long position = 0; !is_done; usleep((useconds_t)below(30000))) {
        long size = BLOCK / 4 + below(BLOCK / 2),
             sent = send_block(stream->writes, stream->ends[1], position, size);
        check(sent == size, stream->writes, sent);
        position += sent > 0 ? sent : 0;
    }
    close(stream->ends[1]);
    return NULL;
}

static void *run_reader(void *argument)
{
    const struct stream *stream = argument;
    begin_thread();
    unsigned char *bytes = malloc(BLOCK);
    bool waits_for_all = strstr(stream->reads, "recv");
    for (long position = 0, got = 1; got; usleep((useconds_t)below(8000))) {
        long size = 4096 + below(BLOCK / 3);
        struct iovec parts[PARTS];
        split(parts, bytes, size);
        struct msghdr message = { .msg_iov = parts, .msg_iovlen = PARTS };
        int fd = stream->ends[0];
        got = strcmp(stream->reads, "recv") == 0      ? recv(fd, bytes, (size_t)size, MSG_WAITALL)
              : strcmp(stream->reads, "recvmsg") == 0 ? recvmsg(fd, &message, MSG_WAITALL)
              : strcmp(stream->reads, "readv") == 0   ? readv(fd, parts, PARTS)
                                                      : read(fd, bytes, (size_t)size);
        check(got >= 0 && (got == size || !waits_for_all || is_done), stream->reads, got);
        if (got > 0)
            check(memcmp(bytes, pattern + position % PERIOD, (size_t)got) == 0, "bytes", position);
        position += got > 0 ? got : 0;
    }
    free(bytes);
    return NULL;
}

static void set_timeout(int fd, int option, long ms)
{
    struct timeval time = { ms / 1000, ms % 1000 * 1000 };
    require(setsockopt(fd, SOL_SOCKET, option, &time, sizeof time) == 0, "setsockopt");
}

static int listen_on_loopback(struct sockaddr_in *address)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    *address = (struct sockaddr_in){ AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t length = sizeof *address;
    require(bind(fd, address, length) == 0 && listen(fd, 1) == 0 &&
                getsockname(fd, address, &length) == 0,
            "listen");
    return fd;
}

static void open_stream(struct stream *stream)
{
    if (stream->link == PIPE) {
        require(pipe(stream->ends) == 0, "pipe");
    } else if (stream->link == TCP) {
        struct sockaddr_in address;
        int listener = listen_on_loopback(&address), small = 64 << 10;
        stream->ends[1] = socket(AF_INET, SOCK_STREAM, 0);
        setsockopt(stream->ends[1], SOL_SOCKET, SO_SNDBUF, &small, sizeof small);
        require(connect(stream->ends[1], &address, sizeof address) == 0, "connect");
        stream->ends[0] = accept(listener, NULL, NULL);
        close(listener);
    } else {
        require(socketpair(AF_UNIX, SOCK_STREAM, 0, stream->ends) == 0, "socketpair");
    }
    if (stream->link == TIMED_UNIX) {
        set_timeout(stream->ends[0], SO_RCVTIMEO, 60000);
        set_timeout(stream->ends[1], SO_SNDTIMEO, 60000);
    }
}

static int datagram_ends[2];

static void *send_datagrams(void *unused)
{
    begin_thread();
    for (long number = 0; !is_done || number % DATAGRAMS; number++) {
        check(send(datagram_ends[1], &number, sizeof number, 0) == sizeof number, "send", number);
        usleep((useconds_t)below(6000));
    }
    for (long i = 0, last = -1; i < DATAGRAMS; i++)
        send(datagram_ends[1], &last, sizeof last, 0);
    return unused;
}

static void *receive_datagrams(void *unused)
{
    begin_thread();
    for (long expected = 0;;) {
        long numbers[DATAGRAMS] = { 0 };
        struct iovec parts[DATAGRAMS];
        struct mmsghdr messages[DATAGRAMS];
        for (int i = 0; i < DATAGRAMS; i++) {
            parts[i] = (struct iovec){ &numbers[i], sizeof *numbers };
            messages[i] = (struct mmsghdr){ .msg_hdr = { .msg_iov = &parts[i], .msg_iovlen = 1 } };
        }
        int got = recvmmsg(datagram_ends[0], messages, DATAGRAMS, 0, NULL);
        check(got == DATAGRAMS, "recvmmsg", got);
        for (int i = 0; i < got; i++) {
            if (numbers[i] < 0)
                return unused;
            check(numbers[i] == expected++, "datagram", numbers[i]);
        }
    }
}

/** Calls that are busy in the kernel, and never sleep. It also guards its handling of SIGTRAP. */
static void *copy_in_kernel(void *unused)
{
    begin_thread();
    int zero = open("/dev/zero", O_RDONLY), noise = open("/dev/urandom", O_RDONLY);
    int copy = memfd_create("copy", 0);
    unsigned char *bytes = malloc(BLOCK);
    sigset_t trap, mask;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    pthread_sigmask(SIG_BLOCK, &trap, NULL);
    for (; !is_done; usleep((useconds_t)below(40000))) {
        struct iovec parts[PARTS];
        split(parts, bytes, BLOCK / 4);
        off_t from = 0, to = 0;
        long got;
        memset(bytes, 1, BLOCK);
        got = read(zero, bytes, BLOCK);
        check(got == BLOCK && !memchr(bytes, 1, BLOCK), "read of /dev/zero", got);
        got = pread(noise, bytes, BLOCK / 4, 0);
        check(got == BLOCK / 4, "pread", got);
        got = readv(noise, parts, PARTS);
        check(got == BLOCK / 4, "readv of /dev/urandom", got);
        got = preadv(noise, parts, PARTS, 0);
        check(got == BLOCK / 4, "preadv", got);
        got = syscall(SYS_getrandom, bytes, BLOCK / 4, 0);
        check(got == BLOCK / 4, "getrandom", got);
        got = copy_file_range(pattern_file, &from, copy, &to, BLOCK, 0);
        check(got == BLOCK && from == BLOCK && to == BLOCK, "copy_file_range", got);
        check(pread(copy, bytes, BLOCK, 0) == BLOCK && memcmp(bytes, pattern, BLOCK) == 0, "copy",
              0);
        got = ftruncate(copy, 0) ?: fallocate(copy, 0, 0, BLOCK);
        check(got == 0, "fallocate", got);
        pthread_sigmask(SIG_BLOCK, NULL, &mask);
        check(sigismember(&mask, SIGTRAP), "the mask", 0);
    }
    free(bytes);
    return unused;
}

struct idle_things {
    int epoll, socket[2], listener, semaphore;
    aio_context_t events;
};

/** Each waits for something that never comes. Says whether it returned what it should. */
static bool wait_in_vain(int kind, const struct idle_things *idle, int ms, const char **name)
{
    struct timespec time = { 0, ms * 1000000L };
    struct epoll_event event;
    struct io_event done;
    sigset_t none, mask;
    sigemptyset(&none);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    int word = 0;
    switch (kind) {
    case 0:
        return *name = "epoll_wait", epoll_wait(idle->epoll, &event, 1, ms) == 0;
    case 1:
        return *name = "epoll_pwait", epoll_pwait(idle->epoll, &event, 1, ms, &mask) == 0;
    case 2:
        return *name = "sigtimedwait", sigtimedwait(&none, NULL, &time) < 0 && errno == EAGAIN;
    case 3:
        *name = "semtimedop";
        return semtimedop(idle->semaphore, &(struct sembuf){ .sem_op = -1 }, 1, &time) < 0 &&
               errno == EAGAIN;
    case 4:
        set_timeout(idle->socket[0], SO_RCVTIMEO, ms);
        return *name = "timed recv", recv(idle->socket[0], &word, 1, 0) < 0 && errno == EAGAIN;
    case 5:
        set_timeout(idle->listener, SO_RCVTIMEO, ms);
        return *name = "accept", accept(idle->listener, NULL, NULL) < 0 && errno == EAGAIN;
    case 6:
        return *name = "poll", poll(NULL, 0, ms) == 0;
    case 7:
        return *name = "pselect", pselect(0, NULL, NULL, NULL, &time, NULL) == 0;
    case 8:
        *name = "futex";
        return syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &time) < 0 && errno == ETIMEDOUT;
    case 9:
        if (idle->events)
            return *name = "io_getevents",
                   syscall(SYS_io_getevents, idle->events, 1, 1, &done, &time) == 0;
        __attribute__((fallthrough));
    default:
        return *name = "nanosleep", nanosleep(&time, NULL) == 0;
    }
}

static void *wait_and_time(void *argument)
{
    enum { KINDS = 11, JIFFY_MS = 10, LATE_MS = 25 };
    begin_thread();
    while (!is_done) {
        int kind = (int)below(KINDS), ms = 20 + (int)below(80);
        const char *name;
        double start_ms = clock_ms(CLOCK_MONOTONIC);
        bool is_right = wait_in_vain(kind, argument, ms, &name);
        double over_ms = clock_ms(CLOCK_MONOTONIC) - start_ms - ms;
        // The kernel counts some time-outs in its own ticks, and those can be a tick early.
        check(is_right && over_ms >= (kind == 4 || kind == 5 ? -JIFFY_MS : 0), name, (long)over_ms);
        waits++;
        late_waits += over_ms > LATE_MS;
    }
    return NULL;
}

static void *wait_for_children(void *unused)
{
    begin_thread();
    for (; !is_done; usleep(100000)) {
        int status, wanted = (int)below(20);
        pid_t child = fork();
        if (child == 0)
            _exit(wanted);
        check(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == wanted, "waitpid",
              status);
    }
    return unused;
}

static void *send_ignored_signals(void *unused)
{
    for (seed = first_seed; !is_done; usleep((useconds_t)below(10000)))
        if (thread_count)
            tgkill(getpid(), tids[below(thread_count)], SIGWINCH);
    return unused;
}

int main(int argc, char **argv)
{
    static struct stream streams[] = {
        { PIPE, "write", "read", { 0 } },         { PIPE, "writev", "readv", { 0 } },
        { UNIX, "pwritev2", "recv", { 0 } },      { TCP, "send", "recvmsg", { 0 } },
        { TIMED_UNIX, "sendmsg", "recv", { 0 } }, { UNIX, "sendmmsg", "recvmsg", { 0 } },
        { TCP, "sendfile", "recv", { 0 } },       { UNIX, "splice", "read", { 0 } },
    };
    first_seed = (unsigned)number_argument(argc, argv, 1, 1);
    bool has_signals = argc > 2;
    sigset_t blocked;
    sigemptyset(&blocked);
    if (!has_signals || strcmp(argv[2], "process") != 0)
        sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = i % PERIOD;
    pattern_file = memfd_create("pattern", 0);
    require(write(pattern_file, pattern, sizeof pattern) == sizeof pattern, "write");
    signal(SIGTRAP, on_trap);

    struct sockaddr_in address;
    struct idle_things idle = { .epoll = epoll_create1(0),
                                .listener = listen_on_loopback(&address),
                                .semaphore = semget(IPC_PRIVATE, 1, 0600) };
    require(idle.semaphore >= 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, idle.socket) == 0 &&
                socketpair(AF_UNIX, SOCK_DGRAM, 0, datagram_ends) == 0,
            "socketpair");
    syscall(SYS_io_setup, 1, &idle.events);

    pthread_t threads[MAX_THREADS];
    size_t count = 0;
    for (size_t i = 0; i < sizeof streams / sizeof *streams; i++) {
        open_stream(&streams[i]);
        threads[count++] = start_thread(run_writer, &streams[i]);
        threads[count++] = start_thread(run_reader, &streams[i]);
    }
    threads[count++] = start_thread(send_datagrams, NULL);
    threads[count++] = start_thread(receive_datagrams, NULL);
    threads[count++] = start_thread(copy_in_kernel, NULL);
    threads[count++] = start_thread(wait_and_time, &idle);
    threads[count++] = start_thread(wait_for_children, NULL);
    if (has_signals)
        threads[count++] = start_thread(send_ignored_signals, NULL);
    announce("ready");
    while (getchar() != EOF)
        continue;
    is_done = true;
    while (count)
        pthread_join(threads[--count], NULL);
    semctl(idle.semaphore, 0, IPC_RMID);
    check(signal(SIGTRAP, SIG_DFL) == on_trap, "the handler", 0);
    printf("{\"calls\": %ld, \"waits\": %ld, \"late\": %ld, \"faults\": [%s]}\n", (long)calls,
           (long)waits, (long)late_waits, faults);
    return 0;
}
