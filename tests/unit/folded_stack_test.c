#include "analysis/code/folded_stack.h"
#include "made_recording.h"

#define HEADER(name)                                                                      \
    {                                                                                     \
        .function = name, .module = PROGRAM, .file = "/usr/include/c++/12/map", .line = 5 \
    }

static void assert_folds_to(struct made *made, uint32_t stack, const char *expected)
{
    SCOPED(drop_own_code) struct own_code code = { .recording = made->recording };
    SCOPED(drop_folded_stack) struct folded_stack folded = stack_fold(&code, stack);
    SCOPED(drop_text) struct text text = { 0 };
    size_t covered = 0;
    VECTOR_EACH (piece, &folded.pieces) {
        SCOPED(drop_memory) char *label = piece->fold ? fold_label(&code, &folded, piece) : NULL;
        text_format(&text, "%s%s", covered ? " < " : "",
                    label ? label : folded.frames.items[piece->first]->location.function);
        assert_int_equal(piece->first, covered);
        covered += piece->count;
    }
    assert_int_equal(covered, folded.frames.count);
    assert_string_equal(text_string(&text), expected);
}

static void libraries_keep_the_function_that_was_called(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    assert_folds_to(&made,
                    STACK(&made, ALLOCATOR("operator new"), HEADER("allocate"), HEADER("grow"),
                          HEADER("insert"), OWN("compare", 3), IN(LIBC, "msort"), IN(LIBC, "qsort_r"),
                          IN(LIBC, "qsort"), OWN("main", 9), IN(LIBC, "__libc_start_main")),
                    "operator new < 2 library frames < insert < compare < 2 library frames < qsort < main");
    assert_folds_to(&made, STACK(&made, ALLOCATOR("malloc"), IN(LIBZ, "a"), IN(LIBZ, "b"), OWN("main", 9)),
                    "malloc < a < b < main");
    assert_folds_to(&made, 0, "");
}

static void a_stack_without_own_code_shows_its_library(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    assert_folds_to(&made,
                    STACK(&made, ALLOCATOR("malloc"), IN(LIBZ, "a"), IN(LIBZ, "b"), IN(LIBZ, "c"),
                          IN(LIBZ, "d"), IN(LIBC, "start_thread")),
                    "malloc < a < b < c < d < start_thread");
    assert_folds_to(
        &made, STACK(&made, ALLOCATOR("malloc"), IN(LIBC, "a"), IN(LIBC, "b"), IN(LIBC, "c"), IN(LIBC, "d")),
        "malloc < a < b < c < d");
}

static void each_line_of_a_cycle_is_shown_once(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    assert_folds_to(&made,
                    STACK(&made, ALLOCATOR("malloc"), OWN("value", 1), OWN("array", 5), OWN("value", 2),
                          OWN("array", 5), OWN("value", 2), OWN("array", 5), OWN("object", 7),
                          OWN("value", 2), OWN("object", 7), OWN("array", 5), OWN("value", 2),
                          OWN("main", 9)),
                    "malloc < value < array < value < 3 frames of recursion in array, value < object < "
                    "4 frames of recursion in value, object, array < main");
    assert_folds_to(
        &made,
        STACK(&made, ALLOCATOR("malloc"), OWN("visit", 1), HEADER("a"), HEADER("b"), HEADER("each"),
              OWN("visit", 2), HEADER("a"), HEADER("b"), HEADER("each"), OWN("visit", 2), OWN("main", 9)),
        "malloc < visit < 2 library frames < each < visit < 4 frames of recursion in visit < main");
}

static void a_library_that_is_entered_twice_is_no_recursion(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    assert_folds_to(&made,
                    STACK(&made, ALLOCATOR("malloc"), OWN("inner", 1), HEADER("a"), HEADER("b"),
                          HEADER("each"), OWN("outer", 2), HEADER("a"), HEADER("b"), HEADER("each"),
                          OWN("main", 9)),
                    "malloc < inner < 2 library frames < each < outer < 2 library frames < each < main");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libraries_keep_the_function_that_was_called),
        cmocka_unit_test(a_stack_without_own_code_shows_its_library),
        cmocka_unit_test(each_line_of_a_cycle_is_shown_once),
        cmocka_unit_test(a_library_that_is_entered_twice_is_no_recursion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
