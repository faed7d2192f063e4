#include "session/cgroup.h"

#include <dirent.h>
#include <limits.h>
#include <mntent.h>
#include <unistd.h>

#include "fireside/base/units.h"

enum { SHORT_ID_DIGITS = 12 }; // As docker ps shows them.

static bool is_cgroup(const char *folder)
{
    AUTO(free) char *path = mem_format("%s/cgroup.procs", folder);
    return access(path, F_OK) == 0;
}

/** Appends the folder and all those beneath it. */
static void list_groups(const char *root, string_list *folders)
{
    vec_push(folders, mem_strdup(root));
    for (size_t next = folders->count - 1; next < folders->count; next++) {
        DIR *folder = opendir(folders->at[next]);
        for (const struct dirent *entry; folder && (entry = readdir(folder));)
            if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
                strcmp(entry->d_name, "..") != 0)
                vec_push(folders, mem_format("%s/%s", folders->at[next], entry->d_name));
        if (folder)
            closedir(folder);
    }
}

void cgroup_list_processes(const char *folder, pid_list *pids)
{
    AUTO(string_list_deinit) string_list groups = { 0 };
    list_groups(folder, &groups);
    vec_each (group, &groups) {
        AUTO(free) char *text = procfs_read(NULL, "%s/cgroup.procs", *group);
        int64_t pid; // One that is outside our pid namespace is listed as 0.
        for (struct slice rest = slice_of(text ?: ""); rest.length;)
            if (parse_integer(slice_take_until(&rest, '\n'), 1, INT_MAX, &pid))
                vec_push(pids, (pid_t)pid);
    }
}

static void list_hierarchies(const char *type, string_list *roots)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        if (strcmp(mount->mnt_type, type) == 0)
            vec_push(roots, mem_strdup(mount->mnt_dir));
    if (mounts)
        endmntent(mounts);
}

static bool goes_by(const char *group, const char *name)
{
    struct slice unit = slice_of(path_basename(group));
    size_t length = strlen(name);
    if (length >= SHORT_ID_DIGITS && strspn(name, "0123456789abcdef") == length) {
        const char *dash = slice_find_last(unit, "-"); // As in docker-ID.scope.
        return strncmp(dash ? dash + 1 : unit.at, name, length) == 0 && !slice_find(unit, "conmon");
    }
    return slice_is(unit, name) ||
           ((slice_take_suffix(&unit, ".service") || slice_take_suffix(&unit, ".scope")) &&
            slice_is(unit, name));
}

static struct error *search(const char *root, const char *name, char **folder)
{
    AUTO(free) char *path = mem_format("%s/%s", root, name + (*name == '/'));
    if (is_cgroup(path)) {
        *folder = TAKE(path);
        return NULL;
    }
    AUTO(string_list_deinit) string_list groups = { 0 };
    AUTO(free) char *found = NULL;
    list_groups(root, &groups);
    vec_each (group, &groups) {
        if (!goes_by(*group, name))
            continue;
        if (found)
            return error_new(ERROR_USAGE,
                             "several cgroups match '%s', such as %s and %s; give the path of one",
                             name, found, *group);
        found = mem_strdup(*group);
    }
    *folder = TAKE(found);
    return NULL;
}

struct error *cgroup_find(const char *name, char **folder)
{
    *folder = *name && is_cgroup(name) ? mem_strdup(name) : NULL;
    AUTO(string_list_deinit) string_list roots = { 0 };
    list_hierarchies("cgroup2", &roots);
    list_hierarchies("cgroup", &roots);
    for (size_t i = 0; *name && !*folder && i < roots.count; i++)
        TRY(search(roots.at[i], name, folder));
    if (*folder)
        return NULL;
    return error_new(
        ERROR_NOT_FOUND,
        "there is no cgroup '%s'; give its folder under /sys/fs/cgroup, a running systemd unit or "
        "a container's id ('cat /proc/PID/cgroup' shows a process's own)",
        name);
}
