#include "import/foreign.h"

#include "codec/protobuf.h"
#include "import/json_document.h"
#include "import/text.h"

enum { MARKUP_HEAD_BYTES = 1024, TITLE_BYTES = 2048 };

#define GHC_ADVICE                                                                                 \
    "run 'inferno-collapse-ghcprof FILE.prof > profile.folded' on the report of +RTS -p, and use " \
    "that"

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
        { MAGIC("hdrbhetb"), "this is an event log from GHC; " GHC_ADVICE },
        { MAGIC("PERFFILE"), "this is a perf.data from before Linux 3.3; run 'perf script -i FILE "
                             "> profile.txt' and use that" },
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
        return FOREIGN_INSTRUMENTS_TRACE;
    if (is_tar)
        return "this is a tar archive; run 'tar -xf FILE' and use the profile in it";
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
        return "this is an SVG picture with none of the boxes that flamegraph.pl and inferno draw; "
               "use the profile that it was drawn from";
    if (is_xml && slice_find(head, "<trace-"))
        return FOREIGN_INSTRUMENTS_TRACE;
    if (slice_starts_with(head, "<!DOCTYPE html") || slice_starts_with(head, "<!doctype html") ||
        slice_starts_with(head, "<html"))
        return "this is a web page, not a profile; if it was downloaded, fetch the raw file";
    return NULL;
}

/** Whether one of the first lines starts with `start` and holds both `first` and `second`. */
static bool has_heading(struct slice head, const char *start, const char *first, const char *second)
{
    head = slice_head(head, TITLE_BYTES);
    for (struct slice line; text_take_line(&head, &line);) {
        line = slice_trim_start(line);
        slice_take_prefix(&line, "\"");
        if (slice_starts_with(line, start) && slice_find(line, first) && slice_find(line, second) &&
            !char_is_digit(slice_end(line)[-1]))
            return true;
    }
    return false;
}

static const char *foreign_text(struct slice head)
{
    if (has_heading(head, "", "Time and Allocation Profiling Report", "(Final)") ||
        has_heading(head, "COST CENTRE", "MODULE", "%time"))
        return "this is a profile from GHC; " GHC_ADVICE;
    if (json_head_find(head, 1, "cost_centres"))
        return "this is GHC's JSON profile; open it in speedscope and export it, or " GHC_ADVICE;
    if (has_heading(head, "BeginHeader", "", "") ||
        has_heading(head, "Line #", "Stack", "Weight") ||
        has_heading(head, "Process", "Stack", "Weight") ||
        has_heading(head, "Stack", "Count", "Weight"))
        return "this is a table from xperf or Windows Performance Analyzer; convert its trace with "
               "'samply import -s -o profile.json.gz FILE.etl' on Windows, and use that";
    if (has_heading(head, "Function Stack", "CPU Time", "") ||
        has_heading(head, "Function", "CPU Time", "Module"))
        return "this is a report from VTune; run FlameGraph's 'stackcollapse-vtune.pl' on a "
               "top-down report in CSV, and use that";
    if (json_head_find(head, 1, "profileJSON") || json_head_find(head, 1, "symbolicationTable"))
        return "this is from Cleopatra, Firefox's first profiler; open it at profiler.firefox.com, "
               "download it from there, and use that";
    return NULL;
}

const char *foreign_by_signature(struct slice head)
{
    return foreign_binary(head) ?: foreign_markup(head) ?: foreign_text(head);
}

/** A trace is a run of packets, each in field 1 and each a message of its own. */
static bool is_perfetto(struct slice head)
{
    size_t packets = 0;
    for (struct protobuf_field packet, field; protobuf_take_field(&head, &packet); packets++) {
        if (packet.number != 1 || packet.type != WIRE_BYTES)
            return false;
        while (packet.bytes.length)
            if (!protobuf_take_field(&packet.bytes, &field))
                return false;
    }
    return packets && (!head.length || *head.at == '\n');
}

const char *foreign_by_likeness(struct slice head)
{
    struct slice start = slice_head(head, TITLE_BYTES);
    if (text_has_line(head, "# Overhead") || text_has_line(head, "# Children"))
        return "this is the output of 'perf report', which lacks the samples; use the perf.data "
               "itself";
    if (slice_find(head, "  Symbol Name"))
        return "this is a call tree from Instruments that has lost its tabs; copy it again, and "
               "save it with 'pbpaste > profile.txt'";
    if (slice_find(start, "] \"") && slice_find(start, " HTTP/"))
        return "this is a web server's log, not a profile";
    if (memmem(start.at, start.length, ".\0e\0t\0l\0", 8))
        return "this is an event trace from xperf or Windows Performance Recorder; there, run "
               "'samply import -s -o profile.json.gz FILE.etl' and use that";
    if (is_perfetto(head))
        return "this is a Perfetto trace; run 'traceconv json FILE trace.json' and use that";
    return NULL;
}
