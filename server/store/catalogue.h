// What the store knows of its profiles: names, labels and notes. No SQL passes this interface. Any
// thread or process may call it, and a change is on disk when its function returns.
#pragma once

#include "fireside/profile/header.h"
#include "store/blobs.h"

/** 128 random bits, in hexadecimal. */
enum { ID_LENGTH = 32 };

/** Bytes and the way they are read. Entries that share one share their index. */
struct content {
    struct digest digest;
    char format[24]; // An importer's name, or "" to detect it.
};

struct entry {
    char id[ID_LENGTH + 1];
    struct content content;
    char *name;
    json_t *labels;  // An object of strings.
    json_t *summary; // See summary.h. As read back, it lacks "costs".
    int64_t created_ms, size, note_count;
    int64_t trashed_ms; // 0 unless it is in the trash.
    bool pinned;
};
void entry_deinit(struct entry *entry);
DEFINE_AUTO_IN_PLACE(struct entry, entry_deinit)

struct entry_list {
    VEC(struct entry) entries;
    int64_t total; // How many match, on all pages.
    bool has_more; // Counting stopped, so `total` is only the least that there are.
};
void entry_list_deinit(struct entry_list *list);
DEFINE_AUTO_IN_PLACE(struct entry_list, entry_list_deinit)

struct catalogue;

enum catalogue_mode {
    CATALOGUE_UPGRADE, // Create it if it is missing, and migrate it if it is old.
    CATALOGUE_AS_IS,
    CATALOGUE_TEMPORARY, // As the first, for a file that only this process uses.
};

// One from a later release is refused, and left untouched.
MUST_USE struct error *catalogue_open_file(const char *path, enum catalogue_mode mode,
                                           struct catalogue **out);
MUST_USE struct error *catalogue_open_database(const char *url, enum catalogue_mode mode,
                                               struct catalogue **out);
void catalogue_close(struct catalogue *catalogue);
DEFINE_AUTO(struct catalogue, catalogue_close)
/** An old one, opened as it is, can only be verified, copied, and asked for digests and users. */
bool catalogue_is_old(const struct catalogue *catalogue);
MUST_USE struct error *catalogue_verify_file(struct catalogue *catalogue);
/** Whether it can still be read; this is quick. */
MUST_USE struct error *catalogue_ping(struct catalogue *catalogue);
/** Writes a consistent copy into an empty file, while others go on changing the original. */
MUST_USE struct error *catalogue_snapshot(struct catalogue *catalogue, const char *path);

/** Milliseconds since 1970, as entries and notes are dated. */
int64_t catalogue_now_ms(void);

/**
 * Gives `entry` an id and a date, and adds it. If one has the same content, name and labels,
 * `entry` becomes that one instead. `hold` is on its bytes.
 */
MUST_USE struct error *catalogue_add(struct catalogue *catalogue, struct entry *entry,
                                     const struct blob_hold *hold, bool *is_new);
/** An id that is unknown or in the trash is ERROR_NOT_FOUND, here and below. */
MUST_USE struct error *catalogue_get(struct catalogue *catalogue, const char *id,
                                     struct entry *out);
MUST_USE struct error *catalogue_has_size(struct catalogue *catalogue, int64_t size, bool *found);
/** The summary of any entry with that content, or null. */
MUST_USE struct error *catalogue_find_summary(struct catalogue *catalogue,
                                              const struct content *content, json_t **out);
/** For every entry with that content. */
MUST_USE struct error *catalogue_set_summary(struct catalogue *catalogue,
                                             const struct content *content, json_t *summary);

/** A null member is left as it is. */
struct entry_change {
    const char *name;
    const json_t *labels;
    const bool *pinned;
    json_t *label_changes; // KEY to a string, or to null to remove it. Applied after `labels`.
};
MUST_USE struct error *catalogue_change(struct catalogue *catalogue, const char *id,
                                        const struct entry_change *change);
/** Trashing twice keeps the first date. This and catalogue_remove find entries in the trash too. */
MUST_USE struct error *catalogue_set_trashed(struct catalogue *catalogue, const char *id,
                                             bool trashed);
MUST_USE struct error *catalogue_remove(struct catalogue *catalogue, const char *id);
/** Removes every entry with these bytes. It fails if they hold windows, which still exist
 * elsewhere. */
MUST_USE struct error *catalogue_remove_users(struct catalogue *catalogue, const char *digest);
/**
 * Removes some of what was trashed before one time, and of what is older than the other and has no
 * pin or note. The latter are added to `expired_count`.
 */
MUST_USE struct error *catalogue_expire(struct catalogue *catalogue, int64_t trashed_before_ms,
                                        int64_t created_before_ms, int64_t *expired_count,
                                        bool *has_more);

enum entry_order { ORDER_CREATED, ORDER_NAME, ORDER_SIZE, ENTRY_ORDER_COUNT };

struct entry_filter {
    const char *search; // Words that must all be in the name, labels, command, commit or host.
    const char *name;   // Exactly.
    VEC(const char *) labels; // Each "KEY=VALUE", or "KEY" for any value.
    enum entry_order order;
    bool descending;
    bool trashed; // List the trash instead, the most recently trashed first.
    int64_t offset, limit;
};
MUST_USE struct error *catalogue_list(struct catalogue *catalogue,
                                      const struct entry_filter *filter, struct entry_list *out);
/**
 * The same for people, with the commonest labels of the entries that match, as a list of {key,
 * value, count}. In a large library a filter's matches are not counted past the page, and the
 * labels are then the page's, without counts.
 */
MUST_USE struct error *catalogue_browse(struct catalogue *catalogue,
                                        const struct entry_filter *filter, struct entry_list *out,
                                        json_t **labels);

/** Its strings are borrowed. */
struct entry_costs {
    const char *id, *name;
    const char *labels; // A JSON object.
    int64_t created_ms;
    struct content content;
    const char *costs; // The summary's "costs", or "" if it had none.
};
typedef void costs_visitor(void *context, const struct entry_costs *entry);

/**
 * Visits the newest `filter->limit` entries that match, newest first, and counts all that do. The
 * visitor must not call the catalogue.
 */
MUST_USE struct error *catalogue_each_costs(struct catalogue *catalogue,
                                            const struct entry_filter *filter, costs_visitor *visit,
                                            void *context, int64_t *total);
/** For every entry with that content. */
MUST_USE struct error *catalogue_set_costs(struct catalogue *catalogue,
                                           const struct content *content, const char *costs);

/**
 * Records that a stored blob is a debug file for a build, which may have several. The keys are
 * those of fireside/symbolize.h; `shared_key` is that of the file that dwz shares with it, or "".
 */
MUST_USE struct error *catalogue_add_symbols(struct catalogue *catalogue, const string_list *keys,
                                             const char *shared_key, const char *digest,
                                             const struct blob_hold *hold);
/** Appends the digests of the debug files for any of the keys, and of those that they share,
 * sorted. */
MUST_USE struct error *catalogue_find_symbols(struct catalogue *catalogue, const string_list *keys,
                                              string_list *digests);
/** It grows with each new debug file, so it belongs in the key of whatever is cached with names. */
MUST_USE struct error *catalogue_count_symbols(struct catalogue *catalogue, int64_t *count);

/** Every digest that is in use, how many entries are not in the trash, and how many services. */
MUST_USE struct error *catalogue_digests(struct catalogue *catalogue, string_list *digests,
                                         int64_t *profile_count, int64_t *service_count);
/** Appends those of the digests that nothing uses. */
MUST_USE struct error *catalogue_find_unused(struct catalogue *catalogue,
                                             const string_list *digests, string_list *unused);
/** "NAME (ID)" for each entry that uses the digest, and a phrase for each build id. */
MUST_USE struct error *catalogue_users(struct catalogue *catalogue, const char *digest,
                                       string_list *users);

// A blob is loose while it may exist with no entry: from just before it is stored until its entry
// is added, and from when its last entry goes. Only loose blobs are ever removed, so a catalogue
// that is lost, or restored from an old copy, costs no uploads.
MUST_USE struct error *catalogue_mark_loose(struct catalogue *catalogue, const char *digest);
enum { LOOSE_AT_ONCE = 200 };
/** Appends up to LOOSE_AT_ONCE. */
MUST_USE struct error *catalogue_loose(struct catalogue *catalogue, string_list *digests);
MUST_USE struct error *catalogue_forget_loose(struct catalogue *catalogue,
                                              const string_list *digests);

enum copy_outcome {
    COPY_DONE,
    COPY_WAS_THERE,
    COPY_WAS_DELETED, // From the destination, after an earlier copy.
    COPY_CONFLICTS,   // Both sides have changed it, and the destination's stays.
    COPY_OUTCOME_COUNT,
};

struct copy_report {
    int64_t counts[COPY_OUTCOME_COUNT];
    string_list conflicts; // Their ids; the caller frees them.
    int64_t windows_left;  // They share a block with windows that were there already.
    bool needs_bytes;      // Nothing was done: put the bytes there, and call again with their hold.
};

/** Copies what uses a digest into a shared store's catalogue, unless it is there already. */
MUST_USE struct error *catalogue_copy_users(struct catalogue *from, struct catalogue *to,
                                            const char *digest, const struct blob_hold *hold,
                                            struct copy_report *report);
/** Copies what no blob holds: tokens, and the labels and metrics of services. */
MUST_USE struct error *catalogue_copy_lists(struct catalogue *from, struct catalogue *to);

/** Its strings are borrowed, and "" when not given. */
struct note {
    int64_t id, created_ms;
    const char *text, *author;
    const char *function, *view; // What it is pinned to: a reference, and a link's own part.
    const char *retry_key;       // Chosen by the writer, so that sending it twice adds it once.
};
typedef void note_visitor(void *context, const struct note *note);

/** Oldest first. */
MUST_USE struct error *catalogue_each_note(struct catalogue *catalogue, const char *id,
                                           note_visitor *visit, void *context);
/** Gives the note an id and a date: those of the profile's note with the same key, if it has one.
 */
MUST_USE struct error *catalogue_add_note(struct catalogue *catalogue, const char *id,
                                          struct note *note, bool *is_new);
/** A note in the trash is neither listed nor counted, and expires as profiles there do. */
MUST_USE struct error *catalogue_set_note_trashed(struct catalogue *catalogue, const char *id,
                                                  int64_t note_id, bool trashed);
MUST_USE struct error *catalogue_edit_note(struct catalogue *catalogue, const char *id,
                                           int64_t note_id, const char *text);
MUST_USE struct error *catalogue_remove_note(struct catalogue *catalogue, const char *id,
                                             int64_t note_id);
