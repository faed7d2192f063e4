// The child in which a server does its analysis; see worker/child.h.
#include <sys/prctl.h>

#include "cli/command.h"
#include "worker/child.h"

static const struct flag worker_flags[] = {
    { "cache-memory", 0, "SIZE", "memory for the selections that it keeps" },
    { 0 },
};

static struct error *run_worker(const struct arguments *arguments,
                                __attribute__((unused)) int *status)
{
    int64_t cache_bytes = 0;
    TRY(arguments_bytes(arguments, "cache-memory", &cache_bytes));
    prctl(PR_SET_NAME, "fireside worker");
    worker_serve((size_t)cache_bytes);
    return NULL;
}

const struct command worker_command = {
    .name = "worker",
    .operands = "",
    .description =
        "Answers a server's queries over standard input. Servers run it; people need not.",
    .examples = "fireside worker\n",
    .flags = { worker_flags },
    .run = run_worker,
};
