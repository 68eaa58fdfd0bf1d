/* The page's accounts of resident memory, as `memloupe maps` prints them with and without --peak. */
#include "base/scoped.h"
#include "views/profile/maps_account.h"
#include "views/profile/maps_advice.h"
#include "views/report/page.h"

enum { FEWEST_DETAILS = 5, MOST_DETAILS = 100 };

static json_t *describe_detail(struct page *page, const struct region_record *region)
{
    struct printer *usual = page_start_lines(page);
    print_maps_detail(page->view, region);
    json_t *name = page_take_lines(page, usual);
    return json_pack("{so sI so so}", "name", name, "resident", (json_int_t)region->resident, "size",
                     json_figure(region->size), "stack", page_stack(page, region->stack));
}

static json_t *describe_sections(struct page *page, const struct maps_account *account)
{
    json_t *sections = json_array();
    for (size_t i = 0; i < MAPS_KINDS; i++) {
        struct maps_section section = maps_section_of(account, maps_kinds[i]);
        if (!section.heading)
            continue;
        json_t *details = json_array();
        for (size_t k = 0; k < section.detail_count && k < page_room(page, FEWEST_DETAILS, MOST_DETAILS); k++)
            json_array_append_new(details, describe_detail(page, &section.details[k]));
        json_array_append_new(
            sections, json_pack("{ss ss sb sI so so}", "kind", region_kind_names[maps_kinds[i]], "heading",
                                section.heading, "isResident", i < MAPS_RESIDENT_KINDS, "resident",
                                (json_int_t)section.resident, "size", json_figure(section.size), "details",
                                page_listing(details, section.detail_count)));
    }
    return sections;
}

static json_t *describe_remedies(const struct process_record *process, const struct maps_account *account)
{
    SCOPED(drop_remedies)
    struct remedies remedies = remedies_find(process, account->regions.items, account->regions.count);
    json_t *list = json_array();
    VECTOR_EACH (remedy, &remedies)
        json_array_append_new(list, json_pack("{ss so ss}", "kind", region_kind_names[remedy->kind], "gain",
                                              json_figure(remedy->gain), "text", remedy->text));
    return list;
}

static json_t *describe_account(struct page *page, bool at_peak)
{
    struct view *view = page->view;
    SCOPED(drop_vector) struct maps_moments moments = maps_moments_find(view, at_peak);
    struct maps_moment moment = moments.largest;
    if (!moment.process)
        return json_null();
    SCOPED(drop_maps_account) struct maps_account account = maps_account_read(view, moment, true);
    struct printer *usual = page_start_lines(page);
    print_maps_nearness(view, moment, at_peak);
    json_t *nearness = page_take_lines(page, usual);
    const struct process_record *process = recording_process(view->code.recording, moment.process);
    return json_pack("{so so ss so sb so so so}", "process", page_process_label(page, moment.process),
                     "accounts", json_figure(moments.count), "moment",
                     format_maps_moment(view->code.recording, moment).text, "resident",
                     json_figure(moment.resident), "isNarrowed", maps_is_narrowed(view), "nearness", nearness,
                     "sections", describe_sections(page, &account), "remedies",
                     maps_is_narrowed(view) ? json_array() : describe_remedies(process, &account));
}

void page_add_resident(struct page *page)
{
    page_set(
        page, "resident",
        json_pack("{so so}", "end", describe_account(page, false), "peak", describe_account(page, true)));
}
