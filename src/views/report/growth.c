/* The page's growing lines, as `memloupe growth` lists them. */
#include "analysis/leaks/growth.h"

#include "base/scoped.h"
#include "views/report/page.h"

enum { FEWEST_GROWING = 10, MOST_GROWING = 100 };

static json_t *describe_site(struct page *page, const struct growing_site *site)
{
    const struct trend *trend = &site->trend;
    return json_pack("{so so so so so so so so sb so so so}", "image", json_figure(site->process), "process",
                     page_process_label(page, site->process), "line",
                     page_line_number(page, own_code_frame(&page->view->code, site->stack)), "gained",
                     json_figure(trend->gained), "from", json_figure(trend->from), "until",
                     json_figure(trend->until), "last", json_figure(site->last_live), "rate",
                     trend->kind == TREND_GROWING ? json_figure(site->bytes_per_second) : json_null(),
                     "isLost", site->lost, "holder", json_printable(site->holder), "holders",
                     page_holdings(page, &site->holdings, site->root, true), "stack",
                     page_stack(page, site->stack));
}

void page_add_growth(struct page *page)
{
    SCOPED(drop_growth)
    struct growth growth = growth_find(&page->view->code, page->view->filter, EVERY_OWNER, 0);
    json_t *rows = json_array();
    for (size_t i = 0; i < growth.sites.count && i < page_room(page, FEWEST_GROWING, MOST_GROWING); i++)
        json_array_append_new(rows, describe_site(page, &growth.sites.items[i]));
    json_t *listing = page_listing(rows, growth.sites.count);
    json_object_set_new(listing, "isJudged", json_boolean(growth.judged));
    page_set(page, "growth", listing);
}
