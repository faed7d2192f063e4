#include "runtime/program.h"

#include <unistd.h>

#include "process/procfs.h"
#include "runtime/python_binary.h"

enum runtime runtime_of_name(const char *path)
{
    struct slice name = slice_of(path_basename(path));
    if (slice_is(name, "node") || slice_is(name, "nodejs"))
        return RUNTIME_NODE;
    slice_take_prefix(&name, "lib");
    bool is_python = slice_take_prefix(&name, "python") &&
                     (!name.length || char_is_digit(*name.at)) && !slice_ends_with(name, ".py");
    return is_python ? RUNTIME_PYTHON : RUNTIME_NONE;
}

static bool runs_another_command(const char *path)
{
    static const char *const names[] = { "env",     "nice",  "ionice", "chrt",    "taskset",
                                         "numactl", "nohup", "setsid", "setarch", "stdbuf",
                                         "timeout", "time",  "uv" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(path_basename(path), names[i]) == 0)
            return true;
    return false;
}

int program_open(const char *name)
{
    if (strchr(name, '/'))
        return open_regular_file(name);
    for (struct slice folders = slice_of(getenv("PATH") ?: "/bin:/usr/bin"); folders.length;) {
        struct slice folder = slice_take_until(&folders, ':');
        AUTO(free) char *path =
            mem_format("%.*s%s%s", SLICE_ARGS(folder), folder.length ? "/" : "", name);
        int fd = access(path, X_OK) == 0 ? open_regular_file(path) : -1;
        if (fd >= 0)
            return fd;
    }
    return -1;
}

static enum runtime runtime_of_file(int fd)
{
    char head[256];
    ssize_t length = pread(fd, head, sizeof head, 0);
    struct slice text = { head, (size_t)MAX(length, 0) }, line = slice_take_until(&text, '\n');
    if (!slice_take_prefix(&line, "#!")) {
        AUTO(elf_image_close) struct elf_image *image = elf_image_open(fd);
        return image && python_binary_is_interpreter(image) ? RUNTIME_PYTHON : RUNTIME_NONE;
    }
    if (slice_starts_with(text, "'''exec'")) // How pip starts a Python whose path is too long.
        return RUNTIME_PYTHON;
    enum runtime found = RUNTIME_NONE;
    while (!found && line.length) {
        struct slice word = slice_take_word(&line);
        AUTO(free) char *name = mem_strndup(word.at, word.length);
        found = runtime_of_name(name);
    }
    return found;
}

enum runtime runtime_of_command(char *const *command)
{
    bool is_wrapped = runs_another_command(command[0]);
    for (char *const *word = command; *word; word++) {
        if (runs_another_command(*word))
            continue;
        AUTO(close) int fd = program_open(*word);
        // The name counts too, since pyenv's and nvm's programs are shell scripts.
        if (fd >= 0)
            return runtime_of_name(*word) ?: runtime_of_file(fd);
        if (!is_wrapped)
            break;
    }
    return RUNTIME_NONE;
}

enum runtime runtime_of_process(pid_t pid)
{
    AUTO(free) char *path = procfs_link(pid, "exe");
    AUTO(free) char *link = mem_format("/proc/%d/exe", pid);
    AUTO(close) int fd = open_regular_file(link);
    return fd < 0 ? RUNTIME_NONE : runtime_of_name(path ?: "") ?: runtime_of_file(fd);
}
