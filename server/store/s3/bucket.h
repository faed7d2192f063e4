// A client for a bucket of any store that speaks S3. Any thread may call it.
//
// A store that is away, overloaded or silent is ERROR_UNAVAILABLE, and a missing key
// ERROR_NOT_FOUND. Keys are below the bucket's prefix, and hold only letters, digits and "-._/".
#pragma once

#include "fireside/base/vec.h"
#include "store/digest.h"

/** What one PUT may carry. */
#define BUCKET_MAX_OBJECT_BYTES (INT64_C(5) << 30)

struct bucket;

/**
 * `url` is s3://BUCKET or s3://BUCKET/PREFIX. The rest comes from AWS_ENDPOINT_URL, AWS_REGION,
 * AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN. It sends nothing yet.
 */
MUST_USE struct error *bucket_create(const char *url, struct bucket **out);
void bucket_destroy(struct bucket *bucket);
/** The URL, with no slash at its end. */
const char *bucket_url(const struct bucket *bucket);

bool bucket_key_is_plain(const char *key);

struct bucket_upload {
    int fd;             // All of it is sent; it does not move.
    const char *sha256; // Of those bytes, for the store to check.
    /** Called about once a second. An error ends the upload. */
    struct error *(*tick)(void *context);
    void *context;
};
MUST_USE struct error *bucket_put(struct bucket *bucket, const char *key,
                                  const struct bucket_upload *upload);
MUST_USE struct error *bucket_get(struct bucket *bucket, const char *key, chunk_callback *take,
                                  void *context);
MUST_USE struct error *bucket_has(struct bucket *bucket, const char *key, bool *found);
/** A key that is not there is no error. */
MUST_USE struct error *bucket_delete(struct bucket *bucket, const char *key);
/**
 * Appends up to `limit` keys of a folder. `*cursor` is null at first, says where the next call goes
 * on, and is null again after the last. The caller frees it.
 */
MUST_USE struct error *bucket_list(struct bucket *bucket, const char *folder, int limit,
                                   char **cursor, string_list *keys);
