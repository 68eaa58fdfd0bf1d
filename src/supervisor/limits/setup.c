#include "supervisor/limits/setup.h"

#include "supervisor/descriptors.h"
#include "supervisor/limits/members.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

bool setup_adopt_orphans(void)
{
    return prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

int setup_start_program(bool dies_with_us, void (*be_program)(void *), void *context)
{
    int child = fork();
    if (child == 0) {
        if (dies_with_us)
            prctl(PR_SET_PDEATHSIG, SIGKILL);
        be_program(context);
    }
    return child;
}

/* From Linux 6.12, a task that asks for a short slice displaces a running one as it wakes. */
static void ask_for_prompt_wakeups(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = { .size = sizeof attributes,
                     .policy = SCHED_OTHER,
                     .nice = getpriority(PRIO_PROCESS, 0),
                     .runtime = 100000 };
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
}

uint64_t setup_become_keeper(const struct watchdog_setup *setup)
{
    /* Neither `pkill memloupe` nor a signal to the job is meant for us: we clean up after those. */
    prctl(PR_SET_NAME, "limit-keeper");
    setpgid(0, 0);
    const int own[] = { setup->channel, listener_socket(&setup->inbox, 0),
                        listener_socket(&setup->inbox, 1) };
    descriptors_close_all_but(own, COUNT_OF(own));
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
    ask_for_prompt_wakeups();
    struct rusage usage = { 0 };
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss << 10;
}
