#include "analysis/profile/layout.h"

#include "base/scoped.h"
#include "base/sort.h"

#include <ctype.h>

enum { MOST_SUGGESTIONS = 5, LONGEST_COMPARED_NAME = 256 };

static struct type_list all_types(struct recording *recording)
{
    struct type_list types = { 0 };
    for (const struct type_record *type; (type = recording_type(recording, (uint32_t)types.count + 1))->name;)
        VECTOR_PUSH(&types, type);
    return types;
}

static char *squeezed(const char *name, bool lower_case)
{
    static const char *const keywords[] = { "struct ", "class ", "union ", "enum ", NULL };
    char *copy = xstrdup(text_starts_with_any(name, keywords) ? strchr(name, ' ') : name);
    char *end = copy;
    for (const char *at = copy; *at; at++)
        if (*at != ' ')
            *end++ = (char)(lower_case ? tolower((unsigned char)*at) : *at);
    *end = '\0';
    return copy;
}

struct type_list layout_find_types(struct recording *recording, const char *name)
{
    SCOPED(drop_vector) struct type_list types = all_types(recording);
    SCOPED(drop_memory) char *wanted = squeezed(name, false);
    SCOPED(drop_memory) char *scoped = xasprintf("::%s", wanted);
    struct type_list found = { 0 };
    for (int pass = 0; pass < 2 && !found.count; pass++) {
        VECTOR_EACH (type, &types) {
            SCOPED(drop_memory) char *spelt = squeezed((*type)->name, false);
            if (pass == 0 ? strcmp(spelt, wanted) == 0 : text_ends_with(spelt, scoped))
                VECTOR_PUSH(&found, *type);
        }
    }
    return found;
}

/* The fewest edits that make `wanted` a part of `name`. */
static size_t distance_to_part(const char *wanted, const char *name)
{
    size_t length = strnlen(wanted, LONGEST_COMPARED_NAME);
    size_t edits[LONGEST_COMPARED_NAME + 1];
    for (size_t i = 0; i <= length; i++)
        edits[i] = i;
    size_t best = length;
    for (; *name; name++) {
        for (size_t i = 1, diagonal = 0; i <= length; i++) {
            size_t replaced = diagonal + (wanted[i - 1] != *name);
            size_t shifted = 1 + (edits[i] < edits[i - 1] ? edits[i] : edits[i - 1]);
            diagonal = edits[i];
            edits[i] = replaced < shifted ? replaced : shifted;
        }
        best = edits[length] < best ? edits[length] : best;
    }
    return best;
}

struct suggestion {
    const char *name;
    size_t distance;
};

static int compare_suggestions(const void *left, const void *right)
{
    const struct suggestion *a = left;
    const struct suggestion *b = right;
    int order = compare_numbers(a->distance, b->distance);
    order = order ? order : compare_numbers(strlen(a->name), strlen(b->name));
    return order ? order : strcmp(a->name, b->name);
}

struct words layout_similar_names(struct recording *recording, const char *name)
{
    SCOPED(drop_vector) struct type_list types = all_types(recording);
    SCOPED(drop_memory) char *wanted = squeezed(name, true);
    SCOPED(drop_vector) VECTOR(struct suggestion) near = { 0 };
    VECTOR_EACH (type, &types) {
        SCOPED(drop_memory) char *spelt = squeezed((*type)->name, true);
        size_t distance = distance_to_part(wanted, spelt);
        if (distance <= (strlen(wanted) + 1) / 3 && distance < LONGEST_COMPARED_NAME / 3)
            VECTOR_PUSH(&near, (struct suggestion){ (*type)->name, distance });
    }
    VECTOR_SORT(&near, compare_suggestions);
    struct words names = { 0 };
    for (size_t i = 0; i < near.count && i < MOST_SUGGESTIONS; i++)
        VECTOR_PUSH(&names, near.items[i].name);
    return names;
}

static uint64_t rounded_up(uint64_t number, uint64_t unit)
{
    return unit > 1 ? (number + unit - 1) / unit * unit : number;
}

static void add_padding(struct type_layout *layout, uint64_t start, uint64_t end)
{
    if (start >= end)
        return;
    VECTOR_PUSH(&layout->parts,
                (struct layout_part){ .member = { .bit_offset = start, .bit_size = end - start } });
    if (end / 8 > rounded_up(start, 8) / 8)
        layout->padding += end / 8 - rounded_up(start, 8) / 8;
}

static void read_parts(struct type_layout *layout, struct recording *recording)
{
    SCOPED(drop_vector) VECTOR(struct type_member_record) members = { 0 };
    struct type_member_record member;
    SCOPED(drop_cursor) struct record_cursor *cursor = RECORDING_READ(recording, &member, layout->type->id);
    while (cursor_next(cursor)) {
        member.name = arena_text(&layout->texts, member.name);
        member.type_name = arena_text(&layout->texts, member.type_name ? member.type_name : "?");
        VECTOR_PUSH(&members, member);
        /* Rust reorders members, and C++ bases. */
        size_t place = members.count - 1;
        for (; place > 0 && members.items[place - 1].bit_offset > member.bit_offset; place--)
            members.items[place] = members.items[place - 1];
        members.items[place] = member;
    }
    uint64_t end = 0;
    VECTOR_EACH (each, &members) {
        add_padding(layout, end, each->bit_offset);
        VECTOR_PUSH(&layout->parts, (struct layout_part){ *each, each->bit_offset / 8 });
        end = each->bit_offset + each->bit_size > end ? each->bit_offset + each->bit_size : end;
    }
    if (members.count)
        add_padding(layout, end, 8 * layout->type->size);
}

/* Members that move together: one, or a run of bit-fields. */
struct unit {
    size_t first, last;
    uint64_t start, size, alignment, better_start;
    bool is_placed, comes_last;
};

struct unit_list {
    struct unit *items;
    size_t count, capacity;
};

static bool is_bit_field(const struct type_member_record *member)
{
    return member->bit_offset % 8 || member->bit_size % 8 ||
           (member->bit_size && member->bit_size < 8 * member->alignment);
}

static struct unit_list units_of(const struct type_layout *layout)
{
    struct unit_list units = { 0 };
    bool in_run = false;
    for (size_t i = 0; i < layout->parts.count; i++) {
        const struct type_member_record *member = &layout->parts.items[i].member;
        if (!member->type_name)
            continue;
        bool is_tail = member->is_fixed && text_ends_with(member->type_name, "]");
        if (!in_run || !is_bit_field(member))
            VECTOR_PUSH(&units, (struct unit){ .first = i,
                                               .start = member->bit_offset / 8,
                                               .alignment = 1,
                                               .is_placed = member->is_fixed && !is_tail,
                                               .comes_last = is_tail });
        in_run = is_bit_field(member) && !member->is_fixed;
        struct unit *unit = &units.items[units.count - 1];
        unit->last = i;
        unit->size = rounded_up(member->bit_offset + member->bit_size, 8) / 8 - unit->start;
        unit->alignment = member->alignment > unit->alignment ? member->alignment : unit->alignment;
    }
    return units;
}

/* Of those that need the least padding at this offset, the most strictly aligned. */
static struct unit *best_next(struct unit_list *units, uint64_t end)
{
    struct unit *best = NULL;
    VECTOR_EACH (unit, units) {
        if (unit->is_placed)
            continue;
        int order = best ? compare_numbers(unit->comes_last, best->comes_last) : -1;
        order = order ? order
                      : compare_numbers(rounded_up(end, unit->alignment), rounded_up(end, best->alignment));
        if (order < 0 || (order == 0 && unit->alignment > best->alignment))
            best = unit;
    }
    return best;
}

static void reorder(struct type_layout *layout)
{
    SCOPED(drop_vector) struct unit_list units = units_of(layout);
    uint64_t end = 0;
    VECTOR_EACH (unit, &units) {
        unit->better_start = unit->start;
        if (unit->is_placed && unit->start + unit->size > end)
            end = unit->start + unit->size;
    }
    for (struct unit *unit; (unit = best_next(&units, end)); unit->is_placed = true) {
        unit->better_start = rounded_up(end, unit->alignment);
        end = unit->better_start + unit->size;
    }
    uint64_t size = rounded_up(end, layout->type->alignment);
    if (size == 0 || size >= layout->type->size)
        return;
    layout->smallest_size = size;
    VECTOR_EACH (unit, &units)
        for (size_t i = unit->first; i <= unit->last; i++)
            layout->parts.items[i].better_offset += unit->better_start - unit->start;
}

/* The peak is kept in bytes, so blocks of varying sizes are counted by their mean. */
static uint64_t blocks_at_peak(const struct site_record *site)
{
    if (site->peak && site->peak == site->allocated)
        return site->allocations;
    uint64_t mean = site->allocations ? site->allocated / site->allocations : 0;
    return mean ? (site->peak + mean / 2) / mean : 0;
}

static void count_at_peak(struct type_layout *layout, struct recording *recording, struct filter *filter)
{
    const struct type_record *counted = layout->type;
    struct site_record site;
    SCOPED(drop_cursor) struct record_cursor *sites = FILTERED_READ(recording, filter, &site, EVERY_OWNER);
    cursor_skip_idle_sites(sites);
    while (counted->size && cursor_next(sites)) {
        const struct type_record *type = recording_type(recording, site.type);
        if (site.type != counted->id && type->element != counted->id)
            continue;
        bool fills_block = type->is_sequence && site.type != counted->id;
        layout->count_at_peak += fills_block ? site.peak / counted->size : blocks_at_peak(&site);
        layout->is_count_estimated |=
            site.peak && (recording_process(recording, site.process)->sample_interval ||
                          (!fills_block && site.sizes_vary && site.peak != site.allocated));
    }
}

struct type_layout layout_of(struct recording *recording, struct filter *filter,
                             const struct type_record *type)
{
    const struct type_record *element = recording_type(recording, type->element);
    struct type_layout layout = { .type = element->name && !type->size ? element : type };
    layout.smallest_size = layout.type->size;
    read_parts(&layout, recording);
    if (!layout.type->is_union)
        reorder(&layout);
    count_at_peak(&layout, recording, filter);
    return layout;
}

void drop_layout(struct type_layout *layout)
{
    free(layout->parts.items);
    arena_clear(&layout->texts);
}
