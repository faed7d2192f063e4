// Tells which language's runtime a command will start, or a process is, before it is recorded.
#pragma once

#include <sys/types.h>

enum runtime { RUNTIME_NONE, RUNTIME_PYTHON, RUNTIME_NODE };

/** It sees through "#!" lines, and through commands such as env and timeout that run another. */
enum runtime runtime_of_command(char *const *command);
enum runtime runtime_of_process(pid_t pid);
/** By the name of its file alone: "python3.11", "libpython3.so.1.0" or "node". */
enum runtime runtime_of_name(const char *path);
/** Opens the file that execvp would run, or gives -1. */
int program_open(const char *name);
