#include "import/detect.h"

#include "fireside/base/suggestions.h"
#include "import/text.h"

enum { MAX_TITLE_LINES = 40, MARKUP_HEAD_BYTES = 1024 };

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
    enum confidence confidence = best_claim(head, only, &plain.importer);
    const char *json = find_json(head);
    if (!json || !slice_trim(slice_between(head.at, json)).length)
        return plain;
    titled.title_bytes = (size_t)(json - head.at);
    enum confidence below =
        best_claim(slice_skip(head, titled.title_bytes), only, &titled.importer);
    return below > confidence ? titled : plain;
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
        { "perf-script", "perf" }, { "samply", "firefox" },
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

bool detect_is_perf_data(struct slice head)
{
    return slice_starts_with(head, "PERFILE2") || slice_starts_with(head, "2ELIFREP");
}

static const char *foreign_binary(struct slice head)
{
#define MAGIC(literal)                                                                             \
    {                                                                                              \
        "" literal, sizeof(literal) - 1                                                            \
    }
    static const struct {
        struct slice magic;
        const char *message;
    } kinds[] = {
        { MAGIC("gmon\1\0\0\0"), "this is a gmon.out, which has no names without its program; run "
                                 "'gprof PROGRAM gmon.out > profile.txt' and use that" },
        { MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"),
          "this is a gperftools profile, which has no names without its program; run "
          "'pprof -proto PROGRAM FILE > profile.pb.gz' and use that" },
        { MAGIC("FLR\0"), "this is a Java Flight Recorder file; run async-profiler's "
                          "'jfrconv -o collapsed FILE profile.folded' and use that" },
        { MAGIC("\xdc\xdfJSLB"), "this is Firefox Profiler's binary format; save it as JSON, as "
                                 "'samply record -s -o profile.json.gz' does" },
        { MAGIC("\177ELF"), "this is a program, not a profile; to profile it, run "
                            "'fireside record -- PROGRAM'" },
        { MAGIC("\3757zXZ\0"), "this is compressed with xz; run 'xz -d FILE' and use the result" },
        { MAGIC("BZh91AY"),
          "this is compressed with bzip2; run 'bunzip2 FILE' and use the result" },
        { MAGIC("PK\3\4"), "this is a zip archive; run 'unzip FILE' and use the profile in it" },
        { MAGIC("\x89PNG"),
          "this is a picture, not a profile; use the file that it was drawn from" },
    };
#undef MAGIC
    bool is_tar = slice_starts_with(slice_skip(head, 257), "ustar") && memchr(head.at, 0, 257);
    if ((is_tar || slice_starts_with(head, "PK\3\4")) && slice_find(head, ".trace/"))
        return DETECT_INSTRUMENTS_TRACE;
    if (is_tar)
        return "this is a tar archive; run 'tar -xf FILE' and use the profile in it";
    if (detect_is_perf_data(head))
        return "this is a perf.data, which has no names away from its machine; there, run "
               "'perf script -i perf.data > profile.txt' and use that";
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (slice_equals(slice_head(head, kinds[i].magic.length), kinds[i].magic))
            return kinds[i].message;
    return NULL;
}

static const char *foreign_markup(struct slice head)
{
    head = slice_head(slice_trim_start(head), MARKUP_HEAD_BYTES);
    bool is_xml = slice_starts_with(head, "<?xml") || slice_starts_with(head, "<!DOCTYPE svg");
    if (slice_starts_with(head, "<svg ") || slice_starts_with(head, "<svg>") ||
        (is_xml && slice_find(head, "svg")))
        return "this is an SVG picture, not a profile; use the stacks that it was drawn from, as "
               "in 'perf script > profile.txt' or the input of flamegraph.pl";
    if (is_xml && slice_find(head, "<trace-"))
        return DETECT_INSTRUMENTS_TRACE;
    if (slice_starts_with(head, "<!DOCTYPE html") || slice_starts_with(head, "<!doctype html") ||
        slice_starts_with(head, "<html"))
        return "this is a web page, not a profile; if it was downloaded, fetch the raw file";
    return NULL;
}

struct error *detect_foreign(struct slice head)
{
    const char *message = foreign_binary(head) ?: foreign_markup(head);
    return message ? error_new(ERROR_BAD_INPUT, "%s", message) : NULL;
}

struct error *detect_failure(struct slice head)
{
    if (text_has_line(head, "# Overhead") || text_has_line(head, "# Children"))
        return error_new(ERROR_BAD_INPUT, "this is the output of 'perf report', which lacks the "
                                          "samples; run 'perf script > profile.txt' and use that");
    if (slice_find(head, "  Symbol Name"))
        return error_new(ERROR_BAD_INPUT,
                         "this is a call tree from Instruments that has lost its tabs; copy it "
                         "again, and save it with 'pbpaste > profile.txt'");
    AUTO(free) char *names = format_names();
    return error_new(ERROR_BAD_INPUT, "%s; the formats are %s, and --from chooses one",
                     opens_json(head) ? "this is JSON, but not a profile in a known format"
                                      : "this is not a profile in a known format",
                     names);
}
