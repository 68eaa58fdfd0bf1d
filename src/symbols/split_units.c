/* libdw ties a skeleton to its unit only by opening the .dwo file that the skeleton names, and without that
 * tie the unit's addresses mean nothing. So we make such a file in memory, and a copy of the skeleton that
 * names it. */
#include "symbols/split_units.h"

#include "base/scoped.h"
#include "base/text.h"
#include "symbols/debug_search.h"
#include "symbols/made_elf.h"
#include "symbols/package.h"
#include "symbols/types/entries.h"

struct skeleton {
    Dwarf_Die entry;
    Dwarf_Half version;
    uint64_t id;
    uint8_t address_size;
};

/* A unit with one entry, and its abbreviation, while they are written. */
struct unit_writer {
    struct text info, abbreviation;
    bool big_endian;
};

static void put_number(const struct unit_writer *writer, struct text *out, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        text_add_bytes(out, &(char){ (char)(number >> 8 * (writer->big_endian ? size - 1 - i : i)) }, 1);
}

static void put_uleb128(struct unit_writer *writer, unsigned number)
{
    for (; number >= 0x80; number >>= 7)
        put_number(writer, &writer->abbreviation, number | 0x80, 1);
    put_number(writer, &writer->abbreviation, number, 1);
}

static void put_attribute(struct unit_writer *writer, unsigned name, unsigned form, uint64_t value,
                          size_t size)
{
    put_uleb128(writer, name);
    put_uleb128(writer, form);
    put_number(writer, &writer->info, value, size);
}

static void put_text(struct unit_writer *writer, unsigned name, const char *text)
{
    put_attribute(writer, name, DW_FORM_string, 0, 0);
    text_add_bytes(&writer->info, text, strlen(text) + 1);
}

static void put_header(struct unit_writer *writer, const struct skeleton *skeleton)
{
    struct text *info = &writer->info;
    put_number(writer, info, skeleton->version, 2);
    if (skeleton->version >= 5) {
        put_number(writer, info, DW_UT_skeleton, 1);
        put_number(writer, info, skeleton->address_size, 1);
    }
    put_number(writer, info, 0, 4); /* Where its abbreviations are. */
    if (skeleton->version >= 5)
        put_number(writer, info, skeleton->id, 8);
    else
        put_number(writer, info, skeleton->address_size, 1);
}

/* With what a unit takes from its skeleton: where its addresses, ranges and lines start. */
static void put_entry(struct unit_writer *writer, struct skeleton *skeleton, const char *dwo_path)
{
    static const unsigned offsets[] = { DW_AT_addr_base, DW_AT_GNU_addr_base, DW_AT_GNU_ranges_base,
                                        DW_AT_stmt_list };
    enum { CODE = 1 };
    bool is_standard = skeleton->version >= 5;
    put_number(writer, &writer->info, CODE, 1);
    put_uleb128(writer, CODE);
    put_uleb128(writer, is_standard ? DW_TAG_skeleton_unit : DW_TAG_compile_unit);
    put_uleb128(writer, DW_CHILDREN_no);
    put_text(writer, is_standard ? DW_AT_dwo_name : DW_AT_GNU_dwo_name, dwo_path);
    if (!is_standard)
        put_attribute(writer, DW_AT_GNU_dwo_id, DW_FORM_data8, skeleton->id, 8);
    const char *build_folder = entry_text(skeleton->entry, DW_AT_comp_dir);
    if (build_folder)
        put_text(writer, DW_AT_comp_dir, build_folder);
    Dwarf_Attribute attribute;
    Dwarf_Addr base;
    if (dwarf_formaddr(dwarf_attr(&skeleton->entry, DW_AT_low_pc, &attribute), &base) == 0)
        put_attribute(writer, DW_AT_low_pc, DW_FORM_addr, base, skeleton->address_size);
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        if (entry_has(skeleton->entry, offsets[i]))
            put_attribute(writer, offsets[i], DW_FORM_sec_offset,
                          entry_number(skeleton->entry, offsets[i], 0), 4);
    put_number(writer, &writer->abbreviation, 0, 3); /* Ends the attributes, and the table. */
}

static struct byte_cursor contents_of(const struct text *text)
{
    return (struct byte_cursor){ .next = (const unsigned char *)text->bytes, .left = text->length };
}

/* NULL on failure. */
static Dwarf *copy_skeleton(const struct elf_image *image, struct skeleton *skeleton, int dwo)
{
    SCOPED(drop_memory) char *dwo_path = xasprintf("/proc/self/fd/%d", dwo);
    struct unit_writer writer = { .big_endian = image->big_endian };
    put_header(&writer, skeleton);
    put_entry(&writer, skeleton, dwo_path);
    SCOPED(drop_text) struct text info = { 0 };
    put_number(&writer, &info, writer.info.length, 4);
    text_add_bytes(&info, writer.info.bytes, writer.info.length);

    struct made_section sections[] = { { "info", contents_of(&info), false },
                                       { "abbrev", contents_of(&writer.abbreviation), false },
                                       { .name = "addr" },
                                       { .name = "ranges" },
                                       { .name = "line" },
                                       { .name = "line_str" },
                                       { .name = "str" } };
    for (struct made_section *section = sections + 2; section < sections + COUNT_OF(sections); section++)
        *section =
            (struct made_section){ section->name, elf_image_debug_contents(image, section->name), true };
    SCOPED(close_descriptor) int descriptor = made_elf_write(image, sections, COUNT_OF(sections));
    drop_text(&writer.info);
    drop_text(&writer.abbreviation);
    Dwarf *dwarf = descriptor >= 0 ? dwarf_begin(descriptor, DWARF_C_READ) : NULL;
    if (dwarf)
        made_elf_lend(dwarf_getelf(dwarf), sections, COUNT_OF(sections));
    return dwarf;
}

static Dwarf_Die find_in(struct split_units *units, struct skeleton *skeleton, const struct elf_image *source)
{
    struct made_section sections[] = { { "str.dwo", .is_lent = true }, { .name = "info.dwo" },
                                       { .name = "abbrev.dwo" },       { .name = "line.dwo" },
                                       { .name = "loc.dwo" },          { .name = "loclists.dwo" },
                                       { .name = "rnglists.dwo" },     { .name = "str_offsets.dwo" } };
    struct byte_cursor index = elf_image_debug_contents(source, "cu_index");
    for (struct made_section *section = sections; section < sections + COUNT_OF(sections); section++) {
        section->contents = elf_image_debug_contents(source, section->name);
        /* All units of a package share its strings. */
        if (source == units->package && !section->is_lent &&
            !package_narrow(index, skeleton->id, section->name, &section->contents))
            return (Dwarf_Die){ 0 };
    }
    SCOPED(close_descriptor) int dwo = made_elf_write(source, sections, COUNT_OF(sections));
    Dwarf *dwarf = dwo >= 0 ? copy_skeleton(units->skeletons, skeleton, dwo) : NULL;
    Dwarf_CU *unit;
    Dwarf_Die full = { 0 };
    if (!dwarf || dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, &full) != 0 || !full.addr) {
        dwarf_end(dwarf);
        return (Dwarf_Die){ 0 };
    }
    made_elf_lend(dwarf_getelf(dwarf_cu_getdwarf(full.cu)), sections, COUNT_OF(sections));
    VECTOR_PUSH(&units->made, dwarf);
    return full;
}

static Dwarf_Die find_in_object(struct split_units *units, struct skeleton *skeleton, const char *folder,
                                const char *name)
{
    SCOPED(drop_memory)
    char *path = *name == '/' || !folder ? xstrdup(name) : xasprintf("%s/%s", folder, name);
    struct elf_image *object = elf_image_open(path, -1);
    Dwarf_Die full =
        object && elf_image_inflate(object) ? find_in(units, skeleton, object) : (Dwarf_Die){ 0 };
    if (full.addr)
        VECTOR_PUSH(&units->objects, object);
    else
        elf_image_close(object);
    return full;
}

static Dwarf_Die find_in_package(struct split_units *units, struct skeleton *skeleton)
{
    if (!units->package_searched) {
        units->package_searched = true;
        units->package = search_package(units->module, units->skeletons);
        if (units->package && !elf_image_inflate(units->package))
            elf_image_close(TAKE(units->package));
    }
    return units->package ? find_in(units, skeleton, units->package) : (Dwarf_Die){ 0 };
}

Dwarf_Die split_units_find(struct split_units *units, Dwarf_Die entry)
{
    struct skeleton skeleton = { .entry = entry };
    Dwarf_Die full = { 0 };
    if (dwarf_cu_info(entry.cu, &skeleton.version, NULL, NULL, &full, &skeleton.id, &skeleton.address_size,
                      NULL) != 0 ||
        full.addr)
        return full;
    full = find_in_package(units, &skeleton);
    const char *name = entry_text(entry, skeleton.version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
    if (full.addr || !name)
        return full;
    SCOPED(drop_memory)
    char *beside = xstrndup(units->skeletons->path,
                            (size_t)(text_file_name(units->skeletons->path) - units->skeletons->path));
    full = find_in_object(units, &skeleton, entry_text(entry, DW_AT_comp_dir), name);
    return full.addr ? full : find_in_object(units, &skeleton, *beside ? beside : NULL, text_file_name(name));
}

void split_units_clear(struct split_units *units)
{
    VECTOR_EACH (dwarf, &units->made)
        dwarf_end(*dwarf);
    VECTOR_EACH (object, &units->objects)
        elf_image_close(*object);
    elf_image_close(units->package);
    free(units->made.items);
    free(units->objects.items);
}
