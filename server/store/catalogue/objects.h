// What a shared store keeps in its bucket. Only PostgreSQL has this table.
//
// A request to a bucket may take effect long after its sender has given up or died, so a key is
// never used twice, and a late DELETE cannot hit a newer copy of the same bytes. A key has a row
// from before it is written until after it is deleted, and its state only moves forward:
//
//   writing  Its server renews a lease. If the lease runs out, it is dead.
//   live     Since the transaction that added what uses it, which fails if it had died.
//   dead     Any server deletes it from the bucket, and then forgets it.
//
// An object without a row is never deleted, so restoring an old database costs no uploads.
#pragma once

#include "store/blobs.h"
#include "store/sql.h"

enum { OBJECT_LEASE_SECONDS = 20 };

/** Gives a new key the state "writing", if `bucket` is still the store's. */
MUST_USE struct error *objects_reserve(struct catalogue *catalogue, const char *bucket,
                                       const struct blob_name *name, const char *key);
/** Fails if a lease has been lost. */
MUST_USE struct error *objects_renew(struct catalogue *catalogue, const string_list *keys);
/**
 * Makes a digest's keys live, in place of earlier copies, and marks it loose if nothing uses it.
 * With no keys it does nothing, on any database.
 */
void objects_claim(struct sql *sql, const char *digest, const string_list *keys);
/** The same in a transaction of its own. */
MUST_USE struct error *objects_claim_derived(struct catalogue *catalogue, const char *digest,
                                             const string_list *keys);
/** The live key, to free, or null. `is_used` says whether anything needs the digest. */
MUST_USE struct error *objects_find(struct catalogue *catalogue, const struct blob_name *name,
                                    char **key, bool *is_used);

/** Lets die what is no longer needed, and appends up to `limit` dead keys and their digests. */
MUST_USE struct error *objects_find_dead(struct catalogue *catalogue, int64_t limit,
                                         string_list *keys, string_list *digests);
MUST_USE struct error *objects_forget(struct catalogue *catalogue, const string_list *keys);

/** Appends those of the keys that have no row. */
MUST_USE struct error *objects_find_unknown(struct catalogue *catalogue, const string_list *keys,
                                            string_list *unknown);
/** Those that the next clean-ups will settle, and live ones that nothing uses or will collect. */
MUST_USE struct error *objects_count_unused(struct catalogue *catalogue, int64_t *pending,
                                            int64_t *forgotten);

/** The store's id, the bucket that it last used ("" for none), and a few of its live keys. */
MUST_USE struct error *objects_describe(struct catalogue *catalogue, char **id, char **bucket,
                                        string_list *sample);
MUST_USE struct error *objects_set_bucket(struct catalogue *catalogue, const char *bucket);
