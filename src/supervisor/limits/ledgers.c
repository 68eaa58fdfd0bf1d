#include "supervisor/limits/ledgers.h"

#include "base/scoped.h"
#include "launch/channel.h"
#include "ledger/message.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Any user can connect, so the oldest of too many silent callers is dropped. */
enum { CALLER_LIMIT = 256 };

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

/* False if the message has not come yet. */
static bool hear(const struct ledger_inbox *inbox, int channel, struct members *members)
{
    struct message message;
    int descriptors[CHANNEL_DESCRIPTOR_LIMIT];
    struct ucred peer;
    bool received = channel_receive(channel, &message, sizeof message, descriptors);
    if (!received && errno == EAGAIN)
        return false;
    if (received && message.token == inbox->token && channel_peer(channel, &peer))
        attach(members, peer.pid, descriptors[0]);
    close_descriptor(&descriptors[0]);
    close_descriptor(&descriptors[1]);
    return true;
}

void ledgers_receive(struct ledger_inbox *inbox, struct members *members)
{
    for (int count = 0, channel; inbox->socket >= 0 && count < CALLER_LIMIT; count++) {
        if ((channel = accept4(inbox->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) < 0)
            break;
        VECTOR_PUSH(&inbox->callers, channel);
    }
    size_t kept = 0;
    size_t left = inbox->callers.count;
    VECTOR_EACH (channel, &inbox->callers) {
        bool is_crowded = kept + left-- > CALLER_LIMIT;
        if (hear(inbox, *channel, members) || is_crowded)
            close(*channel);
        else
            inbox->callers.items[kept++] = *channel;
    }
    inbox->callers.count = kept;
}
