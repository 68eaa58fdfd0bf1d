#include "cli/progress.h"
#include "made_recording.h"

#include <fcntl.h>

/* Writes a wait of a little over two seconds to `writer`, and returns what `reader` then has. */
static char *shown_during_wait(int reader, int writer)
{
    int saved = dup(STDERR_FILENO);
    dup2(writer, STDERR_FILENO);
    struct progress progress = { 0 };
    for (uint64_t tenths = 0; tenths < 25; tenths++)
        progress_update(&progress, tenths < 5 ? "starting" : "scanning", tenths * SECOND / 10);
    progress_clear(&progress);
    fputs("|", stderr);
    dup2(saved, STDERR_FILENO);
    close(saved);

    struct text shown = { 0 };
    for (char byte; read(reader, &byte, 1) == 1 && byte != '|';)
        text_add_bytes(&shown, &byte, 1);
    close(reader);
    close(writer);
    return text_take(&shown);
}

static void a_log_gets_each_slow_activity_once(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    SCOPED(drop_memory) char *shown = shown_during_wait(ends[0], ends[1]);
    assert_string_equal(shown, "memloupe: scanning...\n");
}

static void a_terminal_gets_a_clock_that_is_wiped(void **state)
{
    (void)state;
    int ours = posix_openpt(O_RDWR | O_NOCTTY);
    assert_int_equal(unlockpt(ours), 0);
    SCOPED(drop_memory) char *shown = shown_during_wait(ours, open(ptsname(ours), O_WRONLY | O_NOCTTY));
    assert_string_equal(shown, "memloupe: scanning... 1 s\r\033[Kmemloupe: scanning... 2 s\r\033[K");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_gets_each_slow_activity_once),
        cmocka_unit_test(a_terminal_gets_a_clock_that_is_wiped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
