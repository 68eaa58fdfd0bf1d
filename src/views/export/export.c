#include "views/export/export.h"

#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "base/unicode.h"

const struct export_format export_formats[] = {
    { "pprof", true, export_pprof },
    { "massif", false, export_massif },
    { "callgrind", false, export_callgrind },
    { "folded", false, export_folded },
    { "perfetto", false, export_perfetto },
    { "sarif", false, export_sarif },
    { 0 },
};

struct error *export_require(struct view *view, enum metric metric)
{
    struct overview overview = overview_find(view->code.recording);
    return overview_require(&overview, metric);
}

void export_note_zeros(struct view *view)
{
    struct overview overview = overview_find(view->code.recording);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (!overview_knows(&overview, metric))
            print_line(view->printer, STYLE_WARNING, "Note: \"%s\" was not measured, and is 0 in the export.",
                       metric_names[metric]);
}

void export_add_name(struct text *line, const char *name, const char *reserved)
{
    SCOPED(drop_text) struct text printable = { 0 };
    text_add_printable(&printable, name && *name ? name : "???");
    for (const char *rest = text_string(&printable); *rest;) {
        size_t length = strcspn(rest, reserved);
        text_add_bytes(line, rest, length);
        rest += length;
        if (*rest)
            text_format(line, "\\x%02x", *rest++);
    }
}

void export_write_name(FILE *file, const char *name, const char *reserved)
{
    SCOPED(drop_text) struct text text = { 0 };
    export_add_name(&text, name, reserved);
    fputs(text_string(&text), file);
}
