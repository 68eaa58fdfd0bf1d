#include "supervisor/limits/cpu_meter.h"

#include "freestanding/time_units.h"
#include "supervisor/limits/ledgers.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

enum { STEAL_COLUMN = 8, RUSAGE_STEP = 1000 };

static uint64_t proc_time_unit(void)
{
    return SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

static uint64_t excess(uint64_t amount, uint64_t over)
{
    return amount > over ? amount - over : 0;
}

/* The time of those that have ended is known in two ways, and each may fall short. What we last saw lacks
 * their last moments, and children too brief to be seen. What their parents were given is rounded down, and
 * lacks those that nobody waited for. */
void cpu_meter_update(struct cpu_meter *meter, const struct members *members)
{
    struct cpu_time living = { 0 };
    uint64_t waited_for = members->reaped_cpu;
    meter->scans = members->finished_scans;
    VECTOR_EACH (member, &members->list) {
        living.precise += member->cpu.precise;
        living.ticks += member->cpu.ticks;
        waited_for += member->children_cpu;
        meter->scans += member_scan_time(member);
    }
    /* User and system time are rounded apart. A round with a departure may have missed the hand-over. */
    uint64_t rounding =
        2 * (proc_time_unit() * members->list.count + (uint64_t)RUSAGE_STEP * members->ever_seen);
    uint64_t discarded = excess(members->departed.precise, waited_for + rounding);
    if ((meter->changes == members->changes || !members->list.count) && discarded > meter->discarded)
        meter->discarded = discarded;
    meter->changes = members->changes;

    uint64_t unseen = excess(waited_for + meter->discarded, members->departed.precise);
    meter->total.precise = excess(living.precise + members->departed.precise + unseen, meter->scans);
    /* The kernel keeps no ticks of ended children, so what we did not see counts alike by both clocks. */
    meter->total.ticks = excess(living.ticks + members->departed.ticks + unseen, meter->scans);
}

uint64_t stolen_time(void)
{
    char text[256];
    if (!read_proc_file(AT_FDCWD, "/proc/stat", text, sizeof text))
        return 0;
    char *next = text + strcspn(text, " ");
    uint64_t units = 0;
    for (int column = 1; column <= STEAL_COLUMN; column++)
        units = strtoull(next, &next, 10);
    return units * proc_time_unit();
}

uint64_t tick_length(void)
{
    struct timespec resolution = { 0 };
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return (uint64_t)resolution.tv_nsec;
}
