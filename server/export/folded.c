// One "a;b;c COUNT" line for each distinct stack, in the byte order of the stacks.
#include "analysis/amount.h"
#include "analysis/views/path_tree.h"
#include "export/export.h"
#include "fireside/base/escape.h"

/**
 * A name as it ends a stack ("a") or leads on to a callee ("a;"). The two sort apart, since "a.b"
 * lies between them, and a walk that takes them in order writes sorted lines.
 */
struct spelling {
    char *text;
    subject_id subject;
    bool leads_on;
};

struct names {
    VEC(struct spelling) spellings; // Sorted.
    uint32_t *key_of_subject;       // The first of the spellings that end a stack with its name.
    uint32_t *leading_of_key;       // The same for those that lead on.
};

static void names_deinit(struct names *names)
{
    vec_each (spelling, &names->spellings)
        free(spelling->text);
    vec_deinit(&names->spellings);
    free(names->key_of_subject);
    free(names->leading_of_key);
}
DEFINE_AUTO_IN_PLACE(struct names, names_deinit)

/** The format has no quoting, so ';' becomes ':', as it does in the stackcollapse scripts. */
static char *frame_text(const char *name)
{
    struct sink escaped = { 0 };
    escape_terminal(&escaped, *name ? name : "[unnamed]");
    char *text = sink_take_string(&escaped);
    for (char *semicolon = text; (semicolon = strchr(semicolon, ';'));)
        *semicolon = ':';
    return text;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(((const struct spelling *)a)->text, ((const struct spelling *)b)->text);
}

static void names_init(struct names *names, const struct subjects *subjects)
{
    for (subject_id subject = 1; subject < subjects->count; subject++) {
        AUTO(free) char *text = frame_text(subjects->at[subject].name);
        vec_push(&names->spellings, (struct spelling){ mem_strdup(text), subject, false });
        vec_push(&names->spellings, (struct spelling){ mem_format("%s;", text), subject, true });
    }
    vec_sort(&names->spellings, by_text);
    names->key_of_subject = NEW_ARRAY(uint32_t, subjects->count);
    names->leading_of_key = NEW_ARRAY(uint32_t, names->spellings.count);
    for (uint32_t i = 0, first = 0; i < names->spellings.count; i++) {
        const struct spelling *spelling = &names->spellings.at[i];
        if (by_text(spelling, &names->spellings.at[first]) != 0)
            first = i;
        if (spelling->leads_on) // "a" came before "a;", so the key is known.
            names->leading_of_key[names->key_of_subject[spelling->subject]] = first;
        else
            names->key_of_subject[spelling->subject] = first;
    }
}

struct step {
    uint32_t spelling;
    path_id path;
    size_t prefix_length; // Of the line, up to this frame.
};
typedef VEC(struct step) steps;

static int by_spelling_descending(const void *a, const void *b)
{
    return COMPARE(((const struct step *)b)->spelling, ((const struct step *)a)->spelling);
}

static void push_children(steps *pending, const struct path *paths, path_id parent,
                          const struct names *names, size_t prefix_length)
{
    size_t first = pending->count;
    for (path_id child = paths[parent].first_child; child; child = paths[child].next_sibling) {
        uint32_t key = paths[child].key;
        if (paths[child].self)
            vec_push(pending, (struct step){ key, child, prefix_length });
        if (paths[child].first_child)
            vec_push(pending, (struct step){ names->leading_of_key[key], child, prefix_length });
    }
    if (pending->count > first + 1)
        qsort(pending->at + first, pending->count - first, sizeof *pending->at,
              by_spelling_descending);
}

static void write_line(struct sink *sink, struct slice stack, const struct metric *metric,
                       int64_t weight)
{
    sink_slice(sink, stack);
    sink_char(sink, ' ');
    amount_write(sink, metric, weight);
    sink_char(sink, '\n');
}

static struct error *folded_write(const struct selection *selection,
                                  const struct export_options *options, struct sink *sink)
{
    (void)options;
    AUTO(names_deinit) struct names names = { 0 };
    names_init(&names, &selection->subjects);
    AUTO(path_tree_deinit) struct path_tree tree;
    path_tree_init(&tree);
    free(path_tree_add_selection(&tree, selection, names.key_of_subject));

    const struct metric *metric = &selection->profile->metrics[selection->metric];
    const struct path *paths = tree.paths.at;
    if (paths[0].self)
        write_line(sink, SLICE(""), metric, paths[0].self);
    AUTO(sink_deinit) struct sink stack = { 0 };
    AUTO(vec_deinit) steps pending = { 0 };
    push_children(&pending, paths, 0, &names, 0);
    while (pending.count) {
        struct step step = vec_pop(&pending);
        const struct spelling *spelling = &names.spellings.at[step.spelling];
        stack.length = step.prefix_length;
        sink_text(&stack, spelling->text);
        if (spelling->leads_on)
            push_children(&pending, paths, step.path, &names, stack.length);
        else
            write_line(sink, sink_contents(&stack), metric, paths[step.path].self);
    }
    return NULL;
}

const struct exporter folded_exporter = {
    .name = "folded",
    .extensions = ".folded .collapsed",
    .media_type = "text/plain; charset=utf-8",
    .prefers_samples = true,
    .write = folded_write,
};
