#include "symbols/function_name.h"

#include "base/memory.h"
#include "base/scoped.h"
#include "symbols/demangle.h"
#include "symbols/types/entries.h"

#include <dwarf.h>

/* Bounds the chains of parents, which damaged DWARF can make endless. */
enum { LONGEST_CHAIN = 32 };

const char *function_plain_name(Dwarf_Die *function)
{
    return entry_text(*function, DW_AT_name);
}

static const char *mangled_name(Dwarf_Die *function)
{
    const char *name = entry_text(*function, DW_AT_linkage_name);
    if (!name)
        name = entry_text(*function, DW_AT_MIPS_linkage_name);
    return name && is_mangled(name) ? name : NULL;
}

/* Entries have no link to their parent, but lie in prefix order: an ancestor is the last child that does
 * not start after the entry. Gives the ancestors below the unit, outermost first. */
static size_t find_ancestors(Dwarf_Die *entry, Dwarf_Die ancestors[LONGEST_CHAIN])
{
    Dwarf_Die scope;
    if (!dwarf_diecu(entry, &scope, NULL, NULL))
        return 0;
    for (size_t count = 0; count < LONGEST_CHAIN; count++) {
        Dwarf_Die child;
        Dwarf_Die next;
        if (dwarf_child(&scope, &child) != 0)
            return 0;
        while (child.addr != entry->addr && dwarf_siblingof(&child, &next) == 0 && next.addr <= entry->addr)
            child = next;
        if (child.addr == entry->addr)
            return count;
        ancestors[count] = scope = child;
    }
    return 0;
}

/* NULL for a scope that has no part in names, such as a block. */
static const char *scope_name(Dwarf_Die *scope)
{
    const char *name = function_plain_name(scope);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return name ? name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return name ? name : "{unnamed type}";
    case DW_TAG_subprogram:
    case DW_TAG_module:
        return name;
    default:
        return NULL;
    }
}

static bool is_written_in_c(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

char *function_qualified_name(Dwarf_Die *function)
{
    const char *mangled = mangled_name(function);
    if (mangled)
        return readable_name(mangled);
    const char *plain = function_plain_name(function);
    if (!plain)
        return NULL;

    /* GCC gives no linkage name to what has no linkage: lambdas, static functions, local classes. */
    char *name = xstrdup(plain);
    Dwarf_Die declaration = entry_declaration(*function); /* Only that sits inside its namespace or class. */
    Dwarf_Die ancestors[LONGEST_CHAIN];
    for (size_t i = is_written_in_c(&declaration) ? 0 : find_ancestors(&declaration, ancestors); i-- > 0;) {
        Dwarf_Die *scope = &ancestors[i];
        mangled = dwarf_tag(scope) == DW_TAG_subprogram ? mangled_name(scope) : NULL;
        SCOPED(drop_memory) char *enclosing_function = mangled ? readable_name(mangled) : NULL;
        const char *prefix = enclosing_function ? enclosing_function : scope_name(scope);
        if (prefix) {
            SCOPED(drop_memory) char *inner = name;
            name = xasprintf("%s::%s", prefix, inner);
        }
        if (enclosing_function)
            break;
    }
    return name;
}
