// The query layer, against a plain model in which a profile is a list of stacks of letters.
#include "analysis/copy.h"
#include "analysis/views/costs.h"
#include "analysis/views/graph.h"
#include "analysis/views/path.h"
#include "fireside/base/sink.h"
#include "fireside/profile/header.h"
#include "fireside/profile/names.h"
#include "support/unit.h"

enum { LETTERS = 5, STACKS = 14, DEPTH = 8, ROUNDS = 400 };

struct model {
    char stacks[STACKS][DEPTH + 1];
    int64_t weights[STACKS];
};

static struct model random_model(uint64_t *seed)
{
    struct model model = { 0 };
    for (int s = 0; s < STACKS; s++) {
        for (uint32_t i = 0, depth = random_below(seed, DEPTH + 1); i < depth; i++)
            model.stacks[s][i] = (char)('a' + random_below(seed, i < 2 ? 2 : LETTERS));
        model.weights[s] = random_below(seed, 20);
    }
    return model;
}

static struct profile *profile_of_model(const struct model *model)
{
    AUTO(sink_deinit) struct sink text = { 0 };
    for (int s = 0; s < STACKS; s++) {
        for (const char *c = model->stacks[s]; *c; c++)
            sink_printf(&text, "%c%s", *c, c[1] ? ";" : "");
        sink_printf(&text, " %d\n", (int)model->weights[s]);
    }
    AUTO(free) char *folded = sink_take_string(&text);
    return profile_of_text(folded);
}

/** A `target` of 0 folds every function. */
static void transform_model(struct model *model, enum transform_kind kind, char target)
{
    for (int s = 0; s < STACKS; s++) {
        char *stack = model->stacks[s], *first = target ? strchr(stack, target) : NULL;
        char result[DEPTH + 1] = "";
        if (kind == (first ? TRANSFORM_DROP : TRANSFORM_FOCUS))
            model->weights[s] = 0;
        for (char *c = kind == TRANSFORM_FOCUS && first ? first : stack; *c; c++) {
            char *earlier = strchr(result, *c);
            if (kind == TRANSFORM_FOLD_RECURSION && earlier && (!target || *c == target))
                memset(earlier, 0, strlen(earlier));
            if (kind != TRANSFORM_MERGE || *c != target)
                result[strlen(result)] = *c;
            if (kind == TRANSFORM_COLLAPSE && *c == target)
                break;
        }
        memcpy(stack, result, sizeof result);
    }
}

/** Selects from the model's profile through random transforms, and applies them to the model too.
 */
static struct selection *random_selection(uint64_t *seed, struct model *model)
{
    static const enum transform_kind kinds[] = { TRANSFORM_FOCUS, TRANSFORM_MERGE, TRANSFORM_DROP,
                                                 TRANSFORM_COLLAPSE, TRANSFORM_FOLD_RECURSION };
    *model = random_model(seed);
    AUTO(profile_release) struct profile *profile = profile_of_model(model);
    AUTO(query_deinit) struct query query = { 0 };
    for (uint32_t left = random_below(seed, 4); left; left--) {
        enum transform_kind kind = kinds[random_below(seed, COUNT_OF(kinds))];
        char target[2] = { (char)('a' + random_below(seed, LETTERS)) };
        if (kind == TRANSFORM_FOLD_RECURSION && random_below(seed, 2))
            target[0] = '\0';
        query_add_transform(&query, kind, target);
        transform_model(model, kind, target[0]);
    }
    struct selection *selection = NULL;
    if (random_below(seed, 2)) {
        assert_ok(selection_create(profile, &query, &selection));
        return selection;
    }
    AUTO(selection_release) struct selection *whole = NULL;
    assert_ok(selection_create(profile, &(struct query){ 0 }, &whole));
    return selection_reshape(whole, &query);
}

enum where { ANYWHERE, AT_START, AT_END, WHOLE };

static int64_t weight_with(const struct model *model, const char *part, enum where where)
{
    int64_t sum = 0;
    for (int s = 0; s < STACKS; s++) {
        struct slice stack = slice_of(model->stacks[s]);
        bool holds[] = { strstr(stack.at, part), slice_starts_with(stack, part),
                         slice_ends_with(stack, part), slice_is(stack, part) };
        sum += holds[where] ? model->weights[s] : 0;
    }
    return sum;
}

TEST(transforms_give_the_stacks_of_the_model)
{
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        struct model model;
        AUTO(selection_release) struct selection *selection = random_selection(&seed, &model);
        AUTO(profile_release) struct profile *copy = NULL;
        assert_ok(profile_from_selections(&selection, 1, &copy));
        AUTO(profile_release) struct profile *expected = profile_of_model(&model);
        AUTO(free) char *got = text_of_profile(copy, 0);
        AUTO(free) char *wanted = text_of_profile(expected, 0);
        assert_string_equal(got, wanted);
    }
}

static void check_neighbours(const struct source *source, const struct model *model, subject_id id)
{
    const struct subjects *subjects = &source->selection->subjects;
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, subjects->count);
    marks[id] = true;
    AUTO(neighbours_deinit) struct neighbours found = { 0 };
    neighbours_find(source, subjects, marks, &found);
    int64_t callers[LETTERS] = { 0 }, callees[LETTERS] = { 0 };
    vec_each (row, &found.callers)
        callers[*subjects->at[row->subject].name - 'a'] = row->cost.total;
    vec_each (row, &found.callees)
        callees[*subjects->at[row->subject].name - 'a'] = row->cost.total;
    char own = *subjects->at[id].name;
    for (int i = 0; i < LETTERS; i++) {
        assert_int_equal(callers[i], weight_with(model, (char[]){ 'a' + i, own, 0 }, ANYWHERE));
        assert_int_equal(callees[i], weight_with(model, (char[]){ own, 'a' + i, 0 }, ANYWHERE));
    }
}

TEST(a_sample_counts_once_in_a_total_and_in_an_edge)
{
    for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
        struct model model;
        AUTO(selection_release) struct selection *selection = random_selection(&seed, &model);
        struct source source = { .selection = selection };
        AUTO(vec_deinit) cost_rows rows = { 0 };
        costs_by_subject(&source, selection->subjects.count, &rows);
        for (function_id f = 1; f < selection->profile->functions.count; f++) {
            const char *name = selection->subjects.at[f].name;
            assert_int_equal(rows.at[f].cost.total, weight_with(&model, name, ANYWHERE));
            assert_int_equal(rows.at[f].cost.self, weight_with(&model, name, AT_END));
            check_neighbours(&source, &model, f);
        }
    }
}

static char *path_of(const struct graph *graph, const struct subjects *subjects, uint32_t box)
{
    AUTO(vec_deinit) key_path path = { 0 };
    vec_resize(&path, graph->boxes.at[box].depth);
    for (size_t i = path.count; i-- > 0; box = graph->boxes.at[box].parent)
        path.at[i] = subject_key(&subjects->at[graph->boxes.at[box].subject]);
    return path_format(&path);
}

static void check_boxes(const struct graph *graph, const struct subjects *subjects,
                        const struct model *model, bool inverted)
{
    const struct box *boxes = graph->boxes.at;
    AUTO(free) int64_t *below = NEW_ARRAY(int64_t, graph->boxes.count);
    for (uint32_t b = (uint32_t)graph->boxes.count; b-- > 0;) {
        char stack[DEPTH + 1] = "";
        for (uint32_t up = b; up; up = boxes[up].parent)
            stack[inverted ? boxes[b].depth - boxes[up].depth : boxes[up].depth - 1] =
                *subjects->at[boxes[up].subject].name;
        int64_t total = graph_cost(graph, b, 0).total;
        assert_int_equal(total, weight_with(model, stack, inverted ? AT_END : AT_START));
        assert_int_equal(boxes[b].has_more, total > below[b] + weight_with(model, stack, WHOLE));
        below[boxes[b].parent] += total;
        const struct box *parent = &boxes[boxes[b].parent];
        assert_true(boxes[b].x >= parent->x - 1e-9);
        assert_true(boxes[b].x + boxes[b].width <= parent->x + parent->width + 1e-9);
        assert_true(!b ||
                    (boxes[b].depth <= boxes[b - 1].depth + 1 && boxes[b].x >= boxes[b - 1].x));
    }
}

TEST(boxes_weigh_what_the_model_says_and_a_path_finds_its_box)
{
    for (uint64_t round = 0, seed = 3; round < ROUNDS; round++) {
        struct model model;
        AUTO(selection_release) struct selection *selection = random_selection(&seed, &model);
        const struct subjects *subjects = &selection->subjects;
        struct source source = { .selection = selection };
        struct graph_request request = { .inverted = round % 2 };
        AUTO(graph_deinit) struct graph whole = { 0 };
        assert_ok(graph_build(&source, 1, subjects, &request, &whole));
        check_boxes(&whole, subjects, &model, request.inverted);

        uint32_t zoom = random_below(&seed, (uint32_t)whole.boxes.count);
        uint32_t keep = random_below(&seed, (uint32_t)whole.boxes.count);
        AUTO(free) char *zoom_path = path_of(&whole, subjects, zoom);
        AUTO(free) char *keep_path = path_of(&whole, subjects, keep);
        request.zoom = zoom_path;
        request.keep = keep_path;
        request.min_width = 0.2;
        request.max_boxes = random_below(&seed, 6);
        AUTO(graph_deinit) struct graph part = { 0 };
        assert_ok(graph_build(&source, 1, subjects, &request, &part));
        check_boxes(&part, subjects, &model, request.inverted);
        assert_true(part.zoom_found && part.keep_found);
        assert_true(part.boxes.at[part.zoom].x == whole.boxes.at[zoom].x);
        assert_int_equal(part.boxes.at[part.keep].subject, whole.boxes.at[keep].subject);
    }
}

/** The child of a box that has the letter, or 0. */
static uint32_t child_named(const struct graph *graph, const struct subjects *subjects,
                            uint32_t parent, char letter)
{
    for (uint32_t b = 1; b < graph->boxes.count; b++)
        if (graph->boxes.at[b].parent == parent &&
            *subjects->at[graph->boxes.at[b].subject].name == letter)
            return b;
    return 0;
}

TEST(a_box_hides_matches_if_a_stack_has_one_past_it)
{
    size_t hiding = 0;
    for (uint64_t round = 0, seed = 4; round < ROUNDS; round++) {
        struct model model;
        AUTO(selection_release) struct selection *selection = random_selection(&seed, &model);
        const struct subjects *subjects = &selection->subjects;
        char pattern[] = { '^', (char)('a' + random_below(&seed, LETTERS)), '$', 0 };
        AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, subjects->count);
        assert_ok(subjects_search(subjects, pattern, marks));
        struct graph_request request = { .max_boxes = 1 + random_below(&seed, 30),
                                         .matches = marks };
        AUTO(graph_deinit) struct graph graph = { 0 };
        assert_ok(
            graph_build(&(struct source){ .selection = selection }, 1, subjects, &request, &graph));

        AUTO(free) bool *hides = NEW_ARRAY(bool, graph.boxes.count);
        for (int s = 0; s < STACKS; s++) {
            const char *rest = model.stacks[s];
            uint32_t box = 0;
            for (uint32_t child; *rest && (child = child_named(&graph, subjects, box, *rest));
                 rest++)
                box = child;
            hides[box] |= model.weights[s] && strchr(rest, pattern[1]);
        }
        for (uint32_t b = 0; b < graph.boxes.count; b++) {
            assert_int_equal(graph.boxes.at[b].hidden_matches, hides[b]);
            hiding += hides[b];
        }
    }
    assert_true(hiding > ROUNDS / 2);
}

TEST(a_match_too_small_to_draw_is_still_found)
{
    AUTO(profile_release) struct profile *profile =
        profile_of_text("main;big 9999\nmain;x;needle 1\n");
    AUTO(selection_release) struct selection *selection = NULL;
    assert_ok(selection_create(profile, &(struct query){ 0 }, &selection));
    struct source source = { .selection = selection };
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, selection->subjects.count);
    assert_ok(subjects_search(&selection->subjects, "^nee", marks));
    AUTO(graph_deinit) struct graph graph = { 0 };
    struct graph_request request = { .min_width = 0.01, .matches = marks };
    assert_ok(graph_build(&source, 1, &selection->subjects, &request, &graph));
    assert_int_equal(graph.boxes.count, 3);
    assert_true(graph.boxes.at[1].hidden_matches && !graph.boxes.at[2].hidden_matches);
    AUTO(string_list_deinit) string_list paths = { 0 };
    graph_locate(&source, 1, &selection->subjects, marks, 10, &paths);
    assert_int_equal(paths.count, 1);
    assert_int_equal(strlen(paths.at[0]), 3 * SUBJECT_KEY_LENGTH + 2);
    assert_fails(subjects_search(&selection->subjects, "a(", marks), "missing closing parenthesis");
}

TEST(a_blocking_call_is_idle_unless_the_profile_knows_what_ran)
{
    static const struct {
        const char *field, *value;
        int64_t hidden;
    } cases[] = { { "mode", "wall", 3 },
                  { "source_format", "perf", 2 },
                  { "engine", "ptrace", 0 } };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(profile_release) struct profile *profile =
            profile_of_text("main;__psynch_cvwait 1\ndo_idle;tick 2\nmain;poll;work 4\n");
        header_set_text(profile, cases[i].field, slice_of(cases[i].value));
        AUTO(query_deinit) struct query query = { 0 };
        AUTO(selection_release) struct selection *selection = NULL;
        query_add_transform(&query, TRANSFORM_HIDE_IDLE, "");
        assert_ok(selection_create(profile, &query, &selection));
        assert_int_equal(selection->idle_hidden, cases[i].hidden);
        assert_int_equal(selection_total(selection, 0), 7 - cases[i].hidden);
    }
}

TEST(keys_stay_as_saved_links_hold_them)
{
    struct subject_key key = subject_key(&(struct subject){ "main", "/bin/app", "app.c", 7, 0 });
    assert_string_equal(key.text, "Klrbm");
}

TEST(long_names_shorten_to_what_identifies_them)
{
    static const char *const cases[][2] = {
        { "match.part.0", "match" },
        { "checksum.constprop.0.isra.0", "checksum" },
        { "parse(char const*, int)", "parse" },
        { "void std::vector<int, std::allocator<int> >::_M_insert<int const&>(int const&)",
          "vector::_M_insert" },
        { "PhaseIdealLoop::is_dominator(Node*, Node*) [clone .part.114]",
          "PhaseIdealLoop::is_dominator" },
        { "(anonymous namespace)::Parser::operator()(int) const", "Parser::operator()" },
        { "std::ostream& ns::Log::operator<<(int)", "Log::operator<<" },
        { "app::Job::run()::{lambda(int)#1}::operator()(int) const", "run::{lambda}::operator()" },
        { "<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop::h0123456789abcdef", "Vec::drop" },
        { "core::ptr::drop_in_place<alloc::string::String>", "ptr::drop_in_place" },
        { "std::rt::lang_start::{{closure}}", "rt::lang_start::{{closure}}" },
        { "github.com/acme/store.(*DB).Get", "store.(*DB).Get" },
        { "java.lang.String java.lang.String.replaceAll(java.lang.String, java.lang.String)",
          "String.replaceAll" },
        { "void Main.run()", "Main.run" },
        { "-[NSApplication run]", "-[NSApplication run]" },
        { "run (lib/job.py:12)", "run (lib/job.py:12)" },
        { "(garbage collector)", "(garbage collector)" },
        { "std::sub_match<char>::operator std::basic_string<char, std::allocator<char> >() const",
          "sub_match::operator basic_string" },
        { "bool std::operator< <int>(int, int)", "std::operator<" },
        { "__gnu_cxx::operator!=<int*, std::vector<int, std::allocator<int> > >",
          "__gnu_cxx::operator!=" },
        { "std::operator<<char, std::char_traits<char> >", "std::operator<" },
        { "std::operator<< <std::char_traits<char> >", "std::operator<<" },
        { "std::operator><std::pair<int, int> >", "std::operator>" },
        { "ns::evaluate<column<0>, column<1>, col...", "ns::evaluate" },
        { "::", "::" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *short_name = name_shorten(cases[i][0]);
        assert_string_equal(short_name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transforms_give_the_stacks_of_the_model),
        cmocka_unit_test(a_sample_counts_once_in_a_total_and_in_an_edge),
        cmocka_unit_test(boxes_weigh_what_the_model_says_and_a_path_finds_its_box),
        cmocka_unit_test(a_box_hides_matches_if_a_stack_has_one_past_it),
        cmocka_unit_test(a_match_too_small_to_draw_is_still_found),
        cmocka_unit_test(a_blocking_call_is_idle_unless_the_profile_knows_what_ran),
        cmocka_unit_test(keys_stay_as_saved_links_hold_them),
        cmocka_unit_test(long_names_shorten_to_what_identifies_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
