#include "cli/watch/screen.h"

#include "base/scoped.h"
#include "base/text.h"
#include "base/unicode.h"
#include "views/format/units.h"

#include <curses.h>
#include <locale.h>

enum {
    HEADING_ROW = 4,
    FIRST_ROW,
    FOOT_ROWS = 2,
    LEAST_LINES = FIRST_ROW + FOOT_ROWS + 1,
    LEAST_COLUMNS = 40,
    /* Narrower terminals leave out the type, and then the blocks and the gain. */
    COLUMNS_FOR_TYPE = 100,
    COLUMNS_FOR_ALL_FIGURES = 76,
    ESCAPE = 27,
    ESCAPE_WAIT = 50, /* Milliseconds. */
};

static const uint64_t stale_rows = 1000000000;

static SCREEN *terminal;

struct error *screen_open(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_new(
            "watch needs a terminal; in a script, use `memloupe ctl PID snapshot` and `memloupe top`");
    setlocale(LC_CTYPE, "");
    terminal = newterm(NULL, stdout, stdin);
    if (!terminal || !tigetstr("cup")) {
        if (terminal)
            endwin();
        const char *name = getenv("TERM");
        return error_new("watch cannot draw on a terminal of the type \"%s\"; set TERM to another",
                         name ? name : "");
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_WAIT);
    return NULL;
}

void screen_close(struct screen *screen)
{
    endwin();
    delscreen(terminal);
    free(screen->opened_place);
}

/* Fills that many columns, or the rest of the row. */
static void put(attr_t attributes, size_t columns, const char *bytes)
{
    size_t left = (size_t)(COLS - 1 - getcurx(stdscr));
    columns = columns < left ? columns : left;
    SCOPED(drop_memory) char *part = xstrndup(bytes, length_that_fits(bytes, columns));
    SCOPED(drop_text) struct text text = { 0 };
    text_add_printable(&text, part);
    text_format(&text, "%*s", (int)(columns - printed_width(part)), "");
    attrset(attributes);
    addstr(text_string(&text));
}

PRINTF_LIKE(3) static void put_row(int row, attr_t attributes, const char *format, ...)
{
    SCOPED(drop_memory) char *text = FORMAT_ARGUMENTS(format);
    move(row, 0);
    put(attributes, SIZE_MAX, text);
}

static struct figure format_change(int64_t bytes, const char *unit)
{
    uint64_t size = bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes;
    return figure_of("%s%s%s", bytes < 0 ? "-" : "+", format_size(size).text, unit);
}

static void draw_totals(const struct dashboard *board)
{
    const struct live_totals *totals = &board->frame.totals;
    uint64_t age = totals->time - totals->rows_time;
    put_row(0, A_BOLD, "%s, pid %d, after %s%s%s", board->frame.program, totals->pid,
            format_duration(totals->time).text, totals->sample_interval ? "; estimates from --sample" : "",
            age > stale_rows ? figure_of("; lines from %s ago", format_duration(age).text).text : "");
    put_row(1, A_NORMAL, "Heap %s   Resident %s   Heap's peak %s", format_size(totals->heap).text,
            format_size(totals->resident).text, format_size(totals->peak).text);
    if (!board->has_rates)
        return;
    put_row(2, A_NORMAL, "Growth %s   Allocations %s/s, %s/s", format_change(board->heap_growth, "/s").text,
            format_count(board->allocations).text, format_size(board->allocated_bytes).text);
    const struct dashboard_row *fastest = dashboard_fastest(board);
    if (fastest)
        put_row(3, A_NORMAL, "Fastest %s at %s", format_change(fastest->growth, "/s").text,
                fastest->line.place);
}

/* The figures are in the order of enum dashboard_order. */
static void draw_cells(int row, attr_t attributes, const struct figure figures[4], const char *type,
                       const char *place)
{
    static const int widths[] = { 10, 13, 11, 12 };
    move(row, 0);
    for (size_t i = 0; i < COUNT_OF(widths) && (i < ORDER_GAINED || COLS >= COLUMNS_FOR_ALL_FIGURES); i++)
        put(attributes, (size_t)widths[i] + 1, figure_of("%*s", widths[i], figures[i].text).text);
    put(attributes, 1, "");
    if (COLS >= COLUMNS_FOR_TYPE) {
        put(attributes, (size_t)COLS / 7, type);
        put(attributes, 1, "");
    }
    put(attributes, SIZE_MAX, place);
}

static size_t body_rows(void)
{
    return LINES < LEAST_LINES ? 1 : (size_t)(LINES - FIRST_ROW - FOOT_ROWS);
}

static void place_cursor(struct screen *screen, const struct dashboard *board)
{
    size_t count = board->rows.count;
    for (size_t i = 0; screen->chosen && i < count; i++)
        if (board->rows.items[i].line.key == screen->chosen)
            screen->cursor = i;
    if (screen->cursor >= count)
        screen->cursor = count ? count - 1 : 0;
    if (screen->top > screen->cursor)
        screen->top = screen->cursor;
    if (screen->top + body_rows() <= screen->cursor)
        screen->top = screen->cursor + 1 - body_rows();
}

static void draw_table(struct screen *screen, const struct dashboard *board)
{
    static const char *const headings[] = { "held", "growth", "gained", "blocks" };
    struct figure figures[COUNT_OF(headings)];
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        figures[i] = figure_of(i == board->order ? "[%s]" : "%s", headings[i]);
    draw_cells(HEADING_ROW, A_UNDERLINE, figures, "type", "line");
    place_cursor(screen, board);
    for (size_t i = screen->top; i < board->rows.count && i - screen->top < body_rows(); i++) {
        const struct dashboard_row *row = &board->rows.items[i];
        figures[ORDER_HELD] = format_size(row->line.bytes);
        figures[ORDER_GROWTH] = row->growth ? format_change(row->growth, "/s") : figure_of("%s", "");
        figures[ORDER_GAINED] = row->gained ? format_change(row->gained, "") : figure_of("%s", "");
        figures[ORDER_BLOCKS] = format_count(row->line.blocks);
        draw_cells(FIRST_ROW + (int)(i - screen->top), i == screen->cursor ? A_REVERSE : A_NORMAL, figures,
                   row->line.type, row->line.place);
    }
    if (!board->rows.count)
        put_row(FIRST_ROW, A_NORMAL, "The heap is empty.");
}

static void draw_stacks(struct screen *screen, const struct dashboard *board)
{
    put_row(HEADING_ROW, A_UNDERLINE, "Stacks of %s", screen->opened_place);
    const char *stacks = board->frame.stacks;
    SCOPED(drop_memory)
    char *text = xstrdup(screen->awaits_stacks ? "The stacks have not come."
                         : *stacks             ? stacks
                                               : "It holds nothing now.");
    SCOPED(drop_vector) struct words lines = { 0 };
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        VECTOR_PUSH(&lines, line);
    size_t last_top = lines.count > body_rows() ? lines.count - body_rows() : 0;
    screen->stacks_top = screen->stacks_top < last_top ? screen->stacks_top : last_top;
    for (size_t i = screen->stacks_top; i < lines.count && i - screen->stacks_top < body_rows(); i++)
        put_row(FIRST_ROW + (int)(i - screen->stacks_top),
                text_starts_with(lines.items[i], "   ") ? A_NORMAL : A_BOLD, "%s", lines.items[i]);
}

void screen_draw(struct screen *screen, const struct dashboard *board, const char *status)
{
    erase();
    if (LINES < LEAST_LINES || COLS < LEAST_COLUMNS) {
        put_row(0, A_NORMAL, "Too small; needs %dx%d", LEAST_COLUMNS, LEAST_LINES);
    } else {
        draw_totals(board);
        (screen->opened ? draw_stacks : draw_table)(screen, board);
        put_row(LINES - 2, A_BOLD, "%s", status ? status : "");
        put_row(LINES - 1, A_REVERSE, "q quit  s snapshot  %s",
                screen->opened ? "Esc back  arrows scroll"
                               : "Enter stacks  sort: h held  g growth  a gained  b blocks");
    }
    refresh();
}

static size_t moved(size_t position, int key)
{
    size_t step = key == KEY_PPAGE || key == KEY_NPAGE ? body_rows() : 1;
    switch (key) {
    case KEY_UP:
    case KEY_PPAGE:
    case 'k':
        return position > step ? position - step : 0;
    case KEY_DOWN:
    case KEY_NPAGE:
    case 'j':
        return position + step;
    case KEY_HOME:
        return 0;
    case KEY_END:
        return INT32_MAX;
    default:
        return position;
    }
}

static enum wish take_key_in_table(struct screen *screen, struct dashboard *board, int key)
{
    static const char sort_keys[] = {
        [ORDER_HELD] = 'h', [ORDER_GROWTH] = 'g', [ORDER_GAINED] = 'a', [ORDER_BLOCKS] = 'b'
    };
    for (size_t order = 0; order < COUNT_OF(sort_keys); order++) {
        if (key == sort_keys[order]) {
            dashboard_sort(board, (enum dashboard_order)order);
            screen->chosen = screen->cursor = 0;
        }
    }
    if (!board->rows.count)
        return WISH_REDRAW;
    size_t cursor = moved(screen->cursor, key);
    screen->cursor = cursor < board->rows.count ? cursor : board->rows.count - 1;
    const struct live_line *line = &board->rows.items[screen->cursor].line;
    screen->chosen = screen->cursor ? line->key : 0;
    if (key != '\n' && key != KEY_ENTER && key != KEY_RIGHT)
        return WISH_REDRAW;
    free(screen->opened_place);
    screen->opened_place = xstrdup(line->place);
    screen->opened = line->key;
    screen->awaits_stacks = true;
    screen->stacks_top = 0;
    return WISH_STACKS;
}

enum wish screen_take_key(struct screen *screen, struct dashboard *board)
{
    int key = getch();
    if (key == ERR || key == 'q' || key == 's')
        return key == ERR ? WISH_NONE : key == 'q' ? WISH_QUIT : WISH_SNAPSHOT;
    if (!screen->opened)
        return take_key_in_table(screen, board, key);
    if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE || key == '\n')
        screen->opened = 0;
    screen->stacks_top = moved(screen->stacks_top, key);
    return WISH_REDRAW;
}
