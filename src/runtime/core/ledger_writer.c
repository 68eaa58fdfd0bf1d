#include "runtime/core/ledger_writer.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "freestanding/time_units.h"
#include "launch/channel.h"
#include "ledger/message.h"
#include "runtime/core/debug.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/spare_descriptors.h"
#include "runtime/core/state.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum { SEND_ATTEMPTS = 5000, UNREACHABLE_ROUNDS = 100 };

static struct ledger_header stand_in;
struct ledger_writer ledger = { .header = &stand_in };

static uint64_t image;
static uint64_t capacity;
static _Atomic size_t mapped_count;

static struct ledger_row **segment_at(size_t index)
{
    return &ledger.segments[ledger.first_context / ROWS_PER_SEGMENT + index];
}

bool ledger_is_open(void)
{
    return ledger.header != &stand_in;
}

void ledger_close(void)
{
    ledger.header = &stand_in;
}

void ledger_unmap(void)
{
    for (size_t i = 0; ledger_is_open() && i < mapped_count; i++)
        syscall(SYS_munmap, *segment_at(i), LEDGER_SEGMENT_SIZE + (i + 1 == mapped_count ? page_size : 0));
    ledger_close();
}

static int call_supervisor(uint64_t address)
{
    int channel = channel_connect(address);
    struct ucred peer;
    /* Once the supervisor is gone, anyone can take its name. A user namespace shows it under our own id. */
    if (channel < 0 || (channel_peer(channel, &peer) && (peer.uid == session.user || peer.uid == geteuid())))
        return channel;
    kernel_close(channel);
    errno = ECONNREFUSED;
    return -1;
}

static bool tell(uint64_t address, struct message *message, const int *descriptors, size_t count)
{
    int channel = call_supervisor(address);
    if (channel < 0)
        return false;
    message->token = session.token;
    message->sender = kernel_pid();
    bool sent = false;
    for (int attempt = 0; attempt < SEND_ATTEMPTS; attempt++) {
        sent = channel_send(channel, message, sizeof *message, descriptors, count);
        /* The kernel limits the descriptors in flight; the supervisor will soon have taken some. */
        if (sent || errno != ETOOMANYREFS)
            break;
        sleep_briefly(MILLISECOND);
    }
    kernel_close(channel);
    return sent;
}

static bool tell_supervisor(enum message_type type, const int *descriptors, size_t count)
{
    return tell(session.address, &(struct message){ .type = type }, descriptors, count);
}

static int create_file(void)
{
    capacity =
        (uint64_t)(LEDGER_SEGMENT_LIMIT - ledger.first_context / ROWS_PER_SEGMENT) * LEDGER_SEGMENT_SIZE;
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
        capacity = lesser(capacity, align_down(limit.rlim_cur, page_size));
    if (!capacity)
        return -1;
    /* `memloupe ctl` finds the supervisor by this name. */
    char name[sizeof LEDGER_FILE_PREFIX + 16];
    text_put_number(text_put(name, LEDGER_FILE_PREFIX), session.address, 16);
    int file = (int)syscall(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || (syscall(SYS_ftruncate, file, capacity) == 0 &&
                     syscall(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK) == 0))
        return file;
    kernel_close(file);
    return -1;
}

static bool try_to_open_ledger(uint64_t forked_from, bool among_threads, void (*log_first)(void))
{
    ledger.pid = kernel_pid();
    int descriptors[] = { create_file(), -1 };
    if (descriptors[0] < 0)
        return false;
    /* Each segment is mapped with the first page of the next, from which that one is later grown. So the
     * ledger grows without a descriptor, and without reserving address space. */
    long start = syscall(SYS_mmap, NULL, LEDGER_SEGMENT_SIZE + page_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                         descriptors[0], (off_t)0);
    if (start == -1) {
        kernel_close(descriptors[0]);
        return false;
    }
    uint64_t now = ledger_now();
    image = hash_mix(now, (uint64_t)ledger.pid << 40);
    struct ledger_header *header = (struct ledger_header *)start;
    *header = (struct ledger_header){ .magic = LEDGER_MAGIC,
                                      .image = image,
                                      .forked_from = forked_from,
                                      .started = now,
                                      .pid = ledger.pid,
                                      .parent_pid = getppid(),
                                      .first_context = ledger.first_context,
                                      .forked_among_threads = among_threads,
                                      .used = LEDGER_LOG_START };
    *segment_at(0) = (struct ledger_row *)start;
    mapped_count = 1;
    ledger.header = header;
    if (log_first)
        log_first();
    /* The executable may be deleted before the supervisor gets round to opening it. */
    if (!forked_from)
        descriptors[1] = kernel_open("/proc/self/exe", O_RDONLY);
    bool sent = tell_supervisor(MESSAGE_LEDGER, descriptors, descriptors[1] < 0 ? 1 : 2);
    if (!sent && errno == EMFILE) {
        kernel_close(descriptors[1]);
        descriptors[1] = -1;
        sent = tell_supervisor(MESSAGE_LEDGER, descriptors, 1);
    }
    int cause = errno;
    kernel_close(descriptors[1]);
    if (sent && session_has(SESSION_KEPT))
        tell(session_keeper_address(&session), &(struct message){ .type = MESSAGE_LEDGER }, descriptors, 1);
    kernel_close(descriptors[0]);
    if (!sent) {
        ledger_close();
        syscall(SYS_munmap, start, LEDGER_SEGMENT_SIZE + page_size);
    }
    errno = cause;
    return sent;
}

struct opening {
    uint64_t forked_from;
    bool among_threads;
    void (*log_first)(void);
};

static int open_as_asked(void *argument)
{
    const struct opening *opening = argument;
    return try_to_open_ledger(opening->forked_from, opening->among_threads, opening->log_first);
}

static bool open_ledger(struct opening opening)
{
    if (!open_as_asked(&opening) && errno == EMFILE)
        spare_descriptors_call(open_as_asked, &opening);
    return ledger_is_open();
}

bool ledger_open(void (*log_first)(void))
{
    return open_ledger((struct opening){ .log_first = log_first });
}

bool ledger_open_in_child(bool among_threads, bool keep_mapped)
{
    struct ledger_header *parent = ledger.header;
    struct ledger_row **inherited = segment_at(0);
    size_t inherited_count = mapped_count;
    ledger.header = &stand_in;
    ledger.first_context += (uint32_t)(inherited_count * ROWS_PER_SEGMENT);
    bool opened = open_ledger((struct opening){ image, among_threads, NULL });
    /* The supervisor would take this child for one that died at birth; now it misses one. */
    if (!opened)
        parent->forks_begun++;
    ledger.header->costs.resident = parent->costs.resident;
    for (size_t i = 0; i < inherited_count; i++) {
        size_t size = LEDGER_SEGMENT_SIZE + (i + 1 == inherited_count ? page_size : 0);
        if (keep_mapped)
            syscall(SYS_mmap, inherited[i], size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, (off_t)0);
        else
            syscall(SYS_munmap, inherited[i], size);
    }
    return opened;
}

COLD static bool map_up_to(size_t index)
{
    KEEP_ERRNO;
    LOCK_TABLES;
    while (mapped_count <= index) {
        char *seed = (char *)*segment_at(mapped_count - 1) + LEDGER_SEGMENT_SIZE;
        long start =
            syscall(SYS_mremap, seed, page_size, LEDGER_SEGMENT_SIZE + page_size, MREMAP_MAYMOVE, NULL);
        if (start == -1)
            return false;
        /* One call in place of a fault for each page. It fails, harmlessly, before Linux 5.14. */
        syscall(SYS_madvise, start, LEDGER_SEGMENT_SIZE, LEDGER_POPULATE);
        *segment_at(mapped_count) = (struct ledger_row *)start;
        mapped_count++;
    }
    return true;
}

static struct ledger_record *start_record(uint64_t offset, size_t size)
{
    INVARIANT(size % 8 == 0 && offset % LEDGER_SEGMENT_SIZE + size <= LEDGER_SEGMENT_SIZE);
    struct ledger_record *record =
        (void *)((char *)*segment_at(offset / LEDGER_SEGMENT_SIZE) + offset % LEDGER_SEGMENT_SIZE);
    atomic_store_explicit(&record->size, (uint32_t)size, memory_order_relaxed);
    /* A reader may skip a record without a size only because nothing else of it has been written. */
    atomic_thread_fence(memory_order_release);
    return record;
}

static struct ledger_record *reserve(size_t size, uint64_t *offset)
{
    if (!ledger_is_open() || size > LEDGER_SEGMENT_SIZE)
        return NULL;
    size = align_up(size, 8);
    /* The log's end is kept in the ledger alone, since under qemu-user a vfork child has a copy of our
     * private memory, and yet logs its exec here. So it is checked before each use. */
    uint64_t previous = ledger.header->used;
    do {
        if (previous % 8 || previous < LEDGER_LOG_START ||
            previous / LEDGER_SEGMENT_SIZE > mapped_count + 1) {
            runtime_stop(TROUBLE_FAULT);
            return NULL;
        }
        bool crosses = previous % LEDGER_SEGMENT_SIZE + size > LEDGER_SEGMENT_SIZE;
        *offset = crosses ? align_up(previous, LEDGER_SEGMENT_SIZE) : previous;
        if (*offset + size > capacity) {
            runtime_stop(TROUBLE_LEDGER_FULL);
            return NULL;
        }
        if (*offset / LEDGER_SEGMENT_SIZE >= mapped_count && !map_up_to(*offset / LEDGER_SEGMENT_SIZE)) {
            runtime_stop(TROUBLE_NO_MEMORY);
            return NULL;
        }
    } while (!atomic_compare_exchange_weak(&ledger.header->used, &previous, *offset + size));
    if (*offset != previous)
        ledger_commit(start_record(previous, *offset - previous), RECORD_SPACE);
    return start_record(*offset, size);
}

void *ledger_begin(size_t size)
{
    uint64_t offset;
    return reserve(size, &offset);
}

uint32_t ledger_add_rows(uint32_t count)
{
    uint64_t offset;
    struct ledger_record *record = reserve((count + 1) * sizeof(struct ledger_row), &offset);
    if (!record)
        return 0;
    ledger_commit(record, RECORD_SPACE);
    return ledger.first_context + (uint32_t)(offset / sizeof(struct ledger_row)) + 1;
}

void ledger_send_library(int file, uintptr_t bias)
{
    struct message message = { .type = MESSAGE_LIBRARY,
                               .library = { image, bias, ledger.header->used, ledger_now() } };
    tell(session.address, &message, &file, 1);
}

int ledger_ask_for_patches(int file, bool is_program, uint64_t *size)
{
    struct message message = {
        .token = session.token, .type = MESSAGE_PATCHES, .sender = kernel_pid(), .is_program = is_program
    };
    int channel = call_supervisor(session.address);
    int descriptors[CHANNEL_DESCRIPTOR_LIMIT] = { -1 };
    if (channel >= 0 && channel_send(channel, &message, sizeof message, &file, 1))
        channel_receive(channel, size, sizeof *size, descriptors, NULL);
    kernel_close(channel);
    return descriptors[0];
}

bool ledger_send_graph(int file)
{
    struct message message = { .type = MESSAGE_GRAPH,
                               .library = { .image = image, .position = ledger.header->used } };
    return tell(session.address, &message, &file, 1);
}

bool ledger_ring_bell(void)
{
    return tell_supervisor(MESSAGE_DOORBELL, NULL, 0) || errno != ECONNREFUSED;
}

void ledger_log_request(enum ledger_request_kind kind, uint32_t context, const char *text)
{
    struct ledger_client_request *record = ledger_begin(sizeof *record + strlen(text) + 1);
    if (!record)
        return;
    record->kind = kind;
    record->context = context;
    text_put(record->text, text);
    ledger_commit(record, RECORD_CLIENT_REQUEST);
}

int ledger_ask(void)
{
    struct ledger_header *header = ledger.header;
    uint32_t question = ++header->questions;
    for (int unreachable = 0; unreachable < UNREACHABLE_ROUNDS;) {
        uint32_t answers = header->answers;
        if ((int32_t)(answers - question) >= 0)
            return header->answer;
        /* Without a descriptor to ring with, the supervisor still finds the question on its next round. */
        if (!tell_supervisor(MESSAGE_DOORBELL, NULL, 0)) {
            if (errno == ECONNREFUSED && header->answers == answers)
                break;
            unreachable++;
        }
        wait_for_change(&header->answers, answers, (uint64_t)100 * MILLISECOND);
    }
    return -1;
}
