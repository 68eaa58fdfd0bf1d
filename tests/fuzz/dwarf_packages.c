/* The input is the id of a unit, and then the index of a DWARF package. A unit's share of a section must lie
 * inside that section. */
#include "symbols/package.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const unsigned char section[1000];
    static const char *const names[] = { "info.dwo", "loc.dwo", "rnglists.dwo", "unknown" };
    struct byte_cursor index = { .next = data, .left = size };
    uint64_t id = cursor_integer(&index, sizeof id);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct byte_cursor share = { .next = section, .left = sizeof section };
        package_narrow(index, id, names[i], &share);
        size_t start = (uintptr_t)share.next - (uintptr_t)section;
        if (share.left && (start > sizeof section || share.left > sizeof section - start))
            abort();
    }
    return 0;
}
