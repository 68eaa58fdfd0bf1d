#include "views/format/table.h"

#include "base/arena.h"
#include "base/assertion.h"
#include "base/scoped.h"
#include "base/unicode.h"
#include "base/vector.h"
#include "views/format/frames.h"
#include "views/format/json.h"
#include "views/format/units.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_PADDED_WIDTH = 60 };

struct column {
    const char *name;
    size_t width;
    bool numeric, stacks;
};

struct cell {
    const char *text;
    uint32_t stack;
};

struct table_view {
    struct printer *printer;
    enum format format;
    struct own_code *code;
    VECTOR(struct column) columns;
    size_t cell_count;
    VECTOR(struct cell) cells; /* Text is aligned at the end; the other formats go out row by row. */
    struct text row;
    struct json_frames frames;
    struct arena arena;
};

struct table_view *table_start(struct printer *printer, enum format format, struct own_code *code)
{
    struct table_view *table = xmalloc(sizeof *table);
    *table = (struct table_view){ .printer = printer, .format = format, .code = code };
    if (format == FORMAT_JSON)
        text_add(&table->row, "{\"version\": 1, \"rows\": [");
    return table;
}

static const char *keep_printable(struct table_view *table, const char *text)
{
    SCOPED(drop_text) struct text printable = { 0 };
    text_add_printable(&printable, text);
    return arena_text(&table->arena, text_string(&printable));
}

static void add_csv_text(struct text *row, const char *text)
{
    SCOPED(drop_text) struct text printable = { 0 };
    /* A spreadsheet would run it as a formula. */
    text_add(&printable, *text && strchr("=+-@", *text) ? "'" : "");
    text_add_printable(&printable, text);
    const char *quote = strpbrk(text, "\",") ? "\"" : "";
    text_add(row, quote);
    for (const char *next = text_string(&printable); *next; next++)
        text_add_bytes(row, *next == '"' ? "\"\"" : next, *next == '"' ? 2 : 1);
    text_add(row, quote);
}

void table_column(struct table_view *table, const char *name)
{
    ASSERT(table->cell_count == 0);
    SCOPED(drop_text) struct text label = { 0 };
    if (table->format == FORMAT_JSON) {
        json_add(&label, json_text(name), 0);
        name = label.bytes;
    } else if (table->format == FORMAT_CSV) {
        text_add(&table->row, table->columns.count ? "," : "");
        add_csv_text(&table->row, name);
    }
    name = keep_printable(table, name);
    VECTOR_PUSH(&table->columns, (struct column){ .name = name, .width = printed_width(name) });
}

static void flush(struct table_view *table)
{
    if (table->row.length)
        fwrite(text_string(&table->row), 1, table->row.length, table->printer->file);
    table->row.length = 0;
}

static struct column *start_cell(struct table_view *table)
{
    bool first_row = table->cell_count == 0;
    size_t index = table->cell_count++ % table->columns.count;
    if (table->format == FORMAT_CSV) {
        text_add(&table->row, index ? "," : "\n");
    } else if (table->format == FORMAT_JSON) {
        text_add(&table->row, index ? ", " : first_row ? "\n{" : "},\n{");
        text_add(&table->row, table->columns.items[index].name);
        text_add(&table->row, ": ");
    }
    if (!index)
        flush(table);
    return &table->columns.items[index];
}

static void keep_cell(struct table_view *table, struct column *column, const char *text)
{
    text = keep_printable(table, text);
    VECTOR_PUSH(&table->cells, (struct cell){ .text = text });
    size_t width = printed_width(text);
    if (width > column->width)
        column->width = width < MAX_PADDED_WIDTH ? width : MAX_PADDED_WIDTH;
}

void table_text(struct table_view *table, const char *text)
{
    struct column *column = start_cell(table);
    if (table->format == FORMAT_JSON)
        json_add(&table->row, json_text(text), 0);
    else if (table->format == FORMAT_CSV)
        add_csv_text(&table->row, text ? text : "");
    else
        keep_cell(table, column, text ? text : "-");
}

static void add_number(struct table_view *table, const char *digits)
{
    struct column *column = start_cell(table);
    column->numeric = true;
    if (table->format == FORMAT_TEXT)
        keep_cell(table, column, digits);
    else
        text_add(&table->row, digits);
}

void table_figure(struct table_view *table, const char *text)
{
    if (table->format == FORMAT_TEXT)
        add_number(table, text);
    else
        table_text(table, text);
}

void table_metric(struct table_view *table, enum metric metric, const uint64_t *value)
{
    if (value)
        (metric_is_count(metric) ? table_count : table_size)(table, *value);
    else
        table_text(table, NULL);
}

void table_integer(struct table_view *table, int64_t number)
{
    struct figure digits;
    snprintf(digits.text, sizeof digits.text, "%" PRId64, number);
    add_number(table, digits.text);
}

void table_real(struct table_view *table, double number)
{
    struct figure digits;
    snprintf(digits.text, sizeof digits.text, "%.15g", number);
    if (isfinite(number))
        add_number(table, digits.text);
    else
        table_text(table, NULL);
}

void table_count(struct table_view *table, uint64_t count)
{
    if (table->format == FORMAT_TEXT)
        add_number(table, format_count(count).text);
    else
        table_integer(table, (int64_t)count);
}

void table_size(struct table_view *table, uint64_t bytes)
{
    if (table->format == FORMAT_TEXT)
        add_number(table, format_size(bytes).text);
    else
        table_integer(table, (int64_t)bytes);
}

void table_interval(struct table_view *table, uint64_t nanoseconds)
{
    if (table->format == FORMAT_TEXT)
        add_number(table, format_interval(nanoseconds).text);
    else
        table_integer(table, (int64_t)nanoseconds);
}

void table_list(struct table_view *table, json_t *list)
{
    if (json_is_null(list)) {
        table_text(table, NULL);
        return;
    }
    SCOPED(drop_text) struct text json = { 0 };
    json_add(&json, list, JSON_REAL_PRECISION(6));
    if (table->format == FORMAT_JSON) {
        start_cell(table);
        text_add(&table->row, text_string(&json));
    } else {
        table_text(table, text_string(&json));
    }
}

static void add_label(struct text *list, const struct stack_frame *frame, const char *separator)
{
    SCOPED(drop_memory) char *label = frame_label(frame);
    text_format(list, "%s%s", list->length ? separator : "", label);
}

void table_stack(struct table_view *table, uint32_t stack)
{
    start_cell(table)->stacks = true;
    if (table->format == FORMAT_JSON) {
        json_add_stack(&table->row, &table->frames, table->code->recording, stack);
    } else if (table->format == FORMAT_CSV) {
        SCOPED(drop_text) struct text list = { 0 };
        struct stack_walk walk = recording_walk(table->code->recording, stack);
        for (const struct stack_frame *frame; (frame = stack_walk_next(&walk));)
            add_label(&list, frame, " < ");
        add_csv_text(&table->row, text_string(&list));
    } else {
        VECTOR_PUSH(&table->cells, (struct cell){ .stack = stack });
    }
}

void table_stacks(struct table_view *table, const uint32_t *stacks, size_t count)
{
    if (table->format != FORMAT_JSON) {
        SCOPED(drop_text) struct text list = { 0 };
        for (size_t i = 0; i < count; i++)
            add_label(&list, own_code_frame(table->code, stacks[i]), " > ");
        table_text(table, text_string(&list));
        return;
    }
    start_cell(table);
    text_add(&table->row, "[");
    for (size_t i = 0; i < count; i++) {
        text_add(&table->row, i ? ", " : "");
        json_add_stack(&table->row, &table->frames, table->code->recording, stacks[i]);
    }
    text_add(&table->row, "]");
}

/* Prints the heading if `cells` is NULL. */
static void print_row(struct table_view *table, const struct cell *cells)
{
    int gap = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        if (column->stacks)
            continue;
        const char *text = cells ? cells[i].text : column->name;
        size_t width = printed_width(text);
        int padding = width < column->width ? (int)(column->width - width) : 0;
        print(table->printer, cells ? STYLE_PLAIN : STYLE_STRONG, "%*s%s",
              gap + (column->numeric ? padding : 0), "", text);
        gap = 2 + (column->numeric ? 0 : padding);
    }
    print_end(table->printer);
    for (size_t i = 0; cells && i < table->columns.count; i++) {
        if (table->columns.items[i].stacks) {
            print_stack(table->printer, table->code, cells[i].stack);
            print_end(table->printer);
        }
    }
}

void table_finish(struct table_view *table)
{
    ASSERT(table->cell_count == 0 || table->cell_count % table->columns.count == 0);
    if (table->format == FORMAT_TEXT) {
        print_row(table, NULL);
        for (size_t first = 0; first < table->cells.count; first += table->columns.count)
            print_row(table, &table->cells.items[first]);
    } else {
        text_add(&table->row, table->format == FORMAT_CSV ? "\n" : table->cell_count ? "}\n]}\n" : "]}\n");
        flush(table);
    }
    free(table->columns.items);
    free(table->cells.items);
    drop_text(&table->row);
    json_frames_clear(&table->frames);
    arena_clear(&table->arena);
    free(table);
}
