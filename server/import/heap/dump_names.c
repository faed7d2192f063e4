#include "import/heap/dump_names.h"

#include "import/text.h"

enum { ONLY_PID = 1, START_TAG_BYTES = sizeof "<0000000000001100>" - 1 };

void dump_names_deinit(struct dump_names *names)
{
    string_pool_deinit(&names->symbols);
    map_deinit(&names->symbol_of_address);
    if (names->process)
        saved_processes_destroy(names->process);
    vec_deinit(&names->chain);
}

bool dump_names_read_symbol(struct dump_names *names, struct slice line)
{
    uint64_t address;
    if (!slice_starts_with(line, "0x") || !slice_take_hex(&line, &address) || !line.length ||
        !char_is_space(*line.at))
        return false;
    *map_slot(&names->symbol_of_address, address) = names->symbols.strings.count;
    string_pool_add(&names->symbols, slice_trim(line));
    return true;
}

bool dump_names_read_mapping(struct dump_names *names, struct slice line)
{
    uint64_t start, end, offset;
    int64_t inode;
    if (!slice_take_hex(&line, &start) || !slice_take_prefix(&line, "-") ||
        !slice_take_hex(&line, &end) || end < start)
        return false;
    struct slice access = slice_take_word(&line), digits = slice_take_word(&line);
    if (!slice_take_hex(&digits, &offset) || !slice_take_word(&line).length ||
        !text_to_count(slice_take_word(&line), &inode))
        return false;
    if (!slice_find(access, "x") || !line.length)
        return true;
    if (!names->process)
        names->process = saved_processes_create(
            names->import->builder,
            (struct saved_machine){ "", "", "", names->import->modified,
                                    names->import->options->opens_programs });
    AUTO(free) char *path = utf8_mend(slice_trim(line));
    saved_processes_map(
        names->process, ONLY_PID,
        &(struct saved_mapping){ start, end - start, offset, (uint64_t)inode, path, "" });
    return true;
}

/** Removes the outermost of the functions that "--" joins, less the tag that tells namesakes apart.
 */
static struct slice take_function(struct slice *symbol)
{
    const char *joint = slice_find(*symbol, "--");
    while (joint && slice_ends_with(slice_between(symbol->at, joint), "operator"))
        joint = slice_find(slice_between(joint + 2, slice_end(*symbol)), "--");
    struct slice name = slice_between(symbol->at, joint ?: slice_end(*symbol));
    *symbol = slice_skip(*symbol, name.length + 2);
    if (name.length <= START_TAG_BYTES)
        return name;
    struct slice tag = slice_skip(name, name.length - START_TAG_BYTES);
    uint64_t start;
    bool has_tag =
        slice_take_prefix(&tag, "<") && slice_take_hex(&tag, &start) && slice_is(tag, ">");
    return has_tag ? slice_head(name, name.length - START_TAG_BYTES) : name;
}

/** A caller is listed under the address before the one that it returns to. */
static stack_id push_symbol(struct dump_names *names, stack_id stack, uint64_t address)
{
    struct builder *builder = names->import->builder;
    const uint64_t *index = map_find(&names->symbol_of_address, address - 1)
                                ?: map_find(&names->symbol_of_address, address);
    struct slice symbol = index ? string_pool_get(&names->symbols, *index) : SLICE("");
    struct frame_text frame = { .address = address - 1 };
    do {
        frame.name = take_function(&symbol);
        stack = builder_stack(builder, stack, frame_text_intern(builder, frame));
        frame.inlined = true;
    } while (symbol.length);
    return stack;
}

stack_id dump_names_stack(struct dump_names *names, const uint64_t *addresses, size_t count)
{
    if (names->process && !names->symbols.strings.count) {
        vec_resize(&names->chain, count);
        for (size_t i = 0; i < count; i++)
            names->chain.at[i] = (struct saved_address){ addresses[i], SAVED_USER, true };
        return saved_processes_stack(names->process, ONLY_PID, names->chain.at, count);
    }
    stack_id stack = 0;
    while (count--)
        stack = push_symbol(names, stack, addresses[count]);
    return stack;
}

void dump_names_finish(struct dump_names *names)
{
    if (names->symbols.strings.count)
        return;
    if (names->process)
        saved_processes_finish(names->process);
    else if (names->import->builder->profile->samples.count)
        header_warn(names->import->builder->profile,
                    "its addresses cannot be named: the list of mapped files that should end it is "
                    "missing");
}
