#include "symbols/dwarf_names.h"

#include <dwarf.h>

#include "fireside/base/sink.h"
#include "fireside/profile/names.h"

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
    return name && name_is_mangled(name) ? name : NULL;
}

static int language_of(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    return dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

static bool has_scopes(Dwarf_Die *entry)
{
    int language = language_of(entry);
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

static bool is_lambda(Dwarf_Die *entry)
{
    int tag = dwarf_tag(entry);
    return (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) && !dwarf_diename(entry);
}

static int64_t position_of(Dwarf_Die *entry)
{
    int line = 0, column = 0;
    dwarf_decl_line(entry, &line);
    dwarf_decl_column(entry, &column);
    return (int64_t)line * INT32_MAX + column;
}

/** A lambda's number, unlike its line, outlives an edit above it. */
static unsigned count_lambdas_before(Dwarf_Die *scope, int64_t position, int depth)
{
    unsigned count = 0;
    Dwarf_Die child;
    dwarf_each_child(child, scope)
    {
        if (is_lambda(&child))
            count += position_of(&child) < position;
        else if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < DWARF_MAX_NESTING)
            count += count_lambdas_before(&child, position, depth + 1);
    }
    return count;
}

struct name_writer {
    struct dwarf_scopes *scopes;
    bool is_signature;
    struct sink out;
};

static void write_parameters(struct name_writer *writer, Dwarf_Die *function, int depth);

/** gcc gives no mangled name to a function that other files cannot see. */
static void write_name(struct name_writer *writer, Dwarf_Die *entry, int depth)
{
    int tag = dwarf_tag(entry);
    const char *mangled = tag != DW_TAG_namespace ? mangled_name(entry) : NULL;
    if (mangled) {
        AUTO(free) char *name =
            writer->is_signature ? name_demangle_signature(mangled) : name_demangle(mangled);
        sink_text(&writer->out, name);
        return;
    }
    Dwarf_Die declaration = declaration_of(*entry), parent;
    bool has_parent = depth < MAX_QUALIFIERS && has_scopes(&declaration) &&
                      find_parent(writer->scopes, &declaration, &parent);
    if (has_parent) {
        write_name(writer, &parent, depth + 1);
        sink_text(&writer->out, "::");
    }
    if (writer->is_signature && is_lambda(entry) &&
        (has_parent || dwarf_diecu(entry, &parent, NULL, NULL)))
        sink_printf(&writer->out, "{lambda#%u}",
                    count_lambdas_before(&parent, position_of(entry), 0) + 1);
    else
        sink_slice(&writer->out,
                   slice_head(slice_of(unqualified_name(entry)), LONGEST_FUNCTION_NAME / 2));
    bool is_plain_c = !has_parent && dwarf_hasattr_integrate(entry, DW_AT_external); // As main is.
    if (writer->is_signature && tag == DW_TAG_subprogram && !is_plain_c)
        write_parameters(writer, &declaration, depth + 1);
}

static bool type_of(Dwarf_Die *entry, Dwarf_Die *out)
{
    Dwarf_Attribute reference;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &reference), out);
}

/** gcc's "long unsigned int" is a demangler's "unsigned long". */
static void write_base_type(struct sink *out, const char *name)
{
    struct slice rest = slice_of(name);
    if (slice_take_suffix(&rest, " int") && slice_take_suffix(&rest, " unsigned"))
        sink_text(out, "unsigned ");
    sink_slice(out, slice_is(rest, "unsigned") ? slice_of(name) : rest);
}

/** The type that `owner` has, as a demangler spells it. */
static void write_type_of(struct name_writer *writer, Dwarf_Die *owner, int depth)
{
    static const char *const modifiers[] = {
        [DW_TAG_pointer_type] = "*",           [DW_TAG_reference_type] = "&",
        [DW_TAG_rvalue_reference_type] = "&&", [DW_TAG_const_type] = " const",
        [DW_TAG_volatile_type] = " volatile",  [DW_TAG_array_type] = "[]",
        [DW_TAG_subroutine_type] = "()",       [DW_TAG_typedef] = "",
        [DW_TAG_restrict_type] = "",           [DW_TAG_ptr_to_member_type] = "::*",
    };
    Dwarf_Die type;
    if (depth > MAX_QUALIFIERS || writer->out.length > LONGEST_FUNCTION_NAME ||
        !type_of(owner, &type)) {
        sink_text(&writer->out, "void");
        return;
    }
    unsigned tag = (unsigned)dwarf_tag(&type);
    if (tag < COUNT_OF(modifiers) && modifiers[tag]) {
        write_type_of(writer, &type, depth + 1);
        bool binds_only_the_callee =
            tag == DW_TAG_const_type && dwarf_tag(owner) == DW_TAG_formal_parameter;
        sink_text(&writer->out, binds_only_the_callee ? "" : modifiers[tag]);
    } else if (tag == DW_TAG_base_type) {
        write_base_type(&writer->out, dwarf_diename(&type) ?: "");
    } else {
        write_name(writer, &type, depth + 1);
    }
}

/** Whether `this` points to a constant. */
static bool is_const_object(Dwarf_Die *parameter)
{
    Dwarf_Die type;
    return type_of(parameter, &type) && dwarf_peel_type(&type, &type) == 0 &&
           type_of(&type, &type) && dwarf_tag(&type) == DW_TAG_const_type;
}

static void write_parameter_list(struct name_writer *writer, Dwarf_Die *list, int depth,
                                 size_t start, bool *is_const)
{
    Dwarf_Die child;
    dwarf_each_child(child, list)
    {
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack && depth < MAX_QUALIFIERS)
            write_parameter_list(writer, &child, depth + 1, start, is_const);
        if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
            writer->out.length > LONGEST_FUNCTION_NAME)
            continue;
        if (dwarf_hasattr_integrate(&child, DW_AT_artificial)) {
            *is_const |= is_const_object(&child);
        } else {
            sink_text(&writer->out, writer->out.length > start ? ", " : "");
            write_type_of(writer, &child, depth);
        }
    }
}

static void write_parameters(struct name_writer *writer, Dwarf_Die *function, int depth)
{
    bool is_const = false;
    sink_char(&writer->out, '(');
    write_parameter_list(writer, function, depth, writer->out.length, &is_const);
    sink_text(&writer->out, is_const ? ") const" : ")");
}

char *dwarf_function_name(struct dwarf_scopes *scopes, Dwarf_Die *function)
{
    struct name_writer writer = { .scopes = scopes };
    if (dwarf_diename(function) || mangled_name(function))
        write_name(&writer, function, 0);
    return sink_take_string(&writer.out);
}

/** Rust's older symbols leave out what the entry's own name has: "total<u8>" and "{closure#1}". */
static char *rust_signature(const char *mangled, const char *own)
{
    AUTO(free) char *name = name_demangle(mangled);
    struct slice stem = slice_of(name);
    bool is_closure = own[0] == '{' && slice_take_suffix(&stem, "{{closure}}");
    const char *rest = is_closure ? own : slice_ends_with(stem, ">") ? NULL : strchr(own, '<');
    return rest && mangled[1] == 'Z'
               ? mem_format("%.*s%.*s", SLICE_ARGS(stem), LONGEST_FUNCTION_NAME, rest)
               : mem_strdup("");
}

char *dwarf_function_signature(struct dwarf_scopes *scopes, Dwarf_Die *function)
{
    const char *mangled = mangled_name(function), *own = dwarf_diename(function);
    Dwarf_Die declaration = declaration_of(*function);
    int language = language_of(&declaration);
    if (language == DW_LANG_Rust)
        return mangled && own ? rust_signature(mangled, own) : mem_strdup("");
    bool may_overload = language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
                        language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
    struct name_writer writer = { .scopes = scopes, .is_signature = true };
    if (mangled || (own && may_overload))
        write_name(&writer, function, 0);
    return sink_take_string(&writer.out);
}
