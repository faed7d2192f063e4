// Functions match by normalised name. A place (module and file) only tells apart those of one name,
// since the two builds may lie in other folders, and their programs or files may have other names.
#include "analysis/diff/match.h"

#include "analysis/diff/names.h"
#include "fireside/base/map.h"

enum { SEVERAL = 1 };
/** Bounds the pairs tried where thousands share a name, as anonymous functions do. */
enum { MAX_WEAK_PAIRINGS = 16, WEAK_LIKENESS = 2 };

/** Hashes, or 0 for what is not known. */
struct place {
    uint64_t module, file_name;
    uint64_t exact; // Of the name, the module's stem and the file's whole path.
    const char *file;
};

struct matched {
    struct subject subject;
    struct place place;
    subject_id next_of_name;
    size_t taken_by; // 1 + the last run that had it.
};

struct newcomer {
    subject_id own;
    struct subject subject;
    uint64_t name;
    struct place place;
};

struct matcher {
    struct matching *out;
    VEC(struct matched) table;
    struct map first_of_name, by_exact_place;
    struct map sides_with;   // For a module or a file's name, a bit for each side that has it.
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

static struct newcomer describe(struct matcher *matcher, const struct subjects *run, subject_id own)
{
    struct subject subject = run->at[own];
    struct slice name = slice_of(subject.name), file = slice_of(subject.file);
    if (!file.length)
        name_split_place(&name, &file);
    if (file.at != subject.file)
        subject.file = keep(matcher, mem_strndup(file.at, file.length), "");
    subject.name = keep(matcher, name_normalise(name), subject.name);

    struct newcomer newcomer = { own, subject, hash_or_zero(slice_of(subject.name)), { 0 } };
    uint64_t module = hash_or_zero(module_stem(subject.module));
    newcomer.place = (struct place){
        .module = module,
        .file_name = hash_or_zero(slice_of(path_basename(subject.file))),
        .exact = hash_combine(hash_combine(newcomer.name, module), hash_or_zero(file)),
        .file = subject.file,
    };
    return newcomer;
}

/** Two modules or files may be one if it was renamed: then neither is on both sides. */
static bool may_be_same(const struct matcher *matcher, uint64_t a, uint64_t b)
{
    if (!a || !b || a == b)
        return true;
    return !(*map_find(&matcher->sides_with, a) & *map_find(&matcher->sides_with, b));
}

/** A file with one function is no evidence of a rename: that may be another static function. */
static bool may_be_same_file(const struct matcher *matcher, uint64_t a, uint64_t b)
{
    if (!a || !b || a == b)
        return true;
    return may_be_same(matcher, a, b) && *map_find(&matcher->sole_name_in, a) == SEVERAL &&
           *map_find(&matcher->sole_name_in, b) == SEVERAL;
}

/** 0 if the places rule out a match; more the more they agree. */
static size_t likeness(const struct matcher *matcher, const struct place *a, const struct place *b)
{
    if (!may_be_same(matcher, a->module, b->module) ||
        !may_be_same_file(matcher, a->file_name, b->file_name))
        return 0;
    size_t left = strlen(a->file), right = strlen(b->file), common = 0;
    while (a->file_name == b->file_name && common < MIN(left, right) &&
           a->file[left - common - 1] == b->file[right - common - 1])
        common++;
    return 1 + (a->module == b->module) + 2 * common;
}

static void assign(struct matcher *matcher, size_t run, const struct newcomer *newcomer,
                   subject_id id)
{
    struct matched *matched = &matcher->table.at[id];
    if (matched->taken_by != run + 1 && (*newcomer->subject.file || !*matched->subject.file)) {
        matched->subject = newcomer->subject;
        matched->place = newcomer->place;
    }
    matched->taken_by = run + 1;
    *map_slot(&matcher->by_exact_place, newcomer->place.exact) = id;
    matcher->out->subject_of[run][newcomer->own] = id;
}

static bool assign_exact(struct matcher *matcher, size_t run, const struct newcomer *newcomer)
{
    uint64_t *id = map_find(&matcher->by_exact_place, newcomer->place.exact);
    if (id)
        assign(matcher, run, newcomer, (subject_id)*id);
    return id;
}

struct pairing {
    size_t likeness;
    const struct newcomer *newcomer;
    subject_id id;
};

static int by_likeness(const void *left, const void *right)
{
    const struct pairing *a = left, *b = right;
    if (a->likeness != b->likeness)
        return COMPARE(b->likeness, a->likeness);
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->newcomer, b->newcomer);
}

/** The most alike pairs go first, and a function of an earlier run is taken only once. */
static void assign_alike(struct matcher *matcher, size_t run, const struct newcomer *newcomers,
                         size_t count)
{
    AUTO(vec_deinit) VEC(struct pairing) pairings = { 0 };
    const subject_id *subject_of = matcher->out->subject_of[run];
    for (const struct newcomer *newcomer = newcomers; newcomer < newcomers + count; newcomer++) {
        uint64_t *first = map_find(&matcher->first_of_name, newcomer->name);
        subject_id id = first && !subject_of[newcomer->own] ? (subject_id)*first : 0;
        for (size_t weak = 0; id; id = matcher->table.at[id].next_of_name) {
            size_t alike = likeness(matcher, &newcomer->place, &matcher->table.at[id].place);
            if (alike > WEAK_LIKENESS || (alike && weak++ < MAX_WEAK_PAIRINGS))
                vec_push(&pairings, (struct pairing){ alike, newcomer, id });
        }
    }
    vec_sort(&pairings, by_likeness);
    vec_each (pairing, &pairings)
        if (!subject_of[pairing->newcomer->own] && !assign_exact(matcher, run, pairing->newcomer) &&
            matcher->table.at[pairing->id].taken_by != run + 1)
            assign(matcher, run, pairing->newcomer, pairing->id);
}

/** A clone with no debug information joins the only function of its name in its module. */
static subject_id sole_namesake(const struct matcher *matcher, size_t run,
                                const struct newcomer *newcomer)
{
    const uint64_t *first = map_find(&matcher->first_of_name, newcomer->name);
    const struct matched *other = first ? &matcher->table.at[*first] : NULL;
    bool joins = other && !other->next_of_name && other->taken_by == run + 1 &&
                 other->place.module == newcomer->place.module &&
                 !(other->place.file_name && newcomer->place.file_name);
    return joins ? (subject_id)*first : 0;
}

static void assign_new(struct matcher *matcher, size_t run, const struct newcomer *newcomer)
{
    subject_id id = sole_namesake(matcher, run, newcomer);
    if (!id) {
        uint64_t *first = map_slot(&matcher->first_of_name, newcomer->name);
        id = (subject_id)matcher->table.count;
        vec_push(&matcher->table,
                 (struct matched){ newcomer->subject, .next_of_name = (subject_id)*first });
        *first = id;
    }
    assign(matcher, run, newcomer, id);
}

static void match_run(struct matcher *matcher, size_t run, const struct newcomer *newcomers,
                      size_t count)
{
    const subject_id *subject_of = matcher->out->subject_of[run] = NEW_ARRAY(subject_id, count + 1);
    for (size_t i = 0; i < count; i++)
        assign_exact(matcher, run, &newcomers[i]);
    assign_alike(matcher, run, newcomers, count);
    for (size_t i = 0; i < count; i++)
        if (!subject_of[newcomers[i].own] && !assign_exact(matcher, run, &newcomers[i]))
            assign_new(matcher, run, &newcomers[i]);
}

static void survey(struct matcher *matcher, const struct newcomer *newcomer, enum side side)
{
    *map_slot(&matcher->sides_with, newcomer->place.module) |= 1U << side;
    *map_slot(&matcher->sides_with, newcomer->place.file_name) |= 1U << side;
    uint64_t *sole = map_slot(&matcher->sole_name_in, newcomer->place.file_name);
    // A program has one main, whatever its file is called.
    bool is_alone =
        (!*sole || *sole == newcomer->name) && strcmp(newcomer->subject.name, "main") != 0;
    *sole = is_alone ? newcomer->name : SEVERAL;
}

void matching_create(const struct design *design, const struct subjects *const *runs,
                     struct matching *out)
{
    *out = (struct matching){ .run_count = design_run_count(design) };
    out->subject_of = NEW_ARRAY(subject_id *, out->run_count);
    struct matcher matcher = { .out = out };
    vec_push(&matcher.table, (struct matched){ .subject = runs[0]->at[0] });

    AUTO(vec_deinit) VEC(struct newcomer) newcomers = { 0 };
    for (size_t run = 0; run < out->run_count; run++)
        for (subject_id own = 1; own < runs[run]->count; own++) {
            vec_push(&newcomers, describe(&matcher, runs[run], own));
            survey(&matcher, &vec_last(&newcomers), design_side(design, run));
        }
    for (size_t run = 0, first = 0; run < out->run_count; first += runs[run++]->count - 1)
        match_run(&matcher, run, newcomers.at + first, runs[run]->count - 1);

    struct subject *subjects = NEW_ARRAY(struct subject, matcher.table.count);
    for (size_t id = 0; id < matcher.table.count; id++)
        subjects[id] = matcher.table.at[id].subject;
    subjects_finish(&out->subjects, subjects, (uint32_t)matcher.table.count);
    vec_deinit(&matcher.table);
    map_deinit(&matcher.first_of_name);
    map_deinit(&matcher.by_exact_place);
    map_deinit(&matcher.sides_with);
    map_deinit(&matcher.sole_name_in);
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
