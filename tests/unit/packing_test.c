#include "made_recording.h"
#include "recording/file/packing.h"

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

static void assert_same_site(const struct site_record *read, const struct site_record *written)
{
    for (const struct field *field = site_table.fields + 1; field->name; field++)
        assert_int_equal(field_get_number(field, read), field_get_number(field, written));
}

/* Sets each pair of fields in turn, so that a new or a moved field shows. */
static void a_series_keeps_every_field_of_a_site(void **state)
{
    (void)state;
    enum { LENGTH = 20 };
    size_t in_series = 0;
    for (const struct field *first = site_table.fields + 3; first->name; first++) {
        for (const struct field *second = first; second->name; second++) {
            struct site_record sites[LENGTH];
            for (uint32_t i = 0; i < LENGTH; i++) {
                sites[i] = (struct site_record){ .thread = 2,
                                                 .stack = 345 + i * i / 4 + i,
                                                 .allocations = 1 + i % 2 * 66,
                                                 .allocated = (uint64_t)i << 40 };
                assert_true(field_set_number(first, &sites[i], 1) && field_set_number(second, &sites[i], 1));
            }
            SCOPED(drop_text) struct text list = { 0 };
            size_t count = pack_series(&list, sites, LENGTH, SIZE_MAX);
            assert_int_equal(count, site_is_idle(sites) ? LENGTH : 0);
            in_series += count;
            char *next = list.bytes;
            uint32_t stack = sites->stack;
            for (size_t i = 0; i < count; i++) {
                struct site_record read = { 0 };
                next++;
                assert_true(unpack_series_site(&next, 2, &stack, &read));
                assert_same_site(&read, &sites[i]);
            }
        }
    }
    assert_true(in_series > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_written_in_decimal),
        cmocka_unit_test(a_series_keeps_every_field_of_a_site),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
