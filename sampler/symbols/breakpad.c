#include "symbols/breakpad.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binary/sorted.h"
#include "fireside/base/map.h"
#include "fireside/profile/names.h"

enum { MAX_INLINE_DEPTH = 256 };

/** A FUNC record, or a PUBLIC one, which has no size. Its other records wait until they are wanted.
 */
struct function {
    uint64_t start, size;
    const char *name;
    struct slice records;
};

struct breakpad {
    char *text; // Each line ends in a NUL.
    VEC(struct function) functions;
    struct map files, origins; // From a number to its text.
    struct map names;          // From the address of a signature to the name in it.
    string_list strings;
};

static struct slice without_bom(struct slice text)
{
    slice_take_prefix(&text, "\xef\xbb\xbf");
    return text;
}

static bool is_id(struct slice word)
{
    size_t digits = 0;
    while (digits < word.length && isxdigit((uint8_t)word.at[digits]))
        digits++;
    return digits && digits == word.length;
}

bool breakpad_identify(int fd, char **build_id, char **module_name)
{
    char head[4096];
    ssize_t length = pread(fd, head, sizeof head, 0);
    struct slice text = without_bom((struct slice){ head, (size_t)MAX(length, 0) });
    struct slice line = slice_take_until(&text, '\n'); // "MODULE system processor id name"
    if (!slice_take_prefix(&line, "MODULE "))
        return false;
    slice_take_word(&line);
    slice_take_word(&line);
    struct slice id = slice_take_word(&line), name = slice_trim(line);
    if (!is_id(id))
        return false;
    while (slice_take_prefix(&text, "INFO ")) {
        line = slice_take_until(&text, '\n');
        bool is_code_id = slice_is(slice_take_word(&line), "CODE_ID");
        struct slice whole = slice_take_word(&line);
        id = is_code_id && is_id(whole) ? whole : id;
    }
    *build_id = mem_strndup(id.at, id.length);
    for (char *digit = *build_id; *digit; digit++)
        *digit = (char)tolower((uint8_t)*digit);
    *module_name = mem_strndup(name.at, name.length);
    return true;
}

static bool take_hex(struct slice *line, uint64_t *value)
{
    struct slice word = slice_take_word(line);
    return slice_take_hex(&word, value) && !word.length;
}

static bool take_decimal(struct slice *line, uint64_t *value)
{
    struct slice word = slice_take_word(line);
    bool is_negative = slice_take_prefix(&word, "-"); // Some writers give -1 for "unknown".
    bool is_number = slice_take_decimal(&word, value) && !word.length;
    *value = is_negative ? 0 : *value;
    return is_number;
}

static bool read_numbered(struct map *texts, struct slice line)
{
    uint64_t number = 0;
    if (!take_decimal(&line, &number))
        return false;
    *map_slot(texts, number) = (uintptr_t)slice_trim_start(line).at;
    return true;
}

static bool read_function(struct breakpad *symbols, struct slice line, bool has_size)
{
    struct function function = { .records = { slice_end(line), 0 } };
    slice_take_prefix(&line, "m "); // The linker has merged it with others.
    if (!take_hex(&line, &function.start) || (has_size && !take_hex(&line, &function.size)) ||
        !take_hex(&line, &(uint64_t){ 0 }))
        return false;
    function.name = slice_trim_start(line).at;
    if (function.size || !has_size)
        vec_push(&symbols->functions, function);
    return true;
}

static bool read_record(struct breakpad *symbols, struct slice line)
{
    if (slice_take_prefix(&line, "FILE "))
        return read_numbered(&symbols->files, line);
    if (slice_take_prefix(&line, "INLINE_ORIGIN "))
        return read_numbered(&symbols->origins, line);
    if (slice_take_prefix(&line, "FUNC "))
        return read_function(symbols, line, true);
    if (slice_take_prefix(&line, "PUBLIC "))
        return read_function(symbols, line, false);
    struct slice rest = line;
    if (!slice_starts_with(line, "INLINE ") && !take_hex(&rest, &(uint64_t){ 0 }))
        return !line.length || isupper((uint8_t)*line.at); // MODULE, INFO, STACK and those to come.
    if (symbols->functions.count)
        vec_last(&symbols->functions).records =
            slice_between(vec_last(&symbols->functions).records.at, slice_end(line));
    return symbols->functions.count;
}

static int compare_functions(const void *first, const void *second)
{
    const struct function *a = first, *b = second;
    return COMPARE(a->start, b->start) ?: COMPARE(b->size, a->size) ?: COMPARE(a->name, b->name);
}

/** A PUBLIC record inside a function must not hide the rest of it. */
static void sort_functions(struct breakpad *symbols)
{
    vec_sort(&symbols->functions, compare_functions);
    size_t kept = 0;
    vec_each (function, &symbols->functions) {
        const struct function *last = kept ? &symbols->functions.at[kept - 1] : NULL;
        if (!last || (function->start != last->start &&
                      (function->size || function->start - last->start >= last->size)))
            symbols->functions.at[kept++] = *function;
    }
    symbols->functions.count = kept;
}

struct error *breakpad_read(int fd, struct breakpad **out)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_from_errno("cannot read it");
    AUTO(breakpad_destroy) struct breakpad *symbols = NEW(struct breakpad);
    size_t size = 0;
    symbols->text = mem_alloc((size_t)status.st_size + 1, 1);
    for (ssize_t count;
         (count = pread(fd, symbols->text + size, (size_t)status.st_size - size, (off_t)size));
         size += (size_t)count)
        if (count < 0)
            return error_from_errno("cannot read it");
    size_t number = 1;
    for (struct slice rest = without_bom((struct slice){ symbols->text, size }); rest.length;
         number++) {
        struct slice line = slice_trim_end(slice_take_until(&rest, '\n'));
        *(char *)slice_end(line) = '\0';
        if (!read_record(symbols, line))
            return error_new(ERROR_BAD_INPUT, "line %zu is not a Breakpad record", number);
    }
    sort_functions(symbols);
    *out = TAKE(symbols);
    return NULL;
}

void breakpad_destroy(struct breakpad *symbols)
{
    if (!symbols)
        return;
    free(symbols->text);
    vec_deinit(&symbols->functions);
    map_deinit(&symbols->files);
    map_deinit(&symbols->origins);
    map_deinit(&symbols->names);
    string_list_deinit(&symbols->strings);
    free(symbols);
}

static const char *text_of(const struct map *texts, uint64_t number)
{
    const uint64_t *text = map_find(texts, number);
    return text ? (const char *)(uintptr_t)*text : "";
}

static const char *keep(struct breakpad *symbols, char *text)
{
    vec_push(&symbols->strings, text);
    return text;
}

/** A record has the signature, and the name comes before its parameters. */
static struct source_function function_named(struct breakpad *symbols, const char *text)
{
    uint64_t *index = map_slot(&symbols->names, (uintptr_t)text);
    if (!*index) {
        const char *signature = keep(symbols, name_demangle_signature(text));
        *index = symbols->strings.count;
        struct slice name = name_without_parameters(slice_of(signature));
        keep(symbols, mem_strndup(name.at, name.length));
    }
    return (struct source_function){ .name = symbols->strings.at[*index],
                                     .file = "",
                                     .signature = symbols->strings.at[*index - 1] };
}

/** "DEPTH CALL_LINE CALL_FILE ORIGIN", then pairs of address and size. A caller's comes first. */
static void read_inline(struct breakpad *symbols, struct slice record, uint64_t offset,
                        position_list *out)
{
    uint64_t depth = 0, line = 0, file = 0, origin = 0, start, size;
    if (!take_decimal(&record, &depth) || depth != out->count - 1 || depth > MAX_INLINE_DEPTH ||
        !take_decimal(&record, &line) || !take_decimal(&record, &file) ||
        !take_decimal(&record, &origin))
        return;
    while (take_hex(&record, &start) && take_hex(&record, &size)) {
        if (offset - start < size) {
            vec_last(out).file = text_of(&symbols->files, file);
            vec_last(out).line = (uint32_t)line;
            vec_push(out,
                     (struct source_position){
                         function_named(symbols, text_of(&symbols->origins, origin)), .file = "" });
            return;
        }
    }
}

bool breakpad_positions(struct breakpad *symbols, uint64_t offset, position_list *out,
                        uint64_t *start)
{
    size_t past = count_starting_by(symbols->functions.at, symbols->functions.count,
                                    sizeof(struct function), offset);
    const struct function *function = past ? &symbols->functions.at[past - 1] : NULL;
    if (!function || (function->size && offset - function->start >= function->size))
        return false;
    *start = function->start;
    vec_push(out, (struct source_position){ function_named(symbols, function->name), .file = "" });
    struct source_position innermost = { .file = "" };
    for (struct slice rest = function->records; rest.length;) {
        struct slice record = slice_trim_start(slice_take_until(&rest, '\0'));
        uint64_t first, size, line = 0, file = 0;
        if (slice_take_prefix(&record, "INLINE ")) {
            read_inline(symbols, record, offset, out);
        } else if (take_hex(&record, &first) && take_hex(&record, &size) && offset - first < size &&
                   take_decimal(&record, &line) && take_decimal(&record, &file)) {
            innermost.file = text_of(&symbols->files, file);
            innermost.line = (uint32_t)line;
        }
    }
    vec_last(out).file = innermost.file;
    vec_last(out).line = innermost.line;
    return true;
}
