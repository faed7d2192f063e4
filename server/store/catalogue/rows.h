// The catalogue's tables, for its own sources. Both databases have these:
//
//   profiles      A row for each entry. `number` is its key, and `id` the secret in its link.
//                 `about` is its command, commit and host, and `search` all that a search covers.
//   contents      The summary and costs that entries with the same bytes and format share.
//   labels        An index of profiles.labels.
//   label_counts  How many profiles outside the trash have each label.
//   counters      How many profiles are outside the trash, and the id of the last note.
//   notes, symbols, tokens, sessions
//   loose         Digests whose bytes may be unused; see catalogue_mark_loose.
//
// window_rows.h has those of services.
#pragma once

#include "store/catalogue.h"
#include "store/sql.h"

#define IS_LIVE "trashed_ms IS NULL"

/** Part of both migrations to version 2. */
#define PROFILES_INDEXES                                                                           \
    "CREATE INDEX profiles_by_digest ON profiles (digest, format, name);"                          \
    "CREATE INDEX profiles_by_created ON profiles (created_ms, number) WHERE " IS_LIVE ";"         \
    "CREATE INDEX profiles_by_name ON profiles (lower(name), number) WHERE " IS_LIVE ";"           \
    "CREATE INDEX profiles_by_series ON profiles (name, created_ms, number) WHERE " IS_LIVE ";"    \
    "CREATE INDEX profiles_by_size ON profiles (size, number) WHERE " IS_LIVE ";"                  \
    "CREATE INDEX profiles_in_trash ON profiles (trashed_ms, number) WHERE trashed_ms IS NOT "     \
    "NULL;"

/** Whether an entry, a build id or a block uses the digest that the expression gives. */
#define IS_USED(digest)                                                                            \
    "(EXISTS (SELECT 1 FROM profiles WHERE profiles.digest = " digest ")"                          \
    " OR EXISTS (SELECT 1 FROM symbols WHERE symbols.digest = " digest ")"                         \
    " OR EXISTS (SELECT 1 FROM blocks WHERE blocks.digest = " digest "))"

/** A column of `contents`, for a row of `profiles`. */
#define CONTENTS(column)                                                                           \
    "(SELECT " column " FROM contents"                                                             \
    " WHERE contents.digest = profiles.digest AND contents.format = profiles.format)"

/** What rows_read_entry reads. */
#define ENTRY_COLUMNS                                                                              \
    "id, digest, format, name, labels, created_ms, size, pinned, trashed_ms,"                      \
    " (SELECT count(*) FROM notes WHERE profile = number AND notes." IS_LIVE                       \
    "), " CONTENTS("summary")

struct entry rows_read_entry(const struct sql *sql);
/** From the digest in a column and the format in the next. */
struct content rows_read_content(const struct sql *sql, int column);

/** Says that a row now uses the bytes that the hold is on. */
void rows_claim_bytes(struct sql *sql, const char *digest, const struct blob_hold *hold);

/** Counts a profile and its labels in (1) or out (-1), unless it is in the trash. */
void rows_count(struct sql *sql, int64_t number, int change);
/** Indexes the labels of a profile that is new or was counted out, and counts it in. */
void rows_index(struct sql *sql, int64_t number);

/** Copies all but the sessions, as they are at one moment, into an empty catalogue. */
MUST_USE struct error *rows_copy_all(struct catalogue *from, struct catalogue *to);

/** Text as it is searched: in any case and any normal form, it is the same. The caller frees it. */
ALLOCATES char *search_fold_case(const char *text);
