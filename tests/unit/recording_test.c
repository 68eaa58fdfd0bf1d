#include "made_recording.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

static struct recording *reopen(struct recording *recording)
{
    SCOPED(close_descriptor) int descriptor = memfd_create("recording", 0);
    assert_null(recording_write(recording, descriptor));
    struct recording *copy = NULL;
    assert_null(recording_open_descriptor(descriptor, &copy));
    return copy;
}

static void packed_records_keep_every_value(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    const char *place = "\"quoted\" \\ \n \xff ],[";
    struct bad_call_record call = { .process = 1,
                                    .kind = BAD_SIZE,
                                    .count = 3,
                                    .address = (uint64_t)INT64_MIN,
                                    .block_size = UINT64_MAX,
                                    .place = place };
    RECORDING_ADD(made.recording, &call);
    RECORDING_ADD(made.recording, &(struct bad_call_record){ .process = 1 });

    SCOPED(drop_recording) struct recording *copy = reopen(made.recording);
    SCOPED(drop_cursor) struct record_cursor *calls = RECORDING_READ(copy, &call, 1);
    assert_true(cursor_next(calls));
    assert_int_equal(call.kind, BAD_SIZE);
    assert_int_equal(call.address, INT64_MIN);
    assert_int_equal(call.block_size, UINT64_MAX);
    assert_string_equal(call.place, place);
    assert_true(cursor_next(calls));
    assert_int_equal(call.count, 0);
    assert_null(call.place);
    assert_false(cursor_next(calls));
    assert_string_equal(recording_run(copy)->command, "app 'two words'");
}

static uint64_t allocations_of(struct recording *recording, uint32_t process)
{
    uint64_t total = 0;
    struct site_record site;
    SCOPED(drop_cursor) struct record_cursor *sites = RECORDING_READ(recording, &site, process);
    while (cursor_next(sites))
        total += site.allocations;
    return total;
}

static void figures_can_be_replaced_between_writes(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    for (uint32_t i = 0; i < 30000; i++)
        RECORDING_ADD(made.recording,
                      &(struct site_record){ .process = 1 + i / 10000 % 2, .allocations = 1 });
    SCOPED(drop_recording) struct recording *before = reopen(made.recording);
    recording_forget_figures(made.recording, 1);
    RECORDING_ADD(made.recording, &(struct site_record){ .process = 1, .allocations = 7 });
    SCOPED(drop_recording) struct recording *after = reopen(made.recording);

    assert_int_equal(allocations_of(before, 1), 20000);
    assert_int_equal(allocations_of(after, 1), 7);
    assert_int_equal(allocations_of(after, EVERY_OWNER), 10007);
}

static void what_was_put_away_reads_in_order_with_what_was_not(void **state)
{
    (void)state;
    enum { PROCESSES = 5000 };
    SCOPED(drop_made) struct made made = make_recording();
    for (uint32_t id = PROCESSES; id; id--) {
        RECORDING_ADD(made.recording, &(struct process_record){ .id = id, .pid = 1, .program = "old" });
        RECORDING_ADD(made.recording, &(struct site_record){ .process = id, .allocations = 1 });
        recording_put_away(made.recording);
    }
    RECORDING_ADD(made.recording, &(struct process_record){ .id = PROCESSES - 1, .pid = 2 });
    RECORDING_ADD(made.recording, &(struct site_record){ .process = PROCESSES - 1, .allocations = 10 });
    recording_forget_figures(made.recording, PROCESSES - 2);

    SCOPED(drop_recording) struct recording *copy = reopen(made.recording);
    for (int i = 0; i < 2; i++) {
        struct recording *recording = i ? copy : made.recording;
        assert_string_equal(recording_process(recording, PROCESSES)->program, "old");
        assert_int_equal(allocations_of(recording, PROCESSES - 1), 11);
        assert_int_equal(allocations_of(recording, EVERY_OWNER), PROCESSES + 10 - 1);
        struct process_record process;
        SCOPED(drop_cursor) struct record_cursor *cursor = RECORDING_READ(recording, &process, EVERY_OWNER);
        for (uint32_t id = 1; id <= PROCESSES; id++) {
            assert_true(cursor_next(cursor));
            assert_int_equal(process.id, id);
            assert_int_equal(process.pid, id == PROCESSES - 1 ? 2 : 1);
        }
        assert_false(cursor_next(cursor));
    }
}

static void lookups_see_later_changes(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    uint32_t frame = make_frame(&made, &(struct made_frame)IN(LIBZ, NULL));
    assert_null(recording_frame(made.recording, frame)->location.function);
    assert_int_equal(recording_process(made.recording, 2)->pid, 0);

    RECORDING_ADD(made.recording, &(struct location_record){ frame, 0, "inner", .inlined = true });
    RECORDING_ADD(made.recording, &(struct location_record){ frame, 1, "outer", .inlined = false });
    RECORDING_ADD(made.recording, &(struct process_record){ .id = 2, .pid = 9 });
    assert_string_equal(recording_frame(made.recording, frame)->location.function, "inner");
    assert_string_equal(recording_frame(made.recording, frame)->inlined_into->location.function, "outer");
    assert_int_equal(recording_process(made.recording, 2)->pid, 9);
}

static void stacks_built_on_one_another_read_back_whole(void **state)
{
    (void)state;
    enum { STACKS = 1000, MAX_DEPTH = 24 };
    static uint32_t expected[STACKS + 1][MAX_DEPTH + 1];
    size_t depths[STACKS + 1] = { 0 };
    unsigned seed = 1;
    SCOPED(drop_made) struct made made = make_recording();
    for (uint32_t id = 1; id <= STACKS; id++) {
        size_t shared = (size_t)rand_r(&seed) % (depths[id - 1] + 1);
        size_t own = (size_t)rand_r(&seed) % (MAX_DEPTH - shared + 1);
        for (size_t i = 0; i < own; i++)
            expected[id][i] = 1 + (uint32_t)rand_r(&seed);
        memcpy(&expected[id][own], &expected[id - 1][depths[id - 1] - shared], shared * sizeof(uint32_t));
        depths[id] = own + shared;
        recording_add_stack(made.recording,
                            &(struct stack_record){ id - 1, (uint32_t)shared, expected[id], own });
    }
    SCOPED(drop_recording) struct recording *copy = reopen(made.recording);
    for (uint32_t id = STACKS; id; id--) {
        struct stack_walk walk = recording_walk(id % 2 ? copy : made.recording, id);
        for (size_t i = 0; i <= depths[id]; i++)
            assert_int_equal(stack_walk_next_id(&walk), expected[id][i]);
    }
    assert_null(recording_error(copy));
}

static void a_full_disk_is_an_error_at_any_point_of_a_save(void **state)
{
    (void)state;
    enum { PROCESSES = 1000 };
    static char long_name[4000];
    memset(long_name, 'x', sizeof long_name - 1);
    SCOPED(drop_made) struct made made = make_recording();
    /* More than SQLite's cache holds, so that a write fails before the sites are reached. */
    for (uint32_t id = 1; id <= PROCESSES; id++) {
        RECORDING_ADD(made.recording, &(struct process_record){ .id = id, .program = long_name });
        RECORDING_ADD(made.recording, &(struct site_record){ .process = id, .allocations = 1 });
    }
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 500 << 10, limit.rlim_max });
    recording_put_away(made.recording);
    SCOPED(close_descriptor) int descriptor = memfd_create("recording", 0);
    struct error *error = recording_write(made.recording, descriptor);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_fails_with(error, "File too large");

    SCOPED(drop_recording) struct recording *copy = reopen(made.recording);
    assert_int_equal(allocations_of(copy, EVERY_OWNER), PROCESSES);
    assert_string_equal(recording_process(copy, PROCESSES)->program, long_name);
}

static void a_missing_stack_is_empty_and_reported(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    SCOPED(drop_recording) struct recording *copy = reopen(made.recording);
    struct stack_walk walk = recording_walk(copy, UINT32_MAX);
    assert_null(stack_walk_next(&walk));
    assert_fails_with(recording_error(copy), "damaged (stack 4294967295");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_records_keep_every_value),
        cmocka_unit_test(figures_can_be_replaced_between_writes),
        cmocka_unit_test(what_was_put_away_reads_in_order_with_what_was_not),
        cmocka_unit_test(lookups_see_later_changes),
        cmocka_unit_test(stacks_built_on_one_another_read_back_whole),
        cmocka_unit_test(a_full_disk_is_an_error_at_any_point_of_a_save),
        cmocka_unit_test(a_missing_stack_is_empty_and_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
