// The portable recorder's answer to everything that needs a server or a network. These definitions
// are linked first, so the real ones, and their libraries, stay out.
#include "cli/edition.h"

#include "cli/link.h"
#include "cli/open.h"
#include "cli/push.h"
#include "cli/serving/serving.h"

#define UNUSED __attribute__((unused))
#define WHERE_TO_GET_IT "the full fireside, which 'make' or 'make deb' builds from the same source"

const char edition_example[] = "  fireside record -- ./my-program input.txt\n"
                               "  fireside report fireside.json\n"
                               "  fireside convert fireside.json -o profile.html\n\n"
                               "This is the portable recorder. To open, serve or push a profile, "
                               "copy it to a machine with\n" WHERE_TO_GET_IT ".\n";
const char edition_suffix[] = ", portable";

// With no summary a command is not listed.
const struct command watch_command = { .name = "watch" }, open_command = { .name = "open" },
                     serve_command = { .name = "serve" }, push_command = { .name = "push" },
                     backup_command = { .name = "backup" }, check_command = { .name = "check" },
                     migrate_command = { .name = "migrate" }, token_command = { .name = "token" },
                     index_command = { .name = "index" }, worker_command = { .name = "worker" };

const struct flag open_flags[] = { { 0 } }, server_flags[] = { { 0 } }, token_flags[] = { { 0 } };

static struct error *lacks(const char *prefix, const char *name)
{
    return error_new(
        ERROR_USAGE,
        "the portable recorder has no server or network, so %s%s needs " WHERE_TO_GET_IT
        "; a profile can be copied there as it is",
        prefix, name);
}

struct error *edition_check_command(const struct command *command)
{
    return command->run ? NULL : lacks("the command ", command->name);
}

struct error *edition_check_flags(const struct arguments *arguments)
{
    static const char *const names[] = { "open", "push", "debuginfod" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (arguments_has(arguments, names[i]))
            return lacks("--", names[i]);
    return NULL;
}

struct error *open_paths(const struct arguments *arguments, UNUSED const char *const *paths,
                         UNUSED size_t count)
{
    return edition_check_flags(arguments);
}

struct error *open_diff(const struct arguments *arguments, UNUSED const char *base,
                        UNUSED const char *new, UNUSED const char *query)
{
    return edition_check_flags(arguments);
}

struct error *push_check_flags(const struct arguments *arguments)
{
    return edition_check_flags(arguments);
}

struct error *push_diff(const struct arguments *arguments, UNUSED const char *const paths[2],
                        UNUSED char **link)
{
    return edition_check_flags(arguments);
}

bool link_split_diff(UNUSED const char *operand, UNUSED string_list *sides)
{
    return false;
}

struct error *link_list_runs(UNUSED const char *link, UNUSED string_list *links)
{
    return lacks("", "a link");
}

struct error *link_list_side(const char *link, string_list *links)
{
    return link_list_runs(link, links);
}

struct error *link_download(UNUSED const char *link, UNUSED const char *metric,
                            UNUSED bool wants_names, UNUSED int64_t max_bytes, UNUSED int fd,
                            UNUSED char **format)
{
    return lacks("", "a link");
}
