#include "analysis/leaks/bad_calls.h"
#include "analysis/leaks/leaks.h"
#include "made_recording.h"

static bool hides(struct made *made, const char *text, uint32_t stack, unsigned depth)
{
    SCOPED(suppressions_clear) struct suppressions set = { 0 };
    assert_null(suppressions_parse(&set, "s", text));
    return suppressions_match(
        &set, made->recording,
        &(struct suppression_subject){ SUPPRESS_LEAK, LEAK_DEFINITE, stack, .depth = depth });
}

static bool frames_hide(struct made *made, const char *frames, uint32_t stack, unsigned depth)
{
    SCOPED(drop_memory) char *text = xasprintf("{\nname\nMemcheck:Leak\n%s\n}\n", frames);
    return hides(made, text, stack, depth);
}

static uint32_t usual_stack(struct made *made)
{
    return STACK(made, ALLOCATOR("malloc"),
                 { .function = "strdup",
                   .module = LIBC,
                   .symbol = "strdup@@GLIBC_2.2",
                   .aliases = "__strdup __GI_strdup" },
                 IN(LIBZ, NULL),
                 { .function = "ns::load(int)",
                   .module = PROGRAM,
                   .file = "/home/app.c",
                   .line = 12,
                   .symbol = "_ZN2ns4loadEi" },
                 OWN("main", 30), IN(LIBC, NULL), IN(LIBC, "__libc_start_main"));
}

static void frames_match_as_in_valgrind(void **state)
{
    (void)state;
    static const struct {
        const char *frames;
        bool matches;
    } cases[] = {
        { "fun:malloc", true },
        { "fun:mallo", false },
        { "fun:m?l*\nfun:strdup", true },
        { "fun:strdup", false },
        { "...\nfun:__strdup", true },
        { "...\nfun:strdup@@GLIBC_9", true },
        { "...\nfun:strdup\nfun:*\nfun:_ZN2ns4loadEi", true },
        { "...\nfun:strdup\nfun:_ZN2ns4loadEi", false },
        { "...\nfun:ns::load(int)", false },
        { "...\nfun:*\n...\nfun:main\n...", true },
        { "...\nfun:main\nfun:(below main)\nfun:__libc_start_main*", true },
        { "obj:*/vgpreload_memcheck*\nobj:/lib/libc.so.6\nobj:*/libz.so*", true },
        { "obj:*/libc.so*", false },
        { "...\nsrc:app.c:12", true },
        { "...\nsrc:app.c:13", false },
        { "...\nsrc:a*.c", true },
        { "match-leak-kinds:definite,possible\nfun:malloc", true },
        { "match-leak-kinds: reachable\nfun:malloc", false },
        { "fun:malloc # a comment is part of the pattern", false },
    };
    SCOPED(drop_made) struct made made = make_recording();
    uint32_t stack = usual_stack(&made);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (frames_hide(&made, cases[i].frames, stack, 0) != cases[i].matches)
            fail_msg("wrong for:\n%s", cases[i].frames);
    assert_true(frames_hide(&made, "...\nfun:main", stack, 5));
    assert_false(frames_hide(&made, "...\nfun:main", stack, 4));
}

static void allocators_answer_to_the_names_of_any_valgrind(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    uint32_t from_null = STACK(&made, { .function = "realloc", .symbol = "malloc" }, OWN("main", 1));
    uint32_t plain = STACK(&made, ALLOCATOR("malloc"), OWN("main", 1));
    uint32_t aligned = STACK(&made, ALLOCATOR("posix_memalign"), OWN("main", 1));
    assert_true(frames_hide(&made, "fun:malloc\nfun:main", from_null, 0));
    assert_true(frames_hide(&made, "fun:malloc\nfun:realloc\nfun:main", from_null, 0));
    assert_true(frames_hide(&made, "fun:realloc\nfun:main", from_null, 0));
    assert_false(frames_hide(&made, "fun:realloc\nfun:main", plain, 0));
    assert_true(frames_hide(&made, "fun:memalign\nfun:posix_memalign\nfun:main", aligned, 0));
    assert_true(frames_hide(&made, "fun:posix_memalign\nfun:main", aligned, 0));
}

static void leak_lines_match_parts_of_any_frame(void **state)
{
    (void)state;
    static const char *const matching[] = { "leak:ns::lo", "leak:^ns::*(int)$", "leak:libz.so",
                                            "leak:home/app.c" };
    static const char *const others[] = { "leak:^load", "leak:ns::load$", "leak:_ZN2ns", "leak:m?in" };
    SCOPED(drop_made) struct made made = make_recording();
    uint32_t stack = usual_stack(&made);
    for (size_t i = 0; i < COUNT_OF(matching); i++) {
        assert_true(hides(&made, matching[i], stack, 1));
        assert_false(hides(&made, others[i], stack, 0));
    }
}

static void other_entries_and_untidy_files_are_read(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    const char *others =
        "\xef\xbb\xbf# top\r\n{\r\n a\r\n Memcheck:Param\r\n ioctl(TCSET{S,SW,SF})\r\n fun:malloc\r\n}\r\n"
        "{\nb\nHelgrind:Race\nanything\n}\n{\nc\nMemcheck:Cond\nfun:malloc\n}\n"
        "{\nalignment\nMemcheck:AlignMismatch\nfun:malloc\n}\n"
        "{\nd\nMemcheck:Free\nfun:malloc\n}\n";
    uint32_t stack = usual_stack(&made);
    assert_false(hides(&made, others, stack, 0));
    assert_true(hides(
        &made, "\t{ \r\n\r\n e\r\n # inside\r\n Addrcheck,Memcheck:Leak \r\n\tfun:malloc\t\r\n}", stack, 0));
}

static void malformed_files_name_the_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "\nfun:malloc", "s:2: expected { or leak:, but found \"fun:malloc\"" },
        { "race:foo", "s:1: expected { or leak:" },
        { "leak:", "s:1: expected a pattern" },
        { "{\n}", "s:2: expected the entry's name" },
        { "{\nMemcheck:Leak\nfun:malloc\n}", "s:3: expected a tool and a kind" },
        { "{\na\nMemcheck:Leek\nfun:f\n}", "s:3: expected one of Memcheck's kinds" },
        { "{\na\nMemcheck:Leak\nmatch-leak-kinds: definite, possible\nfun:f\n}", "s:4: expected all, none" },
        { "{\na\nMemcheck:Leak\n...\n}", "s:5: expected at least one" },
        { "{\r\na\r\nMemcheck:Cond\r\nfunc:f\r\n}", "s:4: expected fun:, obj:" },
        { "{\na\nMemcheck:Leak\nfun:f\n", "but the file ends" },
        { "{\na\ndrd:ConflictingAccess\nfun:f\n", "expected }, but the file ends" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(suppressions_clear) struct suppressions set = { 0 };
        assert_fails_with(suppressions_parse(&set, "s", cases[i][0]), cases[i][1]);
    }
}

static uint64_t indirect_left(const char *text)
{
    SCOPED(drop_made) struct made made = make_recording();
    uint32_t hidden = STACK(&made, ALLOCATOR("malloc"), OWN("cache", 1));
    uint32_t other = STACK(&made, ALLOCATOR("malloc"), OWN("list", 2));
    uint32_t child = STACK(&made, ALLOCATOR("malloc"), OWN("node", 3));
    make_leak(&made, hidden, LEAK_DEFINITE, 1, 0);
    make_leak(&made, other, LEAK_DEFINITE, 2, 0);
    make_leak(&made, child, LEAK_INDIRECT, 100, hidden);
    make_leak(&made, child, LEAK_INDIRECT, 20, other);
    SCOPED(rules_clear) struct rules rules = { 0 };
    assert_null(rules_add(&rules, &(struct rules_record){ .path = "s", .text = text }));
    SCOPED(drop_leak_list)
    struct leak_list leaks =
        leaks_find(made.recording, NULL, &rules, &(struct leak_query){ .kinds = LEAKS_ALL });
    assert_int_equal(leaks.totals[LEAK_DEFINITE].bytes, 2);
    return leaks.totals[LEAK_INDIRECT].bytes;
}

static void only_a_leak_line_hides_what_a_block_holds(void **state)
{
    (void)state;
    assert_int_equal(indirect_left("leak:cache"), 20);
    assert_int_equal(indirect_left("{\na\nMemcheck:Leak\nfun:malloc\nfun:cache\n}"), 120);
}

static void a_mismatch_through_an_unhooked_operator_is_dropped(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    uint32_t unhooked =
        STACK(&made, ALLOCATOR("malloc"), IN(LIBZ, "operator new(unsigned long)"), OWN("main", 1));
    uint32_t plain = STACK(&made, ALLOCATOR("malloc"), OWN("main", 2));
    struct bad_call_record call = { .process = 1,
                                    .kind = BAD_FREE_MISMATCHED,
                                    .count = 1,
                                    .allocated_by = unhooked,
                                    .stack =
                                        STACK(&made, ALLOCATOR("operator delete(void*)"), OWN("main", 3)) };
    RECORDING_ADD(made.recording, &call);
    call.allocated_by = plain;
    RECORDING_ADD(made.recording, &call);

    SCOPED(rules_clear) struct rules rules = { 0 };
    SCOPED(drop_bad_call_list) struct bad_call_list calls = { 0 };
    bad_calls_find(&calls, made.recording, NULL, &rules, EVERY_OWNER, 0);
    assert_int_equal(calls.rows.count, 1);
    assert_int_equal(calls.rows.items[0].record.allocated_by, plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_match_as_in_valgrind),
        cmocka_unit_test(allocators_answer_to_the_names_of_any_valgrind),
        cmocka_unit_test(leak_lines_match_parts_of_any_frame),
        cmocka_unit_test(other_entries_and_untidy_files_are_read),
        cmocka_unit_test(malformed_files_name_the_line),
        cmocka_unit_test(only_a_leak_line_hides_what_a_block_holds),
        cmocka_unit_test(a_mismatch_through_an_unhooked_operator_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
