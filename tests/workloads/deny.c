// deny perf|both|session COMMAND...: runs a command under a seccomp filter that denies
// perf_event_open, as a container's does, or ptrace as well; or else setsid, which leaves it one
// scheduling group, as a CPU cgroup does.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "workload.h"

int main(int argc, char **argv)
{
    require(argc > 2, "deny perf|both|session COMMAND...");
    unsigned first = strcmp(argv[1], "session") == 0 ? SYS_setsid : SYS_perf_event_open;
    unsigned second = strcmp(argv[1], "both") == 0 ? SYS_ptrace : first;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, second, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = { sizeof rules / sizeof *rules, rules };
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "no_new_privs");
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0, "seccomp");
    require(execvp(argv[2], argv + 2) == 0, argv[2]);
    return 0;
}
