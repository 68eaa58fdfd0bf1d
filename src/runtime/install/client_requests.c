#include "runtime/hooks/client_requests.h"
#include "freestanding/kernel.h"
#include "runtime/core/debug.h"
#include "runtime/core/pages.h"
#include "runtime/install/install.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/loads.h"

#include <string.h>
#include <sys/mman.h>

/* They have no request, and every program would pay for reading them. */
static bool is_toolchains(const struct link_map *object)
{
    static const char names[][12] = { "libc.so.",   "libm.so.",  "ld-linux",   "linux-vdso.",
                                      "libstdc++.", "libgcc_s.", "libmemloupe" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (linking_is_named(object, names[i]))
            return true;
    return false;
}

/* Wherever a request starts, one of the words at every sixteenth byte lies within it. So only those are read,
 * and looked up among the request's own, which is several times as fast as memmem. */
enum { STRIDE = 16, FILTER_BITS = 12 };

_Static_assert(ARCH_REQUEST_SIZE >= STRIDE - 1 + sizeof(uint32_t),
               "no request fits between two of those words");

static bool is_in_request[1 << FILTER_BITS];

HOT_INLINE bool *filter_entry(const void *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return &is_in_request[word * HASH_MULTIPLIER >> (64 - FILTER_BITS)];
}

static void *find_request(uintptr_t start, uintptr_t end)
{
    for (uintptr_t at = start; at + sizeof(uint32_t) <= end; at += STRIDE) {
        if (likely(!*filter_entry((const void *)at)))
            continue;
        for (uintptr_t first = at - lesser(at - start, STRIDE - 1);
             first <= at && first + ARCH_REQUEST_SIZE <= end; first++)
            if (memcmp((const void *)first, arch_request_code, ARCH_REQUEST_SIZE) == 0)
                return (void *)first;
    }
    return NULL;
}

static size_t patch_segment(struct range code, int protection)
{
    uintptr_t start = align_down(code.start, page_size);
    size_t count = 0;
    for (void *at = (void *)code.start; (at = find_request((uintptr_t)at, code.end)); count++) {
        if (!count && syscall(SYS_mprotect, start, code.end - start, protection | PROT_WRITE) != 0)
            return 0;
        at = arch_patch_request(at);
    }
    if (count)
        syscall(SYS_mprotect, start, code.end - start, protection);
    return count;
}

static void patch_object(const struct load *load)
{
    const struct link_map *object = load->object;
    const Elf64_Phdr *segments = NULL;
    size_t count = 0;
    for (size_t i = is_toolchains(object) || object->l_ld == _DYNAMIC ? 0
                                                                      : linking_segments(object, &segments);
         i--;) {
        const Elf64_Phdr *segment = &segments[i];
        uintptr_t start = object->l_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_flags & PF_R)
            count += patch_segment((struct range){ start, start + segment->p_filesz },
                                   PROT_READ | PROT_EXEC | (segment->p_flags & PF_W ? PROT_WRITE : 0));
    }
    if (count)
        DEBUG_LOG("%s has %zu client requests", object->l_name, count);
}

void install_client_requests(void)
{
    for (size_t offset = 0; offset < STRIDE; offset++)
        *filter_entry(arch_request_code + offset) = true;
    arch_requests_start(client_request_serve);
    for (const struct link_map *object = linking_program(); object; object = object->l_next)
        patch_object(&(struct load){ .object = object });
    loads_add_listener((struct load_listener){ .loaded = patch_object });
}
