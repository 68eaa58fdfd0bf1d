/* The parts of src/symbols that need no file. */
#include "base/scoped.h"
#include "symbols/byte_cursor.h"
#include "symbols/demangle.h"
#include "symbols/range_index.h"
#include "symbols/source_path.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void symbols_become_readable(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "_Znwm", "operator new(unsigned long)" },
        { "_ZN4shop3addIiEEvT_.isra.0.cold", "shop::add<int>(int)" },
        { "_ZNSt6vectorIiSaIiEE5clearEv@@LIB_1", "std::vector<int, std::allocator<int> >::clear()" },
        { "pthread_create@@GLIBC_2.34", "pthread_create" },
        { "grow.constprop.0", "grow" },
        { "counter.12", "counter" },
        { "__GI__IO_puts.cold", "_IO_puts" },
        { "runtime.mallocgc", "runtime.mallocgc" },
        { "_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE.llvm.77", "alloc::raw_vec::finish_grow" },
        { "_ZN4core3ptr27drop_in_place$LT$a..Big$GT$17h0123456789abcdefE",
          "core::ptr::drop_in_place<a::Big>" },
        { "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
        { "_Znonsense", "_Znonsense" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(drop_memory) char *name = readable_name(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void paths_are_joined_and_normalised(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        { "/build", "../src/./net", "a.c", "/src/net/a.c" },
        { "/build", "/usr//include/", "a.h", "/usr/include/a.h" },
        { "/build", "src", "/other/a.c", "/other/a.c" },
        { "/", "../..", "a.c", "/a.c" },
        { "./nptl", "../sysdeps", "a.h", "sysdeps/a.h" },
        { NULL, "../x/../..", "a.c", "../../a.c" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(drop_memory) char *path = source_path_join(cases[i][0], cases[i][1], cases[i][2]);
        assert_string_equal(path, cases[i][3]);
    }
}

static void the_innermost_range_is_found(void **state)
{
    (void)state;
    SCOPED(range_index_clear) struct range_index index = { 0 };
    range_index_add(&index, 0x100000000, 0x100000010, 4);
    range_index_add(&index, 0x2000, 0x2010, 2);
    range_index_add(&index, 0x1000, 0x3000, 1);
    range_index_add(&index, 0x2000, 0x2020, 3);
    range_index_sort(&index);

    assert_null(range_index_find(&index, 0xfff));
    assert_null(range_index_find(&index, 0x3000));
    assert_int_equal(range_index_find(&index, 0x2010)->value, 3);
    assert_int_equal(range_index_find(&index, 0x2020)->value, 1);
    assert_int_equal(range_index_find(&index, 0x10000000f)->value, 4);
    const struct range *first = range_index_find(&index, 0x2000);
    assert_int_equal(first->value, 2);
    assert_int_equal(range_index_next_twin(&index, first, 0x2000)->value, 3);
}

static void a_cursor_stops_at_its_end(void **state)
{
    (void)state;
    const unsigned char bytes[] = { 0xe5, 0x8e, 0x26, 0x7e, 0x12, 0x34, 'n', 'o' };
    struct byte_cursor in = { .next = bytes, .left = sizeof bytes, .big_endian = true };
    assert_int_equal(cursor_uleb128(&in), 624485);
    assert_int_equal(cursor_leb128(&in, true), -2);
    assert_int_equal(cursor_integer(&in, 2), 0x1234);
    assert_false(in.failed);
    assert_string_equal(cursor_string(&in), "");
    assert_true(in.failed);
    assert_int_equal(cursor_integer(&in, 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_become_readable),
        cmocka_unit_test(paths_are_joined_and_normalised),
        cmocka_unit_test(the_innermost_range_is_found),
        cmocka_unit_test(a_cursor_stops_at_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
