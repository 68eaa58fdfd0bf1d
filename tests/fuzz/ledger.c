/* The input is a whole ledger; tests/programs/runtime/ledger_seed.c gives a real one to start from. */
#include "ledger/ledger.h"

#include "recording/writer.h"
#include "supervisor/tree.h"
#include "target.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static void read_ledger(int descriptor)
{
    char *command[] = { "program", NULL };
    struct supervisor_config config = { .command = command };
    struct recording *recording = recording_create(command);
    struct tree tree;
    tree_start(&tree, &config, recording, 0);
    tree_add_ledger(&tree, INT32_MAX, descriptor, -1); /* No process has this pid. */
    tree_read(&tree);
    tree_finish(&tree);
    recording_close(recording);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int descriptor = memfd_create("ledger", MFD_ALLOW_SEALING);
    if (write(descriptor, data, size) != (ssize_t)size || ftruncate(descriptor, LEDGER_SEGMENT_SIZE) != 0 ||
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
        abort();
    read_ledger(descriptor);
    close(descriptor);
    return 0;
}
