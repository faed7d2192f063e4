// Names a finished profile: its frames are described again, and all that refers to them is copied.
#include "fireside/symbolize.h"

#include <inttypes.h>

#include "fireside/base/sink.h"
#include "fireside/profile/rewrite.h"
#include "symbols/late_module.h"
#include "symbols/locations.h"
#include "symbols/python_builtins.h"

enum { HITS_IN_ALL = 1000000 }; // Weights are scaled to this, to choose what is hot.

struct old_frame {
    frame_id next_in_module;
    bool is_caller;
    double self, total;
    frame_id owner; // For an inlined frame, that of the code that it is in.
    bool is_replaced;
    uint32_t first, count; // What it becomes, in `frames`.
};

struct old_module {
    frame_id first_frame;
    bool has_inlined, is_named;
    struct late_module late;
    module_id row;
};

struct renaming {
    const struct profile *old;
    const struct symbolize_options *options;
    symbol_files given;
    struct old_frame *frames;
    struct old_module *modules;
    function_id *functions; // What each has become, or 0 if that is not yet known.
    double total_weight;
    struct locations seen;
    struct symbolize_result *result;
};

static void renaming_deinit(struct renaming *renaming)
{
    for (module_id module = 0; module < renaming->old->modules.count; module++)
        late_module_close(&renaming->modules[module].late);
    symbol_files_deinit(&renaming->given);
    free(renaming->frames);
    free(renaming->modules);
    free(renaming->functions);
    vec_deinit(&renaming->seen.all);
    vec_deinit(&renaming->seen.frames);
    builder_destroy(renaming->seen.builder);
}
DEFINE_AUTO_IN_PLACE(struct renaming, renaming_deinit)

void symbolize_result_deinit(struct symbolize_result *result)
{
    profile_release(result->profile);
    string_list_deinit(&result->named);
    string_list_deinit(&result->problems);
}

static const char *path_of(const struct profile *profile, module_id module)
{
    return profile_text(profile, profile->modules.path[module]);
}

static const char *id_of(const struct profile *profile, module_id module)
{
    return profile_text(profile, profile->modules.build_id[module]);
}

/** Finds how hot each frame is, and which frames belong together. */
static void survey(struct renaming *renaming)
{
    const struct profile *old = renaming->old;
    const struct stack_table *stacks = &old->stacks;
    AUTO(free) double *totals = NEW_ARRAY(double, stacks->count);
    for (uint32_t i = 0; i < old->samples.count; i++) {
        double weight = (double)old->samples.weight[old->default_metric][i];
        totals[old->samples.stack[i]] += weight;
        renaming->total_weight += weight;
    }
    for (stack_id stack = 1; stack < stacks->count; stack++) {
        frame_id frame = stacks->frame[stack], above = stacks->frame[stacks->parent[stack]];
        frame_id owner = old->frames.inlined[frame] ? renaming->frames[above].owner : frame;
        renaming->frames[frame].owner = owner;
        renaming->frames[owner].self += totals[stack];
        renaming->frames[renaming->frames[above].owner].is_caller |=
            owner == frame && !(old->functions.flags[stacks->function[stack]] & FUNCTION_KERNEL);
    }
    for (stack_id stack = stacks->count - 1; stack > 0; stack--) {
        totals[stacks->parent[stack]] += totals[stack];
        renaming->frames[stacks->frame[stack]].total += totals[stack];
    }
    for (frame_id frame = old->frames.count - 1; frame > 0; frame--) {
        struct old_module *module =
            &renaming->modules[old->functions.module[old->frames.function[frame]]];
        module->has_inlined |= old->frames.inlined[frame];
        renaming->frames[frame].next_in_module = module->first_frame;
        module->first_frame = frame;
    }
}

struct candidate {
    frame_id frame;
    uint64_t elf_addr;
    struct description description;
};

/** What the frame would gain: a name or a line, or at least nothing that it has would be lost. */
enum gain { GAIN_LOSS, GAIN_NONE, GAIN_SOME };

static enum gain gain_of(const struct renaming *renaming, const struct old_module *module,
                         const struct candidate *candidate)
{
    const struct profile *old = renaming->old;
    function_id function = old->frames.function[candidate->frame];
    struct slice name = profile_slice(old, old->functions.name[function]);
    const position_list *positions = &candidate->description.positions;
    bool has_line = vec_last(positions).line || positions->count > 1;
    if (old->functions.flags[function] & FUNCTION_UNKNOWN || slice_ends_with(name, BUILTIN_SUFFIX))
        return GAIN_SOME;
    // Stubs and "[signal]" are named from the code, which a debug file lacks.
    if (!has_line || slice_starts_with(name, "[") || slice_ends_with(name, "@plt"))
        return GAIN_LOSS;
    return !module->has_inlined && (!old->frames.line[candidate->frame] || positions->count > 1)
               ? GAIN_SOME
               : GAIN_NONE;
}

static struct framing framing_of(const struct renaming *renaming, function_id function)
{
    const struct profile *old = renaming->old;
    const struct old_module *module = &renaming->modules[old->functions.module[function]];
    uint8_t flags = old->functions.flags[function] &
                    (FUNCTION_INTERPRETER | (module->late.elf ? 0 : FUNCTION_FILE_OFFSETS));
    bool is_builtin =
        slice_ends_with(profile_slice(old, old->functions.name[function]), BUILTIN_SUFFIX);
    return (struct framing){ module->row, flags,
                             .inlined_flags = flags | (is_builtin ? FUNCTION_INTERPRETER : 0) };
}

static uint64_t as_hits(const struct renaming *renaming, double weight)
{
    return weight > 0 ? (uint64_t)(MIN(weight / renaming->total_weight, 1) * HITS_IN_ALL) + 1 : 0;
}

static void replace_frame(struct renaming *renaming, module_id id,
                          const struct candidate *candidate)
{
    const struct profile *old = renaming->old;
    const struct late_module *late = &renaming->modules[id].late;
    struct old_frame *frame = &renaming->frames[candidate->frame];
    function_id function = old->frames.function[candidate->frame];
    struct framing framing = framing_of(renaming, function);
    if (!(late->elf && old->functions.flags[function] &
                           FUNCTION_FILE_OFFSETS)) // Each format keeps its own terms.
        framing.address = old->frames.address[candidate->frame];
    frame->is_replaced = true;
    frame->first = (uint32_t)renaming->seen.frames.count;
    frame->count = (uint32_t)candidate->description.positions.count;
    locations_add_frames(&renaming->seen, &candidate->description, candidate->elf_addr, framing);
    renaming->functions[function] =
        renaming->seen.builder->profile->frames.function[renaming->seen.frames.at[frame->first]];
    bool has_code = !late->breakpad && (!framing.address || framing.address == candidate->elf_addr);
    vec_push(&renaming->seen.all,
             (struct location){ code_address_make(BINARY_FIRST + id % (BINARY_LIMIT - BINARY_FIRST),
                                                  candidate->elf_addr),
                                has_code ? late->elf : NULL, frame->first, frame->count,
                                as_hits(renaming, frame->self), as_hits(renaming, frame->total),
                                .has_source = true });
}

/** A function must have one row, so once a module gains anything, all its frames are replaced. */
static void describe_frames(struct renaming *renaming, module_id id)
{
    struct old_module *module = &renaming->modules[id];
    AUTO(vec_deinit) VEC(struct candidate) candidates = { 0 };
    for (frame_id frame = module->first_frame; frame;
         frame = renaming->frames[frame].next_in_module) {
        struct candidate candidate = { frame, .elf_addr = late_module_address(
                                                  &module->late, renaming->old, frame,
                                                  renaming->frames[frame].is_caller) };
        if (!renaming->old->frames.inlined[frame] && candidate.elf_addr &&
            late_module_describe(&module->late, candidate.elf_addr, &candidate.description)) {
            module->is_named |= gain_of(renaming, module, &candidate) == GAIN_SOME;
            vec_push(&candidates, candidate);
        }
    }
    vec_each (candidate, &candidates) {
        if (module->is_named && gain_of(renaming, module, candidate) != GAIN_LOSS)
            replace_frame(renaming, id, candidate);
        description_deinit(&candidate->description);
    }
}

/** A heap dump has offsets in files and no build ids, so a file that the user names is trusted. */
static const char *assume_build(struct renaming *renaming, module_id id)
{
    const struct profile *old = renaming->old;
    const char *name = path_basename(path_of(old, id));
    function_id function = old->frames.function[renaming->modules[id].first_frame];
    if (renaming->options->is_confined || !(old->functions.flags[function] & FUNCTION_FILE_OFFSETS))
        return "";
    vec_each (file, &renaming->given) {
        if (!file->was_named || strcmp(file->module_name, name) != 0)
            continue;
        vec_push(&renaming->result->problems,
                 mem_format("The profile has no build id for %s, so the names are right only if %s "
                            "is the build that ran.",
                            name, file->path));
        return file->build_id;
    }
    return "";
}

static struct error *name_module(struct renaming *renaming, module_id id)
{
    const struct profile *old = renaming->old;
    const struct symbolize_options *options = renaming->options;
    struct old_module *module = &renaming->modules[id];
    const char *name = path_basename(path_of(old, id));
    const char *build_id = *id_of(old, id) ? id_of(old, id) : assume_build(renaming, id);
    AUTO(close) int given = symbol_files_open(&renaming->given, build_id, ~0U);
    if (!*build_id || !module->first_frame || (module->has_inlined && given < 0))
        return NULL;
    struct debug_search search = { path_of(old, id), 0, options->debuginfod, &renaming->given,
                                   options->is_confined };
    TRY(error_wrap(late_module_open(&module->late, build_id, search), "the symbols of %s", name));
    late_module_find_base(&module->late, old, id);
    describe_frames(renaming, id);
    if (module->is_named)
        vec_push(&renaming->result->named, mem_strdup(name));
    if (module->late.elf && module->late.elf->problem)
        vec_push(&renaming->result->problems,
                 mem_format("Inlined functions are missing from %s: %s.", name,
                            module->late.elf->problem));
    if (module->is_named && !module->late.elf &&
        old->functions.flags[old->frames.function[module->first_frame]] & FUNCTION_FILE_OFFSETS)
        vec_push(
            &renaming->result->problems,
            mem_format("The names in %s are wrong if lld or mold linked it, since the profile has "
                       "file offsets and a .sym file has no segments; give the binary too.",
                       name));
    return NULL;
}

static string_id copy_string(struct renaming *renaming, string_id id)
{
    return builder_string(renaming->seen.builder, profile_slice(renaming->old, id));
}

static function_id copy_function(struct renaming *renaming, function_id id)
{
    const struct function_table *old = &renaming->old->functions;
    struct function_row row = { .module = renaming->modules[old->module[id]].row,
                                .line = old->line[id],
                                .flags = old->flags[id] };
    row.name = copy_string(renaming, old->name[id]);
    row.file = copy_string(renaming, old->file[id]);
    row.signature = copy_string(renaming, old->signature[id]);
    return builder_function(renaming->seen.builder, row);
}

/** One that was only counted, and never sampled, has its address in its name. */
static function_id new_function(struct renaming *renaming, function_id id)
{
    const struct profile *old = renaming->old;
    if (!id || renaming->functions[id])
        return renaming->functions[id];
    struct old_module *module = &renaming->modules[old->functions.module[id]];
    const char *plus = module->is_named && old->functions.flags[id] & FUNCTION_UNKNOWN
                           ? strrchr(profile_function_name(old, id), '+')
                           : NULL;
    struct slice digits = slice_of(plus ? plus + 1 : "");
    AUTO(description_deinit) struct description description = { 0 };
    uint64_t start;
    bool is_named =
        slice_take_hex(&digits, &start) && late_module_describe(&module->late, start, &description);
    return renaming->functions[id] = is_named
                                         ? description_owner(&description, renaming->seen.builder,
                                                             framing_of(renaming, id))
                                         : copy_function(renaming, id);
}

static void copy_other_frames(struct renaming *renaming)
{
    const struct frame_table *old = &renaming->old->frames;
    for (frame_id id = 1; id < old->count; id++) {
        struct old_frame *frame = &renaming->frames[id];
        const struct old_frame *owner = &renaming->frames[frame->owner];
        if (frame->is_replaced ||
            (owner->is_replaced && old->address[id] == old->address[frame->owner]))
            continue;
        struct frame_row row = { copy_function(renaming, old->function[id]), old->address[id],
                                 old->offset[id], .line = old->line[id],
                                 .inlined = old->inlined[id] };
        row.file = copy_string(renaming, old->file[id]);
        frame->first = (uint32_t)renaming->seen.frames.count;
        frame->count = 1;
        vec_push(&renaming->seen.frames, builder_frame(renaming->seen.builder, row));
    }
}

/** Returns what each stack has become, to free. */
static stack_id *copy_stacks(struct renaming *renaming)
{
    const struct stack_table *old = &renaming->old->stacks;
    stack_id *stacks = NEW_ARRAY(stack_id, old->count);
    for (stack_id id = 1; id < old->count; id++) {
        const struct old_frame *frame = &renaming->frames[old->frame[id]];
        stacks[id] = stacks[old->parent[id]];
        for (uint32_t level = 0; level < frame->count; level++)
            stacks[id] = builder_stack(renaming->seen.builder, stacks[id],
                                       renaming->seen.frames.at[frame->first + level]);
    }
    return stacks;
}

static void redirect_column(struct renaming *renaming, const stack_id *stacks,
                            const struct column *column, uint32_t row_count)
{
    uint32_t *cells = *column_data(renaming->seen.builder->profile, column);
    for (uint32_t row = 0; row < row_count; row++) {
        if (column->target == TABLE_STACKS) {
            cells[row] = stacks[cells[row]];
        } else if (column->target == TABLE_FUNCTIONS) {
            cells[row] = new_function(renaming, cells[row]);
        } else if (column->target == TABLE_FRAMES) {
            const struct old_frame *frame = &renaming->frames[cells[row]];
            cells[row] =
                frame->count ? renaming->seen.frames.at[frame->first + frame->count - 1] : 0;
        }
    }
}

/** "call 0x1190 <app+0x1190>" becomes "call 0x1190 <parse>". The caller frees it. */
static char *with_target_named(struct late_module *module, struct slice text)
{
    const char *note = slice_find(text, " <"),
               *number = note ? slice_find(slice_between(text.at, note), " 0x") : NULL;
    struct slice digits = slice_between(number ? number + 1 : slice_end(text), slice_end(text));
    AUTO(description_deinit) struct description target = { 0 };
    uint64_t address;
    if (!slice_take_hex(&digits, &address) || !slice_find(digits, "+0x") ||
        !late_module_describe(module, address, &target))
        return mem_strndup(text.at, text.length);
    AUTO(free) char *offset = address == target.extent.start
                                  ? NULL
                                  : mem_format("+%" PRIu64, address - target.extent.start);
    return mem_format("%.*s <%s%s>", (int)(note - text.at), text.at,
                      target.positions.at[0].function.name, offset ?: "");
}

/** A stripped recording has its hot instructions already, so they need no binary to gain lines. */
static void copy_instructions(struct renaming *renaming)
{
    const struct profile *old = renaming->old;
    struct builder *builder = renaming->seen.builder;
    for (uint32_t i = 0; i < old->instructions.count; i++) {
        function_id function = old->instructions.function[i];
        struct old_module *module = &renaming->modules[old->functions.module[function]];
        struct instruction_row row = { new_function(renaming, function),
                                       old->instructions.address[i],
                                       .line = old->instructions.line[i] };
        struct slice text = profile_slice(old, old->instructions.text[i]);
        AUTO(free) char *named = module->is_named ? with_target_named(&module->late, text) : NULL;
        AUTO(description_deinit) struct description description = { 0 };
        row.text = builder_string(builder, named ? slice_of(named) : text);
        row.file = copy_string(renaming, old->instructions.file[i]);
        if (module->is_named && late_module_describe(&module->late, row.address, &description)) {
            row.file = builder_string(builder, slice_of(vec_last(&description.positions).file));
            row.line = vec_last(&description.positions).line;
        }
        builder_instruction(builder, row);
    }
}

static struct error *finish(struct renaming *renaming)
{
    const struct profile *old = renaming->old;
    struct builder *builder = renaming->seen.builder;
    copy_other_frames(renaming);
    AUTO(free) stack_id *stacks = copy_stacks(renaming);
    for (enum table_id table = TABLE_STACKS + 1; table < TABLE_COUNT; table++)
        for (size_t i = 0; i < profile_tables[table].column_count; i++)
            if (profile_tables[table].columns[i].type == COLUMN_ROW)
                redirect_column(renaming, stacks, &profile_tables[table].columns[i],
                                table_row_count(builder->profile, table));
    copy_instructions(renaming);
    json_decref(builder->profile->header);
    builder->profile->header = json_deep_copy(old->header);
    if (!renaming->options->omits_source && !header_flag(old, "source_omitted")) {
        renaming->seen.stack_count = HITS_IN_ALL;
        add_disassembly(&renaming->seen);
        if (!renaming->options->is_confined)
            add_source_excerpts(&renaming->seen);
    }
    return builder_finish(builder, &renaming->result->profile);
}

static char *explain_mismatch(const struct renaming *renaming, const struct symbol_file *file)
{
    const struct profile *old = renaming->old;
    AUTO(sink_deinit) struct sink wanted = { 0 };
    // The module of its name, or else those that still lack names.
    for (int by_name = true; by_name >= 0 && !wanted.length; by_name--) {
        for (module_id id = 1; id < old->modules.count && wanted.length < 400; id++) {
            bool is_wanted =
                by_name && strcmp(path_basename(path_of(old, id)), file->module_name) == 0;
            for (frame_id frame = renaming->modules[id].first_frame;
                 frame && !by_name && !renaming->modules[id].is_named;
                 frame = renaming->frames[frame].next_in_module)
                is_wanted |= old->functions.flags[old->frames.function[frame]] & FUNCTION_UNKNOWN &&
                             *id_of(old, id);
            if (is_wanted && !(by_name && renaming->modules[id].is_named))
                sink_printf(&wanted, "%s %s %s%s", wanted.length ? "," : ";",
                            path_basename(path_of(old, id)),
                            *id_of(old, id) ? "wants " : "has none in this profile",
                            id_of(old, id));
        }
        if (!file->was_named && !wanted.length)
            return NULL;
    }
    return mem_format("%s was not used: its build id is %s%.*s.", file->path, file->build_id,
                      SLICE_ARGS(wanted.length ? sink_contents(&wanted)
                                               : SLICE(", which no module of this profile has")));
}

struct error *profile_symbolize(const struct profile *profile,
                                const struct symbolize_options *options,
                                struct symbolize_result *out)
{
    unsigned rebuilt = 1U << TABLE_MODULES | 1U << TABLE_FUNCTIONS | 1U << TABLE_FRAMES |
                       1U << TABLE_STACKS | 1U << TABLE_INSTRUCTIONS;
    AUTO(renaming_deinit) struct renaming renaming = {
        profile,
        options,
        .frames = NEW_ARRAY(struct old_frame, profile->frames.count),
        .modules = NEW_ARRAY(struct old_module, profile->modules.count),
        .functions = NEW_ARRAY(function_id, profile->functions.count),
        .seen.builder = rewrite_begin(profile, &(struct rewrite){ .left_out = rebuilt }),
        .result = out,
    };
    for (module_id id = 0; id < profile->modules.count; id++) {
        renaming.modules[id].late.fd = -1;
        renaming.modules[id].row = builder_module(
            renaming.seen.builder, slice_of(path_of(profile, id)), slice_of(id_of(profile, id)));
    }
    vec_each (path, &options->paths)
        TRY(symbol_files_add(&renaming.given, *path));
    if (options->debuginfod && debuginfod_obstacle())
        vec_push(&out->problems, mem_strdup(debuginfod_obstacle()));
    survey(&renaming);
    for (module_id id = 1; id < profile->modules.count; id++)
        TRY(name_module(&renaming, id));
    vec_each (file, &renaming.given) {
        char *problem =
            file->was_used || options->is_confined ? NULL : explain_mismatch(&renaming, file);
        if (problem)
            vec_push(&out->problems, problem);
    }
    return out->named.count ? finish(&renaming) : NULL;
}
