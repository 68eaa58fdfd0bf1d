#include "symbols/mapping.h"

#include "base/scoped.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static volatile sig_atomic_t guarding, page_was_missing;
static struct sigaction previous_action;
static size_t page_size;

static bool map_zeros(void *page)
{
    return mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
           MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    char *address = info->si_addr;
    if (guarding && info->si_code == BUS_ADRERR && map_zeros(address - (uintptr_t)address % page_size)) {
        page_was_missing = true;
    } else if (previous_action.sa_flags & SA_SIGINFO) {
        previous_action.sa_sigaction(number, info, context);
    } else {
        sigaction(SIGBUS, &previous_action, NULL);
        raise(SIGBUS);
    }
}

static void install_handler(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    struct sigaction ours = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
    struct sigaction found;
    if (sigaction(SIGBUS, &ours, &found) == 0 && found.sa_sigaction != on_bus_error)
        previous_action = found;

    /* A fault whose signal is blocked kills the process, whatever the handler. */
    sigset_t bus;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &bus, NULL);
}

void mapping_guard_begin(void)
{
    page_was_missing = false;
    guarding = true;
}

bool mapping_guard_end(void)
{
    guarding = false;
    return !page_was_missing;
}

static size_t first_bytes_size(const struct mapping *mapping)
{
    return mapping->size < sizeof mapping->first_bytes ? mapping->size : sizeof mapping->first_bytes;
}

bool mapping_from_descriptor(struct mapping *mapping, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return false;
    install_handler();

    /* A page of zeros follows the file, so that a string without an end still has one. */
    size_t size = (size_t)status.st_size;
    void *bytes = mmap(NULL, size + page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    if (mmap(bytes, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, descriptor, 0) ==
        MAP_FAILED) {
        munmap(bytes, size + page_size);
        return false;
    }
    mapping->bytes = bytes;
    mapping->size = size;
    mapping->modified = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    memcpy(mapping->first_bytes, bytes, first_bytes_size(mapping));
    return true;
}

bool mapping_from_path(struct mapping *mapping, const char *path)
{
    /* Without O_NONBLOCK, a FIFO at the path would hang us. */
    SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return descriptor >= 0 && mapping_from_descriptor(mapping, descriptor);
}

void mapping_close(struct mapping *mapping)
{
    if (mapping->bytes)
        munmap(mapping->bytes, mapping->size + page_size);
    mapping->bytes = NULL;
    mapping->size = 0;
}

bool mapping_is_intact(const struct mapping *mapping)
{
    sig_atomic_t missing_before = page_was_missing;
    page_was_missing = false;
    (void)*(const volatile unsigned char *)&mapping->bytes[mapping->size - 1];
    bool intact =
        !page_was_missing && memcmp(mapping->bytes, mapping->first_bytes, first_bytes_size(mapping)) == 0;
    page_was_missing = missing_before;
    return intact;
}
