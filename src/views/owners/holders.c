/* The wording of holders and lost cycles. */
#include "base/scoped.h"
#include "views/format/units.h"
#include "views/owners/owners.h"

enum { HOLDERS_PRINTED = 4, HOLDERS_LISTED = 32 };

static void print_share(struct printer *printer, uint64_t bytes, uint64_t whole)
{
    print(printer, STYLE_PLAIN, "    %4s  %9s  ", format_share(bytes, whole).text, format_size(bytes).text);
}

void print_holdings(struct printer *printer, const struct holdings *holdings, bool with_lost)
{
    uint64_t lost = with_lost ? holdings->lost_bytes : 0;
    if (holdings->held.count == 1 && !lost) {
        print(printer, STYLE_PLAIN, "  Held by ");
        print_line(printer, STYLE_STRONG, "%s", holdings->held.items->owner->path);
        return;
    }
    if (!holdings->held.count)
        return;
    uint64_t whole = holdings->held_bytes + lost;
    uint64_t rest = holdings->held_bytes;
    print_line(printer, STYLE_PLAIN, lost ? "  Where these blocks are:" : "  Held by:");
    if (lost) {
        print_share(printer, lost, whole);
        print_line(printer, STYLE_BAD, "lost: nothing holds them");
    }
    for (size_t i = 0; i < holdings->held.count && i < HOLDERS_PRINTED; i++) {
        print_share(printer, holdings->held.items[i].bytes, whole);
        print_line(printer, STYLE_STRONG, "%s", holdings->held.items[i].owner->path);
        rest -= holdings->held.items[i].bytes;
    }
    if (holdings->held.count > HOLDERS_PRINTED) {
        print_share(printer, rest, whole);
        print_line(printer, STYLE_FAINT, "%s",
                   format_counted(holdings->held.count - HOLDERS_PRINTED, "other holder").text);
    }
}

json_t *holdings_json(const struct holdings *holdings)
{
    json_t *list = json_array();
    for (size_t i = 0; i < holdings->held.count && i < HOLDERS_LISTED; i++)
        json_array_append_new(list,
                              json_pack("{so so}", "path", json_text(holdings->held.items[i].owner->path),
                                        "bytes", json_figure(holdings->held.items[i].bytes)));
    return list;
}

json_t *lines_json(const char *lines)
{
    if (!lines)
        return json_null();
    json_t *list = json_array();
    SCOPED(drop_memory) char *copy = xstrdup(lines);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        json_array_append_new(list, json_text(line));
    return list;
}

char *ring_label(const struct leak *leak)
{
    struct text label = { 0 };
    SCOPED(drop_memory) char *copy = xstrdup(leak->ring);
    size_t count = 0;
    for (char *rest = copy, *member; (member = strsep(&rest, "\n")); count++)
        text_format(&label, "%s \u2192 ", member);
    text_add_bytes(&label, leak->ring, strcspn(leak->ring, ".+"));
    if (leak->ring_kind != RING_PLAIN)
        text_format(&label, "; %s should be a %s", count > 1 ? "one of them" : "it",
                    leak->ring_kind == RING_OF_RUST ? "Weak" : "weak_ptr");
    return text_take(&label);
}
