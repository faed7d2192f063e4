// Holds the tokenizer to jansson's reading of the same bytes.
#include <math.h>

#include "codec/json_reader.h"
#include "fireside/profile/header.h"
#include "fuzz/targets.h"

/** Past 19 digits the tokenizer drops what jansson rounds, and it reads 1e0 as a whole number. */
static bool are_alike(json_t *ours, json_t *theirs)
{
    if (json_is_real(theirs) && json_is_number(ours)) {
        double wanted = json_real_value(theirs);
        return fabs(json_number_value(ours) - wanted) <= fabs(wanted) * 1e-15 + 1e-320;
    }
    bool alike = json_typeof(ours) == json_typeof(theirs) &&
                 json_array_size(ours) == json_array_size(theirs) &&
                 json_object_size(ours) == json_object_size(theirs);
    for (size_t i = 0; alike && i < json_array_size(ours); i++)
        alike = are_alike(json_array_get(ours, i), json_array_get(theirs, i));
    const char *key;
    json_t *value;
    json_object_foreach (ours, key, value)
        alike =
            alike && json_object_get(theirs, key) && are_alike(value, json_object_get(theirs, key));
    return json_is_array(ours) || json_is_object(ours) ? alike : json_equal(ours, theirs);
}

/** Real profiles hold these, so the tokenizer takes them where jansson refuses the document. */
static bool is_tolerated(const json_error_t *refusal)
{
    enum json_error_code code = json_error_code(refusal);
    return code == json_error_invalid_utf8 || code == json_error_null_character ||
           code == json_error_null_byte_in_key || code == json_error_numeric_overflow ||
           code == json_error_stack_overflow || strstr(refusal->text, "invalid Unicode");
}

void fuzz_json(struct slice bytes)
{
    AUTO(json_reader_deinit) struct json_reader skipper = json_reader_of_text(bytes);
    json_skip(&skipper);
    bool is_valid = !skipper.error && json_is_at_end(&skipper);
    // jansson takes a NUL after a number or a word for white space.
    if (memchr(bytes.at, '\0', bytes.length))
        return;

    json_error_t refusal;
    AUTO(json_decref) json_t *theirs =
        json_loadb(bytes.at, bytes.length, JSON_DECODE_ANY, &refusal);
    REQUIRE(theirs ? is_valid : !is_valid || is_tolerated(&refusal));

    AUTO(json_reader_deinit) struct json_reader reader = json_reader_of_text(bytes);
    AUTO(json_decref) json_t *ours = json_read_tree(&reader);
    if (theirs && ours)
        REQUIRE(are_alike(ours, theirs));
    else if (theirs)
        REQUIRE(strstr(reader.error->message, "nested") || strstr(reader.error->message, "large"));
}
