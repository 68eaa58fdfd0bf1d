#include "base/unicode.h"
#include "made_recording.h"
#include "views/format/table.h"

static void widths_are_a_terminals_columns(void **state)
{
    (void)state;
    assert_int_equal(printed_width("café"), 4);
    assert_int_equal(printed_width("cafe\u0301"), 4);
    assert_int_equal(printed_width("注文"), 4);
    assert_int_equal(printed_width("\xff\n"), strlen("\\xff\\x0a"));
    assert_int_equal(printed_width("\xe2\x80\xa8"), strlen("\\xe2\\x80\\xa8"));
}

static void a_cut_falls_between_characters(void **state)
{
    (void)state;
    assert_int_equal(length_that_fits("注文簿", 5), strlen("注文"));
    assert_int_equal(length_that_fits("注文簿", 1), 0);
    assert_int_equal(length_that_fits("e\u0301x", 1), strlen("e\u0301"));
}

static void malformed_sequences_are_escaped(void **state)
{
    (void)state;
    SCOPED(drop_text) struct text text = { 0 };
    text_add_utf8(&text, "overlong \xc0\xaf, surrogate \xed\xa0\x80, cut \xe6\xb3");
    assert_string_equal(text.bytes, "overlong \\xc0\\xaf, surrogate \\xed\\xa0\\x80, cut \\xe6\\xb3");
}

static void wide_characters_align_in_a_table(void **state)
{
    (void)state;
    SCOPED(drop_printer) struct printer printer = { .width = 80 };
    struct table_view *table = table_start(&printer, FORMAT_TEXT, NULL);
    table_column(table, "type");
    table_column(table, "n");
    table_text(table, "注文簿");
    table_integer(table, 1);
    table_text(table, "order");
    table_integer(table, 2);
    table_finish(table);
    assert_string_equal(printer.pending.bytes, "type    n\n注文簿  1\norder   2\n");
}

static void lines_wrap_by_columns(void **state)
{
    (void)state;
    SCOPED(drop_printer) struct printer printer = { .width = 9 };
    print_wrapped(&printer, STYLE_PLAIN, "注文 注文 注文");
    assert_string_equal(printer.pending.bytes, "注文 注文\n注文\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(widths_are_a_terminals_columns),  cmocka_unit_test(a_cut_falls_between_characters),
        cmocka_unit_test(malformed_sequences_are_escaped), cmocka_unit_test(wide_characters_align_in_a_table),
        cmocka_unit_test(lines_wrap_by_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
