#include "runtime/scan/graph_file.h"

#include "arch/arch.h"
#include "freestanding/kernel.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/pages.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* The file grows by whole pages, and an item may run past them. */
enum { BUFFER_SIZE = 512 << 10, PART_SIZE = BUFFER_SIZE - ARCH_LARGEST_PAGE };

struct graph_buffer graph_buffer;

static unsigned char *buffer;
static int file = -1;
static uint64_t written;
static bool has_failed;

bool graph_file_open(void)
{
    buffer = pages_take(BUFFER_SIZE);
    graph_buffer = (struct graph_buffer){ buffer, buffer ? buffer + PART_SIZE : NULL };
    written = 0;
    has_failed = false;
    return buffer;
}

/* It maps the file, where a write would do, since a sandbox that lets us make a ledger then allows this too.
 */
static bool append(size_t size)
{
    struct rlimit limit;
    /* Passing the limit would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || written + size > limit.rlim_cur)
        return false;
    if (file < 0)
        file = (int)syscall(SYS_memfd_create, "memloupe-graph", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || syscall(SYS_ftruncate, file, written + size) != 0)
        return false;
    long part =
        syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, written);
    if (part == -1)
        return false;
    memcpy((void *)part, buffer, size);
    syscall(SYS_munmap, part, size);
    written += size;
    return true;
}

void graph_file_flush(void)
{
    size_t used = (size_t)(graph_buffer.next - buffer);
    size_t size = lesser(used, (size_t)PART_SIZE);
    has_failed = has_failed || (size && !append(size));
    memmove(buffer, buffer + size, used - size);
    graph_buffer.next = buffer + used - size;
}

bool graph_file_send(void)
{
    graph_file_flush();
    return !has_failed && file >= 0 && syscall(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
           ledger_send_graph(file);
}

void graph_file_close(void)
{
    kernel_close(file);
    file = -1;
    if (buffer)
        pages_give(buffer, BUFFER_SIZE);
    buffer = NULL;
}
