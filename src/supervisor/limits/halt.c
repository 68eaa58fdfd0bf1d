#include "supervisor/limits/halt.h"

#include "ledger/message.h"
#include "supervisor/limits/ledgers.h"
#include "supervisor/proc.h"

static const uint64_t second = 1000000000;
/* A process gets this much CPU time, and then this much wall time, to begin its scan. */
static const uint64_t cpu_patience = second / 4;
static const uint64_t patience = 3 * second;
static const uint64_t scan_patience = 60 * second;
/* Freeing a large process's memory takes a while. */
static const uint64_t kill_patience = 10 * second;

/* The thread that takes the signal declines if it is inside a hook, so it is sent again and again. False if
 * the process cannot take it. */
static bool ask_to_halt(struct member *member)
{
    if (!proc_handles_control_signal(member->pid, member->ledger))
        return false;
    member->ledger->must_halt = true;
    if (!member_send_control_signal(member))
        return false;
    if (member->state == 'T')
        member_signal(member, SIGCONT, NULL);
    return true;
}

static bool is_spared(struct halt *halt, struct member *member, uint64_t now)
{
    if (!member->ledger || member->ledger->state == LEDGER_ENDED || now > halt->begun + scan_patience)
        return false;
    if (member_is_ending(member) || member_is_scanning(member)) {
        halt->last_scanning = now;
        return member->state != 'T' || member_signal(member, SIGCONT, NULL);
    }
    uint64_t used = member->cpu.precise - member_scan_time(member);
    if (!member->cpu_at_halt)
        member->cpu_at_halt = used;
    return !halt->skips_scans && !member->ledger->tracking_trouble && now < halt->begun + patience &&
           used < member->cpu_at_halt + cpu_patience && ask_to_halt(member);
}

bool halt_advance(struct halt *halt, struct members *members)
{
    uint64_t now = ledger_now();
    if (!halt->begun)
        halt->begun = halt->last_scanning = now;
    /* Parents come first, so none sees its child die and tidies up before it is scanned. */
    VECTOR_EACH (member, &members->list)
        if (!is_spared(halt, member, now))
            member_signal(member, SIGKILL, NULL);
    return now < halt->last_scanning + kill_patience;
}
