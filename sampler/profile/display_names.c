#include "profile/display_names.h"

#include "fireside/profile/names.h"

// Functions of different names that shorten alike are told apart only if it takes no more than
// this.
enum { LONGEST_DISTINCT_NAME = 48 };
#define SEVERAL UINT64_MAX

/** Takes the text. One that is the function's name anyway, or is too long, gives 0. */
static string_id intern(struct builder *builder, function_id function, char *text)
{
    bool is_wanted = strlen(text) <= builder->max_name_bytes &&
                     strcmp(text, profile_function_name(builder->profile, function)) != 0;
    string_id id = is_wanted ? builder_string(builder, slice_of(text)) : 0;
    free(text);
    return id;
}

/** What the function is, whichever of the compiler's copies this is. Never 0 or SEVERAL. */
static uint64_t identity_of(const struct profile *profile, function_id function)
{
    struct slice text =
        name_without_suffixes(slice_of(profile_function_signature(profile, function)));
    return hash_bytes(text.at, text.length) >> 2 | 1;
}

static void note_user(struct map *users, uint64_t key, uint64_t identity)
{
    uint64_t *user = map_slot(users, key);
    *user = *user && *user != identity ? SEVERAL : identity;
}

static void shorten(struct builder *builder, function_id function)
{
    struct function_table *functions = &builder->profile->functions;
    const char *name = profile_function_name(builder->profile, function);
    functions->display[function] = 0;
    if (name[0] != '_' && !strpbrk(name, ":(</."))
        return;
    AUTO(free) char *readable = name_is_mangled(name) ? name_demangle(name) : NULL;
    char *shortened = name_shorten(readable ?: name);
    if (readable && !functions->signature[function])
        functions->signature[function] = intern(builder, function, name_demangle_signature(name));
    functions->display[function] = intern(builder, function, shortened);
}

struct clash {
    function_id function;
    char *brief;
    uint64_t brief_hash, name_hash;
};

/** Each takes its signature, in brief if that is enough. */
static void resolve_clashes(struct builder *builder, struct clash *clashes, size_t count)
{
    const struct profile *profile = builder->profile;
    AUTO(map_deinit) struct map of_brief = { 0 };
    AUTO(map_deinit) struct map of_name = { 0 };
    for (struct clash *clash = clashes; clash < clashes + count; clash++) {
        const char *name = profile_function_name(profile, clash->function);
        AUTO(free) char *readable =
            name_is_mangled(name) ? name_demangle(name) : name_normalise(slice_of(name));
        clash->brief = name_shorten_signature(profile_function_signature(profile, clash->function));
        clash->brief_hash = hash_bytes(clash->brief, strlen(clash->brief));
        clash->name_hash = hash_bytes(readable, strlen(readable));
        note_user(&of_brief, clash->brief_hash, identity_of(profile, clash->function));
        note_user(&of_name, clash->name_hash, identity_of(profile, clash->function));
    }
    for (struct clash *clash = clashes; clash < clashes + count; clash++) {
        struct slice whole =
            name_without_suffixes(slice_of(profile_function_signature(profile, clash->function)));
        AUTO(free) char *brief = clash->brief;
        struct slice text =
            *map_find(&of_brief, clash->brief_hash) == SEVERAL ? whole : slice_of(brief);
        if (text.length <= LONGEST_DISTINCT_NAME ||
            *map_find(&of_name, clash->name_hash) == SEVERAL)
            profile->functions.display[clash->function] =
                intern(builder, clash->function, mem_strndup(text.at, text.length));
    }
}

void builder_add_display_names(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    const struct function_table *functions = &profile->functions;
    AUTO(map_deinit) struct map of_display = { 0 };
    for (function_id f = 1; f < functions->count; f++) {
        shorten(builder, f);
        if (functions->display[f] || functions->signature[f])
            note_user(&of_display, functions->display[f] ?: functions->name[f],
                      identity_of(profile, f));
    }
    AUTO(vec_deinit) VEC(struct clash) clashes = { 0 };
    for (function_id f = 1; f < functions->count; f++)
        if ((functions->display[f] || functions->signature[f]) &&
            *map_find(&of_display, functions->display[f] ?: functions->name[f]) == SEVERAL)
            vec_push(&clashes, (struct clash){ .function = f });
    if (clashes.count)
        resolve_clashes(builder, clashes.at, clashes.count);
}
