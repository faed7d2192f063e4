// What the catalogue knows of services and their windows. A blob holds blocks (series/block.h), and
// a row says where each lies. Every window is in exactly one raw or fine block, and a roll-up
// exists only while it is the sum of those in its span. Any thread or process may call it. Times
// are Unix seconds.
#pragma once

#include "series/levels.h"
#include "store/catalogue.h"

/** A series is live for this long after a window of it has arrived. */
enum { LIVE_SERIES_SECONDS = 3600 };

struct new_window {
    json_t *facts;         // As series/window.h describes them.
    struct slice block;    // Borrowed.
    struct error *refusal; // Set if it was not taken.
};

/** The blob holds their blocks one after another. A window that is known already is left out. */
MUST_USE struct error *windows_add(struct catalogue *catalogue, struct new_window *const *windows,
                                   size_t count, int64_t max_series, const char *digest,
                                   const struct blob_hold *hold);

/**
 * A list of {name, from, until, metrics}, by name: all services, or the one that is named. Each
 * metric is as a kind has it (series/range.h). What ended by `oldest` is left out.
 */
MUST_USE struct error *windows_services(struct catalogue *catalogue, const char *name,
                                        int64_t oldest, json_t **out);
/** For each key, the sorted values that the service's series have had since `oldest`. */
MUST_USE struct error *windows_labels(struct catalogue *catalogue, const char *service,
                                      int64_t oldest, json_t **out);

struct stored_block {
    struct digest digest;
    int64_t first_byte, size;
    int64_t level, start;
    int64_t source; // Blocks that are close in this number hold the same senders.
    char *keys;     // Of its windows, each ended by a space. Only a roll-up's work has these.
};
typedef VEC(struct stored_block) block_list;
void block_list_deinit(block_list *blocks);
DEFINE_AUTO_IN_PLACE(block_list, block_list_deinit)

/** Appends the fewest blocks, up to a level, that hold each window in [from, until) once. */
MUST_USE struct error *windows_find_blocks(struct catalogue *catalogue, const char *service,
                                           int64_t from, int64_t until, enum series_level highest,
                                           block_list *out);

/** A span whose blocks of one level are to be made. */
struct roll_up {
    char *service; // Null if nothing is due.
    enum series_level level;
    int64_t start;
    int64_t token; // It changes whenever the span's windows do.
    block_list inputs;
};
void roll_up_deinit(struct roll_up *work);
DEFINE_AUTO_IN_PLACE(struct roll_up, roll_up_deinit)

/** Takes one that is due, and keeps other servers from it for a while. */
MUST_USE struct error *roll_up_claim(struct catalogue *catalogue, int64_t seconds,
                                     struct roll_up *out);
MUST_USE struct error *roll_up_postpone(struct catalogue *catalogue, const struct roll_up *work,
                                        int64_t seconds);
/**
 * Puts the outputs, which lie in one blob, in place. It changes nothing if the span has changed, or
 * if another server has done the work. With no outputs, the span is left to lower levels.
 */
MUST_USE struct error *roll_up_finish(struct catalogue *catalogue, const struct roll_up *work,
                                      const block_list *outputs, const struct blob_hold *hold);
MUST_USE struct error *roll_up_count_due(struct catalogue *catalogue, int64_t *count);

/**
 * Lets go of the blocks that were replaced before `replaced_before`, and of the spans that ended by
 * `oldest`.
 */
MUST_USE struct error *windows_expire(struct catalogue *catalogue, int64_t oldest,
                                      int64_t replaced_before);
