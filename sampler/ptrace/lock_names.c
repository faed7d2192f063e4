#include "ptrace/lock_names.h"

#include <inttypes.h>

#include "symbols/variables.h"

void lock_names_deinit(struct lock_names *names)
{
    map_deinit(&names->root_of_lock);
    map_deinit(&names->variable_of_name);
    map_deinit(&names->call_of_stack);
}

struct slice stack_leaf_name(const struct profile *profile, stack_id stack)
{
    function_id function = profile->frames.function[profile->stacks.frame[stack]];
    return profile_slice(profile, profile->functions.name[function]);
}

stack_id stack_push_label(struct builder *builder, stack_id stack, const char *name)
{
    struct function_row function = { .name = builder_string(builder, slice_of(name)),
                                     .flags = FUNCTION_SYNTHETIC };
    struct frame_row frame = { .function = builder_function(builder, function) };
    return builder_stack(builder, stack, builder_frame(builder, frame));
}

/** The stack up to the innermost function that takes a lock, or 0. */
static stack_id find_lock_call(struct lock_names *names, const struct profile *profile,
                               stack_id stack)
{
    uint64_t *known = map_slot(&names->call_of_stack, stack);
    if (!*known) {
        while (stack && !lock_taken_by(stack_leaf_name(profile, stack)))
            stack = profile->stacks.parent[stack];
        *known = (uint64_t)stack + 1;
    }
    return (stack_id)(*known - 1);
}

enum lock_kind lock_names_kind(struct lock_names *names, const struct profile *profile,
                               const struct lock_wait *wait, stack_id stack)
{
    stack_id call = find_lock_call(names, profile, stack);
    if (call)
        return lock_taken_by(stack_leaf_name(profile, call));
    // A stripped C library leaves some of its lock functions unnamed, and a static one all.
    return wait->has_had_owner ? wait->futex.guess : LOCK_NONE;
}

static bool is_library_function(struct slice name)
{
    static const char *const prefixes[] = { "__",     "libc.",       "std::",
                                            "absl::", "parking_lot", "lock_api::" };
    slice_take_prefix(&name, "<");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (slice_starts_with(name, prefixes[i]))
            return true;
    return false;
}

stack_id lock_caller(const struct profile *profile, stack_id stack)
{
    const stack_id *parent = profile->stacks.parent;
    stack_id caller = stack;
    for (; parent[stack]; stack = parent[stack])
        if (lock_taken_by(stack_leaf_name(profile, stack)))
            caller = parent[stack];
    while (parent[caller] && is_library_function(stack_leaf_name(profile, caller)))
        caller = parent[caller];
    return caller;
}

/** Static variables of different files may share a name, so later ones get their address too. */
static char *name_by_place(struct lock_names *names, struct row_builder *rows, uint64_t address,
                           code_address variable)
{
    const struct module *module = variable ? symbolizer_module(rows->symbolizer, variable) : NULL;
    if (!module)
        return mem_format("0x%" PRIx64, address);
    uint64_t elf_addr = code_address_offset(variable);
    AUTO(free) char *name = module_variable_name(module, elf_addr);
    uint64_t *first =
        name ? map_slot(&names->variable_of_name, hash_bytes(name, strlen(name))) : NULL;
    if (first && (!*first || *first == variable)) {
        *first = variable;
        return TAKE(name);
    }
    return mem_format("%s%s%s+0x%" PRIx64, name ?: "", name ? " at " : "",
                      path_basename(module->path), elf_addr);
}

static stack_id root_named(struct builder *builder, enum lock_kind kind, const char *name)
{
    AUTO(free) char *frame = lock_frame_name(kind, name);
    return stack_push_label(builder, 0, frame);
}

stack_id lock_names_root(struct lock_names *names, struct row_builder *rows,
                         const struct lock_wait *wait, stack_id stack)
{
    const struct profile *profile = rows->builder->profile;
    enum lock_kind kind = lock_names_kind(names, profile, wait, stack);
    struct slice call = stack_leaf_name(profile, find_lock_call(names, profile, stack));
    if (slice_is(call, "take_gil")) // It waits on a condition variable, which has two futexes.
        return root_named(rows->builder, kind, "GIL");
    // These put a thread to sleep on a futex of its own, which says nothing of the lock.
    if (slice_find(call, "_slow") || slice_find(call, "LockSlow") ||
        slice_is(call, "LWLockAcquire")) {
        AUTO(free) char *name =
            mem_format("taken in %s", stack_leaf_name(profile, lock_caller(profile, stack)).at);
        return root_named(rows->builder, kind, name);
    }
    uint64_t address = futex_lock_address(&wait->futex, kind);
    if (slice_ends_with(call,
                        "write_contended")) // Rust's writers sleep on the word after readers'.
        address -= sizeof wait->futex.value;
    code_address variable = wait->variable ? wait->variable - (wait->futex.address - address) : 0;
    uint64_t *root = map_slot(&names->root_of_lock,
                              hash_combine(hash_combine(variable ?: address, !variable), kind));
    if (!*root) {
        AUTO(free) char *name = name_by_place(names, rows, address, variable);
        *root = root_named(rows->builder, kind, name);
    }
    return (stack_id)*root;
}
