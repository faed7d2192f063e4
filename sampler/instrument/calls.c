// Exact call counts from a program built with -finstrument-functions. A library that this binary
// carries is preloaded into the program, and counts in memory that outlives it.
#include "capture/source.h"
#include "fireside/base/units.h"
#include "instrument/calls_protocol.h"
#include "instrument/preloading.h"

CARRY_LIBRARY(calls_library);

struct call_counter {
    struct shared_file library, tables;
};

static struct error *prepare(void *state, struct capture_plan *plan)
{
    struct call_counter *counter = state;
    if (!plan->options->counts_all_calls)
        return NULL;
    TRY(shared_file_init(&counter->tables, "fireside-counts", sizeof(struct call_tables)));
    vec_push(&plan->environment, mem_format(CALLS_VARIABLE "=%s", counter->tables.path));
    return preload_library(&counter->library, CALLS_LIBRARY_NAME, CARRIED(calls_library),
                           &plan->environment);
}

struct collection {
    const struct call_tables *tables;
    struct row_builder *rows;
    struct map chain_of_address; // To an index in `chains`, plus 1.
    VEC(function_list) chains;
};

/** The functions at the address, outermost first; none if it is in no file. */
static function_list functions_at(struct collection *collection, code_address address)
{
    uint64_t *slot = map_slot(&collection->chain_of_address, address);
    if (!*slot) {
        function_list chain = { 0 };
        binary_id id = code_address_binary(address);
        if (id && id <= CALLS_MAX_FILES) {
            const struct call_file *file = &collection->tables->files[id - 1];
            AUTO(free) char *path = mem_strndup(file->path, sizeof file->path);
            symbolizer_functions_in_file(collection->rows->symbolizer, path,
                                         code_address_make(0, address), &chain);
        }
        vec_push(&collection->chains, chain);
        *slot = collection->chains.count;
    }
    return collection->chains.at[*slot - 1];
}

/** The hook runs for inlined calls too, and then the caller is what the function is inlined in. */
static void resolve(struct collection *collection, const struct call_row *row, function_id *caller,
                    function_id *callee)
{
    function_list announced = functions_at(collection, row->function);
    function_list around = functions_at(collection, row->hook_site);
    function_list calling = functions_at(collection, row->call_site);
    const string_id *name = collection->rows->builder->profile->functions.name;
    *callee = announced.count ? announced.at[0] : 0;
    *caller = around.count ? vec_last(&around) : 0;
    for (size_t level = around.count; level-- > 0;) {
        if (name[around.at[level]] != name[*callee])
            continue;
        *callee = around.at[level]; // The row that samples use, though its address be elsewhere.
        *caller = level ? around.at[level - 1] : calling.count ? vec_last(&calling) : 0;
        return;
    }
}

static void add_row(struct collection *collection, struct call_row row)
{
    function_id caller = 0, callee = 0;
    if (row.count && row.count <= PROFILE_MAX_VALUE / CALLS_MAX_BLOCKS)
        resolve(collection, &row, &caller, &callee);
    if (callee)
        row_builder_count_calls(collection->rows, caller, callee, (int64_t)row.count);
}

/** The counts are read once, when the program has ended. */
static void drain(void *state, struct row_builder *rows, int64_t end_ns)
{
    const struct call_tables *tables = ((struct call_counter *)state)->tables.bytes;
    if (!tables || !end_ns)
        return;
    struct collection collection = { .tables = tables, .rows = rows };
    for (size_t block = 0; block < MIN(tables->block_count, CALLS_MAX_BLOCKS); block++)
        for (size_t row = 0; row < CALLS_BLOCK_ROWS; row++)
            add_row(&collection, tables->blocks[block][row]);
    vec_each (chain, &collection.chains)
        vec_deinit(chain);
    vec_deinit(&collection.chains);
    map_deinit(&collection.chain_of_address);
    if (tables->uncounted)
        header_warn(rows->builder->profile, "%s calls were not counted, as the tables were full.",
                    format_count((int64_t)tables->uncounted).text);
    if (!rows->status->calls)
        header_warn(rows->builder->profile,
                    "no calls were counted; build the program with -finstrument-functions and "
                    "without -static, or name functions with --calls=FUNC,...");
}

static void deinit(void *state)
{
    struct call_counter *counter = state;
    shared_file_deinit(&counter->library);
    shared_file_deinit(&counter->tables);
}

const struct capture_source calls_source = {
    .state_bytes = sizeof(struct call_counter),
    .prepare = prepare,
    .drain = drain,
    .deinit = deinit,
};
