#include "http/roll_ups.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

#include "fireside/base/units.h"
#include "worker/dispatch.h"

enum {
    LEASE_SECONDS = 15, // If it runs out, another server may do the same work, which is harmless.
    RETRY_SECONDS = 120,
    // What one job reads. Raw blocks keep all their rows, and the others are mostly added away.
    RAW_JOB_BYTES = 16 << 20,
    JOB_BYTES = 64 << 20,
};

struct roll_ups {
    const struct site *site;
    pthread_t thread;
    sem_t wake;
    atomic_bool is_stopping;
};

static bool is_stopping(void *roll_ups)
{
    return ((struct roll_ups *)roll_ups)->is_stopping;
}

static int by_source(const void *left, const void *right)
{
    const struct stored_block *a = left, *b = right;
    return COMPARE(a->source, b->source) ?: COMPARE(a->start, b->start);
}

/** What a roll-up makes: blocks, one after another in a blob. */
struct product {
    struct blob_writer *writer;
    int64_t size;
    block_list blocks;
};

static void product_deinit(struct product *product)
{
    if (product->writer)
        blob_writer_destroy(product->writer);
    block_list_deinit(&product->blocks);
}
DEFINE_AUTO_IN_PLACE(struct product, product_deinit)

static struct error *append(void *context, struct slice bytes, __attribute__((unused)) bool flush)
{
    struct product *product = context;
    product->size += (int64_t)bytes.length;
    return blob_writer_append(product->writer, bytes);
}

static struct error *compact(struct roll_ups *roll_ups, const struct roll_up *work,
                             const struct stored_block *inputs, size_t count,
                             struct product *product)
{
    const struct site *site = roll_ups->site;
    AUTO(temp_file_deinit) struct temp_file file = TEMP_FILE_NONE;
    AUTO(sink_deinit) struct sink out = sink_to_callback(append, product);
    AUTO(json_decref) json_t *arguments =
        json_pack("{si sI}", "level", work->level, "start", work->start);
    int64_t first_byte = product->size;
    TRY(blocks_gather(&site->store->blobs, inputs, count, &file));
    TRY(job_run_into(site->window_workers,
                     &(struct job){ "compact", .arguments = arguments, .input_fd = &file.fd },
                     (struct job_client){ 0, clock_now_ns(), is_stopping, roll_ups }, &out));
    struct sink keys = { 0 };
    for (size_t i = 0; i < count; i++)
        sink_text(&keys, inputs[i].keys ?: "");
    vec_push(&product->blocks, (struct stored_block){ .first_byte = first_byte,
                                                      .size = product->size - first_byte,
                                                      .level = work->level,
                                                      .start = work->start,
                                                      .source = inputs->source,
                                                      .keys = sink_take_string(&keys) });
    return NULL;
}

/** A span that holds only one smaller span would be a copy of it. */
static bool is_worthwhile(const struct roll_up *work)
{
    vec_each (input, &work->inputs)
        if (input->level == LEVEL_RAW || input->start != work->inputs.at->start)
            return true;
    return false;
}

/** A large service's inputs are taken a few senders at a time, since a sender's rows add up best.
 */
static struct error *roll_up(struct roll_ups *roll_ups, struct roll_up *work)
{
    struct store *store = roll_ups->site->store;
    AUTO(product_deinit) struct product product = { 0 };
    AUTO(blob_hold_deinit) struct blob_hold hold = BLOB_HOLD_NONE;
    if (!is_worthwhile(work))
        return roll_up_finish(store->catalogue, work, &product.blocks, &hold);
    TRY(blob_writer_create(&store->blobs, &product.writer));
    vec_sort(&work->inputs, by_source);
    int64_t most_bytes = work->level == LEVEL_FINE ? RAW_JOB_BYTES : JOB_BYTES;
    for (size_t first = 0, end = 0; first < work->inputs.count; first = end) {
        for (int64_t bytes = 0; end < work->inputs.count && bytes < most_bytes; end++)
            bytes += work->inputs.at[end].size;
        if (first)
            TRY(roll_up_postpone(store->catalogue, work, LEASE_SECONDS));
        TRY(compact(roll_ups, work, work->inputs.at + first, end - first, &product));
    }
    struct digest digest = blob_writer_finish(product.writer, &product.size);
    vec_each (block, &product.blocks)
        block->digest = digest;
    TRY(store_check_space(store, 0));
    TRY(blob_writer_commit(product.writer, &hold));
    return roll_up_finish(store->catalogue, work, &product.blocks, &hold);
}

/** Says whether there was work. While the database is away, the store's clean-up reports that. */
static bool work_once(struct roll_ups *roll_ups)
{
    const struct site *site = roll_ups->site;
    AUTO(roll_up_deinit) struct roll_up work = { 0 };
    AUTO(error_free) struct error *error =
        roll_up_claim(site->store->catalogue, LEASE_SECONDS, &work);
    if (error || !work.service)
        return false;
    error = roll_up(roll_ups, &work);
    if (error && error->kind != ERROR_UNAVAILABLE) {
        AUTO(free) char *line = mem_format("fireside: cannot roll up the windows of '%s': %s",
                                           work.service, error->message);
        site->options->log(line);
        error_free(roll_up_postpone(site->store->catalogue, &work, RETRY_SECONDS));
    }
    return true;
}

static void *run(void *context)
{
    struct roll_ups *roll_ups = context;
    for (bool has_worked = false; !roll_ups->is_stopping;) {
        if (work_once(roll_ups)) {
            has_worked = true;
            continue;
        }
        if (has_worked) // What was replaced need not wait for the next clean-up.
            error_free(store_clean_up_windows(roll_ups->site->store, &has_worked));
        int64_t until_ns =
            clock_read_ns(CLOCK_REALTIME) + (has_worked ? NS_PER_SECOND / 20 : NS_PER_SECOND);
        sem_timedwait(&roll_ups->wake,
                      &(struct timespec){ until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND });
    }
    return NULL;
}

struct error *roll_ups_start(const struct site *site, struct roll_ups **out)
{
    AUTO(free) struct roll_ups *roll_ups = NEW(struct roll_ups);
    roll_ups->site = site;
    sem_init(&roll_ups->wake, 0, 0);
    if (pthread_create(&roll_ups->thread, NULL, run, roll_ups) != 0)
        return error_new(ERROR_SYSTEM, "cannot start the server's threads");
    *out = TAKE(roll_ups);
    return NULL;
}

void roll_ups_stop(struct roll_ups *roll_ups)
{
    roll_ups->is_stopping = true;
    sem_post(&roll_ups->wake);
    pthread_join(roll_ups->thread, NULL);
    free(roll_ups);
}
