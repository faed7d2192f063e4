#include "import/frame_text.h"

#include <inttypes.h>

#include "fireside/profile/names.h"

char *frame_text_unknown_name(struct frame_text text)
{
    const char *slash = slice_find_last(text.module, "/");
    struct slice module = slash ? slice_between(slash + 1, slice_end(text.module)) : text.module;
    if (!module.length)
        return text.address ? mem_format("0x%" PRIx64, text.address) : mem_strdup("[unknown]");
    if (text.offset)
        return mem_format("%.*s+0x%" PRIx64, SLICE_ARGS(module), text.offset);
    return mem_format(*module.at == '[' ? "%.*s" : "[%.*s]", SLICE_ARGS(module));
}

frame_id frame_text_intern(struct builder *builder, struct frame_text text)
{
    struct slice whole = text.name;
    bool is_script = name_split_jit(&text.name, &text.file, &text.line);
    AUTO(free) char *path = is_script ? name_jit_path(whole) : NULL;
    text.file = path ? slice_of(path) : text.file;
    AUTO(free) char *made_up = text.name.length ? NULL : frame_text_unknown_name(text);
    struct function_row function = {
        .name = builder_string(builder, made_up ? slice_of(made_up) : text.name),
        .module = builder_module(builder, text.module, SLICE("")),
        .file = is_script ? builder_string(builder, text.file) : 0,
        .line = is_script ? text.line : 0,
        .flags = text.flags | (made_up ? FUNCTION_UNKNOWN : 0) | (is_script ? FUNCTION_JIT : 0),
    };
    struct frame_row frame = {
        .function = builder_function(builder, function),
        .address = text.address,
        .offset = made_up || text.offset > UINT32_MAX ? 0 : (uint32_t)text.offset,
        .file = builder_string(builder, text.file),
        .line = text.line,
        .inlined = text.inlined,
    };
    return builder_frame(builder, frame);
}

frame_id frame_text_label(struct builder *builder, struct slice name)
{
    return frame_text_intern(builder,
                             (struct frame_text){ .name = name, .flags = FUNCTION_SYNTHETIC });
}

struct error *frame_list_extend(struct import *import, const frame_list *leaf_first,
                                stack_id *stack)
{
    TRY(import_check_depth(import, leaf_first->count));
    for (size_t i = leaf_first->count; i--;)
        *stack = builder_stack(import->builder, *stack, leaf_first->at[i]);
    return NULL;
}

static bool is_inlined_chain(const struct profile *profile, function_id function)
{
    const char *name = profile_function_name(profile, function);
    return profile->functions.flags[function] & FUNCTION_JIT && strstr(name, "->") &&
           !strstr(name, "operator->");
}

static stack_id push_inlined_chain(struct builder *builder, stack_id stack, frame_id frame)
{
    const struct profile *profile = builder->profile;
    function_id whole = profile->frames.function[frame];
    AUTO(free) char *names = mem_strdup(profile_function_name(profile, whole));
    for (const char *name = names, *arrow; name; name = arrow ? arrow + strlen("->") : NULL) {
        arrow = strstr(name, "->");
        struct function_row function = {
            .name = builder_string(builder, slice_between(name, arrow ?: strchr(name, '\0'))),
            .module = profile->functions.module[whole],
            .flags = FUNCTION_JIT,
        };
        struct frame_row row = { builder_function(builder, function),
                                 profile->frames.address[frame], .inlined = name != names };
        stack = builder_stack(builder, stack, builder_frame(builder, row));
    }
    return stack;
}

void frames_split_inlined_jit(struct builder *builder)
{
    struct profile *profile = builder->profile;
    AUTO(free) bool *is_chain = NEW_ARRAY(bool, profile->functions.count);
    bool has_chains = false;
    for (function_id function = 1; function < profile->functions.count; function++)
        has_chains |= is_chain[function] = is_inlined_chain(profile, function);
    if (!has_chains)
        return;
    stack_id count = profile->stacks.count;
    AUTO(free) stack_id *split = NEW_ARRAY(stack_id, count);
    for (stack_id stack = 1; stack < count; stack++) {
        frame_id frame = profile->stacks.frame[stack];
        split[stack] = (is_chain[profile->frames.function[frame]]
                            ? push_inlined_chain
                            : builder_stack)(builder, split[profile->stacks.parent[stack]], frame);
    }
    for (uint32_t row = 0; row < profile->samples.count; row++)
        profile->samples.stack[row] = split[profile->samples.stack[row]];
}

void functions_adopt_files(struct profile *profile)
{
    for (frame_id frame = 1; frame < profile->frames.count; frame++) {
        string_id *file = &profile->functions.file[profile->frames.function[frame]];
        if (!*file)
            *file = profile->frames.file[frame];
    }
}

bool frame_take_offset(struct slice *text, const char *mark, uint64_t *offset)
{
    const char *found = slice_find_last(*text, mark);
    if (!found || found == text->at)
        return false;
    struct slice digits = slice_between(found + strlen(mark), slice_end(*text));
    uint64_t value;
    bool is_hex = slice_starts_with(digits, "0x");
    if (!(is_hex ? slice_take_hex : slice_take_decimal)(&digits, &value) || digits.length)
        return false;
    *text = slice_between(text->at, found);
    *offset = value;
    return true;
}

bool frame_take_brackets(struct slice *text, struct slice *inside)
{
    if (!slice_ends_with(*text, ")"))
        return false;
    size_t depth = 0;
    for (size_t i = text->length; i--;) {
        depth += text->at[i] == ')';
        if (text->at[i] != '(' || --depth)
            continue;
        if (i && !char_is_space(text->at[i - 1]))
            return false;
        *inside = slice_between(text->at + i + 1, slice_end(*text) - 1);
        *text = slice_trim_end(slice_head(*text, i));
        return true;
    }
    return false;
}

void frame_read_source(struct frame_text *frame, struct slice text)
{
    uint64_t line = 0, column;
    frame_take_offset(&text, ",", &column);
    frame_take_offset(&text, ":", &line);
    if (!slice_is(text, "??") && !slice_is(text, "???")) {
        frame->file = text;
        frame->line = line > UINT32_MAX ? 0 : (uint32_t)line;
    }
}
