// Adds the source lines around the hot code to the profile.
#include <unistd.h>

#include "fireside/base/units.h"
#include "symbols/locations.h"

enum {
    LARGEST_FILE = 16 << 20,
    LONGEST_LINE = 400,
    MAX_LINES = 20000,
    CONTEXT_LINES = 5,
    // A function is shown from its head to its closing brace, unless they are further than this.
    FURTHEST_HEAD = 80,
    FURTHEST_BRACE = 40,
    MAX_WARNINGS = 5,
};

struct line_range {
    uint32_t first, last;
    bool to_closing_brace;
};

struct source_file {
    string_id path;
    uint64_t hits;
    const struct module *module; // Null for a script, and for Breakpad's symbols.
    VEC(struct line_range) ranges;
};

struct excerpts {
    struct builder *builder;
    VEC(struct source_file) files;
    struct map file_of_path; // To an index plus 1.
    size_t line_count, warning_count;
    uint32_t earlier_count; // Of lines that a profile had before it was named again.
};

static struct source_file *file_at(struct excerpts *excerpts, string_id path,
                                   const struct module *module)
{
    uint64_t *slot = map_slot(&excerpts->file_of_path, path);
    if (!*slot) {
        vec_push(&excerpts->files, (struct source_file){ .path = path, .module = module });
        *slot = excerpts->files.count;
    }
    return &excerpts->files.at[*slot - 1];
}

static void want_frame(struct excerpts *excerpts, const struct module *module, frame_id frame,
                       uint64_t hits)
{
    const struct profile *profile = excerpts->builder->profile;
    string_id path = profile->frames.file[frame];
    uint32_t line = profile->frames.line[frame];
    if (!path || !line)
        return;
    struct source_file *file = file_at(excerpts, path, module);
    file->hits += hits;
    function_id function = profile->frames.function[frame];
    uint32_t head =
        profile->functions.file[function] == path ? profile->functions.line[function] : 0;
    bool near_head = head && head <= line && line - head <= FURTHEST_HEAD;
    uint32_t first = near_head ? head - 1 : line - MIN(line, CONTEXT_LINES);
    vec_push(&file->ranges, (struct line_range){ first, line, true });
    if (head && !near_head)
        vec_push(&file->ranges, (struct line_range){ head, head, false });
}

static void want_hot_functions(struct excerpts *excerpts, const struct locations *locations)
{
    const struct profile *profile = locations->builder->profile;
    AUTO(free) uint64_t *hits = NEW_ARRAY(uint64_t, profile->functions.count);
    vec_each (location, &locations->all)
        for (uint32_t level = 0; level < location->frame_count; level++)
            hits[profile->frames.function[locations->frames.at[location->first_frame + level]]] +=
                location->total_hits;
    vec_each (location, &locations->all) {
        for (uint32_t level = 0; location->has_source && level < location->frame_count; level++) {
            frame_id frame = locations->frames.at[location->first_frame + level];
            function_id function = profile->frames.function[frame];
            if ((hits[function] && hits_are_notable(locations, hits[function])) ||
                map_find(&locations->wanted_functions, function))
                want_frame(excerpts, location->module, frame, location->self_hits);
        }
    }
}

static void want_instruction_lines(struct excerpts *excerpts)
{
    const struct instruction_table *instructions = &excerpts->builder->profile->instructions;
    for (uint32_t i = 0; i < instructions->count; i++) {
        const uint64_t *slot = map_find(&excerpts->file_of_path, instructions->file[i]);
        uint32_t line = instructions->line[i];
        if (slot && line)
            vec_push(&excerpts->files.at[*slot - 1].ranges,
                     (struct line_range){ line, line, false });
    }
}

static void warn(struct excerpts *excerpts, const char *path, const char *problem)
{
    if (excerpts->warning_count++ < MAX_WARNINGS)
        header_warn(excerpts->builder->profile, "%s %s.", path, problem);
}

static bool is_newer(struct timespec a, struct timespec b)
{
    return (COMPARE(a.tv_sec, b.tv_sec) ?: COMPARE(a.tv_nsec, b.tv_nsec)) > 0;
}

/** The text of the file, to free, or null. It is usual for a library's source to be missing. */
static char *read_source(struct excerpts *excerpts, const struct source_file *file)
{
    const char *path = profile_text(excerpts->builder->profile, file->path);
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if (!S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE) {
        AUTO(free) char *problem =
            mem_format("is not a regular file of at most %s, so its source was left out",
                       format_bytes(LARGEST_FILE).text);
        warn(excerpts, path, problem);
        return NULL;
    }
    AUTO(close) int fd = open_regular_file(path);
    AUTO(free) char *text = mem_zalloc((size_t)status.st_size + 1, 1);
    ssize_t length = read(fd, text, (size_t)status.st_size);
    if (length < 0 || strlen(text) < (size_t)length) {
        warn(excerpts, path, "cannot be read as text, so its source was left out");
        return NULL;
    }
    if (file->module && is_newer(status.st_mtim, file->module->image->status.st_mtim)) {
        AUTO(free) char *problem =
            mem_format("is newer than %s, so its lines may not match; rebuild and record again",
                       path_basename(file->module->path));
        warn(excerpts, path, problem);
    }
    return TAKE(text);
}

typedef VEC(struct slice) line_list;

/** Lines count from 1. */
static size_t last_line_of(struct line_range range, const line_list *lines, bool has_braces)
{
    if (!range.to_closing_brace)
        return range.last;
    for (size_t line = range.last;
         has_braces && line < MIN(lines->count, range.last + FURTHEST_BRACE); line++)
        if (slice_starts_with(lines->at[line], "}"))
            return line;
    return range.last + CONTEXT_LINES;
}

static void write_file(struct excerpts *excerpts, const struct source_file *file)
{
    AUTO(free) char *text = read_source(excerpts, file);
    if (!text)
        return;
    AUTO(vec_deinit) line_list lines = { 0 };
    vec_push(&lines, SLICE(""));
    for (struct slice rest = slice_of(text); rest.length;)
        vec_push(&lines, slice_take_until(&rest, '\n'));

    bool has_braces =
        !slice_ends_with(profile_slice(excerpts->builder->profile, file->path), ".py");
    AUTO(free) bool *wanted = NEW_ARRAY(bool, lines.count);
    vec_each (range, &file->ranges) {
        size_t last = MIN(last_line_of(*range, &lines, has_braces), lines.count - 1);
        for (size_t line = range->first; line <= last; line++)
            wanted[line] = true;
    }
    const struct source_table *held = &excerpts->builder->profile->sources;
    for (uint32_t row = 0; row < excerpts->earlier_count; row++)
        if (held->file[row] == file->path && held->line[row] < lines.count)
            wanted[held->line[row]] = false;
    for (size_t line = 1; line < lines.count; line++) {
        if (!wanted[line])
            continue;
        struct slice shown = slice_head(slice_trim_end(lines.at[line]), LONGEST_LINE);
        builder_source_line(excerpts->builder, file->path, (uint32_t)line, shown);
        excerpts->line_count++;
    }
}

static int compare_files(const void *first, const void *second)
{
    const struct source_file *a = first, *b = second;
    return COMPARE(b->hits, a->hits) ?: COMPARE(a->path, b->path);
}

void add_source_excerpts(const struct locations *locations)
{
    struct excerpts excerpts = { .builder = locations->builder,
                                 .earlier_count = locations->builder->profile->sources.count };
    want_hot_functions(&excerpts, locations);
    want_instruction_lines(&excerpts);
    vec_sort(&excerpts.files, compare_files);
    vec_each (file, &excerpts.files) {
        if (excerpts.line_count < MAX_LINES)
            write_file(&excerpts, file);
        vec_deinit(&file->ranges);
    }
    if (excerpts.warning_count > MAX_WARNINGS)
        header_warn(locations->builder->profile,
                    "%zu more source files were left out or are newer than their binary.",
                    excerpts.warning_count - MAX_WARNINGS);
    vec_deinit(&excerpts.files);
    map_deinit(&excerpts.file_of_path);
}
