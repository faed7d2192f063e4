// A call tree copied from Xcode's Instruments with Edit > Deep Copy. Tabs part the columns, which
// differ by version and instrument, and the spaces before a symbol give its depth:
//   Weight<tab>Self Weight<tab><tab>Symbol Name
//   2.45 s  49.7%<tab>846.00 ms<tab> <tab>  delta()
#include "import/frame_text.h"
#include "import/outline.h"
#include "import/text.h"

enum column { TOTAL, SELF, COUNT, LIBRARY, SOURCE, LINE, SYMBOL, COLUMN_KINDS, OTHER };
enum { MAX_COLUMNS = 32 };

enum dimension { DIMENSION_NONE, DIMENSION_TIME, DIMENSION_CYCLES, DIMENSION_BYTES };

struct unit {
    enum dimension dimension;
    int64_t factor;
};

struct instruments {
    struct import *import;
    struct outline outline;
    char separator; // Early versions export the same table as CSV.
    size_t column_count;
    enum column columns[MAX_COLUMNS];
    bool has_column[COLUMN_KINDS];
    struct unit self_unit; // For a heading such as "Self (ms)".
    process_id process;
};

static bool is_heading(struct slice line)
{
    return slice_find(line, ",,Symbol Name") || slice_find(line, "\tSymbol Name") ||
           slice_find(line, "\tSymbol\u00a0Name");
}

static enum confidence instruments_sniff(struct slice head)
{
    if (!is_heading(head))
        return CONFIDENCE_NONE;
    return slice_find(head, "Self Weight\t") ? CONFIDENCE_CERTAIN : CONFIDENCE_LIKELY;
}

static bool parse_unit(struct slice name, struct unit *out)
{
    static const struct {
        const char *names;
        struct unit unit;
    } units[] = {
        { "cycles cycle c", { DIMENSION_CYCLES, 1 } }, { "Kc kc", { DIMENSION_CYCLES, 1000 } },
        { "Mc", { DIMENSION_CYCLES, 1000000 } },       { "Gc", { DIMENSION_CYCLES, 1000000000 } },
        { "Tc", { DIMENSION_CYCLES, 1000000000000 } }, { "K k", { DIMENSION_NONE, 1000 } },
        { "M", { DIMENSION_NONE, 1000000 } },          { "G", { DIMENSION_NONE, 1000000000 } },
    };
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (text_is_one_of(name, units[i].names)) {
            *out = units[i].unit;
            return true;
        }
    }
    int64_t ns = time_unit_ns(name), factor = ns ?: byte_unit_size(name);
    if (factor)
        *out = (struct unit){ ns ? DIMENSION_TIME : DIMENSION_BYTES, factor };
    return factor;
}

/** "4.93 s  99.9%", "4273.0ms", "693" or "-". `*unit` comes in as the one to assume. */
static bool parse_weight(struct slice cell, struct unit *unit, int64_t *weight)
{
    *weight = 0;
    cell = slice_trim(cell);
    if (!cell.length || slice_is(cell, "-"))
        return true;
    struct slice digits = text_take_number(&cell);
    slice_take_prefix(&cell, "\u00a0");
    slice_take_prefix(&cell, "\u202f");
    struct slice name = slice_take_word(&cell);
    bool has_unit = name.length && !slice_ends_with(name, "%") && !slice_starts_with(cell, " %");
    struct decimal number;
    return (!has_unit || parse_unit(name, unit)) &&
           text_to_decimal(digits, COMMA_IS_THOUSANDS, &number) &&
           decimal_to_weight(number, unit->factor, weight);
}

static enum column column_of(struct slice heading)
{
    if (slice_starts_with(heading, "Symbol"))
        return SYMBOL;
    if (slice_starts_with(heading, "Self") && !slice_find(heading, "%") &&
        !slice_find(heading, "Count"))
        return SELF;
    if (slice_is(heading, "Count") || slice_is(heading, "# Samples"))
        return COUNT;
    if (slice_starts_with(heading, "Library"))
        return LIBRARY;
    if (slice_starts_with(heading, "Source"))
        return SOURCE;
    return slice_starts_with(heading, "Line") ? LINE : OTHER;
}

static void read_heading(struct instruments *reader, struct slice line)
{
    outline_close(&reader->outline, 0);
    memset(reader->has_column, 0, sizeof reader->has_column);
    reader->self_unit = (struct unit){ DIMENSION_NONE, 1 };
    reader->separator = slice_find(line, "\t") ? '\t' : ',';
    for (reader->column_count = 0; line.length && reader->column_count < MAX_COLUMNS;) {
        struct slice heading = slice_trim(slice_take_until(&line, reader->separator)), unit;
        enum column column = reader->column_count ? column_of(heading) : TOTAL;
        if (column != OTHER && reader->has_column[column])
            column = OTHER;
        if (column != OTHER)
            reader->has_column[column] = true;
        if (column == SELF && frame_take_brackets(&heading, &unit))
            parse_unit(unit, &reader->self_unit);
        reader->columns[reader->column_count++] = column;
    }
}

static void add_metrics(struct instruments *reader, enum dimension dimension)
{
    static const struct {
        const char *name, *unit;
        enum metric_basis basis;
    } metrics[] = {
        [DIMENSION_NONE] = { "samples", UNIT_SAMPLES, BASIS_COUNTED },
        [DIMENSION_TIME] = { "time", UNIT_NANOSECONDS, BASIS_SCALED },
        [DIMENSION_CYCLES] = { "cycles", UNIT_COUNT, BASIS_SCALED },
        [DIMENSION_BYTES] = { "bytes", UNIT_BYTES, BASIS_SCALED },
    };
    struct builder *builder = reader->import->builder;
    builder_metric(builder, slice_of(metrics[dimension].name), metrics[dimension].unit,
                   metrics[dimension].basis);
    if (reader->has_column[COUNT])
        builder_metric(builder, SLICE("count"), UNIT_COUNT, BASIS_SCALED);
}

/** A root may be a process, "Safari (412)", and a root or a process's child "Main Thread  0x1c3".
 */
static thread_id read_owner(struct instruments *reader, struct slice symbol, size_t indent)
{
    struct builder *builder = reader->import->builder;
    size_t parents = outline_close(&reader->outline, indent);
    struct slice name = symbol, inside;
    int64_t pid;
    if (!parents)
        reader->process = 0;
    if (!parents && frame_take_brackets(&name, &inside) && text_to_count(inside, &pid)) {
        reader->process = builder_process(builder, pid, name);
        return builder_thread(builder, reader->process, 0, SLICE(""));
    }
    name = symbol;
    struct slice number = text_take_last_word(&name);
    uint64_t tid;
    if (parents == (reader->process != 0) && name.length && slice_starts_with(number, "0x") &&
        slice_take_hex(&number, &tid) && !number.length && tid <= PROFILE_MAX_VALUE)
        return builder_thread(builder, reader->process, (int64_t)tid, name);
    return 0;
}

static frame_id read_frame(struct instruments *reader, const struct slice *cells)
{
    struct frame_text frame = {
        .name = slice_trim(cells[SYMBOL]),
        .module = slice_trim(cells[LIBRARY]),
        .file = slice_trim(cells[SOURCE]),
    };
    int64_t line;
    if (text_to_count(slice_trim(cells[LINE]), &line) && line <= UINT32_MAX)
        frame.line = (uint32_t)line;
    frame.inlined = slice_take_suffix(&frame.name, " [inlined]");
    if (slice_starts_with(frame.name, "0x"))
        frame.flags = FUNCTION_UNKNOWN;
    return frame_text_intern(reader->import->builder, frame);
}

/** In CSV a symbol may hold commas, quoted or not. It is the last column. */
static struct slice take_cell(const struct instruments *reader, struct slice *line, bool is_last)
{
    if (!is_last || reader->separator == '\t')
        return slice_take_until(line, reader->separator);
    if (slice_take_prefix(line, "\""))
        slice_take_suffix(line, "\"");
    return *line;
}

static struct error *read_row(struct instruments *reader, struct slice line)
{
    struct slice cells[OTHER + 1];
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        cells[i] = SLICE("");
    for (size_t i = 0; i < reader->column_count; i++)
        cells[reader->columns[i]] = take_cell(reader, &line, i + 1 == reader->column_count);
    struct outline_row row = {
        .indent = outline_take_indent(&cells[SYMBOL], ""),
        .has_self = reader->has_column[SELF],
    };
    struct unit unit = reader->self_unit, self_unit = unit, count_unit = { DIMENSION_NONE, 1 };
    if (!cells[SYMBOL].length) {
        import_skip_line(reader->import, "expected a symbol, after tabs");
        return NULL;
    }
    bool is_read = parse_weight(cells[TOTAL], &unit, &row.total[0]);
    if (!self_unit.dimension && unit.dimension == DIMENSION_TIME)
        parse_unit(SLICE("ms"), &self_unit); // The oldest versions leave it unsaid.
    if (!is_read || !parse_weight(cells[SELF], &self_unit, &row.self) ||
        !parse_weight(cells[COUNT], &count_unit, &row.total[1])) {
        import_skip_line(reader->import, "expected a weight such as '1.5 ms'");
        return NULL;
    }
    if (!reader->import->builder->profile->metric_count && row.total[0])
        add_metrics(reader, unit.dimension);
    if (!(row.thread = read_owner(reader, slice_trim(cells[SYMBOL]), row.indent)))
        row.frame = read_frame(reader, cells);
    return outline_add(&reader->outline, row);
}

static void instruments_deinit(struct instruments *reader)
{
    outline_deinit(&reader->outline);
}
DEFINE_AUTO_IN_PLACE(struct instruments, instruments_deinit)

static struct error *instruments_read(struct import *import)
{
    AUTO(instruments_deinit) struct instruments reader = {
        .import = import, .outline = { .import = import, .is_rounded = true }
    };
    for (struct slice line; import_line(import, &line);) {
        if (is_heading(line))
            read_heading(&reader, line);
        else if (!reader.column_count)
            import_skip_title(import);
        else
            TRY(read_row(&reader, line));
    }
    if (outline_lacks_rows(&reader.outline))
        import_cut_short(import);
    outline_finish(&reader.outline);
    functions_adopt_files(import->builder->profile);
    return NULL;
}

const struct importer instruments_importer = {
    .name = "instruments",
    .summary = "a call tree copied from Xcode's Instruments with Deep Copy",
    .sniff = instruments_sniff,
    .read = instruments_read,
};
