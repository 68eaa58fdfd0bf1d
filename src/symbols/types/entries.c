#include "symbols/types/entries.h"

Dwarf_Die entry_first_child(Dwarf_Die entry)
{
    Dwarf_Die child;
    return entry.addr && dwarf_child(&entry, &child) == 0 ? child : (Dwarf_Die){ 0 };
}

Dwarf_Die entry_next_sibling(Dwarf_Die entry)
{
    Dwarf_Die next;
    return dwarf_siblingof(&entry, &next) == 0 && next.addr > entry.addr ? next : (Dwarf_Die){ 0 };
}

int entry_tag(Dwarf_Die entry)
{
    return entry.addr ? dwarf_tag(&entry) : 0;
}

Dwarf_Die entry_referent(Dwarf_Die entry, unsigned attribute)
{
    Dwarf_Attribute link;
    Dwarf_Die target;
    if (!entry.addr || !dwarf_attr(&entry, attribute, &link))
        return (Dwarf_Die){ 0 };
    /* libdw 0.188 looks for DWARF 5's form in the wrong file. GNU's older form has the same bytes. */
    if (link.form == DW_FORM_ref_sup4)
        link.form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(&link, &target) ? target : (Dwarf_Die){ 0 };
}

static Dwarf_Die origin_of(Dwarf_Die entry)
{
    return entry_referent(entry, entry_has(entry, DW_AT_abstract_origin) ? DW_AT_abstract_origin
                                                                         : DW_AT_specification);
}

/* The entry itself or the nearest of its origins that has an attribute, or none. */
static Dwarf_Die holder_of(Dwarf_Die entry, unsigned attribute)
{
    for (int i = 0; entry.addr && i < LONGEST_TYPE_CHAIN; i++, entry = origin_of(entry))
        if (entry_has(entry, attribute))
            return entry;
    return (Dwarf_Die){ 0 };
}

static Dwarf_Attribute *inherited(Dwarf_Die entry, unsigned attribute, Dwarf_Attribute *found)
{
    if (entry.addr && dwarf_attr(&entry, attribute, found))
        return found;
    Dwarf_Die holder = holder_of(origin_of(entry), attribute);
    return holder.addr ? dwarf_attr(&holder, attribute, found) : NULL;
}

bool entry_inherits(Dwarf_Die entry, unsigned attribute)
{
    return holder_of(entry, attribute).addr;
}

const char *entry_text(Dwarf_Die entry, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(inherited(entry, attribute, &found));
}

const char *entry_name(Dwarf_Die entry)
{
    return entry_text(entry, DW_AT_name);
}

Dwarf_Die entry_linked_type(Dwarf_Die entry, unsigned attribute)
{
    Dwarf_Die type = entry_referent(entry, attribute);
    if (!type.addr)
        type = entry_referent(holder_of(origin_of(entry), attribute), attribute);
    /* A stand-in for a type that has a unit of its own. */
    return entry_has(type, DW_AT_signature) ? entry_referent(type, DW_AT_signature) : type;
}

Dwarf_Die entry_type(Dwarf_Die entry)
{
    return entry_linked_type(entry, DW_AT_type);
}

uint64_t entry_number(Dwarf_Die entry, unsigned attribute, uint64_t otherwise)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(inherited(entry, attribute, &found), &number) == 0 ? number : otherwise;
}

bool entry_has(Dwarf_Die entry, unsigned attribute)
{
    return entry.addr && dwarf_hasattr(&entry, attribute);
}

Dwarf_Die entry_declaration(Dwarf_Die entry)
{
    for (int i = 0; entry.addr && i < LONGEST_TYPE_CHAIN; i++) {
        Dwarf_Die target = origin_of(entry);
        if (!target.addr)
            break;
        entry = target;
    }
    return entry;
}

int entry_language(Dwarf_Die entry)
{
    Dwarf_Die unit;
    return entry.addr && dwarf_diecu(&entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

static bool type_is_qualifier(Dwarf_Die type)
{
    int tag = entry_tag(type);
    return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
           tag == DW_TAG_atomic_type;
}

Dwarf_Die type_bare(Dwarf_Die type)
{
    for (int i = 0; i < LONGEST_TYPE_CHAIN; i++) {
        if (entry_tag(type) != DW_TAG_typedef && !type_is_qualifier(type))
            return type;
        type = entry_type(type);
    }
    return (Dwarf_Die){ 0 };
}

bool type_is_pointer(Dwarf_Die type)
{
    int tag = entry_tag(type);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

bool type_is_record(Dwarf_Die type)
{
    int tag = entry_tag(type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

uint64_t subrange_length(Dwarf_Die subrange)
{
    return entry_number(subrange, DW_AT_count, entry_number(subrange, DW_AT_upper_bound, UINT64_MAX) + 1);
}

bool member_is_stored(Dwarf_Die member)
{
    int tag = entry_tag(member);
    return tag == DW_TAG_inheritance || (tag == DW_TAG_member && !entry_has(member, DW_AT_declaration));
}

bool member_position(Dwarf_Die member, uint64_t *position)
{
    uint64_t bytes = entry_number(member, DW_AT_data_member_location, UINT64_MAX);
    if (bytes == UINT64_MAX) {
        *position = entry_number(member, DW_AT_data_bit_offset, 0);
        return !entry_has(member, DW_AT_data_member_location);
    }
    *position = 8 * bytes;
    /* The older form counts from the most significant bit of the storage unit. */
    if (entry_has(member, DW_AT_bit_offset))
        *position += 8 * entry_number(member, DW_AT_byte_size, 0) -
                     entry_number(member, DW_AT_bit_offset, 0) - entry_number(member, DW_AT_bit_size, 0);
    return true;
}
