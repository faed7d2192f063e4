// Functions match by normalised name and signature, and unnamed ones by build id and address. An
// origin (module and file) only tells apart those of one name, since the two builds may lie in
// other folders, and their programs or files may have other names.
#include "analysis/match.h"

#include "fireside/base/map.h"
#include "fireside/profile/names.h"

enum { SEVERAL = 1, NO_BUILD_ID = 1, BOTH_BUILDS = 3 };
/** Bounds the pairs tried where thousands share a name, as anonymous functions do. */
enum { MAX_WEAK_PAIRINGS = 16, WEAK_LIKENESS = 2 };

/** Hashes, or 0 for what is not known. */
struct origin {
    uint64_t module, file_name;
    uint64_t signature;
    uint64_t exact; // Of the name, the signature, the module's stem and the file's whole path.
    const char *file;
};

struct matched {
    struct subject subject;
    struct origin origin;
    subject_id next_of_name;
    const struct subject *as_recorded; // Null once two runs have it under different names.
    size_t taken_by;                   // 1 + the last run that had it.
};

struct candidate {
    subject_id own;
    const struct subject *as_recorded;
    struct subject subject;
    uint64_t name;
    struct origin origin;
};

struct matcher {
    struct matching *out;
    VEC(struct matched) table;
    struct map first_of_name, by_origin;
    struct map builds_with;    // For a module or a file's name, a bit for each build that has it.
    struct map builds_with_id; // The same for a build id.
    size_t base_count;
    struct map sole_name_in; // For a file's name, the one function in it, or SEVERAL.
};

static uint64_t hash_or_zero(struct slice text)
{
    return text.length ? hash_bytes(text.at, text.length) : 0;
}

static const char *keep(struct matcher *matcher, char *text, const char *original)
{
    if (strcmp(text, original) == 0) {
        free(text);
        return original;
    }
    vec_push(&matcher->out->strings, text);
    return text;
}

static uint64_t build_id_of(const struct profile *profile, module_id module)
{
    return hash_or_zero(profile_slice(profile, profile->modules.build_id[module]));
}

static uint64_t build_bit(const struct matcher *matcher, size_t run)
{
    return UINT64_C(1) << (matcher->base_count ? run >= matcher->base_count : run % 64);
}

/**
 * An address in place of a name means the same on both sides of a diff only within one build of a
 * module, whose id is returned. A report judges nothing, so there every address stays a row.
 */
static uint64_t addresses_hold_in(const struct matcher *matcher, const struct profile *profile,
                                  subject_id own)
{
    const char *name = own < profile->functions.count ? profile_function_name(profile, own) : "";
    if (!strstr(name, "+0x") && strncmp(name, "0x", 2) != 0)
        return 0;
    uint64_t id = build_id_of(profile, profile->functions.module[own]);
    if (!matcher->base_count)
        return id ?: NO_BUILD_ID;
    bool is_unnamed = profile->functions.flags[own] & FUNCTION_UNKNOWN;
    return is_unnamed && id && *map_find(&matcher->builds_with_id, id) == BOTH_BUILDS ? id : 0;
}

static struct candidate describe(struct matcher *matcher, const struct selection *run,
                                 subject_id own)
{
    const struct subject *recorded = &run->subjects.at[own];
    struct candidate candidate = { own, recorded, .subject = *recorded,
                                   .origin.file = recorded->file };
    uint64_t build_id = addresses_hold_in(matcher, run->profile, own);
    if (build_id) {
        const char *address = build_id == NO_BUILD_ID ? NULL : strrchr(recorded->name, '+');
        candidate.name = candidate.origin.exact =
            hash_combine(build_id, hash_or_zero(slice_of(address ?: recorded->name)));
        return candidate;
    }

    struct subject *subject = &candidate.subject;
    struct slice name = slice_of(subject->name), file = slice_of(subject->file);
    if (!file.length && !name_split_jit(&name, &file, &subject->line))
        name_split_location(&name, &file);
    if (file.at != subject->file)
        subject->file = keep(matcher, mem_strndup(file.at, file.length), "");
    subject->name = keep(matcher, name_normalise(name), subject->name);
    bool has_signature = strcmp(recorded->signature, recorded->name) != 0;
    subject->signature =
        has_signature
            ? keep(matcher, name_normalise(slice_of(recorded->signature)), recorded->signature)
            : subject->name;
    if (subject->name != recorded->name)
        subject->display = keep(matcher, name_shorten(subject->signature), subject->name);

    candidate.name = hash_or_zero(slice_of(subject->name));
    struct origin *origin = &candidate.origin;
    *origin = (struct origin){
        .module = hash_or_zero(module_stem(subject->module)),
        .file_name = hash_or_zero(slice_of(path_basename(subject->file))),
        .signature = has_signature ? hash_or_zero(slice_of(subject->signature)) : 0,
        .file = subject->file,
    };
    origin->exact = hash_combine(hash_combine(candidate.name, origin->signature),
                                 hash_combine(origin->module, hash_or_zero(file)));
    return candidate;
}

static bool signatures_differ(const struct origin *a, const struct origin *b)
{
    return a->signature && b->signature && a->signature != b->signature;
}

/** Two modules or files may be one if it was renamed: then no build has both. */
static bool may_be_same(const struct matcher *matcher, uint64_t a, uint64_t b)
{
    if (!a || !b || a == b)
        return true;
    return !(*map_find(&matcher->builds_with, a) & *map_find(&matcher->builds_with, b));
}

/** A file with one function is no evidence of a rename: that may be another static function. */
static bool may_be_same_file(const struct matcher *matcher, uint64_t a, uint64_t b)
{
    if (!a || !b || a == b)
        return true;
    return may_be_same(matcher, a, b) && *map_find(&matcher->sole_name_in, a) == SEVERAL &&
           *map_find(&matcher->sole_name_in, b) == SEVERAL;
}

/** 0 if the origins rule out a match; more the more they agree. */
static size_t likeness(const struct matcher *matcher, const struct origin *a,
                       const struct origin *b)
{
    if (signatures_differ(a, b) || !may_be_same(matcher, a->module, b->module) ||
        !may_be_same_file(matcher, a->file_name, b->file_name))
        return 0;
    size_t left = strlen(a->file), right = strlen(b->file), common = 0;
    while (a->file_name == b->file_name && common < MIN(left, right) &&
           a->file[left - common - 1] == b->file[right - common - 1])
        common++;
    return 1 + (a->module == b->module) + 2 * common + 2 * (size_t)(a->signature && b->signature);
}

static void assign(struct matcher *matcher, size_t run, const struct candidate *candidate,
                   subject_id id)
{
    struct matched *matched = &matcher->table.at[id];
    if (matched->taken_by != run + 1 && (*candidate->subject.file || !*matched->subject.file)) {
        matched->subject = candidate->subject;
        matched->origin = candidate->origin;
    }
    if (!matched->taken_by)
        matched->as_recorded = candidate->as_recorded;
    else if (matched->as_recorded &&
             strcmp(matched->as_recorded->name, candidate->as_recorded->name) != 0)
        matched->as_recorded = NULL;
    matched->taken_by = run + 1;
    *map_slot(&matcher->by_origin, candidate->origin.exact) = id;
    matcher->out->subject_of[run][candidate->own] = id;
}

static bool assign_exact(struct matcher *matcher, size_t run, const struct candidate *candidate)
{
    uint64_t *id = map_find(&matcher->by_origin, candidate->origin.exact);
    if (id)
        assign(matcher, run, candidate, (subject_id)*id);
    return id;
}

struct pairing {
    size_t likeness;
    const struct candidate *candidate;
    subject_id id;
};

static int by_likeness(const void *left, const void *right)
{
    const struct pairing *a = left, *b = right;
    if (a->likeness != b->likeness)
        return COMPARE(b->likeness, a->likeness);
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->candidate, b->candidate);
}

/** The most alike pairs go first, and a function of an earlier run is taken only once. */
static void assign_alike(struct matcher *matcher, size_t run, const struct candidate *candidates,
                         size_t count)
{
    AUTO(vec_deinit) VEC(struct pairing) pairings = { 0 };
    const subject_id *subject_of = matcher->out->subject_of[run];
    for (const struct candidate *candidate = candidates; candidate < candidates + count;
         candidate++) {
        uint64_t *first = map_find(&matcher->first_of_name, candidate->name);
        subject_id id = first && !subject_of[candidate->own] ? (subject_id)*first : 0;
        for (size_t weak = 0; id; id = matcher->table.at[id].next_of_name) {
            size_t alike = likeness(matcher, &candidate->origin, &matcher->table.at[id].origin);
            if (alike > WEAK_LIKENESS || (alike && weak++ < MAX_WEAK_PAIRINGS))
                vec_push(&pairings, (struct pairing){ alike, candidate, id });
        }
    }
    vec_sort(&pairings, by_likeness);
    vec_each (pairing, &pairings)
        if (!subject_of[pairing->candidate->own] &&
            !assign_exact(matcher, run, pairing->candidate) &&
            matcher->table.at[pairing->id].taken_by != run + 1)
            assign(matcher, run, pairing->candidate, pairing->id);
}

/** A clone with no debug information joins the only function of its name in its module. */
static subject_id sole_namesake(const struct matcher *matcher, size_t run,
                                const struct candidate *candidate)
{
    const uint64_t *first = map_find(&matcher->first_of_name, candidate->name);
    const struct matched *other = first ? &matcher->table.at[*first] : NULL;
    bool joins = other && !other->next_of_name && other->taken_by == run + 1 &&
                 !signatures_differ(&other->origin, &candidate->origin) &&
                 other->origin.module == candidate->origin.module &&
                 !(other->origin.file_name && candidate->origin.file_name);
    return joins ? (subject_id)*first : 0;
}

static void assign_new(struct matcher *matcher, size_t run, const struct candidate *candidate)
{
    subject_id id = sole_namesake(matcher, run, candidate);
    if (!id) {
        uint64_t *first = map_slot(&matcher->first_of_name, candidate->name);
        id = (subject_id)matcher->table.count;
        vec_push(&matcher->table,
                 (struct matched){ candidate->subject, .next_of_name = (subject_id)*first });
        *first = id;
    }
    assign(matcher, run, candidate, id);
}

static void match_run(struct matcher *matcher, size_t run, const struct candidate *candidates,
                      size_t count)
{
    const subject_id *subject_of = matcher->out->subject_of[run] = NEW_ARRAY(subject_id, count + 1);
    for (size_t i = 0; i < count; i++)
        assign_exact(matcher, run, &candidates[i]);
    assign_alike(matcher, run, candidates, count);
    for (size_t i = 0; i < count; i++)
        if (!subject_of[candidates[i].own] && !assign_exact(matcher, run, &candidates[i]))
            assign_new(matcher, run, &candidates[i]);
}

static void survey(struct matcher *matcher, const struct candidate *candidate, uint64_t build)
{
    *map_slot(&matcher->builds_with, candidate->origin.module) |= build;
    *map_slot(&matcher->builds_with, candidate->origin.file_name) |= build;
    uint64_t *sole = map_slot(&matcher->sole_name_in, candidate->origin.file_name);
    // A program has one main, whatever its file is called.
    bool is_alone =
        (!*sole || *sole == candidate->name) && strcmp(candidate->subject.name, "main") != 0;
    *sole = is_alone ? candidate->name : SEVERAL;
}

void matching_create(struct source *runs, size_t count, size_t base_count, struct matching *out)
{
    *out = (struct matching){ .run_count = count, .subject_of = NEW_ARRAY(subject_id *, count) };
    struct matcher matcher = { .out = out, .base_count = base_count };
    vec_push(&matcher.table, (struct matched){ .subject = runs->selection->subjects.at[0] });

    for (size_t run = 0; run < count; run++)
        for (module_id m = 0; m < runs[run].selection->profile->modules.count; m++)
            *map_slot(&matcher.builds_with_id, build_id_of(runs[run].selection->profile, m)) |=
                build_bit(&matcher, run);
    AUTO(vec_deinit) VEC(struct candidate) candidates = { 0 };
    for (size_t run = 0; run < count; run++)
        for (subject_id own = 1; own < runs[run].selection->subjects.count; own++) {
            vec_push(&candidates, describe(&matcher, runs[run].selection, own));
            survey(&matcher, &vec_last(&candidates), build_bit(&matcher, run));
        }
    for (size_t run = 0, first = 0; run < count; run++) {
        size_t functions = runs[run].selection->subjects.count - 1;
        match_run(&matcher, run, candidates.at + first, functions);
        runs[run].subject_of = out->subject_of[run];
        first += functions;
    }

    struct subject *subjects = NEW_ARRAY(struct subject, matcher.table.count);
    for (size_t id = 0; id < matcher.table.count; id++) {
        const struct matched *matched = &matcher.table.at[id];
        subjects[id] =
            !base_count && matched->as_recorded ? *matched->as_recorded : matched->subject;
    }
    subjects_finish(&out->subjects, subjects, (uint32_t)matcher.table.count);
    vec_deinit(&matcher.table);
    map_deinit(&matcher.first_of_name);
    map_deinit(&matcher.by_origin);
    map_deinit(&matcher.builds_with);
    map_deinit(&matcher.builds_with_id);
    map_deinit(&matcher.sole_name_in);
}

struct error *matching_resolve(const struct subjects *matched, const char *reference, bool lenient,
                               uint8_t *marks)
{
    AUTO(free) char *normalised = name_normalise(slice_of(reference));
    AUTO(error_free) struct error *missing = subjects_resolve(matched, reference, false, marks);
    AUTO(error_free) struct error *inexact =
        missing ? subjects_resolve(matched, normalised, false, marks) : NULL;
    return inexact ? subjects_resolve(matched, reference, lenient, marks) : NULL;
}

void matching_deinit(struct matching *matching)
{
    subjects_deinit(&matching->subjects);
    for (size_t run = 0; run < matching->run_count; run++)
        free(matching->subject_of[run]);
    free(matching->subject_of);
    string_list_deinit(&matching->strings);
    *matching = (struct matching){ 0 };
}
