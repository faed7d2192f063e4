#include <inttypes.h>

#include "cli/command.h"
#include "cli/help.h"
#include "fireside/base/suggestions.h"
#include "fireside/base/units.h"

/** By name if `name` has a length, else by letter. */
static const struct flag *find_flag(const struct command *command, struct slice name, char letter)
{
    struct flag_cursor cursor = { .command = command };
    for (const struct flag *flag; (flag = flag_next(&cursor));)
        if (name.length ? slice_is(name, flag->name) : letter && flag->letter == letter)
            return flag;
    return NULL;
}

static struct error *unknown_flag(const struct command *command, const char *word,
                                  struct slice name)
{
    AUTO(free) char *typed = mem_strndup(name.at, name.length);
    struct suggestions suggestions = { .typed = typed };
    struct flag_cursor cursor = { .command = command };
    for (const struct flag *flag; (flag = flag_next(&cursor));)
        suggestions_offer(&suggestions, flag->name);
    if (suggestions.count && name.length > 1)
        return error_new(ERROR_USAGE, "%s has no flag %s; did you mean --%s?", command->name, word,
                         suggestions.nearest[0]);
    return error_new(ERROR_USAGE, "%s has no flag %s; see 'fireside %s --help'", command->name,
                     word, command->name);
}

static struct error *check_choice(const struct flag *flag, const char *value)
{
    if (!flag_has_choices(flag))
        return NULL;
    for (struct slice choices = slice_of(flag->value); choices.length;)
        if (slice_is(slice_take_until(&choices, '|'), value))
            return NULL;
    return error_new(ERROR_USAGE, "--%s takes one of %s, not '%s'", flag->name, flag->value, value);
}

/** Reads the flag at `**argv`, and leaves `*argv` at the last word that it used. */
static struct error *parse_flag(const struct command *command, char ***argv, struct arguments *out)
{
    const char *word = **argv, *start = word + (word[1] == '-' ? 2 : 1),
               *end = strchrnul(start, '=');
    const char *value = *end ? end + 1 : NULL;
    struct slice name = slice_between(start, end);
    const struct flag *flag = NULL;
    if (word[1] == '-' || command->single_dash_flags)
        flag = find_flag(command, name, 0);
    if (!flag && word[1] != '-' && (flag = find_flag(command, SLICE(""), word[1]))) {
        value = word[2] ? word + 2 + (word[2] == '=') : NULL;
        if (name.length > 1 && (!flag->value || find_flag(command, name, 0)))
            flag = NULL; // "-output" is a slip for "--output", not a file called "utput".
    }
    if (!flag)
        return unknown_flag(command, word, name);
    if (value && !flag->value)
        return error_new(ERROR_USAGE, "--%s takes no value", flag->name);
    if (!value && flag->value && flag->value[0] != '[') {
        if (!(*argv)[1] || strcmp((*argv)[1], "--") == 0)
            return error_new(ERROR_USAGE, "%s needs a value: %s", word, flag->value);
        value = *++*argv;
    }
    if (value)
        TRY(check_choice(flag, value));
    vec_push(&out->flags, (struct given_flag){ flag, value ? value : "" });
    return NULL;
}

struct error *arguments_parse(const struct command *command, char **argv, struct arguments *out)
{
    for (bool only_operands = false; *argv; argv++) {
        if (only_operands || (*argv)[0] != '-' || !(*argv)[1]) {
            vec_push(&out->operands, *argv);
            only_operands |= command->runs_a_program;
        } else if (strcmp(*argv, "--") == 0) {
            only_operands = true;
        } else {
            TRY(parse_flag(command, &argv, out));
        }
    }
    vec_push(&out->operands, NULL);
    out->operands.count--;
    return NULL;
}

void arguments_deinit(struct arguments *arguments)
{
    vec_deinit(&arguments->flags);
    vec_deinit(&arguments->operands);
}

const char *arguments_text(const struct arguments *arguments, const char *name,
                           const char *fallback)
{
    vec_each (given, &arguments->flags)
        if (strcmp(given->flag->name, name) == 0)
            fallback = given->value;
    return fallback;
}

bool arguments_has(const struct arguments *arguments, const char *name)
{
    return arguments_text(arguments, name, NULL);
}

bool arguments_is(const struct arguments *arguments, const char *name, const char *value)
{
    const char *given = arguments_text(arguments, name, NULL);
    return given && strcmp(given, value) == 0;
}

void arguments_all(const struct arguments *arguments, const char *name, string_list *values)
{
    vec_each (given, &arguments->flags)
        if (strcmp(given->flag->name, name) == 0)
            vec_push(values, mem_strdup(given->value));
}

struct error *arguments_integer(const struct arguments *arguments, const char *name, int64_t min,
                                int64_t max, int64_t *value)
{
    const char *text = arguments_text(arguments, name, NULL);
    if (text && !parse_integer(slice_of(text), min, max, value))
        return error_new(ERROR_USAGE,
                         "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                         name, min, max, text);
    return NULL;
}

struct error *arguments_duration(const struct arguments *arguments, const char *name, int64_t *ns)
{
    const char *text = arguments_text(arguments, name, NULL);
    if (text && !parse_duration(slice_of(text), ns))
        return error_new(ERROR_USAGE, "--%s takes a time such as 10, 1.5s or 250ms, not '%s'", name,
                         text);
    return NULL;
}

struct error *arguments_bytes(const struct arguments *arguments, const char *name, int64_t *bytes)
{
    const char *text = arguments_text(arguments, name, NULL);
    if (text && !parse_bytes(slice_of(text), bytes))
        return error_new(ERROR_USAGE, "--%s takes a size such as 64K, 500M or 2G, not '%s'", name,
                         text);
    return NULL;
}
