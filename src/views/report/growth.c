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

static json_t *describe_cache(struct page *page, const struct growing_site *cache)
{
    return json_pack("{so so so}", "process", page_process_label(page, cache->process), "last",
                     json_figure(cache->last_live), "stack", page_stack(page, cache->stack));
}

static json_t *describe_each(struct page *page, const struct growing_site *sites, size_t count,
                             json_t *(*describe)(struct page *, const struct growing_site *))
{
    json_t *rows = json_array();
    for (size_t i = 0; i < count && i < page_room(page, FEWEST_GROWING, MOST_GROWING); i++)
        json_array_append_new(rows, describe(page, &sites[i]));
    return page_listing(rows, count);
}

void page_add_growth(struct page *page)
{
    SCOPED(drop_growth)
    struct growth growth = growth_find(&page->view->code, page->view->filter, EVERY_OWNER, 0);
    json_t *listing = describe_each(page, growth.sites.items, growth.sites.count, describe_site);
    json_object_set_new(listing, "isJudged", json_boolean(growth.judged));
    page_set(page, "growth", listing);
    page_set(page, "caches", describe_each(page, growth.caches.items, growth.caches.count, describe_cache));
}
