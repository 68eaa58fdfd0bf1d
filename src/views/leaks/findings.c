#include "views/leaks/findings.h"

#include "analysis/code/names.h"
#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/gpu/gpu.h"

#include <inttypes.h>
#include <signal.h>

const char *const leak_kind_phrases[] = { "definitely lost", "indirectly lost", "possibly lost",
                                          "still reachable", "not scanned" };

enum style leak_kind_style(enum leak_kind kind)
{
    return kind == LEAK_DEFINITE ? STYLE_BAD : LEAK_BIT(kind) & LEAKS_LOST ? STYLE_WARNING : STYLE_PLAIN;
}

const char *why_unscanned(const struct process_record *process)
{
    if (process->ending == ENDING_RUNNING)
        return "was still running";
    if (process->ending == ENDING_UNKNOWN || (process->ending == ENDING_SIGNAL && process->status == SIGKILL))
        return "was killed before it could be scanned";
    return "ended without a scan";
}

static void print_unchecked(struct printer *printer, struct recording *recording,
                            const struct leak_list *leaks, const struct overview *overview)
{
    if (overview->sample_interval) {
        print_line(printer, STYLE_PLAIN, "--sample sees too few blocks for that.");
        return;
    }
    if (!overview->unscanned) {
        print_line(printer, STYLE_PLAIN, "the heap was not tracked.");
        return;
    }
    SCOPED(drop_memory) char *label = process_label(recording, overview->unscanned);
    const struct amount *held = &leaks->totals[LEAK_UNSCANNED];
    SCOPED(drop_memory)
    char *doubt = xasprintf(" %s in %s may or may not be lost.", format_size(held->bytes).text,
                            format_counted(held->blocks, "block").text);
    print_continued(printer, STYLE_PLAIN, "%s%s %s.%s", overview->processes > 1 ? label : "the program",
                    overview->processes > 1 ? "," : "",
                    why_unscanned(recording_process(recording, overview->unscanned)),
                    held->blocks ? doubt : "");
}

static struct amount leaked(const struct leak_list *leaks, enum leak_kind kind)
{
    struct amount total = leaks->totals[kind];
    if (kind != LEAK_POSSIBLE)
        return total;
    return (struct amount){ total.bytes - leaks->doubtful.bytes, total.blocks - leaks->doubtful.blocks };
}

static void print_losses(struct printer *printer, const struct leak_list *leaks)
{
    const char *separator = " ";
    print(printer, STYLE_BAD, "Leaks:");
    for (enum leak_kind kind = LEAK_DEFINITE; kind <= LEAK_POSSIBLE; kind++) {
        if (!leaked(leaks, kind).blocks)
            continue;
        print(printer, STYLE_PLAIN, "%s%s %s", separator, format_size(leaked(leaks, kind).bytes).text,
              leak_kind_phrases[kind]);
        separator = ", ";
    }
    print_end(printer);
}

void print_leak_verdict(struct printer *printer, struct recording *recording, const struct leak_list *leaks,
                        const struct overview *overview)
{
    if (recording_failed(recording))
        return;
    const struct amount *totals = leaks->totals;
    bool has_losses =
        totals[LEAK_DEFINITE].blocks || totals[LEAK_INDIRECT].blocks || leaked(leaks, LEAK_POSSIBLE).blocks;
    if (has_losses)
        print_losses(printer, leaks);
    if (has_losses || leaks->unreleased.blocks || leaks->unreleased_objects)
        print_gpu_losses(printer, leaks);
    else if (!overview->partial)
        print_line(printer, STYLE_GOOD, "No %sleaks.", leaks->hidden_lost.blocks ? "new " : "");
    else if (overview->scanned)
        print_line(printer, STYLE_WARNING,
                   "Nothing %swas lost in what could be checked, but that is not everything.",
                   leaks->hidden_lost.blocks ? "new " : "");
}

void print_doubtful_total(struct printer *printer, const struct leak_list *leaks, const char *advice)
{
    if (leaks->doubtful.blocks)
        print_wrapped(printer, STYLE_PLAIN, "Held only by inner pointers, so not counted: %s in %s%s.",
                      format_size(leaks->doubtful.bytes).text,
                      format_counted(leaks->doubtful.blocks, "block").text, advice);
}

void print_leak_caveats(struct printer *printer, struct recording *recording, const struct leak_list *leaks,
                        const struct overview *overview)
{
    if (!overview->scanned || overview->unscanned) {
        if (overview->scanned)
            print(printer, STYLE_WARNING, "Only %zu of %zu processes were checked: ", overview->scanned,
                  overview->processes);
        else
            print(printer, STYLE_WARNING, "Leaks were not checked: ");
        print_unchecked(printer, recording, leaks, overview);
    }
    if (leaks->hidden_lost.blocks)
        print_line(printer, STYLE_PLAIN, "Suppressions or the baseline hide %s lost in %s.",
                   format_size(leaks->hidden_lost.bytes).text,
                   format_counted(leaks->hidden_lost.blocks, "block").text);
}
