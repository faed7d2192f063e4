#include "fuzz/targets.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "analysis/views/costs.h"
#include "analysis/views/graph.h"
#include "fireside/profile/index.h"

#include "import/import.h"
#include "import/importer.h"
#include "page/page.h"

void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    abort();
}

/** Whether there was no error. A message must say something. */
static bool succeeds(struct error *error)
{
    REQUIRE(!error || *error->message);
    bool is_success = !error;
    error_free(error);
    return is_success;
}

/** Whatever a reader accepts, the analysis must be able to use, and its totals must add up. */
static void analyse(const struct profile *profile)
{
    AUTO(selection_release) struct selection *selection = NULL;
    REQUIRE(succeeds(selection_create(profile, &(struct query){ 0 }, &selection)));
    int64_t total = profile_metric_total(profile, profile->default_metric), self_sum = 0;
    REQUIRE(selection_total(selection, 0) == total);

    struct source source = { .selection = selection };
    AUTO(vec_deinit) cost_rows rows = { 0 };
    costs_by_subject(&source, selection->subjects.count, &rows);
    vec_each (row, &rows)
        self_sum += row->cost.self;
    REQUIRE(self_sum == total);

    for (int inverted = 0; inverted <= 1; inverted++) {
        AUTO(graph_deinit) struct graph graph = { 0 };
        struct graph_request request = { .inverted = inverted, .max_boxes = 50 };
        REQUIRE(succeeds(graph_build(&source, 1, &selection->subjects, &request, &graph)));
        REQUIRE(graph_cost(&graph, 0, 0).total == total);
    }
}

static void fuzz_importer(const char *format, struct slice bytes)
{
    // The driver's buffer has room to spare, which would hide a sniffer that reads past the end.
    for (size_t i = 0; importers[i]; i++)
        if (strcmp(importers[i]->name, format) == 0)
            importers[i]->sniff(bytes);
    struct import_options options = import_defaults();
    options.format = format;
    options.limits.max_bytes = 1 << 20; // A fuzzer soon finds how well zeros compress.
    AUTO(profile_release) struct profile *profile = NULL;
    if (succeeds(import_memory(bytes, &options, &profile)))
        analyse(profile);
}

/** A small profile with rows in every table. */
static const struct profile *full_profile(void)
{
    static struct profile *profile;
    if (!profile) {
        AUTO(close) int fd = open("tests/fixtures/fireside/version-1.json", O_RDONLY | O_CLOEXEC);
        struct import_options options = import_defaults();
        REQUIRE(fd >= 0 && succeeds(import_fd(fd, &options, &profile)));
    }
    return profile;
}

static void ask(const struct profile *profile, const char *question, struct params params)
{
    AUTO(sink_deinit) struct sink reply = { 0 };
    if (succeeds(page_answer(profile, question, &params, &reply))) {
        AUTO(json_decref) json_t *parsed = json_loadb(reply.buffer, reply.length, 0, NULL);
        REQUIRE(json_is_object(parsed));
    }
}

/** The bytes are edits to a good index, since almost no random file gets past its sizes. */
static void fuzz_index(struct slice bytes)
{
    enum { SET_BYTE, SET_WORD, CUT, EDIT_KINDS };
    struct edit {
        uint16_t place;
        uint8_t kind;
        int8_t value;
    } edit;
    AUTO(sink_deinit) struct sink index = { 0 };
    REQUIRE(succeeds(index_write(full_profile(), &index)));
    for (; bytes.length >= sizeof edit && index.length; bytes = slice_skip(bytes, sizeof edit)) {
        memcpy(&edit, bytes.at, sizeof edit);
        size_t place = edit.place % index.length, aligned = place - place % sizeof(int32_t);
        if (edit.kind % EDIT_KINDS == SET_BYTE)
            index.buffer[place] = edit.value;
        else if (edit.kind % EDIT_KINDS == SET_WORD)
            memcpy(index.buffer + aligned, &(int32_t){ edit.value }, sizeof(int32_t));
        else
            index.length = place;
    }
    index_seal(index.buffer, index.length);
    AUTO(close) int fd = memfd_create("index", MFD_CLOEXEC);
    REQUIRE(fd >= 0 && fd_write_all(fd, index.buffer, index.length));
    AUTO(profile_release) struct profile *profile = NULL;
    if (!succeeds(index_open(fd, &profile)))
        return;
    analyse(profile);
    struct param params[] = { { "function", "parse" }, { "lane", "1" } };
    static const char *const questions[] = { "meta", "function", "source", "activity", "timeline" };
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        ask(profile, questions[i], (struct params){ params, COUNT_OF(params) });
}

/** The bytes are "QUESTION&key=value&key=value", with nothing escaped. */
static void fuzz_query(struct slice bytes)
{
    AUTO(free) char *text = mem_strndup(bytes.at, bytes.length);
    AUTO(vec_deinit) VEC(struct param) params = { 0 };
    AUTO(query_deinit) struct query query = { .lenient_names = true };
    char *rest = text;
    const char *question = strsep(&rest, "&");
    for (char *value; (value = strsep(&rest, "&"));) {
        const char *key = strsep(&value, "=");
        vec_push(&params, (struct param){ key, value ? value : "" });
        if (query_has_key(key))
            succeeds(query_set(&query, key, vec_last(&params).value));
    }
    free(query_key(&query));
    AUTO(selection_release) struct selection *selection = NULL;
    if (succeeds(selection_create(full_profile(), &query, &selection)))
        REQUIRE(selection_total(selection, 0) <= selection->unfiltered_total);
    ask(full_profile(), question, (struct params){ params.at, params.count });
}

static const struct {
    const char *name;
    void (*run)(struct slice bytes);
} other_targets[] = { { "json", fuzz_json },         { "index", fuzz_index },
                      { "query", fuzz_query },       { "eh-frame", fuzz_eh_frame },
                      { "go-table", fuzz_go_table }, { "breakpad", fuzz_breakpad },
                      { "python", fuzz_python },     { "push", fuzz_push },
                      { "block", fuzz_block } };

const char *fuzz_target_name(size_t index)
{
    for (size_t i = 0; importers[i]; i++)
        if (!index--)
            return importers[i]->name;
    return index < COUNT_OF(other_targets) ? other_targets[index].name : NULL;
}

void fuzz_target_run(const char *name, struct slice bytes)
{
    for (size_t i = 0; i < COUNT_OF(other_targets); i++)
        if (strcmp(name, other_targets[i].name) == 0) {
            other_targets[i].run(bytes);
            return;
        }
    fuzz_importer(name, bytes);
}
