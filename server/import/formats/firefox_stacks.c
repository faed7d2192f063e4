// Follows a Firefox profile's references from stack to frame to function, library and string.
#include <inttypes.h>

#include "import/formats/firefox_tables.h"

// Later versions replace nulls with a column of flags that say which cells count.
enum {
    FRAME_IS_INLINED = 1 << 0,
    FRAME_HAS_ADDRESS = 1 << 1,
    FRAME_HAS_SYMBOL = 1 << 3,
    FUNCTION_HAS_RESOURCE = 1 << 2,
    FUNCTION_HAS_SOURCE = 1 << 3,
    HAS_LINE = 1 << 4,
};

/** The tables in force for one thread. */
struct scope {
    struct builder *builder;
    const struct firefox_table *tables[FIREFOX_TABLE_COUNT];
    struct string_pool *strings;
    firefox_libraries *libraries;
};

static size_t flagged_index(const struct firefox_table *table, enum firefox_column column,
                            size_t row, unsigned flag)
{
    // Without the column every bit is set.
    bool counts = firefox_index(table, CELL_FLAGS, row) & flag;
    return counts ? firefox_index(table, column, row) : FIREFOX_NONE;
}

static uint32_t line_of(const struct firefox_table *table, size_t row)
{
    return line_number((int64_t)flagged_index(table, CELL_LINE, row, HAS_LINE));
}

static bool is_address(struct slice name, uint64_t *address)
{
    return slice_starts_with(name, "0x") && slice_take_hex(&name, address) && !name.length;
}

static frame_id add_frame(const struct scope *scope, struct function_row function,
                          struct frame_row frame)
{
    struct builder *builder = scope->builder;
    const struct profile *profile = builder->profile;
    if (!function.name)
        function.name = builder_string(builder, SLICE("(anonymous)"));
    struct slice name = profile_slice(profile, function.name);
    struct slice path = profile_slice(profile, profile->modules.path[function.module]);
    if (is_address(name, &(uint64_t){ 0 }))
        function.flags |= FUNCTION_UNKNOWN;
    if (slice_is(name, "(root)"))
        function.flags |= FUNCTION_SYNTHETIC;
    if (slice_starts_with(path, "[kernel") || slice_find(path, "vmlinux"))
        function.flags |= FUNCTION_KERNEL;
    frame.function = builder_function(builder, function);
    frame.file = function.file;
    return builder_frame(builder, frame);
}

/** Removes ":123" from the end. */
static bool take_position(struct slice *text, uint32_t *position)
{
    const char *colon = slice_find_last(*text, ":");
    struct slice digits = colon ? slice_between(colon + 1, slice_end(*text)) : SLICE("");
    uint64_t number;
    if (!slice_take_decimal(&digits, &number) || digits.length || number > UINT32_MAX)
        return false;
    *text = slice_between(text->at, colon);
    *position = (uint32_t)number;
    return true;
}

/** Splits "name (in library) + 12" and "name (url:line:column)[source]". Others are labels. */
static struct function_row function_of_location(struct builder *builder, struct slice location)
{
    struct function_row function = { 0 };
    const char *native = slice_find(location, " (in "), *script = slice_find_last(location, " (");
    if (native) {
        struct slice rest = slice_between(native + strlen(" (in "), slice_end(location));
        function.module = builder_module(builder, slice_take_until(&rest, ')'), SLICE(""));
        location = slice_between(location.at, native);
    } else if (script) {
        struct slice url = slice_between(script + strlen(" ("), slice_end(location));
        const char *closing = slice_find_last(url, ")");
        url = slice_between(url.at, closing ? closing : url.at);
        if (take_position(&url, &function.line)) {
            take_position(&url, &function.line);
            function.file = builder_string(builder, url);
            location = slice_between(location.at, script);
        }
    }
    function.name = builder_string(builder, location);
    return function;
}

static int compare_starts(const void *left, const void *right)
{
    const struct firefox_library *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct firefox_library *library = item;
    return address < library->start ? -1 : address >= library->end;
}

/** A frame of Gecko's format is one string. An address gets a name that is the same in every run.
 */
static frame_id gecko_frame(const struct scope *scope, size_t row)
{
    const struct firefox_table *frames = scope->tables[FIREFOX_FRAMES];
    struct slice location =
        string_pool_get(scope->strings, firefox_index(frames, CELL_LOCATION, row));
    struct frame_row frame = { .line = line_of(frames, row) };
    if (!location.length)
        return 0;
    if (!is_address(location, &frame.address))
        return add_frame(scope, function_of_location(scope->builder, location), frame);
    const struct firefox_library *library = NULL;
    if (scope->libraries->count)
        library = bsearch(&frame.address, scope->libraries->at, scope->libraries->count,
                          sizeof *library, compare_address);
    if (library)
        frame.address += library->offset - library->start;
    AUTO(free) char *name = mem_format("0x%" PRIx64, frame.address);
    struct function_row function = { .name = builder_string(scope->builder, slice_of(name)),
                                     .module = library ? library->module : 0 };
    return add_frame(scope, function, frame);
}

static struct function_row processed_function(const struct scope *scope, size_t row, size_t library)
{
    const struct firefox_table *functions = scope->tables[FIREFOX_FUNCTIONS];
    size_t file = firefox_index(functions, CELL_FILE_NAME, row);
    if (file == FIREFOX_NONE)
        file = firefox_index(scope->tables[FIREFOX_SOURCES], CELL_FILE_NAME,
                             flagged_index(functions, CELL_SOURCE, row, FUNCTION_HAS_SOURCE));
    if (library == FIREFOX_NONE)
        library =
            firefox_index(scope->tables[FIREFOX_RESOURCES], CELL_LIBRARY,
                          flagged_index(functions, CELL_RESOURCE, row, FUNCTION_HAS_RESOURCE));
    size_t name = firefox_index(functions, CELL_NAME, row);
    return (struct function_row){
        .name = string_pool_intern(scope->strings, scope->builder, name),
        .module = library < scope->libraries->count ? scope->libraries->at[library].module : 0,
        .file = string_pool_intern(scope->strings, scope->builder, file),
        .line = line_of(functions, row),
    };
}

static frame_id processed_frame(const struct scope *scope, size_t row)
{
    const struct firefox_table *frames = scope->tables[FIREFOX_FRAMES];
    size_t function = firefox_index(frames, CELL_FUNCTION, row);
    if (firefox_index(scope->tables[FIREFOX_FUNCTIONS], CELL_NAME, function) >=
        scope->strings->strings.count)
        return 0;
    struct frame_row frame = { .line = line_of(frames, row) };
    frame.inlined = firefox_rows(frames, CELL_FLAGS)
                        ? firefox_index(frames, CELL_FLAGS, row) & FRAME_IS_INLINED
                        : firefox_cell(frames, CELL_INLINE_DEPTH, row) > 0;
    size_t address = flagged_index(frames, CELL_ADDRESS, row, FRAME_HAS_ADDRESS);
    size_t symbol = firefox_index(scope->tables[FIREFOX_SYMBOLS], CELL_ADDRESS,
                                  flagged_index(frames, CELL_SYMBOL, row, FRAME_HAS_SYMBOL));
    if (address != FIREFOX_NONE) {
        frame.address = address;
        frame.offset = symbol <= address && address - symbol <= UINT32_MAX ? address - symbol : 0;
    }
    size_t library = flagged_index(frames, CELL_LIBRARY, row, FRAME_HAS_ADDRESS);
    return add_frame(scope, processed_function(scope, function, library), frame);
}

static size_t parent_of(const struct firefox_table *stacks, size_t row)
{
    size_t offset = firefox_index(stacks, CELL_PREFIX_OFFSET, row);
    if (offset == FIREFOX_NONE)
        return firefox_index(stacks, CELL_PREFIX, row);
    return !offset ? FIREFOX_NONE : offset <= row ? row - offset : row;
}

static void resolve_stacks(const struct scope *scope, struct firefox_tables *owner,
                           size_t *undefined)
{
    const struct firefox_table *frames = scope->tables[FIREFOX_FRAMES];
    const struct firefox_table *stacks = scope->tables[FIREFOX_STACKS];
    bool is_gecko = firefox_rows(frames, CELL_LOCATION);
    size_t frame_count = firefox_rows(frames, is_gecko ? CELL_LOCATION : CELL_FUNCTION);
    AUTO(free) frame_id *frame_of = NEW_ARRAY(frame_id, frame_count);
    for (size_t row = 0; row < firefox_rows(stacks, CELL_FRAME); row++) {
        size_t index = firefox_index(stacks, CELL_FRAME, row), parent = parent_of(stacks, row);
        if (index < frame_count && !frame_of[index])
            frame_of[index] = is_gecko ? gecko_frame(scope, index) : processed_frame(scope, index);
        frame_id frame = index < frame_count ? frame_of[index] : 0;
        stack_id caller = parent < row ? owner->stacks.at[parent] : 0;
        if (parent >= row && parent != FIREFOX_NONE)
            caller = builder_stack(scope->builder, 0, undefined_frame(scope->builder));
        *undefined += !frame || (parent >= row && parent != FIREFOX_NONE);
        frame = frame ? frame : undefined_frame(scope->builder);
        vec_push(&owner->stacks, builder_stack(scope->builder, caller, frame));
    }
}

static struct scope scope_of(struct firefox_tables *own, struct firefox_tables *shared,
                             struct builder *builder)
{
    struct scope scope = {
        .builder = builder,
        .strings = firefox_strings(own, shared),
        .libraries = own->libraries.count ? &own->libraries : &shared->libraries,
    };
    for (enum firefox_table_id id = 0; id < FIREFOX_TABLE_COUNT; id++)
        scope.tables[id] = own->tables[id] ? own->tables[id] : shared->tables[id];
    // Only Gecko's frames find a library by its address; the others count on their order.
    if (firefox_rows(scope.tables[FIREFOX_FRAMES], CELL_LOCATION))
        vec_sort(scope.libraries, compare_starts);
    return scope;
}

stack_id firefox_stack(struct firefox_tables *thread, struct firefox_tables *shared,
                       struct builder *builder, size_t row, size_t *undefined)
{
    if (row == FIREFOX_NONE)
        return 0;
    struct firefox_tables *owner = thread->tables[FIREFOX_STACKS] ? thread : shared;
    if (owner->stacks.count < firefox_rows(owner->tables[FIREFOX_STACKS], CELL_FRAME)) {
        struct scope scope = scope_of(owner, shared, builder);
        resolve_stacks(&scope, owner, undefined);
    }
    if (row < owner->stacks.count)
        return owner->stacks.at[row];
    ++*undefined;
    return builder_stack(builder, 0, undefined_frame(builder));
}
