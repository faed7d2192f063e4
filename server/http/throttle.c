#include "http/throttle.h"

#include <pthread.h>
#include <time.h>

#include "fireside/base/map.h"
#include "fireside/base/units.h"

enum { SLOTS = 4096, FREE_FAILURES = 10, KNOWN_TOKENS = 4 };
static const int64_t SHORTEST_GAP_NS = 100 * NS_PER_MS, GAP_PER_FAILURE_NS = 2 * NS_PER_MS,
                     LONGEST_GAP_NS = NS_PER_SECOND, LONGEST_WAIT_NS = 3 * NS_PER_SECOND,
                     FORGET_NS = 600 * NS_PER_SECOND;

/** Clients whose ids collide share a slot, which keeps the table's size fixed. */
struct throttle {
    pthread_mutex_t mutex;
    struct throttle_slot {
        int64_t failures, failed_ns, next_turn_ns;
        uint64_t known[KNOWN_TOKENS]; // Hashes of the tokens that got through, the latest first.
    } slots[SLOTS];
};

struct throttle *throttle_create(void)
{
    struct throttle *throttle = NEW(struct throttle);
    pthread_mutex_init(&throttle->mutex, NULL);
    return throttle;
}

static struct throttle_slot *lock_slot(const struct request *request)
{
    struct throttle *throttle = request->site->throttle;
    pthread_mutex_lock(&throttle->mutex);
    struct throttle_slot *slot = &throttle->slots[request->client.id % SLOTS];
    if (clock_now_ns() - slot->failed_ns > FORGET_NS)
        slot->failures = 0;
    return slot;
}

static bool is_known(const struct throttle_slot *slot, struct slice token)
{
    uint64_t hash = hash_bytes(token.at, token.length);
    for (size_t i = 0; i < KNOWN_TOKENS; i++)
        if (slot->known[i] == hash)
            return true;
    return false;
}

struct error *throttle_wait(struct request *request, struct slice token)
{
    struct throttle_slot *slot = lock_slot(request);
    int64_t now_ns = clock_now_ns(), wait_ns = 0;
    if (slot->failures >= FREE_FAILURES && !is_known(slot, token)) {
        int64_t gap_ns =
            MIN(MAX(slot->failures * GAP_PER_FAILURE_NS, SHORTEST_GAP_NS), LONGEST_GAP_NS);
        wait_ns = MAX(slot->next_turn_ns - now_ns, 0) + gap_ns;
        if (wait_ns <= LONGEST_WAIT_NS)
            slot->next_turn_ns = now_ns + wait_ns;
    }
    pthread_mutex_unlock(&request->site->throttle->mutex);
    if (wait_ns > LONGEST_WAIT_NS)
        return request_refuse(request, MHD_HTTP_TOO_MANY_REQUESTS,
                              "too many wrong tokens have come from %s; try again shortly",
                              request->client.address);
    if (wait_ns)
        nanosleep(&(struct timespec){ wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND }, NULL);
    return NULL;
}

void throttle_record(const struct request *request, struct slice token, enum token_outcome outcome)
{
    struct throttle_slot *slot = lock_slot(request);
    bool is_new = !is_known(slot, token);
    if (outcome == TOKEN_WRONG || (outcome == TOKEN_UNNEEDED && is_new)) {
        slot->failures++;
        slot->failed_ns = clock_now_ns();
    }
    if (outcome != TOKEN_WRONG && is_new) {
        memmove(slot->known + 1, slot->known, sizeof slot->known - sizeof *slot->known);
        slot->known[0] = hash_bytes(token.at, token.length);
    }
    pthread_mutex_unlock(&request->site->throttle->mutex);
}
