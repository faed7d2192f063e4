// The tables of services and their windows, for the catalogue's own sources. Both databases have:
//
//   blocks           Where each block lies. A raw one starts with its window, and others with their
//                    span. One that was replaced has no service, and `start` says when.
//   roll_ups         The spans whose blocks are yet to be made.
//   series           Each set of labels that a service has sent, and when.
//   service_metrics  The same for its metrics.
#pragma once

#include "store/sql.h"
#include "store/windows.h"

/** `string` is the database's type of a text that is not null. */
#define WINDOW_TABLES(string)                                                                      \
    "CREATE TABLE blocks (service " string ", level BIGINT NOT NULL, start BIGINT NOT NULL,"       \
    "  source BIGINT NOT NULL, digest " string ", first_byte BIGINT NOT NULL,"                     \
    "  size BIGINT NOT NULL, window_keys " string ");"                                             \
    "CREATE INDEX blocks_by_time ON blocks (service, level, start);"                               \
    "CREATE INDEX blocks_by_digest ON blocks (digest);"                                            \
    "CREATE TABLE roll_ups (service " string ", level BIGINT NOT NULL, start BIGINT NOT NULL,"     \
    "  token BIGINT NOT NULL, due_ms BIGINT NOT NULL, PRIMARY KEY (service, level, start));"       \
    "CREATE TABLE series (id " string " PRIMARY KEY, service " string ", labels " string ","       \
    "  earliest BIGINT NOT NULL, latest BIGINT NOT NULL, arrived BIGINT NOT NULL);"                \
    "CREATE INDEX series_by_service ON series (service);"                                          \
    "CREATE INDEX series_by_arrival ON series (arrived);"                                          \
    "CREATE TABLE service_metrics (service " string ", name " string ", metric " string ","        \
    "  earliest BIGINT NOT NULL, latest BIGINT NOT NULL, PRIMARY KEY (service, name));"

/** Follows ON CONFLICT, to widen the times of a row of `series` or `service_metrics`. */
#define WIDEN_TIMES(table)                                                                         \
    " DO UPDATE SET earliest = CASE WHEN excluded.earliest < " table ".earliest"                   \
    " THEN excluded.earliest ELSE " table ".earliest END,"                                         \
    " latest = CASE WHEN excluded.latest > " table ".latest"                                       \
    " THEN excluded.latest ELSE " table ".latest END"

/** Marks blocks as replaced at ?1. */
#define RETIRE_BLOCKS "UPDATE blocks SET service = '', level = -1, window_keys = '', start = ?1"

/** What window_rows_read_block reads. */
#define BLOCK_COLUMNS "first_byte, size, level, start, source, digest"

struct stored_block window_rows_read_block(const struct sql *sql);
void window_rows_insert(struct sql *sql, const char *service, const struct stored_block *block);
/** Drops the roll-ups that a new window at that time makes wrong, and asks for new ones. */
void window_rows_touch(struct sql *sql, const char *service, int64_t time);
/** Ends a transaction that may have given a new blob its first users. */
void window_rows_claim(struct sql *sql, const char *digest, const struct blob_hold *hold);
/** Copies the raw and fine blocks of one blob whose windows `to` lacks. */
void window_rows_copy(struct sql *from, struct sql *to, const char *digest,
                      struct copy_report *report);
