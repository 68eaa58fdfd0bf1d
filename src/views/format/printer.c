#include "views/format/printer.h"

#include "base/memory.h"
#include "base/scoped.h"
#include "base/unicode.h"

#include <string.h>

static void add(struct printer *printer, enum style style, const char *string)
{
    static const char *const codes[] = {
        [STYLE_STRONG] = "1",   [STYLE_FAINT] = "2",   [STYLE_BAD] = "1;31",
        [STYLE_WARNING] = "33", [STYLE_GOOD] = "1;32", [STYLE_PLACE] = "36"
    };
    struct text *pending = &printer->pending;
    if (!*string)
        return;
    if (!printer->column && printer->prefix)
        text_add(pending, printer->prefix);
    bool coloured = printer->colour && codes[style];
    if (coloured)
        text_format(pending, "\033[%sm", codes[style]);
    size_t start = pending->length;
    text_add_printable(pending, string);
    printer->column += printed_width(pending->bytes + start);
    if (coloured)
        text_add(pending, "\033[0m");
}

void print(struct printer *printer, enum style style, const char *format, ...)
{
    SCOPED(drop_memory) char *string = FORMAT_ARGUMENTS(format);
    add(printer, style, string);
}

void print_line(struct printer *printer, enum style style, const char *format, ...)
{
    SCOPED(drop_memory) char *string = FORMAT_ARGUMENTS(format);
    add(printer, style, string);
    print_end(printer);
}

void print_end(struct printer *printer)
{
    if (!printer->column && printer->prefix)
        text_add(&printer->pending, printer->prefix);
    text_add(&printer->pending, "\n");
    printer->column = 0;
    if (printer->file) {
        fwrite(printer->pending.bytes, 1, printer->pending.length, printer->file);
        printer->pending.length = 0;
    }
}

static void wrap(struct printer *printer, enum style style, char *rest, size_t indent)
{
    for (;;) {
        size_t room = printer->width > printer->column ? printer->width - printer->column : 0;
        size_t fitting = length_that_fits(rest, room);
        if (!rest[fitting])
            break;
        char *blank = memrchr(rest, ' ', fitting + 1);
        blank = blank ? blank : strchr(rest, ' ');
        if (!blank)
            break;
        *blank = '\0';
        print_line(printer, style, "%s", rest);
        print(printer, STYLE_PLAIN, "%*s", (int)indent, "");
        rest = blank + 1;
    }
    print_line(printer, style, "%s", rest);
}

void print_wrapped(struct printer *printer, enum style style, const char *format, ...)
{
    SCOPED(drop_memory) char *string = FORMAT_ARGUMENTS(format);
    wrap(printer, style, string, printer->column);
}

void print_continued(struct printer *printer, enum style style, const char *format, ...)
{
    enum { INDENT = 2 };
    SCOPED(drop_memory) char *string = FORMAT_ARGUMENTS(format);
    wrap(printer, style, string, INDENT);
}

void drop_printer(struct printer *printer)
{
    drop_text(&printer->pending);
}
