/* The summary, for situations that are hard to bring about in a real run. */
#include "base/unicode.h"
#include "made_recording.h"
#include "views/format/units.h"
#include "views/run/usage.h"
#include "views/view.h"

static char *summary_of(struct made *made)
{
    SCOPED(rules_clear) struct rules rules = { 0 };
    struct printer printer = { .width = 1000 };
    SCOPED(drop_view)
    struct view view = { .printer = &printer, .code.recording = made->recording, .rules = &rules };
    view_summary(&view, "app.mlp");
    return text_take(&printer.pending);
}

static void every_notice_is_explained(void **state)
{
    (void)state;
    static const struct {
        const char *words;
        bool leaks_are_known;
    } notices[] = {
        [NOTICE_STATIC] = { "DETAIL is statically linked", false },
        [NOTICE_SETUID] = { "DETAIL is setuid", false },
        [NOTICE_FOREIGN] = { "DETAIL is a 32-bit", false },
        [NOTICE_OTHER_LIBC] = { "DETAIL does not use glibc", false },
        [NOTICE_SANITIZER] = { "built with DETAIL", false },
        [NOTICE_OWN_ALLOCATOR] = { "DETAIL has its own allocator", false },
        [NOTICE_NOT_FOLLOWED] = { "(DETAIL) never reported", false },
        [NOTICE_NOT_SCANNED] = { "scanned for leaks: DETAIL", false },
        [NOTICE_THREADS_RUNNING] = { "DETAIL of the threads", true },
        [NOTICE_TRACKING_STOPPED] = { "stopped early: DETAIL", false },
        [NOTICE_STACKS_CUT] = { "deeper than DETAIL", true },
        [NOTICE_THREADS_MERGED] = { "more than DETAIL threads", true },
        [NOTICE_GPU_UNSEEN] = { "initialised DETAIL", false },
        [NOTICE_GRAPH_MEMORY] = { "into a CUDA graph", false },
        [NOTICE_MANAGED_UNREAD] = { "had managed memory", true },
        [NOTICE_NO_DECODER] = { "Install libcapstone", true },
        [NOTICE_LEDGER_DAMAGED] = { "cannot be trusted", false },
    };
    for (size_t kind = 0; kind < COUNT_OF(notices); kind++) {
        SCOPED(drop_made) struct made made = make_recording();
        RECORDING_ADD(made.recording, &(struct notice_record){ 1, kind, "DETAIL" });
        SCOPED(drop_memory) char *summary = summary_of(&made);
        assert_contains(summary, notices[kind].words);
        assert_int_equal(strcasestr(summary, "no leaks") != NULL, notices[kind].leaks_are_known);
    }
}

static void doubtful_clocks_are_warned_of(void **state)
{
    (void)state;
    const uint64_t ms = 1000000;
    const struct {
        struct usage_record usage;
        const char *words, *kind;
    } cases[] = {
        { { .run = 1, .cpu = 3500 * ms, .tick_cpu = 2000 * ms }, "would fire late", "clocks_disagree" },
        { { .run = 1, .cpu = 200 * ms, .tick_cpu = 400 * ms }, "would fire early", "clocks_disagree" },
        { { .run = 1, .wall = 2000 * ms, .stolen = 300 * ms }, "The host took 0.300 s", "stolen_time" },
        { { .run = 1, .survivors = 2 }, "2 processes could not be killed", "survivors" },
        { { .run = 1, .cpu = 2000 * ms, .tick_cpu = 1940 * ms, .wall = 9000 * ms, .stolen = 30 * ms },
          NULL,
          NULL },
        { { .run = 1, .cpu = 1 * ms, .tick_cpu = 10 * ms, .stolen = 10 * ms }, NULL, NULL },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(drop_made) struct made made = make_recording();
        RECORDING_ADD(made.recording, &cases[i].usage);
        SCOPED(drop_memory) char *summary = summary_of(&made);
        SCOPED(drop_memory) char *json = usage_json(made.recording, 0);
        assert_int_equal(strstr(summary, "Warning") != NULL, cases[i].words != NULL);
        assert_contains(summary, cases[i].words ? cases[i].words : "CPU time");
        assert_contains(json, cases[i].kind ? cases[i].kind : "\"warnings\": []");
    }
}

static void an_inexact_peak_is_marked(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    struct process_record process = made_process();
    process.peak = 3 << 20;
    process.peak_error = 64 << 10;
    RECORDING_ADD(made.recording, &process);
    SCOPED(drop_memory) char *summary = summary_of(&made);
    assert_contains(summary, "3.0 MiB (or up to 64.0 KiB more)");
}

static void a_large_tree_with_everything_wrong_fits_one_screen(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    for (uint32_t id = 2; id <= 500; id++) {
        uint32_t stack = STACK(&made, ALLOCATOR("malloc"), OWN("work", id));
        struct process_record process = made_process();
        process.id = process.pid = (int)id;
        process.scan = 0;
        process.peak = id;
        RECORDING_ADD(made.recording, &process);
        RECORDING_ADD(made.recording, &(struct site_record){ 500, 1, stack, 1, 9, 9, 9, .live_blocks = 1 });
        make_leak(&made, stack, LEAK_DEFINITE, id, 0);
        RECORDING_ADD(made.recording, &(struct bad_call_record){ .process = id, .stack = stack, .count = 1 });
        RECORDING_ADD(made.recording, &(struct notice_record){ id, NOTICE_STATIC, "/bin/busybox" });
    }
    SCOPED(drop_memory) char *summary = summary_of(&made);
    size_t lines = 0;
    for (const char *next = summary; *next; next++)
        lines += *next == '\n';
    assert_true(lines >= 15 && lines <= 23);
    assert_contains(summary, "Only 1 of 500 processes were checked");
    assert_contains(summary, "Likewise for 498 other processes");
}

static void numbers_are_for_people(void **state)
{
    (void)state;
    assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(format_size(9999).text, "9,999 B");
    assert_string_equal(format_size(1048575).text, "1.0 MiB");
    assert_string_equal(format_size(UINT64_MAX).text, "16.0 EiB");
    assert_string_equal(format_duration(125 * SECOND).text, "2 min 5 s");
    assert_string_equal(format_share(1, 1000).text, "<1%");
}

static void any_bytes_become_printable(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "na\xc3\xafve \xf0\x9f\x94\x8d", "na\xc3\xafve \xf0\x9f\x94\x8d" },
        { "\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f" },
        { "\xc2\x9b", "\\xc2\\x9b" },
        { "\xc0\x80 \xed\xa0\x80 \xe2\x82", "\\xc0\\x80 \\xed\\xa0\\x80 \\xe2\\x82" },
        { "\xef\xbf\xbf", "\\xef\\xbf\\xbf" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(drop_text) struct text text = { 0 };
        text_add_printable(&text, cases[i][0]);
        assert_string_equal(text.bytes, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_notice_is_explained),
        cmocka_unit_test(doubtful_clocks_are_warned_of),
        cmocka_unit_test(an_inexact_peak_is_marked),
        cmocka_unit_test(a_large_tree_with_everything_wrong_fits_one_screen),
        cmocka_unit_test(numbers_are_for_people),
        cmocka_unit_test(any_bytes_become_printable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
