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

const char *entry_name(Dwarf_Die entry)
{
    Dwarf_Attribute attribute;
    return entry.addr ? dwarf_formstring(dwarf_attr_integrate(&entry, DW_AT_name, &attribute)) : NULL;
}

static Dwarf_Die referent(Dwarf_Attribute *link)
{
    Dwarf_Die target;
    return dwarf_formref_die(link, &target) ? target : (Dwarf_Die){ 0 };
}

Dwarf_Die entry_linked_type(Dwarf_Die entry, unsigned attribute)
{
    Dwarf_Attribute link;
    Dwarf_Die type = referent(entry.addr ? dwarf_attr_integrate(&entry, attribute, &link) : NULL);
    /* A stand-in for a type that has a unit of its own. */
    return entry_has(type, DW_AT_signature) ? referent(dwarf_attr(&type, DW_AT_signature, &link)) : type;
}

Dwarf_Die entry_type(Dwarf_Die entry)
{
    return entry_linked_type(entry, DW_AT_type);
}

uint64_t entry_number(Dwarf_Die entry, unsigned attribute, uint64_t otherwise)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    bool known = entry.addr && dwarf_formudata(dwarf_attr_integrate(&entry, attribute, &found), &number) == 0;
    return known ? number : otherwise;
}

bool entry_has(Dwarf_Die entry, unsigned attribute)
{
    return entry.addr && dwarf_hasattr(&entry, attribute);
}

Dwarf_Die entry_declaration(Dwarf_Die entry)
{
    for (int i = 0; entry.addr && i < LONGEST_TYPE_CHAIN; i++) {
        Dwarf_Attribute link;
        if (!dwarf_attr(&entry, DW_AT_abstract_origin, &link) &&
            !dwarf_attr(&entry, DW_AT_specification, &link))
            break;
        Dwarf_Die target = referent(&link);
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
