// The driver: chooses an importer, runs it, and says what could not be read.
#include "import/import.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "import/detect.h"
#include "import/foreign.h"
#include "import/pasted.h"

enum { REASONS_SHOWN = 3, MAX_TITLE_LINES = 40, PROGRESS_STEP_BYTES = 4 << 20 };
// A block still fits a core's cache, and takes far longer to read than a thread takes to wake.
enum { BLOCK_BYTES = 512 << 10 };

struct import_options import_defaults(void)
{
    return (struct import_options){
        .limits = { .max_bytes = INT64_C(16) << 30, .max_line_bytes = 64 << 20 },
        .block_bytes = BLOCK_BYTES,
        .max_depth = PROFILE_MAX_DEPTH,
        .max_name_bytes = PROFILE_MAX_NAME_BYTES,
    };
}

bool import_line(struct import *import, struct slice *line)
{
    struct input *input = import->input;
    while (input_line(input, line)) {
        if (input_line_is_unterminated(input) && input_is_cut_short(input))
            return false;
        *line = slice_trim_end(*line);
        if (line->length)
            return true;
        import->blank_lines++;
    }
    return false;
}

void import_skip_line(struct import *import, const char *reason, ...)
{
    if (input_line_is_unterminated(import->input) && input_line_number(import->input) > 1)
        import_cut_short(import);
    if (import->skipped_lines++ >= REASONS_SHOWN)
        return;
    AUTO(free) char *text = FORMAT_ARGUMENTS(reason);
    sink_printf(&import->skip_reasons, "%sline %" PRIu64 ": %s",
                import->skipped_lines > 1 ? "; " : "", input_line_number(import->input), text);
}

void import_skip_title(struct import *import)
{
    import->title_lines++;
    import->last_title_line = input_line_number(import->input);
    if (!import->first_title_line)
        import->first_title_line = import->last_title_line;
}

void import_cut_short(struct import *import)
{
    import->is_cut_short = true;
}

struct error *import_check_depth(const struct import *import, size_t depth)
{
    if (depth <= import->builder->max_depth)
        return NULL;
    return error_new(ERROR_LIMIT,
                     "line %" PRIu64 ": a stack passes the limit of %s frames; raise it with "
                     "--max-depth",
                     input_line_number(import->input),
                     format_count(import->builder->max_depth).text);
}

static void import_deinit(struct import *import)
{
    input_destroy(import->input);
    if (import->builder)
        builder_destroy(import->builder);
    sink_deinit(&import->skip_reasons);
}
DEFINE_AUTO_IN_PLACE(struct import, import_deinit)

struct watch {
    const struct import *import;
    uint64_t size, shown;
};

/** Shows progress, and ends the input as soon as a limit is broken. */
static struct error *watch_import(void *context)
{
    struct watch *watch = context;
    uint64_t offset = input_offset(watch->import->input);
    if (watch->import->options->progress && offset - watch->shown >= PROGRESS_STEP_BYTES) {
        watch->shown = offset;
        watch->import->options->progress(watch->import->options->progress_context,
                                         input_source_offset(watch->import->input), watch->size);
    }
    return builder_check(watch->import->builder);
}

static void skip_title(struct import *import, size_t bytes)
{
    uint64_t end = input_offset(import->input) + bytes;
    struct slice line;
    while (input_offset(import->input) < end && input_line(import->input, &line))
        if (slice_trim(line).length)
            import_skip_title(import);
}

/** The importer to run, and the one that the content suggests, which may be null. */
struct choice {
    const struct importer *importer, *suggested;
    enum confidence confidence;
};

static struct error *choose_importer(struct import *import, const char *format, struct choice *out)
{
    const struct importer *named = NULL;
    if (format)
        TRY(detect_by_name(format, &named));
    pasted_text_clean(import);
    struct slice head = input_peek(import->input, DETECT_HEAD_BYTES);
    TRY(input_error(import->input));
    if (!slice_trim(head).length && head.length < DETECT_HEAD_BYTES)
        return error_new(ERROR_BAD_INPUT, "%s; check the command that wrote it",
                         input_is_cut_short(import->input) ? "the file is cut short before any data"
                                                           : "the file is empty");
    // "--from perf" has always covered a perf.data too.
    if (named && strcmp(named->name, "perf") == 0 && importers[0]->sniff(head))
        named = importers[0];
    struct detection found = detect_format(head, named);
    enum confidence needed =
        import->options->is_stored || named ? CONFIDENCE_DOUBTFUL : CONFIDENCE_WEAK;
    bool may_be_foreign = found.confidence < CONFIDENCE_SIGNATURE && !import->options->is_stored;
    const char *foreign = may_be_foreign ? foreign_by_signature(head) : NULL;
    out->suggested = found.importer ?: detect_format(head, NULL).importer;
    if (foreign)
        return error_new(ERROR_BAD_INPUT, "%s", foreign);
    if (!named && found.confidence <= CONFIDENCE_WEAK && head.length >= DETECT_HEAD_BYTES) {
        TRY(detect_beyond_head(import->input, &found));
        out->suggested = found.importer;
    }
    if (found.confidence < needed && !named)
        return detect_failure(input_peek(import->input, DETECT_HEAD_BYTES));
    out->importer = found.importer ?: named;
    out->confidence = found.confidence;
    skip_title(import, found.title_bytes);
    return NULL;
}

static bool has_weight(const struct profile *profile)
{
    for (metric_id metric = 0; metric < profile->metric_count; metric++)
        for (uint32_t i = 0; i < profile->samples.count; i++)
            if (profile->samples.weight[metric][i])
                return true;
    return false;
}

static bool has_rows(const struct profile *profile)
{
    return profile->samples.count || profile->spans.count || profile->tallies.count ||
           profile->edges.count;
}

/** A profile with no rows is valid only if the input was whole, readable and of its format. */
static struct error *explain_emptiness(struct import *import, struct choice choice)
{
    const char *name = choice.importer->name;
    if (import->skipped_lines > import->is_cut_short)
        return error_new(ERROR_BAD_INPUT, "nothing can be read as %s: %.*s", name,
                         SLICE_ARGS(sink_contents(&import->skip_reasons)));
    if (import->is_cut_short)
        return error_new(ERROR_BAD_INPUT,
                         "this %s file is cut short before its first sample; copy or save it again",
                         name);
    if (choice.suggested != choice.importer)
        return error_new(ERROR_BAD_INPUT, "nothing can be read as %s", name);
    return NULL;
}

/** A format that was only detected must prove itself on the whole file. */
static struct error *check_claim(const struct import *import, struct choice choice)
{
    const char *name = choice.importer->name;
    uint64_t lines = input_line_number(import->input) - import->blank_lines;
    bool is_certain = choice.confidence >= CONFIDENCE_CERTAIN;
    uint64_t titles =
        !is_certain && import->title_lines > MAX_TITLE_LINES ? import->title_lines : 0;
    uint64_t unread = import->skipped_lines + titles;
    if (unread > lines - unread - (import->title_lines - titles))
        return error_new(
            ERROR_BAD_INPUT,
            "this is not a profile in a known format: as %s, %s of its %s lines cannot be "
            "read%s%.*s; --from %s reads the rest",
            name, format_count((int64_t)unread).text, format_count((int64_t)lines).text,
            import->skipped_lines ? ", such as " : "",
            SLICE_ARGS(sink_contents(&import->skip_reasons)), name);
    if (!has_rows(import->builder->profile) &&
        (!is_certain || import->title_lines > MAX_TITLE_LINES))
        return error_new(
            ERROR_BAD_INPUT,
            "this is not a profile in a known format: it is somewhat like %s, but holds "
            "no samples",
            name);
    return NULL;
}

/** A profile that was converted to our own format already has its warnings. */
static void warn_once(struct profile *profile, const char *warning)
{
    for (size_t i = 0; header_warning(profile, i); i++)
        if (strcmp(header_warning(profile, i), warning) == 0)
            return;
    header_warn(profile, "%s", warning);
}

static void add_warnings(struct import *import)
{
    struct profile *profile = import->builder->profile;
    uint64_t first = import->first_title_line, last = import->last_title_line;
    if (first && first == last)
        header_warn(profile, "skipped line %" PRIu64 ", which is text above the data", first);
    else if (first)
        header_warn(profile,
                    "skipped lines %" PRIu64 " to %" PRIu64 ", which are text above the data",
                    first, last);
    uint64_t skipped = import->skipped_lines;
    if (skipped)
        header_warn(profile, "skipped %s %s that could not be read: %.*s%s",
                    format_count((int64_t)skipped).text, skipped == 1 ? "line" : "lines",
                    SLICE_ARGS(sink_contents(&import->skip_reasons)),
                    skipped > REASONS_SHOWN ? "; and more" : "");
    if (import->is_cut_short) {
        warn_once(profile, "the file is cut short; what came before the cut was kept");
        header_set_flag(profile, "cut_short");
    }
    if (!has_weight(profile))
        warn_once(profile, has_rows(profile) ? "the profile holds no samples"
                                             : "the profile is empty: it holds no samples");
}

static struct error *read_with(struct import *import, struct choice choice)
{
    // A failed input or a broken limit is the cause of whatever the importer then complains of.
    AUTO(error_free) struct error *complaint = choice.importer->read(import);
    TRY(input_error(import->input));
    TRY(builder_check(import->builder));
    import->is_cut_short |= input_is_cut_short(import->input);
    if (!complaint && !has_rows(import->builder->profile))
        complaint = explain_emptiness(import, choice);
    if (!complaint && !import->options->format && !import->options->is_stored)
        complaint = check_claim(import, choice);
    if (complaint && choice.suggested && choice.suggested != choice.importer)
        return error_new(complaint->kind, "%s; it looks like %s, so leave out --from",
                         complaint->message, choice.suggested->name);
    return TAKE(complaint);
}

/** Takes the input. `file` has its size and time. */
static struct error *read_input(struct input *input, const struct stat *file,
                                const struct import_options *options, struct builder **out)
{
    AUTO(import_deinit) struct import import = { .input = input,
                                                 .builder = builder_create(),
                                                 .options = options };
    import.modified = file->st_mtim;
    import.builder->max_depth = options->max_depth;
    import.builder->max_name_bytes = options->max_name_bytes;
    struct watch watch = { &import, (uint64_t)file->st_size, 0 };
    input_watch(input, watch_import, &watch);

    struct choice choice = { 0 };
    TRY(choose_importer(&import, options->format, &choice));
    TRY(read_with(&import, choice));
    add_warnings(&import);
    struct profile *profile = import.builder->profile;
    if (!*header_text(profile, "source_format")) // A converted file still names its first format.
        header_set_text(profile, "source_format", slice_of(choice.importer->name));
    *out = TAKE(import.builder);
    return NULL;
}

static struct error *import_input(struct input *input, const struct stat *file,
                                  const struct import_options *options, struct profile **out)
{
    AUTO(builder_destroy) struct builder *builder = NULL;
    TRY(read_input(input, file, options, &builder));
    return builder_finish(builder, out);
}

#define FAR_FUTURE ((struct timespec){ .tv_sec = INT64_MAX })

struct error *import_fd(int fd, const struct import_options *options, struct profile **out)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        status = (struct stat){ .st_mtim = FAR_FUTURE };
    return import_input(input_from_fd(fd, options->limits), &status, options, out);
}

struct error *import_memory(struct slice bytes, const struct import_options *options,
                            struct profile **out)
{
    struct stat status = { .st_size = (off_t)bytes.length, .st_mtim = FAR_FUTURE };
    return import_input(input_from_memory(bytes, options->limits), &status, options, out);
}

struct error *import_unfinished(struct slice bytes, const struct import_options *options,
                                struct builder **out)
{
    struct stat status = { .st_size = (off_t)bytes.length, .st_mtim = FAR_FUTURE };
    TRY(read_input(input_from_memory(bytes, options->limits), &status, options, out));
    TRY(builder_check(*out));
    return profile_validate((*out)->profile);
}

bool import_needs_programs(int fd)
{
    enum { SIGNATURE_BYTES = 256 };
    off_t start = lseek(fd, 0, SEEK_CUR);
    AUTO(input_destroy) struct input *input = input_from_fd(fd, import_defaults().limits);
    struct slice head = input_peek(input, SIGNATURE_BYTES);
    lseek(fd, start, SEEK_SET);
    for (size_t i = 0; importers[i]; i++)
        if (importers[i]->needs_programs && importers[i]->sniff(head))
            return true;
    return false;
}
