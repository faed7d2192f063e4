// Subjects are what boxes and table rows stand for: a profile's functions, their files or modules,
// or functions matched across the runs of a diff.
#pragma once

#include "fireside/profile/profile.h"

typedef uint32_t subject_id;

enum subject_kind {
    KIND_PROGRAM,
    KIND_LIBRARY,
    KIND_KERNEL,
    KIND_UNKNOWN,
    KIND_WAITING,
    KIND_SYNTHETIC,
    KIND_PYTHON,
    SUBJECT_KIND_COUNT,
};

/** "program", "library" and so on. */
extern const char *const subject_kind_names[SUBJECT_KIND_COUNT];

/** The program, a library or the kernel, by a module's path. */
enum subject_kind kind_of_module(const char *path);

/** Its strings are borrowed, and "" when unknown. */
struct subject {
    const char *name, *module, *file;
    uint32_t line;
    enum subject_kind kind;
    const char *signature, *display; // As in the profile. subjects_finish makes a null one `name`.
};

/** Row 0 is the root, "all". A finished table never changes. */
struct subjects {
    uint32_t count;
    struct subject *at;
    uint8_t *qualifier; // How much of its path tells it from others of its name; 0 if unique.
};

/** Takes `at`, and works out the rest. */
void subjects_finish(struct subjects *subjects, struct subject *at, uint32_t count);
/**
 * The profile's functions under their own numbers, then one subject for each module as a whole,
 * which is what a collapsed library becomes: module m is subject functions.count + m.
 */
void subjects_of_profile(struct subjects *subjects, const struct profile *profile);
void subjects_deinit(struct subjects *subjects);
DEFINE_AUTO_IN_PLACE(struct subjects, subjects_deinit)

enum grouping { GROUP_BY_FUNCTION, GROUP_BY_FILE, GROUP_BY_MODULE };

/** Makes a subject for each file or module. Returns each function's group, for the caller to free.
 */
ALLOCATES subject_id *subjects_group(const struct subjects *functions, enum grouping grouping,
                                     struct subjects *groups);

/**
 * A reference is how a link or a flag names functions: a name, a signature or a display name means
 * all that have it, and ` [qualifier]` after it picks one by its file or module.
 * This gives the shortest, to free.
 */
ALLOCATES char *subject_reference(const struct subjects *subjects, subject_id id);
/** For a table with room for whole names: demangled, and apart from its namesakes. To free. */
ALLOCATES char *subject_label(const struct subjects *subjects, subject_id id);
/**
 * Sets `marks` (a byte for each subject) for those that the reference means, or that any of several
 * means, one to a line. If `lenient`, one that means none is tried as a regular expression.
 * ERROR_NOT_FOUND suggests near names.
 */
MUST_USE struct error *subjects_resolve(const struct subjects *subjects, const char *reference,
                                        bool lenient, uint8_t *marks);
/** Marks the names that a regular expression matches, ignoring case unless it has a capital. */
MUST_USE struct error *subjects_search(const struct subjects *subjects, const char *pattern,
                                       uint8_t *marks);

enum { SUBJECT_KEY_LENGTH = 5 };

/** A short, URL-safe digest of a subject's names. A box's path is the keys from the root down. */
struct subject_key {
    char text[SUBJECT_KEY_LENGTH + 1];
};
struct subject_key subject_key(const struct subject *subject);

/**
 * The colour that a subject keeps in every view and run: a hue in degrees, warm for the program and
 * cool by module for libraries, and a shade from 0 to 99 that tells neighbours apart.
 */
struct subject_colour {
    int hue, shade;
};
struct subject_colour subject_colour(const struct subject *subject);
