// A command and its flags, as data: parsing, --help, the man page and the completions all read it.
#pragma once

#include "fireside/base/error.h"
#include "fireside/base/vec.h"

enum { EXIT_REGRESSION = 1, EXIT_ERROR = 2, EXIT_RECORDER_FAILED = 125 };

struct flag {
    const char *name; // Without dashes. A row with a null name ends a list.
    char letter;      // Or 0.
    /** Null for a switch; else "FILE", "[=OPTIONAL]", or choices as "cpu|wall", which are checked.
     */
    const char *value;
    const char *help; // A phrase with no full stop; it gives the default, if there is one.
};

/** Ends a list in place of `{ 0 }`, and gives it a heading in --help. Lists may share one. */
#define FLAGS_UNDER(heading)                                                                       \
    {                                                                                              \
        .help = heading                                                                            \
    }

struct given_flag {
    const struct flag *flag;
    const char *value; // "" for a switch, or for an optional value that was left out.
};

/** Strings are borrowed from argv. */
struct arguments {
    VEC(struct given_flag) flags; // In the order given.
    VEC(char *) operands;         // A null follows the last, as exec wants.
};

enum { MAX_FLAG_LISTS = 12 };

/** To add a command: define this struct in a file of cli/, and add its row to main.c. */
struct command {
    const char *name;
    const char *summary;     // One line, for the list of commands. Null hides the command.
    const char *operands;    // As "FILE...", for the usage line.
    const char *description; // Paragraphs, wrapped when shown.
    const char *examples;    // Whole command lines, one to a line.
    const struct flag *flags[MAX_FLAG_LISTS]; // The commonest first.
    bool runs_a_program;    // Flags end at the first operand; failures exit with 125.
    bool single_dash_flags; // Long flags may take one dash, as macOS's do.
    /** `*status` starts at 0. If it is still 0 with an error, the usual failure status is used. */
    struct error *(*run)(const struct arguments *arguments, int *status);
};

/** Null-terminated. */
extern const struct command *const commands[];

/** `argv` starts after the command's name. Every command also takes --help. */
MUST_USE struct error *arguments_parse(const struct command *command, char **argv,
                                       struct arguments *out);
void arguments_deinit(struct arguments *arguments);
DEFINE_AUTO_IN_PLACE(struct arguments, arguments_deinit)

/** The last value given for the flag, or `fallback`. */
const char *arguments_text(const struct arguments *arguments, const char *name,
                           const char *fallback);
bool arguments_has(const struct arguments *arguments, const char *name);
/** Whether the flag was last given with this value. */
bool arguments_is(const struct arguments *arguments, const char *name, const char *value);
// These leave `*value` alone if the flag is absent.
MUST_USE struct error *arguments_integer(const struct arguments *arguments, const char *name,
                                         int64_t min, int64_t max, int64_t *value);
MUST_USE struct error *arguments_duration(const struct arguments *arguments, const char *name,
                                          int64_t *ns);
MUST_USE struct error *arguments_bytes(const struct arguments *arguments, const char *name,
                                       int64_t *bytes);
/** Every value of a repeatable flag, in order. */
void arguments_all(const struct arguments *arguments, const char *name, string_list *values);
