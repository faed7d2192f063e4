#include "import/detect.h"

#include "fireside/base/suggestions.h"
#include "import/foreign.h"
#include "import/json_document.h"
#include "import/text.h"

enum { MAX_TITLE_LINES = 40, LONG_HEAD_BYTES = 8 << 20 };

static enum confidence best_claim(struct slice head, const struct importer *only,
                                  const struct importer **claimant)
{
    enum confidence best = CONFIDENCE_NONE;
    for (size_t i = 0; importers[i] && best < CONFIDENCE_CERTAIN; i++) {
        enum confidence claim =
            !only || only == importers[i] ? importers[i]->sniff(head) : CONFIDENCE_NONE;
        if (claim > best) {
            best = claim;
            *claimant = importers[i];
        }
    }
    return best;
}

static bool opens_json(struct slice text)
{
    text = slice_trim_start(text);
    if (slice_take_prefix(&text, "["))
        text = slice_trim_start(text);
    return slice_take_prefix(&text, "{") && slice_starts_with(slice_trim_start(text), "\"");
}

/** The first line near the top that opens a JSON document, or null. */
static const char *find_json(struct slice head)
{
    struct slice rest = head, line;
    for (int count = 0; count <= MAX_TITLE_LINES && text_take_line(&rest, &line); count++)
        if (opens_json(slice_between(line.at, slice_end(head))))
            return line.at;
    return NULL;
}

struct detection detect_format(struct slice head, const struct importer *only)
{
    struct detection plain = { 0 }, titled = { 0 };
    plain.confidence = best_claim(head, only, &plain.importer);
    const char *json = find_json(head);
    if (!json || !slice_trim(slice_between(head.at, json)).length)
        return plain;
    titled.title_bytes = (size_t)(json - head.at);
    titled.confidence = best_claim(slice_skip(head, titled.title_bytes), only, &titled.importer);
    return titled.confidence > plain.confidence ? titled : plain;
}

struct error *detect_beyond_head(struct input *input, struct detection *found)
{
    struct slice head = input_peek(input, DETECT_HEAD_BYTES);
    const char *json = find_json(head);
    struct detection further;
    if (json && (!found->importer || found->title_bytes ||
                 !slice_trim(slice_between(head.at, json)).length)) {
        size_t title_bytes = (size_t)(json - head.at);
        AUTO(sink_deinit) struct sink outline = { 0 };
        TRY(input_allow_seeking(input));
        input_seek(input, title_bytes);
        json_document_outline(input, DETECT_HEAD_BYTES, &outline);
        input_seek(input, 0);
        further = detect_format(sink_contents(&outline), NULL);
        further.title_bytes = title_bytes;
    } else if (!found->importer && !memchr(head.at, '\0', head.length)) {
        further = detect_format(input_peek(input, LONG_HEAD_BYTES), NULL);
    } else {
        return NULL;
    }
    if (further.confidence > found->confidence)
        *found = further;
    return input_error(input);
}

static char *format_names(void)
{
    struct sink names = { 0 };
    for (size_t i = 0; importers[i]; i++)
        sink_printf(&names, "%s%s", i ? ", " : "", importers[i]->name);
    return sink_take_string(&names);
}

struct error *detect_by_name(const char *name, const struct importer **out)
{
    static const struct {
        const char *alias, *name;
    } aliases[] = {
        { "json", "fireside" },    { "collapsed", "folded" }, { "cachegrind", "callgrind" },
        { "perf-script", "perf" }, { "samply", "firefox" },   { "perf.data", "perf-data" },
    };
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(name, aliases[i].alias) == 0)
            name = aliases[i].name;
    struct suggestions suggestions = { .typed = name };
    for (size_t i = 0; importers[i]; i++) {
        if (strcmp(name, importers[i]->name) == 0) {
            *out = importers[i];
            return NULL;
        }
        suggestions_offer(&suggestions, importers[i]->name);
    }
    AUTO(free) char *names = format_names();
    AUTO(free) char *hint = suggestions_hint(&suggestions);
    return error_new(ERROR_USAGE, "there is no format '%s'; --from takes %s%s", name, names, hint);
}

struct error *detect_failure(struct slice head)
{
    const char *known = foreign_by_likeness(head);
    if (known)
        return error_new(ERROR_BAD_INPUT, "%s", known);
    AUTO(free) char *names = format_names();
    return error_new(ERROR_BAD_INPUT, "%s; the formats are %s, and --from chooses one",
                     opens_json(head) ? "this is JSON, but not a profile in a known format"
                                      : "this is not a profile in a known format",
                     names);
}
