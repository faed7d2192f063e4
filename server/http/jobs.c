#include "http/jobs.h"

#include "fireside/base/units.h"

enum { SEND_BYTES = 64 << 10 };

static bool has_gone(void *request)
{
    return request_is_abandoned(request);
}

struct job_client request_job_client(struct request *request)
{
    return (struct job_client){ request->client.id, request->start_ns, has_gone, request };
}

void profile_list_deinit(profile_list *list)
{
    vec_each (profile, list)
        profile_release(*profile);
    vec_deinit(list);
}

struct error *request_open_profiles(struct request *request, const struct entry_list *entries,
                                    profile_list *out)
{
    vec_each (entry, &entries->entries) {
        struct job_client client = request_job_client(request);
        struct profile *profile = NULL;
        TRY(job_client_check(&client, request->site->workers));
        int64_t before_ns = clock_now_ns();
        TRY(indexes_get(&request->site->store->indexes, &entry->content, &profile));
        vec_push(out, profile);
        // An index that must be made again has the import's own time limit.
        request->start_ns += clock_now_ns() - before_ns;
    }
    return NULL;
}

struct job_stream {
    struct request *request;
    struct job_run *run;
    struct slice unsent;
};

/** A failure now can only cut the reply short, which its chunked encoding lets the client see. */
static ssize_t read_stream(void *context, __attribute__((unused)) uint64_t offset, char *buffer,
                           size_t room)
{
    struct job_stream *stream = context;
    struct request *request = stream->request;
    if (!stream->unsent.length) {
        request_pause_idle_timeout(request, true);
        request->late_error = job_read(stream->run, &stream->unsent);
        request_pause_idle_timeout(request, false);
    }
    if (request->late_error)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    struct slice piece = slice_head(stream->unsent, room);
    memcpy(buffer, piece.at, piece.length);
    stream->unsent = slice_skip(stream->unsent, room);
    return piece.length ? (ssize_t)piece.length : (ssize_t)MHD_CONTENT_READER_END_OF_STREAM;
}

static void destroy_stream(void *context)
{
    AUTO(free) struct job_stream *stream = context;
    job_run_destroy(stream->run);
}

struct error *reply_job(struct request *request, struct job_run *run, const char *media_type)
{
    AUTO(job_run_destroy) struct job_run *owned = run;
    if (job_has_finished(run)) {
        struct slice whole;
        TRY(job_read(run, &whole));
        reply_bytes(request, MHD_HTTP_OK, media_type, whole);
    } else {
        AUTO(free) struct job_stream *stream = NEW(struct job_stream);
        *stream = (struct job_stream){ request, run, SLICE("") };
        request->response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, SEND_BYTES,
                                                              read_stream, stream, destroy_stream);
        if (!request->response)
            return error_new(ERROR_UNAVAILABLE, "the server is out of memory");
        stream = NULL;
        owned = NULL;
        request->status = MHD_HTTP_OK;
        reply_header(request, "Content-Type", media_type);
    }
    if (job_output_is_gzip(run))
        reply_header(request, "Content-Encoding", "gzip");
    return NULL;
}
