// Finds a running process by its name.
#include <unistd.h>

#include "fireside/base/suggestions.h"
#include "fireside/recorder.h"
#include "process/procfs.h"
#include "session/own_proc.h"

enum { MAX_LISTED = 8, MAX_LISTED_COMMAND_BYTES = 60 };

struct candidate {
    pid_t pid;
    int64_t start_time;
};

typedef VEC(struct candidate) candidate_list;

/** A process goes by the kernel's name for it, its first argument, and its executable. */
static void list_names(pid_t pid, string_list *names)
{
    AUTO(string_list_deinit) string_list command = { 0 };
    procfs_command(pid, &command);
    AUTO(free) char *executable = procfs_link(pid, "exe");
    const char *paths[] = { command.count ? command.at[0] : NULL, executable };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!paths[i])
            continue;
        vec_push(names, mem_strdup(path_basename(paths[i])));
        vec_push(names, mem_strdup(paths[i]));
    }
    vec_push(names, mem_strdup(procfs_task_name(pid).text));
}

static bool name_matches(const char *name, const char *wanted, bool in_part)
{
    if (in_part)
        return !strchr(name, '/') && strcasestr(name, wanted);
    return strcmp(name, wanted) == 0;
}

/** The names of all the other processes go to `seen`. */
static void collect(const char *wanted, bool in_part, candidate_list *found, string_list *seen)
{
    AUTO(vec_deinit) pid_list pids = { 0 };
    procfs_list_processes(&pids);
    vec_each (pid, &pids) {
        AUTO(string_list_deinit) string_list names = { 0 };
        list_names(*pid, &names);
        // The kernel keeps only the start of a long name, and a script has no other.
        bool matches = strcmp(vec_last(&names), task_name_of(slice_of(wanted)).text) == 0 &&
                       strncmp(names.at[0], wanted, strlen(vec_last(&names))) != 0;
        vec_each (name, &names)
            matches |= name_matches(*name, wanted, in_part);
        if (!matches)
            vec_push(seen, mem_strdup(vec_last(&names)));
        else if (*pid != getpid() && !procfs_has_ended(*pid))
            vec_push(found, (struct candidate){ *pid, procfs_stat(*pid).start_time });
    }
}

static int compare_by_start(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->start_time != b->start_time ? COMPARE(a->start_time, b->start_time)
                                          : COMPARE(a->pid, b->pid);
}

/** Whether all the others descend from the one that started first, as a server's workers do. */
static bool is_one_family(const candidate_list *found)
{
    vec_each (candidate, found) {
        pid_t pid = candidate->pid;
        while (pid && pid != found->at[0].pid)
            pid = procfs_stat(pid).parent;
        if (!pid)
            return false;
    }
    return true;
}

static struct error *ambiguous(const char *name, const candidate_list *found)
{
    AUTO(sink_deinit) struct sink list = { 0 };
    for (size_t i = 0; i < MIN(found->count, MAX_LISTED); i++) {
        AUTO(string_list_deinit) string_list command = { 0 };
        AUTO(sink_deinit) struct sink line = { 0 };
        procfs_command(found->at[i].pid, &command);
        vec_each (argument, &command)
            sink_printf(&line, "%s%s", line.length ? " " : "", *argument);
        sink_printf(&list, "%s%d (%.*s)", i ? ", " : "", found->at[i].pid,
                    SLICE_ARGS(slice_head(sink_contents(&line), MAX_LISTED_COMMAND_BYTES)));
    }
    return error_new(ERROR_USAGE, "%zu processes match '%s': %.*s%s; give the pid of one%s",
                     found->count, name, SLICE_ARGS(sink_contents(&list)),
                     found->count > MAX_LISTED ? ", ..." : "",
                     is_one_family(found) ? ", or use 'fireside record --children' for them all"
                                          : ", or give several to 'fireside record --pid'");
}

struct error *recorder_find_process(struct process_search search, pid_t *pid)
{
    if (!*search.name)
        return error_new(ERROR_USAGE, "the name of the process is empty");
    TRY(own_proc_check());
    AUTO(vec_deinit) candidate_list found = { 0 };
    AUTO(string_list_deinit) string_list others = { 0 };
    collect(search.name, false, &found, &others);
    if (!found.count && search.accepts_part)
        collect(search.name, true, &found, &others);
    if (!found.count) {
        struct suggestions suggestions = { .typed = search.name };
        vec_each (other, &others)
            suggestions_offer(&suggestions, *other);
        AUTO(free) char *hint = suggestions_hint(&suggestions);
        return error_new(ERROR_NOT_FOUND, "no process is named '%s'%s", search.name,
                         *hint ? hint : "; add --wait to wait for one to start");
    }
    vec_sort(&found, compare_by_start);
    if (found.count > 1 && !search.accepts_first &&
        !(search.accepts_family && is_one_family(&found)))
        return ambiguous(search.name, &found);
    *pid = found.at[0].pid;
    return NULL;
}
