#include "symbols/dwarf_names.h"

#include <dwarf.h>

#include "fireside/base/sink.h"
#include "symbols/demangle.h"

enum { MAX_QUALIFIERS = 16, MAX_REFERENCES = 8 };

void dwarf_scopes_deinit(struct dwarf_scopes *scopes)
{
    map_deinit(&scopes->parents);
}

bool dwarf_may_hold_functions(Dwarf_Die *entry)
{
    switch (dwarf_tag(entry)) {
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type: // Rust's have methods.
    case DW_TAG_subprogram:
    case DW_TAG_lexical_block:
        return true;
    default:
        return false;
    }
}

static void note_parents(struct dwarf_scopes *scopes, Dwarf_Die *entry, void *named, int depth)
{
    Dwarf_Die child;
    dwarf_each_child(child, entry)
    {
        if (!dwarf_may_hold_functions(&child) || depth > DWARF_MAX_NESTING)
            continue;
        if (named)
            *map_slot(&scopes->parents, (uintptr_t)child.addr) = (uintptr_t)named;
        bool is_block = dwarf_tag(&child) == DW_TAG_lexical_block;
        note_parents(scopes, &child, is_block ? named : child.addr, depth + 1);
    }
}

static bool find_parent(struct dwarf_scopes *scopes, Dwarf_Die *entry, Dwarf_Die *parent)
{
    Dwarf_Die unit;
    if (!dwarf_diecu(entry, &unit, NULL, NULL))
        return false;
    if (!map_find(&scopes->parents, (uintptr_t)unit.addr)) {
        *map_slot(&scopes->parents, (uintptr_t)unit.addr) = 0;
        note_parents(scopes, &unit, NULL, 0);
    }
    const uint64_t *address = map_find(&scopes->parents, (uintptr_t)entry->addr);
    return address && dwarf_die_addr_die(dwarf_cu_getdwarf(entry->cu), (void *)*address, parent);
}

/** The entry that stands inside the function's class or namespace. */
static Dwarf_Die declaration_of(Dwarf_Die entry)
{
    Dwarf_Attribute reference;
    for (int i = 0; i < MAX_REFERENCES; i++)
        if ((!dwarf_attr(&entry, DW_AT_abstract_origin, &reference) &&
             !dwarf_attr(&entry, DW_AT_specification, &reference)) ||
            !dwarf_formref_die(&reference, &entry))
            break;
    return entry;
}

static const char *mangled_name(Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_MIPS_linkage_name, &attribute));
    return name && symbol_is_mangled(name) ? name : NULL;
}

static bool has_scopes(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 &&
           language != DW_LANG_C11 && language != DW_LANG_Go;
}

static const char *unqualified_name(Dwarf_Die *entry)
{
    const char *name = dwarf_diename(entry);
    if (name || dwarf_tag(entry) == DW_TAG_subprogram)
        return name ?: "";
    return dwarf_tag(entry) == DW_TAG_namespace ? "(anonymous namespace)" : "{lambda}";
}

/** gcc gives no mangled name to a function that other files cannot see. */
static void write_name(struct dwarf_scopes *scopes, Dwarf_Die *entry, int depth, struct sink *out)
{
    const char *mangled = dwarf_tag(entry) != DW_TAG_namespace ? mangled_name(entry) : NULL;
    if (mangled) {
        AUTO(free) char *name = demangle(mangled);
        sink_text(out, name);
        return;
    }
    Dwarf_Die declaration = declaration_of(*entry), parent;
    if (depth < MAX_QUALIFIERS && has_scopes(&declaration) &&
        find_parent(scopes, &declaration, &parent)) {
        write_name(scopes, &parent, depth + 1, out);
        sink_text(out, "::");
    }
    sink_slice(out, slice_head(slice_of(unqualified_name(entry)), LONGEST_FUNCTION_NAME / 2));
}

char *dwarf_function_name(struct dwarf_scopes *scopes, Dwarf_Die *function)
{
    AUTO(sink_deinit) struct sink name = { 0 };
    if (dwarf_diename(function) || mangled_name(function))
        write_name(scopes, function, 0, &name);
    return sink_take_string(&name);
}
