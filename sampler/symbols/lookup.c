#include "symbols/lookup.h"

#include "fireside/base/suggestions.h"
#include "fireside/profile/names.h"
#include "symbols/module.h"

struct search {
    const char *name;
    address_list *runtime_addrs;
    bool inlined, indirect;
    struct suggestions suggestions;
    string_list offered; // What the suggestions borrow.
};

/** "parse" is also "json::Reader::parse" and "parse<int>", unless something is just "parse". */
static bool is_named(const char *function, const char *name, bool loosely)
{
    if (strcmp(function, name) == 0)
        return true;
    size_t length = strlen(name);
    for (const char *at = function; loosely && length && (at = strstr(at, name)); at++)
        if ((at == function || at[-1] == ':') && (!at[length] || at[length] == '<') &&
            !memchr(function, '<', (size_t)(at - function)))
            return true;
    return false;
}

static void offer(struct search *search, const char *name)
{
    struct suggestions trial = { .typed = search->name };
    suggestions_offer(&trial, name);
    for (size_t i = 0; i < search->suggestions.count; i++)
        if (strcmp(search->suggestions.nearest[i], name) == 0)
            return;
    if (trial.count) {
        vec_push(&search->offered, mem_strdup(name));
        suggestions_offer(&search->suggestions, vec_last(&search->offered));
    }
}

static void add_address(address_list *addresses, uint64_t runtime_addr)
{
    vec_each (known, addresses)
        if (*known == runtime_addr)
            return;
    vec_push(addresses, runtime_addr);
}

static void search_symbols(struct search *search, const struct module *module,
                           const struct mapping *mapping, bool loosely)
{
    vec_each (symbol, &module->symbols.symbols) {
        uint64_t runtime_addr = symbol->start + mapping->bias;
        if (runtime_addr < mapping->start || runtime_addr >= mapping->end ||
            name_is_fragment(slice_of(symbol->name)) ||
            slice_ends_with(slice_of(symbol->name), "@plt"))
            continue;
        AUTO(free) char *name = name_demangle(symbol->name);
        AUTO(free) char *signature =
            strchr(search->name, '(') ? name_demangle_signature(symbol->name) : NULL;
        bool found = is_named(name, search->name, loosely) ||
                     (signature && is_named(signature, search->name, loosely)) ||
                     !strcmp(symbol->name, search->name);
        if (found && symbol->indirect)
            search->indirect = true;
        else if (found)
            add_address(search->runtime_addrs, runtime_addr);
        else if (loosely)
            offer(search, name);
    }
}

static void note_inlined(void *context, const char *name)
{
    struct search *search = context;
    search->inlined |= is_named(name, search->name, true);
}

static struct error *explain_absence(const struct search *search)
{
    AUTO(free) char *hint = suggestions_hint(&search->suggestions);
    if (search->indirect)
        return error_new(ERROR_NOT_FOUND,
                         "'%s' has a version for each kind of processor; name the one that a "
                         "recording shows%s",
                         search->name, hint);
    if (search->inlined)
        return error_new(ERROR_NOT_FOUND,
                         "'%s' was inlined everywhere, so it is never called; mark it noinline, or "
                         "build with -finstrument-functions and use plain --calls%s",
                         search->name, hint);
    return error_new(ERROR_NOT_FOUND, "no function '%s' in the program or its libraries%s",
                     search->name, hint[0] ? hint : "; is it stripped?");
}

struct error *lookup_function(struct mapping_table *processes, pid_t pid, const char *name,
                              address_list *runtime_addrs, char **caveat)
{
    struct mapping_list mappings = mapping_table_mappings(processes, pid);
    AUTO(free) struct module **modules = NEW_ARRAY(struct module *, mappings.count + 1);
    for (size_t i = 0; i < mappings.count; i++) {
        const struct binary *binary = mappings.at[i].binary;
        // The vdso's functions are reached through libc's of the same name.
        if (binary->path[0] == '/')
            modules[i] = module_open(binary->fd, (struct debug_search){ binary->path, .pid = pid });
    }

    AUTO(vec_deinit) address_list found = { 0 };
    struct search search = { .name = name,
                             .runtime_addrs = &found,
                             .suggestions = { .typed = name } };
    for (int loosely = 0; loosely <= 1 && !found.count; loosely++)
        for (size_t i = 0; i < mappings.count; i++)
            if (modules[i])
                search_symbols(&search, modules[i], &mappings.at[i], loosely);
    for (size_t i = 0; i < mappings.count; i++) {
        // A system library's inlining is not the user's concern, and its debug file is slow.
        if (modules[i] && !modules[i]->debug_image && module_dwarf(modules[i]))
            dwarf_index_each_inlined(modules[i]->dwarf, note_inlined, &search);
        module_close(modules[i]);
    }

    struct error *error = found.count && !search.indirect ? NULL : explain_absence(&search);
    string_list_deinit(&search.offered);
    *caveat =
        !error && search.inlined
            ? mem_format("%s is also inlined in places, and those calls are not counted.", name)
            : NULL;
    for (size_t i = 0; !error && i < found.count; i++)
        vec_push(runtime_addrs, found.at[i]);
    return error;
}
