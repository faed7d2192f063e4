// What a function is to the person who profiles a program, judged by its names alone.
#pragma once

#include "analysis/subject.h"

/**
 * Whether it is the user's own code: in the program or in a library outside the system's folders,
 * and neither from a system header, a language's runtime or a package manager's folder.
 */
bool subject_is_own(const struct subject *subject);

enum start_up {
    START_UP_NONE,
    START_UP_ENTRY,   // The first frame of a process or a thread, such as _start or clone3.
    START_UP_RUNTIME, // What usually lies between that and the program's own first function.
};
enum start_up subject_start_up(const struct subject *subject);
