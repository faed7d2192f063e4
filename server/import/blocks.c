#include "import/blocks.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <unistd.h>

struct relay {
    struct import *import;
    struct input *whole;
    const struct block_reader *reader;
    struct error *complaint, *input_error;
    atomic_bool has_failed;
};

struct lane {
    struct relay *relay;
    struct lane *next;
    void *context;
    struct input *block;
    sem_t may_split, may_read; // Each turn is passed on from lane to lane.
};

static void read_block(struct lane *lane)
{
    struct relay *relay = lane->relay;
    input_count_on(lane->block, relay->whole);
    relay->import->input = lane->block;
    relay->complaint = relay->reader->read(lane->context);
    relay->import->input = relay->whole;
    input_count_on(relay->whole, lane->block);
    relay->input_error = input_error(lane->block);
    relay->has_failed = relay->complaint || relay->input_error;
}

/** False if there was no block left to take. */
static bool take_block(struct lane *lane)
{
    struct relay *relay = lane->relay;
    TEMP_FAILURE_RETRY(sem_wait(&lane->may_split));
    bool has_block = !relay->has_failed &&
                     input_split(relay->whole, relay->import->options->block_bytes, lane->block);
    sem_post(&lane->next->may_split);
    if (!has_block)
        return false;
    relay->reader->scan(lane->context, input_peek(lane->block, 0));
    TEMP_FAILURE_RETRY(sem_wait(&lane->may_read));
    if (!relay->has_failed)
        read_block(lane);
    sem_post(&lane->next->may_read);
    return true;
}

static void *take_blocks(void *lane)
{
    while (take_block(lane))
        ;
    return NULL;
}

static bool may_use_two_cores(const struct import_options *options)
{
    cpu_set_t cpus;
    return !options->uses_one_thread && sched_getaffinity(0, sizeof cpus, &cpus) == 0 &&
           CPU_COUNT(&cpus) > 1;
}

/** A short input, and one for which no thread is to be had, is read by this thread alone. */
static void run_lanes(struct lane lanes[LANE_COUNT])
{
    bool wants_thread = may_use_two_cores(lanes->relay->import->options);
    while (take_block(&lanes[0]) && take_block(&lanes[1])) {
        pthread_t thread;
        if (wants_thread && pthread_create(&thread, NULL, take_blocks, &lanes[1]) == 0) {
            take_blocks(&lanes[0]);
            pthread_join(thread, NULL);
            return;
        }
        wants_thread = false;
    }
}

struct error *import_blocks(struct import *import, const struct block_reader *reader)
{
    struct relay relay = { .import = import, .whole = import->input, .reader = reader };
    struct lane lanes[LANE_COUNT];
    for (size_t i = 0; i < LANE_COUNT; i++) {
        lanes[i] = (struct lane){ .relay = &relay,
                                  .next = &lanes[(i + 1) % LANE_COUNT],
                                  .context = reader->lanes[i],
                                  .block = input_for_blocks(relay.whole) };
        sem_init(&lanes[i].may_split, 0, i == 0);
        sem_init(&lanes[i].may_read, 0, i == 0);
    }
    run_lanes(lanes);
    for (size_t i = 0; i < LANE_COUNT; i++) {
        input_destroy(lanes[i].block);
        sem_destroy(&lanes[i].may_split);
        sem_destroy(&lanes[i].may_read);
    }
    if (relay.input_error)
        input_fail(relay.whole, relay.input_error);
    return relay.complaint;
}
