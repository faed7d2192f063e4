// What the importers of JSON formats share: telling them apart, and a document's start and end.
#pragma once

#include "codec/json_reader.h"
#include "import/importer.h"

/**
 * For sniffing: where the value of the first member called `key` starts, or null. `depth` counts
 * the brackets around the member, so it is 1 at the top level.
 */
const char *json_head_find(struct slice head, unsigned depth, const char *key);

/**
 * Reads a document through, and writes a small one with the same outline for the sniffers: the
 * first members and items at each of the upper levels, and the starts of strings.
 */
void json_document_outline(struct input *input, size_t max_bytes, struct sink *out);

/** A reader whose line numbers count any title that the driver passed over. */
struct json_reader json_document_open(struct import *import);
/** The reader's error. A document that is only cut short, or has text after it, gets a warning. */
MUST_USE struct error *json_document_close(struct import *import, struct json_reader *reader);

/** Reads a string into the profile. Null gives 0, and a number its digits. */
string_id json_read_name(struct json_reader *reader, struct builder *builder);

/** A process or a thread, which files give as a number, as digits in a string, or as a name. */
struct identity {
    int64_t number;
    string_id name;
};
struct identity json_read_identity(struct json_reader *reader, struct builder *builder);

/** For loosely typed members: if the value is of another kind, skips it and returns false. */
static inline bool json_is_next(struct json_reader *reader, enum json_kind kind)
{
    if (json_peek(reader) == kind)
        return true;
    json_skip(reader);
    return false;
}
