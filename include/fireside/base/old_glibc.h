// What glibc gained after 2.31, which is the oldest that Fireside builds with.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438 // The same on every CPU.
#endif

#if !__GLIBC_PREREQ(2, 32)
extern const char *const sys_sigabbrev[];
const char *strerrno(int number); // libiberty's.

#define strerrordesc_np strerror
#define strerrorname_np strerrno
#define sigdescr_np strsignal
#define sigabbrev_np(number) sys_sigabbrev[number]
#endif

#if !__GLIBC_PREREQ(2, 34)
/** It closes what is open now, and not what earlier actions of the list will open. */
static inline void posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *files,
                                                            int first)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first && fcntl(fd, F_GETFD) == 0)
            posix_spawn_file_actions_addclose(files, fd);
    }
    if (folder)
        closedir(folder);
}
#endif
