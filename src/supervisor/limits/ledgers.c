#include "supervisor/limits/ledgers.h"

#include "supervisor/listener.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* A stream of callers must not keep the keeper from its clocks. */
enum { CALLERS_PER_ROUND = 256 };

bool member_is_ending(const struct member *member)
{
    return member->ledger && member->ledger->state != LEDGER_RUNNING;
}

bool member_is_scanning(const struct member *member)
{
    return member->ledger && member->ledger->costs.scanning_since;
}

uint64_t member_scan_time(const struct member *member)
{
    if (!member->ledger)
        return 0;
    /* In the opposite order to costs_end_scan(). */
    uint64_t since = member->ledger->costs.scanning_since;
    uint64_t time = member->ledger->costs.scan_time;
    time += since && since < member->cpu.precise ? member->cpu.precise - since : 0;
    return time < member->cpu.precise ? time : member->cpu.precise;
}

static uint64_t own_memory(const struct ledger_header *header)
{
    uint64_t log = header->used;
    /* Later segments are filled in whole as they are mapped. */
    if (log > LEDGER_SEGMENT_SIZE)
        log += LEDGER_SEGMENT_SIZE - log % LEDGER_SEGMENT_SIZE;
    return log + header->costs.resident;
}

uint64_t member_own_memory(const struct member *member)
{
    return member->ledger ? own_memory(member->ledger) : 0;
}

static void retire(struct members *members, struct ledger_header *header, uint64_t scan_time)
{
    members->finished_scans += scan_time;
    uint64_t peak = header->peak_resident;
    uint64_t own = own_memory(header);
    if (peak > own && peak - own > members->ledgers_peak) {
        members->ledgers_peak = peak - own;
        members->ledgers_own_memory = own;
    }
    munmap(header, sizeof *header);
}

void ledgers_release(struct members *members, struct member *member)
{
    if (!member->ledger)
        return;
    /* It may have scanned and gone since its clock was last read. */
    uint64_t finished = member->ledger->costs.scan_time;
    uint64_t age = ledger_now() - member->cpu_moved_at;
    bool is_plausible = !member_is_scanning(member) && finished <= member->cpu.precise + age;
    retire(members, member->ledger, is_plausible ? finished : member_scan_time(member));
    member->ledger = NULL;
}

static void attach(struct members *members, int pid, int file)
{
    struct stat status;
    int seals = fcntl(file, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(file, &status) != 0 ||
        status.st_size < LEDGER_LOG_START)
        return;
    struct ledger_header *header = mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (header == MAP_FAILED)
        return;
    members->has_had_ledger = true;
    struct member *member = members_admit(members, pid);
    if (!member) {
        uint64_t scan_time = header->costs.scan_time;
        retire(members, header, scan_time <= ledger_now() - header->started ? scan_time : 0);
        return;
    }
    ledgers_release(members, member);
    member->ledger = header;
    member->ledger_stack_start = 0;
}

static void take_ledger(void *members, struct delivery *delivery)
{
    if (delivery->has_token && delivery->message.type == MESSAGE_LEDGER)
        attach(members, delivery->peer.pid, delivery->descriptors[0]);
}

void ledgers_receive(struct listener *inbox, struct members *members)
{
    listener_receive(inbox, CALLERS_PER_ROUND, take_ledger, members);
}
