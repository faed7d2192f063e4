// The table of subjects, and how one is named.
#include "analysis/subject.h"

#include "analysis/idle.h"
#include "fireside/base/map.h"
#include "fireside/base/sink.h"
#include "fireside/base/suggestions.h"
#include "fireside/base/vec.h"
#include "fireside/profile/names.h"

enum qualifier {
    QUALIFIER_NONE,
    QUALIFIER_SIGNATURE,
    QUALIFIER_SHORT,
    QUALIFIER_LINE,
    QUALIFIER_FULL
};

const char *const subject_kind_names[] = {
    [KIND_PROGRAM] = "program", [KIND_LIBRARY] = "library", [KIND_KERNEL] = "kernel",
    [KIND_UNKNOWN] = "unknown", [KIND_WAITING] = "waiting", [KIND_SYNTHETIC] = "synthetic",
    [KIND_PYTHON] = "python",
};

static void write_qualified(struct sink *sink, const char *name, const struct subject *subject,
                            enum qualifier detail)
{
    const char *module =
        detail == QUALIFIER_FULL ? subject->module : path_basename(subject->module);
    const char *file = detail == QUALIFIER_FULL ? subject->file : path_basename(subject->file);
    sink->length = 0;
    sink_text(sink, name);
    if (detail == QUALIFIER_SHORT)
        sink_printf(sink, " [%s]", *file ? file : module);
    else if (detail > QUALIFIER_SHORT)
        sink_printf(sink, " [%s%s%s:%u]", module, *module ? " " : "", file, subject->line);
}

static void write_reference(struct sink *sink, const struct subject *subject, enum qualifier detail)
{
    write_qualified(sink, detail ? subject->signature : subject->name, subject, detail);
}

void subjects_finish(struct subjects *subjects, struct subject *at, uint32_t count)
{
    *subjects = (struct subjects){ count, at, NEW_ARRAY(uint8_t, count) };
    AUTO(sink_deinit) struct sink text = { 0 };
    for (struct subject *subject = at; subject < at + count; subject++) {
        subject->signature = subject->signature ?: subject->name;
        subject->display = subject->display ?: subject->name;
    }
    // Those that clash at one level of detail move on to the next.
    for (enum qualifier detail = QUALIFIER_NONE; detail < QUALIFIER_FULL; detail++) {
        AUTO(map_deinit) struct map first_with = { 0 };
        for (subject_id s = 1; s < count; s++) {
            if (subjects->qualifier[s] != detail)
                continue;
            write_reference(&text, &at[s], detail);
            uint64_t *first = map_slot(&first_with, hash_bytes(text.buffer, text.length));
            if (*first)
                subjects->qualifier[s] = subjects->qualifier[*first] = detail + 1;
            else
                *first = s;
        }
    }
}

void subjects_deinit(struct subjects *subjects)
{
    free(subjects->at);
    free(subjects->qualifier);
    *subjects = (struct subjects){ 0 };
}

static bool holds_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

enum subject_kind kind_of_module(const char *path)
{
    static const char *const kernels[] = { "[kernel", "vmlinux", "kernel.release", NULL };
    static const char *const endings[] = { ".so", ".dylib", ".dll", "[vdso]", NULL };
    static const char *const folders[] = { "/System/Library/", ".framework/", NULL };
    if (holds_any(path_basename(path), kernels))
        return KIND_KERNEL;
    return holds_any(path_basename(path), endings) || holds_any(path, folders) ? KIND_LIBRARY
                                                                               : KIND_PROGRAM;
}

static enum subject_kind kind_of_function(const struct subject *subject, uint8_t flags,
                                          enum subject_kind module_kind)
{
    static const char *const dependencies[] = { "node_modules/", "site-packages/", NULL };
    struct slice name = slice_of(subject->name);
    if (flags & FUNCTION_SYNTHETIC || slice_is(name, "[cut]"))
        return KIND_SYNTHETIC;
    if (flags & FUNCTION_PYTHON)
        return KIND_PYTHON;
    if (flags & FUNCTION_KERNEL || slice_is(name, "[kernel]") || slice_ends_with(name, "_[k]"))
        return KIND_KERNEL;
    if (flags & FUNCTION_UNKNOWN || slice_is(name, "[unknown]"))
        return KIND_UNKNOWN;
    if (!*subject->module && holds_any(subject->file, dependencies))
        return KIND_LIBRARY;
    return module_kind;
}

void subjects_of_profile(struct subjects *subjects, const struct profile *profile)
{
    const struct function_table *functions = &profile->functions;
    uint32_t count = functions->count + profile->modules.count;
    struct subject *at = mem_alloc(count, sizeof *at), *modules = at + functions->count;
    for (module_id m = 0; m < profile->modules.count; m++) {
        const char *path = profile_text(profile, profile->modules.path[m]);
        modules[m] =
            (struct subject){ path_basename(path), path, "", 0, .kind = kind_of_module(path) };
    }
    AUTO(free) uint8_t *idleness = idleness_of_functions(profile);
    at[0] = (struct subject){ "all", "", "", 0, .kind = KIND_SYNTHETIC };
    for (function_id f = 1; f < functions->count; f++) {
        const struct subject *module = &modules[functions->module[f]];
        at[f] = (struct subject){ profile_function_name(profile, f),
                                  module->module,
                                  profile_text(profile, functions->file[f]),
                                  functions->line[f],
                                  .signature = profile_function_signature(profile, f),
                                  .display = profile_function_display(profile, f) };
        at[f].kind = idleness[f] ? KIND_WAITING
                                 : kind_of_function(&at[f], functions->flags[f], module->kind);
    }
    subjects_finish(subjects, at, count);
}

static struct subject group_of(const struct subject *function, enum grouping grouping)
{
    const char *module = function->module, *file = function->file;
    if (grouping == GROUP_BY_FUNCTION)
        return *function;
    if (grouping == GROUP_BY_FILE && *file)
        return (struct subject){ file, "", file, 0, .kind = kind_of_module(module) };
    if (grouping == GROUP_BY_MODULE && *module)
        return (struct subject){ path_basename(module), module, "", 0,
                                 .kind = kind_of_module(module) };
    const char *name = grouping == GROUP_BY_FILE ? "[no file]" : "[no module]";
    return (struct subject){ name, "", "", 0, .kind = KIND_UNKNOWN };
}

static uint64_t hash_subject(const struct subject *subject)
{
    uint64_t hash = subject->line;
    const char *parts[] = { subject->name, subject->module, subject->file };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = hash_combine(hash, hash_bytes(parts[i], strlen(parts[i])));
    // Links are older than signatures. A mangled name holds its own.
    if (subject->signature && strcmp(subject->signature, subject->name) != 0 &&
        !name_is_mangled(subject->name))
        hash = hash_combine(hash, hash_bytes(subject->signature, strlen(subject->signature)));
    return hash;
}

subject_id *subjects_group(const struct subjects *functions, enum grouping grouping,
                           struct subjects *groups)
{
    subject_id *group_ids = NEW_ARRAY(subject_id, functions->count);
    AUTO(map_deinit) struct map known = { 0 };
    VEC(struct subject) table = { 0 };
    vec_push(&table, functions->at[0]);
    for (subject_id f = 1; f < functions->count; f++) {
        struct subject group = group_of(&functions->at[f], grouping);
        uint64_t *id = map_slot(&known, hash_subject(&group));
        if (!*id) {
            *id = table.count;
            vec_push(&table, group);
        }
        group_ids[f] = (subject_id)*id;
    }
    subjects_finish(groups, table.at, (uint32_t)table.count);
    return group_ids;
}

struct subject_key subject_key(const struct subject *subject)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    struct subject_key key = { "" };
    uint64_t hash = hash_subject(subject); // Saved links depend on this staying as it is.
    for (size_t i = 0; i < SUBJECT_KEY_LENGTH; i++, hash /= sizeof digits - 1)
        key.text[i] = digits[hash % (sizeof digits - 1)];
    return key;
}

char *subject_reference(const struct subjects *subjects, subject_id id)
{
    struct sink text = { 0 };
    write_reference(&text, &subjects->at[id], subjects->qualifier[id]);
    return sink_take_string(&text);
}

char *subject_label(const struct subjects *subjects, subject_id id)
{
    const struct subject *subject = &subjects->at[id];
    enum qualifier detail = subjects->qualifier[id];
    const char *name = detail == QUALIFIER_SIGNATURE              ? subject->display
                       : detail || name_is_mangled(subject->name) ? subject->signature
                                                                  : subject->name;
    struct sink text = { 0 };
    // Tables have a column for the module, which cannot tell two static functions apart.
    write_qualified(&text, name, subject, *subject->file ? detail : QUALIFIER_NONE);
    return sink_take_string(&text);
}

static bool mark_exact(const struct subjects *subjects, struct slice wanted, uint8_t *marks)
{
    AUTO(sink_deinit) struct sink text = { 0 };
    bool found = false;
    // What has been a function's name in links must not come to mean another by its display name.
    for (size_t which = 0; which < 3 && !found; which++) {
        for (subject_id s = 1; s < subjects->count; s++) {
            const struct subject *subject = &subjects->at[s];
            const char *name = which == 0   ? subject->name
                               : which == 1 ? subject->signature
                                            : subject->display;
            if (!slice_starts_with(wanted, name))
                continue;
            for (enum qualifier detail = QUALIFIER_NONE; detail <= QUALIFIER_FULL; detail++) {
                write_qualified(&text, name, subject, detail);
                if (slice_equals(sink_contents(&text), wanted))
                    marks[s] = found = true;
            }
        }
    }
    return found;
}

struct error *subjects_resolve(const struct subjects *subjects, const char *reference, bool lenient,
                               uint8_t *marks)
{
    bool found = mark_exact(subjects, slice_of(reference), marks);
    if (!found && strchr(reference, '\n'))
        for (struct slice rest = slice_of(reference); rest.length;)
            found |= mark_exact(subjects, slice_take_until(&rest, '\n'), marks);
    if (found)
        return NULL;
    AUTO(error_free) struct error *invalid = NULL;
    if (lenient) {
        AUTO(free) uint8_t *matches = NEW_ARRAY(uint8_t, subjects->count);
        invalid = subjects_search(subjects, reference, matches);
        for (subject_id s = 0; !invalid && s < subjects->count; s++)
            marks[s] |= matches[s];
        if (!invalid && memchr(matches, true, subjects->count))
            return NULL;
    }
    struct suggestions suggestions = { .typed = reference };
    for (subject_id s = 1; s < subjects->count; s++)
        suggestions_offer(&suggestions, subjects->at[s].name);
    AUTO(free) char *hint = suggestions_hint(&suggestions);
    if (invalid && !*hint)
        return error_new(ERROR_NOT_FOUND, "this profile has no function '%s' (%s)", reference,
                         invalid->message);
    return error_new(ERROR_NOT_FOUND, "this profile has no function '%s'%s", reference, hint);
}
