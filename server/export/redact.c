#include "export/redact.h"

#include <ctype.h>

#include "fireside/base/sink.h"
#include "fireside/profile/rewrite.h"

/** What the header gives away, to be taken out of other strings too. */
struct secrets {
    const char *user, *host;
    string_list arguments;
};

enum { LEAST_ARGUMENT_LENGTH = 4 }; // Shorter ones, such as "-v", would match ordinary text.

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool starts_with_word(const char *text, const char *word)
{
    return *word && strncmp(text, word, strlen(word)) == 0 &&
           !is_word_character(text[strlen(word)]);
}

/** The length of the home folder's path that starts `text`, or 0. */
static size_t home_length(const char *text, bool starts_a_path)
{
    static const char *const parents[] = { "/home/", "/Users/", "\\Users\\" };
    size_t drive = starts_a_path && isalpha((unsigned char)text[0]) && text[1] == ':' ? 2 : 0;
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        size_t length = drive + strlen(parents[i]);
        if (strncmp(text + drive, parents[i], length - drive) != 0)
            continue;
        // A name may hold a space where more of the path follows, as "/Users/Jo Doe/src".
        size_t name = strcspn(text + length, "/\\:;,'\"()[]<>");
        char after = text[length + name];
        if ((after != '/' && after != '\\') || (name && text[length + name - 1] == ' '))
            name = MIN(name, strcspn(text + length, " "));
        return name ? length + name : 0;
    }
    return starts_a_path && starts_with_word(text, "/root") ? strlen("/root") : 0;
}

/** Writes what stands for the secret that starts `text`, and returns the secret's length, or 0. */
static size_t replace_secret(struct sink *out, const char *text, const struct secrets *secrets)
{
    const char *names[][2] = { { secrets->host, "[host]" }, { secrets->user, "[user]" } };
    vec_each (argument, &secrets->arguments)
        if (starts_with_word(text, *argument)) {
            sink_text(out, "[argument]");
            return strlen(*argument);
        }
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with_word(text, names[i][0])) {
            sink_text(out, names[i][1]);
            return strlen(names[i][0]);
        }
    return 0;
}

/** With null `secrets`, only home folders go. The caller frees the result. */
static char *scrub(const char *text, const struct secrets *secrets)
{
    struct sink out = { 0 };
    for (const char *next = text; *next;) {
        bool starts_a_word = next == text || !is_word_character(next[-1]);
        size_t length = home_length(next, starts_a_word);
        if (length)
            sink_text(&out, starts_a_word ? "~" : "/~");
        else if (secrets && starts_a_word)
            length = replace_secret(&out, next, secrets);
        if (!length)
            sink_char(&out, *next);
        next += MAX(length, 1);
    }
    return sink_take_string(&out);
}

static json_t *scrub_value(const json_t *value, const struct secrets *secrets)
{
    const char *key;
    size_t index;
    json_t *member, *copy;
    switch (json_typeof(value)) {
    case JSON_STRING: {
        AUTO(free) char *text = scrub(json_string_value(value), secrets);
        return json_text(slice_of(text));
    }
    case JSON_ARRAY:
        copy = json_array();
        json_array_foreach (value, index, member)
            json_array_append_new(copy, scrub_value(member, secrets));
        return copy;
    case JSON_OBJECT:
        copy = json_object();
        json_object_foreach ((json_t *)value, key, member) {
            AUTO(free) char *clean_key = scrub(key, NULL);
            json_object_set_new(copy, clean_key, scrub_value(member, secrets));
        }
        return copy;
    default:
        return json_deep_copy(value);
    }
}

static int by_length_descending(const void *a, const void *b)
{
    return COMPARE(strlen(*(char *const *)b), strlen(*(char *const *)a));
}

/** Returns the program, to free, and lists what follows it. */
static char *split_command(const struct profile *profile, string_list *arguments)
{
    const json_t *command = json_object_get(profile->header, "command");
    AUTO(string_list_deinit) string_list words = { 0 };
    for (struct slice line = slice_trim(slice_of(header_text(profile, "command"))); line.length;) {
        struct slice word = slice_take_word(&line);
        vec_push(&words, mem_strndup(word.at, word.length));
    }
    for (size_t i = 0; i < json_array_size(command); i++)
        if (json_is_string(json_array_get(command, i)))
            vec_push(&words, mem_strdup(json_string_value(json_array_get(command, i))));
    for (size_t i = 1; i < words.count; i++)
        if (strlen(words.at[i]) >= LEAST_ARGUMENT_LENGTH)
            vec_push(arguments, mem_strdup(words.at[i]));
    vec_sort(arguments, by_length_descending);
    return mem_strdup(words.count ? words.at[0] : "");
}

/** Fields that this release does not know may hold anything, so only the known ones stay. */
static void redact_header(const struct profile *from, const struct secrets *secrets,
                          const char *program, struct profile *to)
{
    static const char *const free_text[] = { "title", "labels", "warnings" };
    static const char *const facts[] = { "cpu",  "os",     "start",        "engine",
                                         "mode", "commit", "source_format" };
    const char *key;
    json_t *value;
    json_object_foreach (from->header, key, value) {
        bool is_free_text = false, is_fact = json_is_number(value) || json_is_boolean(value);
        for (size_t i = 0; i < COUNT_OF(free_text); i++)
            is_free_text |= strcmp(key, free_text[i]) == 0;
        for (size_t i = 0; i < COUNT_OF(facts); i++)
            is_fact |= strcmp(key, facts[i]) == 0;
        struct secrets names = { .user = secrets->user, .host = secrets->host };
        if (is_free_text || is_fact)
            json_object_set_new(to->header, key, scrub_value(value, is_fact ? &names : secrets));
    }
    AUTO(free) char *clean =
        scrub(program, &(struct secrets){ secrets->user, secrets->host, { 0 } });
    if (*clean)
        json_object_set_new(to->header, "command", json_pack("[o]", json_text(slice_of(clean))));
    header_set_flag(to, "source_omitted");
    header_set_flag(to, "redacted");
}

/**
 * A function called `root` is no secret, so its name loses only home folders. Other strings lose
 * the user and host too. A process or thread may be titled with its whole command line.
 */
static char *scrub_cell(void *context, enum table_id table, const char *column, const char *text)
{
    struct secrets secrets = *(const struct secrets *)context;
    if (table == TABLE_LIFETIMES) // The process keeps its name.
        return mem_strdup("");
    if (table != TABLE_PROCESSES && table != TABLE_THREADS)
        secrets.arguments.count = 0;
    return scrub(text, table == TABLE_FUNCTIONS && strcmp(column, "file") != 0 ? NULL : &secrets);
}

/** Most formats do not name the user, but a home folder does. The caller frees it. */
static char *find_user(const struct profile *profile)
{
    if (*header_text(profile, "user"))
        return mem_strdup(header_text(profile, "user"));
    for (string_id id = 1; id < profile->strings.count; id++) {
        struct slice path = profile_slice(profile, id);
        if (slice_take_prefix(&path, "/home/") || slice_take_prefix(&path, "/Users/")) {
            struct slice name = slice_take_until(&path, '/');
            if (name.length && is_word_character(*name.at))
                return mem_strndup(name.at, name.length);
        }
    }
    return mem_strdup("");
}

struct error *profile_redact(const struct profile *profile, struct profile **out)
{
    AUTO(free) char *user = find_user(profile);
    struct secrets secrets = { user, header_text(profile, "host"), { 0 } };
    AUTO(free) char *program = split_command(profile, &secrets.arguments);
    struct rewrite rewrite = { 1U << TABLE_SOURCES | 1U << TABLE_INSTRUCTIONS, scrub_cell,
                               &secrets };
    AUTO(builder_destroy) struct builder *builder = rewrite_begin(profile, &rewrite);
    redact_header(profile, &secrets, program, builder->profile);
    string_list_deinit(&secrets.arguments);
    return builder_finish(builder, out);
}
