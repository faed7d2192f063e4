// The page of a profile in one file.
#include "analysis/views/costs.h"
#include "export/html_answers.h"
#include "export/html_page.h"
#include "page/page.h"

typedef VEC(subject_id) subject_ids;

static struct error *ask(const void *selection, const char *question, const struct params *params,
                         struct sink *out)
{
    return page_answer_selection(selection, question, params, out);
}

/** The heaviest by self cost and by total cost, taking turns. */
static void list_hot_functions(const struct selection *selection, subject_ids *out)
{
    AUTO(vec_deinit) cost_rows by_self = { 0 };
    AUTO(vec_deinit) cost_rows by_total = { 0 };
    costs_by_subject(&(struct source){ .selection = selection }, selection->subjects.count,
                     &by_self);
    costs_rank(&by_self, &selection->subjects, ROWS_BY_SELF);
    vec_each (row, &by_self)
        vec_push(&by_total, *row);
    costs_rank(&by_total, &selection->subjects, ROWS_BY_TOTAL);
    AUTO(free) bool *is_listed = NEW_ARRAY(bool, selection->subjects.count);
    for (size_t i = 0; i < 2 * by_self.count; i++) {
        subject_id subject = (i % 2 ? &by_total : &by_self)->at[i / 2].subject;
        if (!is_listed[subject])
            vec_push(out, subject);
        is_listed[subject] = true;
    }
}

static struct error *html_write(const struct selection *selection,
                                const struct export_options *options, struct sink *sink)
{
    AUTO(free) char *own_name = export_profile_name(selection->profile, options);
    AUTO(free) char *name =
        mem_format("%s%s%s", options->title ? options->title : own_name,
                   options->subtitle ? " · " : "", options->subtitle ? options->subtitle : "");
    AUTO(free) char *scope = export_scope(selection, options);
    struct export_options scoped = *options;
    scoped.scope = scope;
    AUTO(vec_deinit) subject_ids hot = { 0 };
    list_hot_functions(selection, &hot);
    struct html_source source = {
        ask, selection, &selection->subjects, hot.at, hot.count, selection->tree.count, "total",
    };

    AUTO(sink_deinit) struct sink answers = { 0 };
    struct json_writer json = { .sink = &answers };
    json_open_object(&json, NULL);
    json_put_text(&json, "name", name);
    TRY(html_put_answers(&json, &source, &scoped));
    json_close_object(&json);
    struct html_page page = { name, "profile/main.css", "profile/export.js",
                              sink_contents(&answers) };
    return html_page_write(&page, sink);
}

const struct exporter html_exporter = {
    .name = "html",
    .extensions = ".html .htm",
    .media_type = "text/html; charset=utf-8",
    .knows_estimates = true,
    .write = html_write,
};
