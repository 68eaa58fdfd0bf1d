/* memloupe growth. */
#include "analysis/leaks/growth.h"

#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/owners/owners.h"

static void print_table(struct view *view, const struct growth *growth)
{
    static const char *const columns[] = { "pid",  "bytes", "first_bytes", "seconds", "bytes_per_second",
                                           "fate", "root",  "holders",     "stack",   "gained",
                                           "from", "until", "bursts",      "trend",   "owners",
                                           "lost" };
    struct table_view *table = table_start(view->printer, view->format, &view->code);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    for (size_t i = 0; i < view_shown(view, growth->sites.count); i++) {
        const struct growing_site *site = &growth->sites.items[i];
        table_integer(table, recording_process(view->code.recording, site->process)->pid);
        table_size(table, site->last_live);
        table_size(table, site->trend.first);
        table_real(table, (double)(site->trend.until - site->trend.from) / 1e9);
        table_size(table, site->bytes_per_second);
        table_text(table, site->lost ? "lost" : site->root ? "held" : NULL);
        table_text(table, site->root);
        table_stacks(table, site->holders, site->holder_count);
        table_stack(table, site->stack);
        table_size(table, site->trend.gained);
        table_real(table, (double)site->trend.from / 1e9);
        table_real(table, (double)site->trend.until / 1e9);
        table_integer(table, (int64_t)site->trend.bursts);
        table_text(table, site->trend.kind == TREND_GROWING ? "growing" : "stopped");
        table_list(table, holdings_json(&site->holdings));
        table_size(table, site->holdings.lost_bytes);
    }
    table_finish(table);
}

static void print_fate(struct view *view, const struct growing_site *site)
{
    struct printer *printer = view->printer;
    const struct holdings *holdings = &site->holdings;
    uint64_t whole = holdings->held_bytes + holdings->lost_bytes;
    /* Its holders would be offsets in the interpreter's structures. */
    if (holdings->held_bytes && !holdings->lost_bytes && own_code_frame(&view->code, site->stack)->language)
        print_line(printer, STYLE_PLAIN,
                   "  These blocks are still reachable, but memloupe cannot name Python's variables.");
    else if (holdings->held.count)
        print_holdings(printer, holdings, true);
    else if (!whole)
        print_line(printer, STYLE_PLAIN,
                   "  No scan saw these blocks. `memloupe ctl PID leaks` on the running program shows what "
                   "holds them.");
    else if (!holdings->held_bytes)
        print_line(printer, STYLE_PLAIN, "  Nothing holds these blocks: they are leaks.");
    else if (holdings->lost_bytes)
        print_line(printer, STYLE_PLAIN, "  Nothing holds %s of these blocks: they are leaks.",
                   format_share(holdings->lost_bytes, whole).text);
    else
        print_line(printer, STYLE_PLAIN, "  Reachable from %s", site->root ? site->root : "an unknown root");
}

static void print_site(struct view *view, const struct growing_site *site)
{
    SCOPED(drop_memory) char *process = process_label(view->code.recording, site->process);
    const struct trend *trend = &site->trend;
    print(view->printer, STYLE_WARNING, "Gained %s", format_size(trend->gained).text);
    print(view->printer, STYLE_PLAIN, " between %s and %s", format_duration(trend->from).text,
          format_duration(trend->until).text);
    if (trend->bursts > 1)
        print(view->printer, STYLE_PLAIN, " in %zu bursts", trend->bursts);
    print(view->printer, STYLE_PLAIN, ", to %s; ", format_size(site->last_live).text);
    if (trend->kind == TREND_GROWING)
        print(view->printer, STYLE_PLAIN, "growing by %s a second%s",
              format_size(site->bytes_per_second).text, trend->bursts > 1 ? " on average" : "");
    else
        print(view->printer, STYLE_PLAIN, "then it stopped");
    print_line(view->printer, STYLE_FAINT, "  [%s]", process);
    view_place(view, site->stack);
    print_stack(view->printer, &view->code, site->stack);
    print_fate(view, site);
}

static void print_caches(struct view *view, const struct growth *growth)
{
    if (!growth->caches.count)
        return;
    print_end(view->printer);
    print_line(view->printer, STYLE_PLAIN,
               "These filled up and now replace their blocks at a steady size, as a cache does:");
    for (size_t i = 0; i < view_shown(view, growth->caches.count); i++) {
        const struct growing_site *cache = &growth->caches.items[i];
        print(view->printer, STYLE_PLAIN, "  %10s  ", format_size(cache->last_live).text);
        print_frame_label(view->printer, view_place(view, cache->stack));
        print_end(view->printer);
    }
}

void view_growth(struct view *view, uint32_t process, uint32_t scan)
{
    SCOPED(drop_growth) struct growth growth = growth_find(&view->code, view->filter, process, scan);
    if (view->format != FORMAT_TEXT) {
        print_table(view, &growth);
        return;
    }
    for (size_t i = 0; i < view_shown(view, growth.sites.count); i++) {
        if (i)
            print_end(view->printer);
        print_site(view, &growth.sites.items[i]);
    }
    if (view_shown(view, growth.sites.count) < growth.sites.count)
        print_line(view->printer, STYLE_FAINT, "... and %s; --limit 0 shows all.",
                   format_counted(growth.sites.count - view->limit, "more line").text);
    if (!overview_find(view->code.recording).tracked)
        print_line(view->printer, STYLE_WARNING, "Growth was not checked: the heap was not tracked.");
    else if (!growth.judged)
        print_line(view->printer, STYLE_PLAIN,
                   "The run is too short to tell what grows; that takes at least %s.",
                   format_duration(GROWTH_LEAST_TIME).text);
    else if (!growth.sites.count)
        print_line(view->printer, STYLE_GOOD, "%s",
                   growth.only_largest ? "None of the largest stacks has grown."
                                       : "No line's memory piles up.");
    print_caches(view, &growth);
}
