#include "views/profile/type.h"

#include "analysis/profile/layout.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/units.h"
#include "views/run/notices.h"

#include <inttypes.h>

static bool is_whole_bytes(const struct type_member_record *member)
{
    return member->bit_offset % 8 == 0 && member->bit_size % 8 == 0;
}

static const char *kind_of(const struct type_member_record *member)
{
    return !member->type_name ? "padding" : !member->name && member->is_fixed ? "base" : "member";
}

/* The first row is for the whole type. */
static void add_rows(struct table_view *table, const struct type_layout *layout)
{
    struct layout_part whole = { .member = { .bit_size = 8 * layout->type->size } };
    for (size_t i = 0; i <= layout->parts.count; i++) {
        const struct layout_part *part = i ? &layout->parts.items[i - 1] : &whole;
        const struct type_member_record *member = &part->member;
        table_text(table, layout->type->name);
        table_text(table, i ? kind_of(member) : "type");
        table_text(table, member->name);
        table_text(table, member->type_name);
        const uint64_t numbers[] = { member->bit_offset / 8, member->bit_size / 8,
                                     member->bit_offset,     member->bit_size,
                                     layout->count_at_peak,  member->bit_size / 8 * layout->count_at_peak };
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            table_count(table, numbers[k]);
        if (member->type_name)
            table_count(table, part->better_offset);
        else
            table_text(table, NULL);
        const uint64_t totals[] = { layout->padding, layout->padding * layout->count_at_peak,
                                    layout->smallest_size,
                                    (layout->type->size - layout->smallest_size) * layout->count_at_peak };
        for (size_t k = 0; k < COUNT_OF(totals); k++) {
            if (i == 0 && layout->parts.count)
                table_count(table, totals[k]);
            else
                table_text(table, NULL);
        }
        table_text(table, layout->is_count_estimated ? "estimated" : "exact");
    }
}

static const char *about(const struct type_layout *layout)
{
    return layout->is_count_estimated ? "about " : "";
}

static void print_part(struct printer *printer, const struct type_layout *layout,
                       const struct type_member_record *member)
{
    SCOPED(drop_memory)
    char *offset = is_whole_bytes(member)
                       ? xasprintf("%" PRIu64, member->bit_offset / 8)
                       : xasprintf("%" PRIu64 ":%" PRIu64, member->bit_offset / 8, member->bit_offset % 8);
    struct figure size =
        is_whole_bytes(member) ? format_count(member->bit_size / 8) : format_counted(member->bit_size, "bit");
    print(printer, STYLE_PLAIN, "  %6s  %7s  ", offset, size.text);
    if (member->type_name) {
        print(printer, STYLE_STRONG, "%s",
              member->name       ? member->name
              : member->is_fixed ? "(base)"
                                 : "(unnamed)");
        print_line(printer, STYLE_FAINT, "  %s", member->type_name);
    } else if (member->bit_size >= 8 && layout->count_at_peak) {
        print_line(printer, STYLE_WARNING, "(padding: %s%s at the peak)", about(layout),
                   format_size(member->bit_size / 8 * layout->count_at_peak).text);
    } else {
        print_line(printer, STYLE_WARNING, "(padding)");
    }
}

static int compare_better_offsets(const void *left, const void *right)
{
    const struct layout_part *a = left;
    const struct layout_part *b = right;
    int order = compare_numbers(a->better_offset, b->better_offset);
    return order ? order : compare_numbers(a->member.bit_offset, b->member.bit_offset);
}

static void print_advice(struct printer *printer, struct type_layout *layout)
{
    uint64_t saved = layout->type->size - layout->smallest_size;
    if (!layout->padding) {
        print_line(printer, STYLE_GOOD, "It has no padding between or after its members.");
        return;
    }
    print_line(printer, STYLE_PLAIN, "Padding: %s in each (%s), %s%s at the peak.",
               format_size(layout->padding).text, format_share(layout->padding, layout->type->size).text,
               about(layout), format_size(layout->padding * layout->count_at_peak).text);
    if (!saved) {
        print_line(printer, STYLE_PLAIN, "Reordering its members would save nothing.");
        return;
    }
    print_line(printer, STYLE_STRONG, "Reordering its members would make it %s, and save %s%s at the peak:",
               format_size(layout->smallest_size).text, about(layout),
               format_size(saved * layout->count_at_peak).text);
    VECTOR_SORT(&layout->parts, compare_better_offsets);
    SCOPED(drop_text) struct text order = { 0 };
    VECTOR_EACH (part, &layout->parts)
        if (part->member.type_name && (!part->member.is_fixed || text_ends_with(part->member.type_name, "]")))
            text_format(&order, "%s%s", order.length ? ", " : "",
                        part->member.name ? part->member.name : "(unnamed)");
    print(printer, STYLE_PLAIN, "  ");
    print_wrapped(printer, STYLE_PLAIN, "%s", text_string(&order));
}

static void print_layout(struct printer *printer, const struct type_record *asked, struct type_layout *layout)
{
    const struct type_record *type = layout->type;
    if (asked != type)
        print_line(printer, STYLE_PLAIN, "%s holds:", asked->name);
    print(printer, STYLE_STRONG, "%s", type->name);
    print_line(printer, STYLE_PLAIN, ": %s, aligned to %" PRIu32 "; %s%s at the peak, %s",
               format_size(type->size).text, type->alignment, about(layout),
               format_counted(layout->count_at_peak, "object").text,
               format_size(layout->count_at_peak * type->size).text);
    if (!layout->parts.count) {
        print_line(printer, STYLE_PLAIN, "It has no members, or their places are not all known.");
        return;
    }
    print_end(printer);
    print_line(printer, STYLE_FAINT, "  %6s  %7s  %s", "offset", "size", "member");
    VECTOR_EACH (part, &layout->parts)
        print_part(printer, layout, &part->member);
    print_end(printer);
    print_advice(printer, layout);
}

static struct error *unknown_name(struct recording *recording, const char *name)
{
    if (!recording_type(recording, 1)->name)
        return error_new(
            "no block in the recording has a known type; build the program with -g and record it again");
    SCOPED(drop_vector) struct words similar = layout_similar_names(recording, name);
    SCOPED(drop_text) struct text hint = { 0 };
    for (size_t i = 0; i < similar.count; i++)
        text_format(&hint, "%s'%s'", i == 0 ? "" : i + 1 < similar.count ? ", " : " or ", similar.items[i]);
    if (similar.count)
        return error_new("no block has the type '%s'; did you mean %s?", name, text_string(&hint));
    return error_new("no block has the type '%s'; `memloupe top --by type` lists the types", name);
}

struct error *view_type(struct view *view, const char *name)
{
    static const char *const columns[] = {
        "type",         "kind",           "member",      "member_type",  "offset",           "size",
        "bit_offset",   "bit_size",       "peak_count",  "peak",         "reordered_offset", "padding",
        "peak_padding", "reordered_size", "peak_saving", "peak_accuracy"
    };
    struct recording *recording = view->code.recording;
    SCOPED(drop_vector) struct type_list named = layout_find_types(recording, name);
    if (!named.count)
        return unknown_name(recording, name);
    SCOPED(drop_vector) struct type_list types = { 0 };
    VECTOR_EACH (type, &named)
        if ((*type)->size || recording_type(recording, (*type)->element)->size)
            VECTOR_PUSH(&types, *type);
    if (!types.count)
        return error_new(
            "the recording has no layout of '%s': the debug information did not describe it or its elements",
            named.items[0]->name);

    struct table_view *table =
        view->format == FORMAT_TEXT ? NULL : table_start(view->printer, view->format, NULL);
    for (size_t i = 0; table && i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    VECTOR_EACH (type, &types) {
        SCOPED(drop_layout) struct type_layout layout = layout_of(recording, view->filter, *type);
        if (!table && type != types.items)
            print_end(view->printer);
        if (table)
            add_rows(table, &layout);
        else
            print_layout(view->printer, *type, &layout);
    }
    if (table)
        table_finish(table);
    else
        print_notices(view, EVERY_OWNER, true);
    return NULL;
}
