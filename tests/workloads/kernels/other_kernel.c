// Preloaded into the recorder, it makes perf_event_open answer as it does on other machines:
// Linux 5.10 does not know remove_on_exec, and on a hybrid CPU only some cores have a raw event.
// Here that is the core in HYBRID_CORE, and the event counts page faults.
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long number, ...)
{
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    struct perf_event_attr attributes;
    if (number == SYS_perf_event_open) {
        attributes = *(struct perf_event_attr *)arguments[0];
        arguments[0] = (long)&attributes;
        int cpu = (int)arguments[2];
        const char *core = getenv("HYBRID_CORE");
        if (attributes.remove_on_exec)
            return errno = EINVAL, -1;
        if (core && attributes.type == PERF_TYPE_RAW) {
            if (cpu >= 0 && cpu != strtol(core, NULL, 10))
                return errno = ENOENT, -1;
            attributes.type = PERF_TYPE_SOFTWARE;
            attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
        }
    }
    long (*next)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return next(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                arguments[5]);
}
