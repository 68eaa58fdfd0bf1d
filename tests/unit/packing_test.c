#include "made_recording.h"
#include "recording/packing.h"

#include <inttypes.h>

static void check_number(uint32_t number)
{
    SCOPED(drop_text) struct text packed = { 0 };
    pack_numbers(&packed, &number, 1);
    text_add(&packed, "");
    SCOPED(drop_memory) char *expected = xasprintf("[%" PRIu32 "]", number);
    assert_string_equal(packed.bytes, expected);
}

static void numbers_are_written_in_decimal(void **state)
{
    (void)state;
    for (uint32_t part = 0; part <= 10000; part++) {
        check_number(part);
        check_number(part * 10000);
        check_number(part * 10000 + 9999);
    }
    check_number(UINT32_MAX);
}

/* Sets each pair of fields in turn, so that a new or a moved field shows. */
static void the_short_cut_packs_a_site_as_its_table_does(void **state)
{
    (void)state;
    const struct table *table = tables[TABLE_SITE];
    size_t plain = 0;
    for (const struct field *first = table->fields; first->name; first++) {
        for (const struct field *second = first; second->name; second++) {
            struct site_record site = {
                .thread = 2, .stack = 345, .allocations = 67, .allocated = 1ULL << 40
            };
            assert_true(field_set_number(first, &site, 1) && field_set_number(second, &site, 1));
            SCOPED(drop_text) struct text quick = { 0 };
            SCOPED(drop_text) struct text general = { 0 };
            if (!pack_plain_site(&quick, &site))
                continue;
            plain++;
            pack_record(&general, table, &site);
            assert_int_equal(quick.length, general.length);
            assert_memory_equal(quick.bytes, general.bytes, general.length);
        }
    }
    assert_true(plain > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_written_in_decimal),
        cmocka_unit_test(the_short_cut_packs_a_site_as_its_table_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
