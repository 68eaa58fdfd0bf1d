/* memloupe check. */
#include "base/scoped.h"
#include "views/compare/comparing.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/run/notices.h"

static const char *const result_names[] = { [BUDGET_MET] = "pass",
                                            [BUDGET_EXCEEDED] = "fail",
                                            [BUDGET_UNKNOWN] = "unknown",
                                            [BUDGET_TOO_CLOSE] = "unknown" };

static void print_table(struct view *view, const struct budget_verdicts *verdicts)
{
    static const char *const columns[] = { "metric", "budget", "value", "limit", "baseline", "result" };
    struct table_view *table = table_start(view->printer, view->format, NULL);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    VECTOR_EACH (verdict, verdicts) {
        bool is_known = verdict->result != BUDGET_UNKNOWN;
        table_text(table, metric_names[verdict->metric]);
        table_text(table, verdict->is_growth ? "growth" : "maximum");
        table_metric(table, verdict->metric, is_known ? &verdict->value : NULL);
        table_metric(table, verdict->metric, is_known || !verdict->is_growth ? &verdict->limit : NULL);
        table_metric(table, verdict->metric, is_known && verdict->is_growth ? &verdict->baseline : NULL);
        table_text(table, result_names[verdict->result]);
    }
    table_finish(table);
}

static void print_verdict(struct printer *printer, const struct budget_verdict *verdict)
{
    struct figure (*format)(uint64_t) = metric_is_count(verdict->metric) ? format_count : format_size;
    const char *name = metric_names[verdict->metric];
    if (verdict->result == BUDGET_UNKNOWN) {
        print(printer, STYLE_WARNING, "UNKNOWN ");
        print_line(printer, STYLE_PLAIN, "%s%s cannot be judged", verdict->is_growth ? "growth of " : "",
                   name);
        return;
    }
    if (verdict->result == BUDGET_TOO_CLOSE) {
        print(printer, STYLE_WARNING, "UNKNOWN ");
        print_line(printer, STYLE_PLAIN, "%s is %s, but may be up to %s more, which is over the limit of %s",
                   name, format(verdict->value).text, format(verdict->error).text,
                   format(verdict->limit).text);
        return;
    }
    bool is_over = verdict->result == BUDGET_EXCEEDED;
    print(printer, is_over ? STYLE_BAD : STYLE_GOOD, "%-8s", is_over ? "FAIL" : "ok");
    print(printer, STYLE_PLAIN, "%s is %s, ", name, format(verdict->value).text);
    if (is_over)
        print(printer, STYLE_PLAIN, "%s over", format(verdict->value - verdict->limit).text);
    print(printer, STYLE_PLAIN, "%s the limit of %s", is_over ? "" : "within", format(verdict->limit).text);
    if (verdict->is_growth)
        print(printer, STYLE_PLAIN, " (the baseline has %s)", format(verdict->baseline).text);
    print_end(printer);
}

static void print_largest_lines(const struct comparison *comparison, enum metric metric)
{
    enum { ROWS = 5 };
    struct view *view = comparison->views[SIDE_NEW];
    bool is_peak = metric == METRIC_PEAK;
    struct top_query query = { .vendor = &view->rules->vendor,
                               .only_host = is_peak && !view->filter,
                               .keys = { KEY_LINE },
                               .key_count = 1,
                               .sort = metric,
                               .has_every_leak = true,
                               .process =
                                   is_peak ? comparison->totals[SIDE_NEW].overview.largest : EVERY_OWNER };
    SCOPED(drop_vector)
    struct top_rows rows = top_find(&view->code, view->filter, &query, &comparison->leaks[SIDE_NEW]);
    for (size_t i = 0; i < rows.count && i < ROWS && rows.items[i].metrics[metric]; i++) {
        print(view->printer, STYLE_PLAIN, "%12s  ",
              (metric_is_count(metric) ? format_count : format_size)(rows.items[i].metrics[metric]).text);
        if (rows.items[i].stack)
            print_frame_label(view->printer, view_place(view, rows.items[i].stack));
        else
            print(view->printer, STYLE_PLAIN, "the vendor libraries' own");
        print_end(view->printer);
    }
}

static void print_text(const struct comparison *comparison, const struct budget_verdicts *verdicts)
{
    struct view *view = comparison->views[SIDE_NEW];
    VECTOR_EACH (verdict, verdicts) {
        print_verdict(view->printer, verdict);
        view->printer->prefix = "        ";
        if (verdict->result == BUDGET_EXCEEDED)
            (verdict->is_growth ? print_largest_increases : print_largest_lines)(comparison, verdict->metric);
        view->printer->prefix = NULL;
    }
    print_comparison_caveats(view->printer, comparison);
    print_notices(view, EVERY_OWNER, true);
}

enum budget_result view_check(const struct comparison *comparison, const struct budget *budget)
{
    struct view *view = comparison->views[SIDE_NEW];
    SCOPED(drop_vector)
    struct budget_verdicts verdicts =
        budget_judge(budget, &comparison->totals[SIDE_NEW], &comparison->totals[SIDE_OLD]);
    if (view->format == FORMAT_TEXT)
        print_text(comparison, &verdicts);
    else
        print_table(view, &verdicts);
    enum budget_result worst = BUDGET_MET;
    VECTOR_EACH (verdict, &verdicts)
        if (verdict->result > worst)
            worst = verdict->result;
    return worst;
}
