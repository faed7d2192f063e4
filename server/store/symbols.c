#include "store/symbols.h"

#include <unistd.h>

#include "fireside/base/sink.h"
#include "fireside/symbolize.h"
#include "store/summary.h"

static void read_strings(const json_t *summary, const char *member, string_list *out)
{
    size_t i;
    json_t *text;
    json_array_foreach (json_object_get(summary, member), i, text)
        if (json_is_string(text))
            vec_push(out, mem_strdup(json_string_value(text)));
}

static struct error *run_child(const struct indexes *indexes, int input,
                               struct import_watcher watcher, struct import_job *job)
{
    TRY(import_job_start(indexes->pool, indexes->blobs->root, input, "", watcher, job));
    return import_job_wait(job, watcher);
}

struct error *symbols_add(const struct indexes *indexes, struct blob_writer *bytes,
                          struct import_watcher watcher, char **build_id)
{
    struct digest digest = blob_writer_finish(bytes, &(int64_t){ 0 });
    AUTO(close) int fd = -1;
    AUTO(import_job_deinit) struct import_job job = IMPORT_JOB_NONE;
    job.task = "--check-symbols";
    TRY(blob_writer_open(bytes, &fd));
    TRY(run_child(indexes, fd, watcher, &job));

    AUTO(string_list_deinit) string_list keys = { 0 };
    AUTO(blob_hold_deinit) struct blob_hold hold = BLOB_HOLD_NONE;
    read_strings(job.summary, "keys", &keys);
    TRY(blob_writer_commit(bytes, &hold));
    TRY(catalogue_add_symbols(indexes->blobs->catalogue, &keys,
                              summary_text(job.summary, "shared_key"), digest.text, &hold));
    *build_id = mem_strdup(summary_text(job.summary, "build_id"));
    return NULL;
}

struct naming_request {
    const struct indexes *indexes;
    const struct content *content;
    const struct profile *unnamed;
    const string_list *digests; // Of the debug files.
    const char *path;
};

static void close_files(descriptor_list *files)
{
    vec_each (fd, files)
        close_auto(fd);
    vec_deinit(files);
}
DEFINE_AUTO_IN_PLACE(descriptor_list, close_files)

static struct error *make_named(const struct naming_request *request, struct open_index *index)
{
    const struct blobs *blobs = request->indexes->blobs;
    AUTO(close_files) descriptor_list files = { 0 };
    vec_each (digest, request->digests) {
        vec_push(&files, -1);
        TRY(blobs_open(blobs, *digest, &vec_last(&files)));
        TRY(blobs_verify_open(vec_last(&files), *digest));
    }
    AUTO(free) char *task = mem_format("--symbol-files=%zu", files.count);
    AUTO(import_job_deinit) struct import_job job = IMPORT_JOB_NONE;
    job.task = task;
    job.files = files;
    TRY(run_child(request->indexes, request->unnamed->mapping_fd, (struct import_watcher){ 0 },
                  &job));
    TRY(open_index_map_file(index, &job.index));
    error_free(catalogue_set_summary(blobs->catalogue, request->content, job.summary));
    error_free(disk_cache_put(blobs->cache, &job.index, request->path));
    return NULL;
}

/** It is not kept on disk, so that a server with higher limits tries again. */
static struct error *make_warned(const struct naming_request *request, const struct error *cause,
                                 struct open_index *index)
{
    AUTO(free) char *task =
        mem_format("--warn=The debug files that were pushed gave no names: %s.", cause->message);
    AUTO(import_job_deinit) struct import_job job = IMPORT_JOB_NONE;
    job.task = task;
    TRY(run_child(request->indexes, request->unnamed->mapping_fd, (struct import_watcher){ 0 },
                  &job));
    return open_index_map_file(index, &job.index);
}

static struct error *open_named(const void *context, struct open_index *index)
{
    const struct naming_request *request = context;
    error_free(open_index_map(index, disk_cache_open(request->path)));
    if (index->profile)
        return NULL;
    AUTO(error_free) struct error *error = make_named(request, index);
    return !error || error->kind == ERROR_UNAVAILABLE ? TAKE(error)
                                                      : make_warned(request, error, index);
}

/** Another set of debug files gives another path, so what is cached never goes stale. */
static char *named_index_path(const struct indexes *indexes, const struct content *content,
                              const string_list *digests)
{
    AUTO(sink_deinit) struct sink inputs = { 0 };
    sink_text(&inputs, content->format);
    vec_each (digest, digests)
        sink_printf(&inputs, " %s", *digest);
    struct digest all = digest_of_bytes(sink_contents(&inputs));
    AUTO(free) char *variant = mem_format("named-%.32s.index", all.text);
    return disk_cache_path(indexes->blobs->cache, content->digest.text, variant);
}

static struct error *find_files(const struct indexes *indexes, const struct profile *profile,
                                string_list *digests)
{
    AUTO(string_list_deinit) string_list keys = { 0 };
    profile_symbol_keys(profile, false, &keys);
    return keys.count ? catalogue_find_symbols(indexes->blobs->catalogue, &keys, digests) : NULL;
}

struct error *symbols_cover(const struct indexes *indexes, const struct profile *profile, bool *out)
{
    AUTO(string_list_deinit) string_list digests = { 0 };
    TRY(find_files(indexes, profile, &digests));
    *out = digests.count;
    return NULL;
}

struct error *symbols_apply(const struct indexes *indexes, const struct content *content,
                            struct profile **profile)
{
    AUTO(string_list_deinit) string_list digests = { 0 };
    TRY(find_files(indexes, *profile, &digests));
    if (!digests.count)
        return NULL;
    AUTO(free) char *path = named_index_path(indexes, content, &digests);
    struct naming_request request = { indexes, content, *profile, &digests, path };
    struct profile *named = NULL;
    TRY(open_index_get(indexes->cache, path, open_named, &request, &named));
    profile_release(*profile);
    *profile = named;
    return NULL;
}

struct error *symbols_would_help(const struct indexes *indexes, const json_t *summary, bool *out)
{
    AUTO(string_list_deinit) string_list keys = { 0 };
    AUTO(string_list_deinit) string_list digests = { 0 };
    read_strings(summary, "unnamed_keys", &keys);
    if (keys.count)
        TRY(catalogue_find_symbols(indexes->blobs->catalogue, &keys, &digests));
    *out = digests.count;
    return NULL;
}
