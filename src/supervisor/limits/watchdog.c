#include "supervisor/limits/watchdog.h"

#include "base/scoped.h"
#include "freestanding/time_units.h"
#include "ledger/message.h"
#include "supervisor/limits/cpu_meter.h"
#include "supervisor/limits/halt.h"
#include "supervisor/limits/ledgers.h"
#include "supervisor/limits/memory_meter.h"
#include "supervisor/limits/setup.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    /* The scheduler wakes us promptly only while we use less than our share of a processor. */
    SHORTEST_PAUSE = 500 * MICROSECOND,
    STOPPING_TIME = 200 * MICROSECOND,
    LONGEST_PAUSE = 10 * MILLISECOND,
    /* For one process without a ledger, whose every figure the kernel keeps for us. */
    SOLITARY_PAUSE = 50 * MILLISECOND,
    /* While processes come and go, since some are seen only if they live that long. */
    BUSY_PAUSE = MILLISECOND,
    BUSY_SPELL = 50 * MILLISECOND,
    /* With many processes or threads a round is slow, and rounds must not take a core from the program. */
    IDLE_PER_ROUND = 20,
    IDLE_PER_DISCOVERY = 40,
    /* In bytes a nanosecond: about as fast as one processor can fault huge pages in. */
    FASTEST_GROWTH = 10,
    /* While we wait for it to scan itself, a program may grow by this much. */
    HALT_HEADROOM = 128 << 20,
    /* How far the clocks of running threads may lag in all, before we stop them to read the true figure. */
    TOLERATED_LAG = 5 * MILLISECOND,
    QUIET_WAIT = 400 * MILLISECOND,
};

enum stage { STAGE_RUNNING, STAGE_GRACE, STAGE_HALTING };

struct watchdog {
    struct watchdog_setup setup;
    int signals;
    struct members members;
    struct cpu_meter cpu;
    struct memory_meter memory;
    struct halt halt;
    struct usage_record usage;
    enum stage stage;
    bool is_dismissed;
    uint64_t processors, tick;

    uint64_t started, stolen_before;
    uint64_t now;
    uint64_t scanning_alone_since; /* Nothing of the program is left but its last scans. */
    uint64_t grace_ends;
    uint64_t next_discovery, next_weighing, busy_until;
    uint64_t root_ended_at;
    bool has_named_straggler;

    /* The CPU time a tick or more ago and its rate before that, to foresee the limit between ticks. */
    uint64_t earlier_cpu, earlier_at;
    double cpu_rate;
    uint64_t cpu_moved_at;
    uint64_t last_tick, clocks_fresh_at;
};

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t left_until(uint64_t limit, uint64_t amount)
{
    return limit > amount ? limit - amount : 0;
}

static void tell(const struct watchdog *dog, enum news_kind kind, int number)
{
    struct keeper_news news = { .kind = kind, .number = number, .usage = dog->usage };
    /* A flood of signals must not block us while the supervisor is busy. */
    send(dog->setup.channel, &news, sizeof news, MSG_NOSIGNAL | (kind == NEWS_SIGNAL ? MSG_DONTWAIT : 0));
}

/* The kernel would leave the signal to the main thread, and the others would run on until that one's turn.
 * Coming out of a stop, whichever thread runs first takes it. */
static void announce_cpu_limit(struct watchdog *dog)
{
    VECTOR_EACH (member, &dog->members.list) {
        if (member_is_ending(member))
            continue;
        if (member->threads > 1 && !member->is_frozen)
            member->is_frozen = member_freeze(member);
        member_signal(member, SIGXCPU, NULL);
    }
}

static void read_cpu(struct watchdog *dog)
{
    uint64_t before = dog->cpu.total.precise;
    members_read(&dog->members);
    cpu_meter_update(&dog->cpu, &dog->members);
    dog->now = ledger_now();
    uint64_t cpu = dog->cpu.total.precise;
    if (cpu != before)
        dog->cpu_moved_at = dog->now;
    uint64_t last_tick = ledger_clock(CLOCK_MONOTONIC_COARSE);
    if (last_tick != dog->last_tick)
        dog->clocks_fresh_at = dog->now;
    dog->last_tick = last_tick;
    if (dog->now < dog->earlier_at + 4 * dog->tick)
        return;
    dog->cpu_rate = (double)left_until(cpu, dog->earlier_cpu) / (double)(dog->now - dog->earlier_at);
    dog->earlier_cpu = cpu;
    dog->earlier_at = dog->now;
}

static bool is_probably_past_limit(const struct watchdog *dog)
{
    uint64_t left = left_until(dog->setup.limits.cpu, dog->cpu.total.precise);
    uint64_t age = dog->now - dog->clocks_fresh_at;
    return left && dog->cpu_rate * (double)dog->tick > TOLERATED_LAG &&
           dog->now < dog->cpu_moved_at + dog->tick &&
           dog->cpu_rate * (double)age > (double)(left + MILLISECOND);
}

/* Stopping a thread brings its clock up to date. */
static void freeze_running(struct watchdog *dog)
{
    VECTOR_EACH (member, &dog->members.list)
        member->is_frozen = dog->now < member->cpu_moved_at + 2 * dog->tick && member_freeze(member);
    nanosleep(&(struct timespec){ .tv_nsec = STOPPING_TIME }, NULL);
    read_cpu(dog);
    dog->clocks_fresh_at = dog->now;
}

static void thaw(struct watchdog *dog)
{
    VECTOR_EACH (member, &dog->members.list) {
        if (member->is_frozen)
            member_signal(member, SIGCONT, NULL);
        member->is_frozen = false;
    }
}

static void discover_if_due(struct watchdog *dog)
{
    bool is_urgent = dog->stage == STAGE_HALTING || dog->now < dog->busy_until;
    if (dog->now < dog->next_discovery && !is_urgent)
        return;
    uint64_t cpu_before = ledger_clock(CLOCK_THREAD_CPUTIME_ID);
    members_discover(&dog->members);
    dog->next_discovery =
        dog->now + (ledger_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * IDLE_PER_DISCOVERY;
}

static void read_wall(struct watchdog *dog)
{
    size_t ending = 0;
    size_t running = 0;
    VECTOR_EACH (member, &dog->members.list) {
        ending += member_is_ending(member);
        running += !member_is_ending(member) && member_is_alive(member);
    }
    uint64_t since = dog->scanning_alone_since;
    if (running)
        since = 0;
    else if (ending && !since)
        since = dog->now;
    dog->scanning_alone_since = since;
    if (dog->stage != STAGE_HALTING)
        dog->usage.wall = (since ? since : dog->now) - dog->started;
}

static enum limit_hit find_hit(const struct watchdog *dog)
{
    const struct limits *limits = &dog->setup.limits;
    if (limits->memory && dog->memory.peak > limits->memory)
        return HIT_MEMORY;
    if (limits->cpu && dog->cpu.total.precise >= limits->cpu)
        return HIT_CPU;
    return limits->wall && dog->usage.wall >= limits->wall ? HIT_WALL : HIT_NONE;
}

static void enforce(struct watchdog *dog)
{
    const struct limits *limits = &dog->setup.limits;
    enum limit_hit hit = find_hit(dog);
    if (hit && dog->stage == STAGE_RUNNING) {
        dog->usage.hit = hit;
        dog->usage.was_stopped = true;
        dog->usage.cpu = dog->cpu.total.precise;
        dog->stage = hit == HIT_CPU ? STAGE_GRACE : STAGE_HALTING;
        dog->grace_ends = dog->now + limits->grace;
        if (hit == HIT_CPU)
            announce_cpu_limit(dog);
    }
    bool is_out_of_time = dog->now >= dog->grace_ends || (limits->wall && dog->usage.wall >= limits->wall);
    if (dog->stage == STAGE_GRACE && (is_out_of_time || hit == HIT_MEMORY))
        dog->stage = STAGE_HALTING;
    /* No scan takes this long, so the program has overwritten its ledger. */
    bool is_stuck = dog->scanning_alone_since && dog->now > dog->scanning_alone_since + (uint64_t)60 * SECOND;
    if (is_stuck && limits->wall && dog->stage == STAGE_RUNNING)
        dog->stage = STAGE_HALTING;
    dog->halt.skips_scans |= limits->memory && dog->memory.peak > limits->memory + HALT_HEADROOM;
}

/* The longest time in which no limit can be passed by much. */
static uint64_t choose_pause(const struct watchdog *dog, uint64_t round_cost)
{
    const struct limits *limits = &dog->setup.limits;
    bool is_solitary = dog->members.ever_seen == 1 && !dog->members.has_had_ledger;
    uint64_t pause = least(dog->now - dog->started, is_solitary ? SOLITARY_PAUSE : LONGEST_PAUSE);
    if (dog->now < dog->busy_until)
        pause = BUSY_PAUSE;
    if (pause < round_cost * IDLE_PER_ROUND)
        pause = round_cost * IDLE_PER_ROUND;
    if (dog->stage == STAGE_HALTING)
        pause = least(dog->now - dog->halt.begun, (uint64_t)LONGEST_PAUSE * 20) / 20;
    if (dog->stage == STAGE_RUNNING && limits->cpu)
        pause = least(
            pause, left_until(left_until(limits->cpu, dog->cpu.total.precise) / dog->processors, dog->tick));
    if (limits->memory) {
        uint64_t used = least(dog->memory.at_most, dog->memory.peak);
        pause = least(pause, left_until(limits->memory, used) / FASTEST_GROWTH / least(dog->processors, 4) +
                                 BUSY_PAUSE);
    }
    /* A program that idles just short of its limit must not keep us spinning. */
    uint64_t shortest = dog->now < dog->cpu_moved_at + BUSY_SPELL ? SHORTEST_PAUSE : BUSY_PAUSE;
    pause = pause < shortest ? shortest : pause;
    pause = pause < round_cost ? round_cost : pause;
    if (dog->stage != STAGE_HALTING && limits->wall && !dog->scanning_alone_since)
        pause = least(pause, left_until(dog->started + limits->wall, ledger_now()));
    return dog->stage == STAGE_GRACE ? least(pause, left_until(dog->grace_ends, ledger_now())) : pause;
}

/* Returns whether a child may have ended. */
static bool await_events(struct watchdog *dog, uint64_t pause)
{
    struct pollfd events[] = { { .fd = dog->is_dismissed ? -1 : dog->setup.channel, .events = POLLIN },
                               { .fd = dog->signals, .events = POLLIN },
                               { .fd = listener_socket(&dog->setup.inbox, 0), .events = POLLIN },
                               { .fd = listener_socket(&dog->setup.inbox, 1), .events = POLLIN } };
    ppoll(events, COUNT_OF(events), &(struct timespec){ (time_t)(pause / SECOND), (long)(pause % SECOND) },
          NULL);
    dog->is_dismissed |= events[0].revents != 0;
    struct signalfd_siginfo signals[16];
    ssize_t size = events[1].revents ? read(dog->signals, signals, sizeof signals) : 0;
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *signals; i++)
        if (signals[i].ssi_signo != SIGCHLD && (int)signals[i].ssi_pid == dog->members.root)
            tell(dog, NEWS_SIGNAL, (int)signals[i].ssi_signo);
    return size > 0;
}

/* Call it while no member is frozen, so that a stop is not our own. */
static void report_root(struct watchdog *dog)
{
    siginfo_t stop = { 0 };
    if (waitid(P_PID, (id_t)dog->members.root, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
        tell(dog, NEWS_ROOT_STOPPED, stop.si_status);
    if (dog->members.root_has_ended && !dog->root_ended_at) {
        dog->root_ended_at = dog->now;
        tell(dog, NEWS_ROOT_ENDED, dog->members.root_status);
    }
    if (dog->root_ended_at && dog->now > dog->root_ended_at + QUIET_WAIT && dog->members.list.count &&
        !dog->has_named_straggler && dog->stage == STAGE_RUNNING) {
        dog->has_named_straggler = true;
        tell(dog, NEWS_STRAGGLER, dog->members.list.items[0].pid);
    }
}

/* Returns whether there is more to watch. */
static bool take_round(struct watchdog *dog, bool child_may_have_ended)
{
    const struct limits *limits = &dog->setup.limits;
    uint32_t changes = dog->members.changes;
    dog->now = ledger_now();
    ledgers_receive(&dog->setup.inbox, &dog->members);
    bool is_over = (child_may_have_ended || dog->members.root_has_ended) && members_reap(&dog->members);
    if (!is_over)
        discover_if_due(dog);
    read_cpu(dog);
    if (!is_over && dog->stage == STAGE_RUNNING && is_probably_past_limit(dog))
        freeze_running(dog);
    if (dog->members.changes != changes && dog->members.ever_seen > 1)
        dog->busy_until = dog->now + BUSY_SPELL;
    read_wall(dog);
    /* Once before the memory is read, which can take a while. */
    if (!is_over)
        enforce(dog);
    thaw(dog);
    if (is_over || limits->memory || dog->now < dog->busy_until || dog->now >= dog->next_weighing) {
        memory_meter_update(&dog->memory, &dog->members, limits->memory);
        dog->next_weighing = dog->now + least(dog->usage.wall, LONGEST_PAUSE / 2);
    }
    report_root(dog);
    if (is_over || (dog->is_dismissed && !limits_stop_program(limits)))
        return false;
    enforce(dog);
    if (dog->is_dismissed)
        dog->stage = STAGE_HALTING;
    if (dog->stage != STAGE_HALTING || halt_advance(&dog->halt, &dog->members))
        return true;
    VECTOR_EACH (member, &dog->members.list)
        dog->usage.survivors += member_is_alive(member);
    return false;
}

static void conclude(struct watchdog *dog)
{
    const struct limits *limits = &dog->setup.limits;
    struct usage_record *usage = &dog->usage;
    usage->run = 1;
    /* The verdict must not depend on whether we happened to look in time. */
    if (!usage->hit)
        usage->hit = find_hit(dog);
    usage->cpu_limit = limits->cpu;
    usage->wall_limit = limits->wall;
    usage->memory_limit = limits->memory;
    usage->heap_limit = limits->heap;
    /* The total can fall below that at the hit, if a child's scan is taken off and its last moments were not
     * seen. */
    if (dog->cpu.total.precise > usage->cpu)
        usage->cpu = dog->cpu.total.precise;
    usage->tick_cpu = dog->cpu.total.ticks;
    usage->own_cpu = dog->cpu.scans;
    usage->discarded_cpu = dog->cpu.discarded;
    usage->peak_memory = dog->memory.peak;
    usage->own_memory = dog->memory.own_at_peak;
    usage->stolen = left_until(stolen_time(), dog->stolen_before);
    usage->processes = dog->members.ever_seen;
    tell(dog, NEWS_USAGE, 0);
}

void watchdog_run(const struct watchdog_setup *setup, void (*be_program)(void *), void *context)
{
    struct watchdog dog = { .setup = *setup,
                            .processors = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN),
                            .tick = tick_length(),
                            .stolen_before = stolen_time() };
    dog.members.adopts_orphans = setup_adopt_orphans();
    dog.started = dog.earlier_at = ledger_now();
    dog.members.root = setup_start_program(limits_stop_program(&setup->limits), be_program, context);
    tell(&dog, NEWS_STARTED, dog.members.root < 0 ? -errno : dog.members.root);
    if (dog.members.root < 0) {
        listener_close(&dog.setup.inbox);
        _exit(0);
    }
    dog.memory.before_exec = setup_become_keeper(setup);
    /* Not the supervisor's descriptor, which in gVisor would go on giving the supervisor's signals. */
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    dog.signals = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);

    bool child_may_have_ended = await_events(&dog, SHORTEST_PAUSE);
    for (;;) {
        uint64_t cpu_before = ledger_clock(CLOCK_THREAD_CPUTIME_ID);
        if (!take_round(&dog, child_may_have_ended))
            break;
        uint64_t cost = ledger_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
        child_may_have_ended = await_events(&dog, choose_pause(&dog, cost));
    }
    conclude(&dog);
    listener_close(&dog.setup.inbox);
    for (char byte; TEMP_FAILURE_RETRY(read(setup->channel, &byte, 1)) > 0;)
        continue;
    waitpid(dog.members.root, NULL, WNOHANG);
    _exit(0);
}
