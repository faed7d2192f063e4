// The page's flame graph in one file, over its top-down and inverted trees, pruned to fit.
#include <stdio.h>

#include "codec/json_writer.h"
#include "export/export.h"
#include "export/html_page.h"
#include "page/page.h"

struct graph_question {
    const struct profile *profile;
    metric_id metric;
    bool inverted;
};

static struct error *write_graph(void *context, uint32_t limit, struct sink *out)
{
    const struct graph_question *question = context;
    char limit_text[16];
    snprintf(limit_text, sizeof limit_text, "%u", limit);
    const struct param params[] = {
        { "metric", profile_metric_name(question->profile, question->metric) },
        { "invert", question->inverted ? "1" : "0" },
        { "width", "0" },
        { "limit", limit_text },
    };
    return page_answer(question->profile, "graph", &(struct params){ params, COUNT_OF(params) },
                       out);
}

static struct error *write_answers(const struct profile *profile, metric_id metric,
                                   const char *name, struct sink *out)
{
    struct json_writer json = { .sink = out };
    json_open_object(&json, NULL);
    json_put_text(&json, "name", name);
    struct profile view = *profile; // Borrows every table, as a finished profile never changes.
    view.default_metric = metric;
    TRY(page_answer(&view, "meta", &(struct params){ 0 }, json_put_raw(&json, "meta")));
    size_t start = out->length;
    struct graph_question question = { profile, metric, false };
    TRY(html_fit_graph(write_graph, &question, HTML_MAX_ANSWER_BYTES / 2,
                       json_put_raw(&json, "topDown")));
    question.inverted = true; // It is the bushier tree, so it takes whatever room is left.
    size_t used = MIN(out->length - start, (size_t)HTML_MAX_ANSWER_BYTES / 2);
    TRY(html_fit_graph(write_graph, &question, HTML_MAX_ANSWER_BYTES - used,
                       json_put_raw(&json, "inverted")));
    json_close_object(&json);
    return NULL;
}

static struct error *html_write(const struct selection *selection,
                                const struct export_options *options, struct sink *sink)
{
    AUTO(profile_release) struct profile *profile = NULL;
    metric_id metric;
    TRY(export_materialise(selection, &profile, &metric));
    AUTO(free) char *own_name = export_profile_name(profile, options);
    AUTO(free) char *name =
        mem_format("%s%s%s", options->title ? options->title : own_name,
                   options->subtitle ? " · " : "", options->subtitle ? options->subtitle : "");
    AUTO(sink_deinit) struct sink answers = { 0 };
    TRY(write_answers(profile, metric, name, &answers));
    struct html_page page = { name, "views/viewer.css", "profile/export.js",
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
