#include "analysis/leaks/growth.h"
#include "made_recording.h"

enum { SAMPLES = 400, MEGABYTE = 1000000 };

/* What a stack holds at a sample; 0 leaves it out of that sample. */
typedef uint64_t shape(uint64_t sample);

static uint64_t steady(uint64_t sample)
{
    return 1000 * (sample + 1);
}

static uint64_t steady_under_churn(uint64_t sample)
{
    return steady(sample) + sample % 7 * MEGABYTE;
}

static uint64_t freed_at_exit(uint64_t sample)
{
    return sample < SAMPLES - 10 ? steady(sample) : 1000 * (SAMPLES - sample);
}

static uint64_t among_the_largest_late(uint64_t sample)
{
    return sample < SAMPLES / 2 ? 0 : steady(sample);
}

static uint64_t doubling_array(uint64_t sample)
{
    uint64_t capacity = 1000;
    while (capacity < steady(sample))
        capacity *= 2;
    return capacity;
}

static uint64_t full_array(uint64_t sample)
{
    return doubling_array(sample < SAMPLES / 2 ? sample : SAMPLES / 2);
}

static uint64_t full_cache(uint64_t sample)
{
    return steady(sample < SAMPLES * 3 / 4 ? sample : SAMPLES * 3 / 4);
}

static uint64_t filling_cache(uint64_t sample)
{
    return (uint64_t)MEGABYTE * 10 - ((uint64_t)MEGABYTE * 9 >> sample / 40);
}

static uint64_t sawtooth(uint64_t sample)
{
    return steady(sample % 90);
}

static uint64_t one_step(uint64_t sample)
{
    return sample < SAMPLES * 7 / 8 ? 1000 : MEGABYTE;
}

static uint64_t constant_but_seen_late(uint64_t sample)
{
    return sample < SAMPLES / 2 ? 0 : MEGABYTE;
}

static uint64_t bursts(uint64_t sample)
{
    return MEGABYTE * (sample / 100) + MEGABYTE * (sample % 100 < 90 ? 0 : sample % 100 - 90) / 10;
}

static uint64_t loaded_at_start(uint64_t sample)
{
    return MEGABYTE * (sample < 10 ? sample + 1 : 10);
}

static uint64_t leak_after_loading(uint64_t sample)
{
    return 100 * loaded_at_start(sample) + steady(sample);
}

static uint64_t noise(uint64_t sample)
{
    return MEGABYTE + hash_step(1, sample) % 100000;
}

/* As format 1 has them: only the largest stacks. */
static uint32_t add_samples(struct made *made, shape *live, uint64_t duration)
{
    uint32_t stack = STACK(made, ALLOCATOR("malloc"), OWN("remember", 5));
    for (uint64_t i = 0; i < SAMPLES; i++) {
        uint64_t time = duration / SAMPLES * i;
        RECORDING_ADD(made->recording,
                      &(struct sample_record){ .process = 1, .time = time, .heap = live(i) });
        if (live(i))
            RECORDING_ADD(made->recording, &(struct sample_site_record){ 1, stack, time, live(i) });
    }
    return stack;
}

static struct growth growth_of(const struct made *made)
{
    SCOPED(drop_own_code) struct own_code code = { .recording = made->recording };
    return growth_find(&code, NULL, EVERY_OWNER, 0);
}

static struct trend trend_of(shape *live)
{
    SCOPED(drop_made) struct made made = make_recording();
    add_samples(&made, live, 10 * SECOND);
    SCOPED(drop_growth) struct growth growth = growth_of(&made);
    assert_int_equal(growth.judged, 1);
    return growth.sites.count ? growth.sites.items->trend : (struct trend){ 0 };
}

static void expect_trend(enum trend_kind kind, shape *const *shapes)
{
    for (size_t i = 0; shapes[i]; i++)
        if (trend_of(shapes[i]).kind != kind)
            fail_msg("shape %zu has trend %d", i, trend_of(shapes[i]).kind);
}

static void lasting_growth_is_found(void **state)
{
    (void)state;
    expect_trend(TREND_GROWING, (shape *[]){ steady, steady_under_churn, freed_at_exit, doubling_array,
                                             among_the_largest_late, bursts, leak_after_loading, NULL });
    assert_int_equal(trend_of(bursts).bursts, 4);
    assert_in_range(trend_of(leak_after_loading).gained, 370000, 400000);
}

static void growth_that_stopped_is_found_and_dated(void **state)
{
    (void)state;
    expect_trend(TREND_STOPPED, (shape *[]){ full_array, full_cache, NULL });
    assert_in_range(trend_of(full_cache).until, 7 * SECOND, 8 * SECOND);
}

static void what_does_not_pile_up_is_not_growth(void **state)
{
    (void)state;
    expect_trend(TREND_NONE,
                 (shape *[]){ sawtooth, one_step, constant_but_seen_late, loaded_at_start, noise, NULL });
}

static uint64_t made_on_first_use(uint64_t sample)
{
    return 24000 * (uint64_t)((sample > 40) + (sample > 60) + (sample > 330));
}

static size_t lines_that_grow_beside(uint64_t peak, shape *live)
{
    SCOPED(drop_made) struct made made = make_recording();
    struct process_record process = *recording_process(made.recording, 1);
    process.peak = peak;
    RECORDING_ADD(made.recording, &process);
    add_samples(&made, live, 10 * SECOND);
    SCOPED(drop_growth) struct growth growth = growth_of(&made);
    return growth.sites.count;
}

static void a_few_small_tables_are_not_growth_but_a_small_steady_gain_is(void **state)
{
    (void)state;
    assert_int_equal(lines_that_grow_beside(1000 * (uint64_t)MEGABYTE, made_on_first_use), 0);
    assert_int_equal(lines_that_grow_beside(MEGABYTE, made_on_first_use), 1);
    assert_int_equal(lines_that_grow_beside(1000 * (uint64_t)MEGABYTE, steady), 1);
}

static void a_cache_is_known_by_what_it_replaces(void **state)
{
    (void)state;
    uint64_t times[SAMPLES];
    struct line_level levels[SAMPLES];
    for (uint64_t i = 0; i < SAMPLES; i++) {
        times[i] = 10 * SECOND / SAMPLES * i;
        levels[i] = (struct line_level){ filling_cache(i), i * i * 250 };
    }
    assert_int_equal(trend_find(0, times, levels, SAMPLES).kind, TREND_TURNING);
    for (uint64_t i = 0; i < SAMPLES; i++)
        levels[i].replaced = i * MEGABYTE;
    assert_int_equal(trend_find(0, times, levels, SAMPLES).kind, TREND_GROWING);
    for (uint64_t i = 0; i < SAMPLES; i++)
        levels[i] = (struct line_level){ 10 * steady(i), i < SAMPLES / 2 ? 0 : i * MEGABYTE };
    assert_int_equal(trend_find(0, times, levels, SAMPLES).kind, TREND_GROWING);
}

static void scarce_samples_must_rise_more_than_a_few_times(void **state)
{
    (void)state;
    enum { COUNT = 8 };
    /* The first three, in KiB, are from Python as it parses one file after another. */
    const uint64_t courses[][COUNT] = { { 442, 488, 442, 442, 446, 442, 581, 2068 },
                                        { 0, 0, 0, 0, 0, 0, 4, 383 },
                                        { 10, 10, 217, 10, 23, 231, 153, 384 },
                                        { 10, 10, 10, 10, 20, 30, 40, 50 } };
    for (size_t course = 0; course < COUNT_OF(courses); course++) {
        uint64_t times[COUNT];
        struct line_level levels[COUNT];
        for (uint64_t i = 0; i < COUNT; i++) {
            times[i] = (i + 1) * SECOND;
            levels[i] = (struct line_level){ .live = courses[course][i] * 1024 };
        }
        assert_int_equal(trend_find(0, times, levels, COUNT).kind, course < 3 ? TREND_NONE : TREND_GROWING);
    }
}

static void a_short_run_is_not_judged(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    add_samples(&made, steady, SECOND / 2);
    SCOPED(drop_growth) struct growth growth = growth_of(&made);
    assert_int_equal(growth.judged, 0);
}

static void add_owner(struct made *made, struct owner_record owner, uint32_t stack, uint64_t bytes)
{
    owner.scan = 1;
    owner.kind = owner.above ? OWNER_MEMBER : OWNER_ROOT;
    RECORDING_ADD(made->recording, &owner);
    RECORDING_ADD(made->recording,
                  &(struct owner_block_record){ 1, owner.number, 1, stack, bytes, .blocks = 1 });
}

static void the_chain_follows_the_holder_of_most_bytes(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    uint32_t nodes = add_samples(&made, steady, 10 * SECOND);
    uint32_t buckets = STACK(&made, ALLOCATOR("calloc"), OWN("rehash", 6));
    uint32_t table = STACK(&made, ALLOCATOR("calloc"), OWN("new_table", 7));
    uint32_t iterator = STACK(&made, ALLOCATOR("malloc"), OWN("iterate", 8));
    add_owner(&made, (struct owner_record){ .number = 1, .step = "cursor" }, iterator, 16);
    add_owner(&made, (struct owner_record){ .number = 2, .above = 1, .step = ".node" }, nodes, 10);
    add_owner(&made, (struct owner_record){ .number = 3, .step = "sessions" }, table, 8);
    add_owner(&made, (struct owner_record){ .number = 4, .above = 3, .step = ".buckets" }, buckets, 64);
    add_owner(&made, (struct owner_record){ .number = 5, .above = 4, .step = "[]" }, nodes, 9500);

    SCOPED(drop_growth) struct growth growth = growth_of(&made);
    const struct growing_site *site = growth.sites.items;
    assert_int_equal(growth.sites.count, 1);
    assert_string_equal(site->root, "sessions.buckets[]");
    assert_int_equal(site->holder_count, 2);
    assert_int_equal(site->holders[0], table);
    assert_int_equal(site->holders[1], buckets);
    assert_true(site->bytes_per_second >= 39000 && site->bytes_per_second <= 41000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lasting_growth_is_found),
        cmocka_unit_test(growth_that_stopped_is_found_and_dated),
        cmocka_unit_test(what_does_not_pile_up_is_not_growth),
        cmocka_unit_test(a_few_small_tables_are_not_growth_but_a_small_steady_gain_is),
        cmocka_unit_test(a_cache_is_known_by_what_it_replaces),
        cmocka_unit_test(scarce_samples_must_rise_more_than_a_few_times),
        cmocka_unit_test(a_short_run_is_not_judged),
        cmocka_unit_test(the_chain_follows_the_holder_of_most_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
