#include "analysis/leaks/trend.h"

#include "base/scoped.h"

enum {
    MILLISECOND = 1000 * 1000,
    START_UP = 500 * MILLISECOND, /* What is gained before then is the program's set-up. */
    LEAST_DURATION = 200 * MILLISECOND,
    LEAST_GAIN = 4096,
    PERIODS = 16,
    LEAST_RISING_PERIODS = 7,
    /* A pause is a stretch without gain that takes up at least one in so many parts of the time. */
    PAUSE_PARTS = 16,
};

struct course {
    const uint64_t *times;
    const struct line_level *levels;
    uint64_t *floors;
    size_t count;
};

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Returns the deepest fall. */
static uint64_t find_floors(const struct course *course)
{
    uint64_t fall = 0;
    uint64_t floor = UINT64_MAX;
    for (size_t i = course->count; i--;) {
        uint64_t live = course->levels[i].live;
        course->floors[i] = floor = live < floor ? live : floor;
        fall = larger(fall, live - floor);
    }
    return fall;
}

static size_t first_at_or_above(const struct course *course, uint64_t bytes)
{
    size_t i = 0;
    while (i + 1 < course->count && course->floors[i] < bytes)
        i++;
    return i;
}

/* Where much comes and goes, the floor always rises towards the end, by chance or on the last tooth of a saw.
 * So the lows of equal periods must rise many times, and end higher than ever. Returns their rise, or 0. */
static uint64_t gain_under_churn(const struct course *course)
{
    uint64_t floor = UINT64_MAX;
    uint64_t last_low = 0;
    size_t rises = 0;
    size_t periods = course->count < PERIODS ? course->count : PERIODS;
    for (size_t period = periods; period--;) {
        uint64_t low = UINT64_MAX;
        for (size_t i = course->count * period / periods; i < course->count * (period + 1) / periods; i++)
            low = course->levels[i].live < low ? course->levels[i].live : low;
        last_low = period + 1 == periods ? low : last_low;
        if (period < periods / 2 && low > last_low)
            return 0;
        rises += floor != UINT64_MAX && low < floor;
        floor = low < floor ? low : floor;
    }
    return rises >= LEAST_RISING_PERIODS ? last_low - floor : 0;
}

static uint64_t largest_step(const struct course *course)
{
    uint64_t step = 0;
    for (size_t i = 1; i < course->count; i++)
        step = larger(step, course->floors[i] - course->floors[i - 1]);
    return step;
}

/* A cache keeps its blocks while it fills, and replaces them once it is full. A line that always freed many
 * of its blocks may only be serving requests beside what it has piled up. */
static bool turns_over(const struct course *course, const struct trend *trend)
{
    size_t last = course->count - 1;
    uint64_t size = trend->first + trend->gained;
    size_t full = first_at_or_above(course, size - trend->gained / 20);
    uint64_t replaced = course->levels[last].replaced - course->levels[full].replaced;
    const struct line_level *half_full = &course->levels[first_at_or_above(course, size / 2)];
    return half_full->replaced < half_full->live / 2 &&
           course->times[last] - course->times[full] >= (course->times[last] - course->times[0]) / 5 &&
           replaced >= size;
}

/* Fills in the times and the bursts, and returns the longest pause. A trickle between bursts is no gain. */
static uint64_t time_the_gain(const struct course *course, struct trend *trend, uint64_t pause)
{
    uint64_t longest = 0;
    uint64_t reached = trend->first;
    for (size_t i = 1; i < course->count && reached < trend->first + trend->gained; i++) {
        if (course->floors[i] - reached <= trend->gained / 256)
            continue;
        uint64_t waited = trend->bursts ? course->times[i - 1] - trend->until : 0;
        trend->from = trend->bursts ? trend->from : course->times[i - 1];
        trend->bursts += !trend->bursts || waited >= pause;
        longest = larger(longest, trend->until ? course->times[i] - trend->until : 0);
        trend->steps++;
        trend->until = course->times[i];
        reached = course->floors[i];
    }
    return longest;
}

/* Nothing comes after the last sample to show that its blocks stay. Where samples are scarce, as with a
 * million stacks, the last few of a line that comes and goes often rise by chance. */
static bool may_be_chance(const struct course *course, const struct trend *trend)
{
    enum { FEW_SAMPLES = 16, FEW_STEPS = 3 };
    return course->count < FEW_SAMPLES && trend->steps <= FEW_STEPS &&
           trend->until == course->times[course->count - 1];
}

struct trend trend_find(uint64_t started, const uint64_t *times, const struct line_level *levels,
                        size_t count)
{
    uint64_t quarter = count ? (times[count - 1] - started) / 4 : 0;
    size_t first = 0;
    while (first < count && times[first] - started < (quarter < START_UP ? quarter : START_UP))
        first++;
    if (count - first < 2 || levels[count - 1].live < LEAST_GAIN)
        return (struct trend){ 0 };
    SCOPED(drop_memory) uint64_t *floors = xcalloc(count, sizeof *floors);
    struct course course = { times + first, levels + first, floors, count - first };
    uint64_t fall = find_floors(&course);
    struct trend trend = { .first = floors[0], .gained = floors[course.count - 1] - floors[0] };
    /* One step is a table that was made late. */
    uint64_t gradual = trend.gained - largest_step(&course);
    if (gradual < LEAST_GAIN)
        return (struct trend){ 0 };
    /* An array that doubles may fall by its old size, which is about what it had gained before. */
    if (fall > gradual + gradual / 4)
        trend.gained = gain_under_churn(&course);
    uint64_t end = times[count - 1];
    uint64_t pause = (end - started) / PAUSE_PARTS;
    uint64_t longest = time_the_gain(&course, &trend, pause);
    if (trend.gained < LEAST_GAIN || trend.until - trend.from < LEAST_DURATION ||
        may_be_chance(&course, &trend))
        return (struct trend){ 0 };
    /* The pauses of an array that doubles get twice as long each time. */
    bool goes_on = end - trend.until <= larger(2 * pause, 2 * longest);
    trend.kind = turns_over(&course, &trend) ? TREND_TURNING : goes_on ? TREND_GROWING : TREND_STOPPED;
    return trend;
}
