/* memloupe diff --by owner. */
#include "analysis/compare/owner_diff.h"

#include "base/scoped.h"
#include "views/compare/comparing.h"
#include "views/format/units.h"
#include "views/owners/owners.h"
#include "views/run/notices.h"

static void print_table(struct view *view, const owner_changes *changes)
{
    static const char *const columns[] = { "path",       "type",         "depth",        "scope",
                                           "status",     "old_retained", "new_retained", "change_retained",
                                           "old_blocks", "new_blocks",   "change_blocks" };
    struct table_view *table = table_start(view->printer, view->format, NULL);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    for (size_t i = 0; i < view_shown(view, changes->count); i++) {
        const struct owner_change *change = &changes->items[i];
        table_text(table, change->owner->path);
        table_text(table, change->owner->record.type_name);
        table_integer(table, change->owner->depth);
        table_text(table, change->owner->record.scope);
        table_text(table, !change->exists[SIDE_OLD]       ? "new"
                          : !change->exists[SIDE_NEW]     ? "gone"
                          : owner_change_distance(change) ? "changed"
                                                          : "same");
        table_change(table, view->format, METRIC_LIVE, change->retained[SIDE_OLD],
                     change->retained[SIDE_NEW]);
        table_change(table, view->format, METRIC_ALLOCATIONS, change->blocks[SIDE_OLD],
                     change->blocks[SIDE_NEW]);
    }
    table_finish(table);
}

static void print_text(struct view *view, const owner_changes *changes)
{
    SCOPED(drop_vector) VECTOR(const struct owner_change *) changed = { 0 };
    VECTOR_EACH (change, changes)
        if (owner_change_distance(change) && !change->is_explained)
            VECTOR_PUSH(&changed, change);
    if (!changed.count) {
        print_line(view->printer, STYLE_PLAIN, "No variable or member retains more or less than before.");
        return;
    }
    struct table_view *table = start_change_table(view, "retained by");
    for (size_t i = 0; i < view_shown(view, changed.count); i++) {
        const struct owner_change *change = changed.items[i];
        const char *type = change->owner->record.type_name;
        SCOPED(drop_memory)
        char *label = xasprintf("%s%s%s", change->owner->path, type ? "  " : "", type ? type : "");
        table_change(table, FORMAT_TEXT, METRIC_LIVE, change->retained[SIDE_OLD], change->retained[SIDE_NEW]);
        table_text(table, label);
    }
    table_finish(table);
    if (view_shown(view, changed.count) < changed.count)
        print_line(view->printer, STYLE_FAINT, "... and %s; --limit 0 shows all.",
                   format_counted(changed.count - view->limit, "more change").text);
}

static void drop_sides(struct owner_lists (*sides)[SIDE_COUNT])
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        drop_owner_lists(&(*sides)[side]);
}

struct error *view_owner_diff(struct view *old, struct view *new)
{
    struct view *views[SIDE_COUNT] = { old, new };
    SCOPED(drop_sides) struct owner_lists sides[SIDE_COUNT] = { 0 };
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct owner_query query = view_owner_query(views[side], 0, false);
        sides[side] = owners_find(&query);
        SCOPED(drop_memory) char *absence = owners_absence(views[side]->code.recording, &sides[side]);
        if (!sides[side].lists.count && sides[side].without_tree.count)
            return error_new("cannot compare with the %s recording: %s", side == SIDE_OLD ? "old" : "new",
                             absence);
    }
    SCOPED(drop_vector) owner_changes changes = owner_changes_find(sides);
    if (new->format != FORMAT_TEXT) {
        print_table(new, &changes);
        return NULL;
    }
    print_text(new, &changes);
    print_notices(new, EVERY_OWNER, true);
    return NULL;
}
