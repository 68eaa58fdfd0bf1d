/* Gets the patch sets of a program that the runtime was preloaded into. Most programs need none, and must not
 * wait for the supervisor to find that out, so the runtime first looks for a sign itself. */
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "freestanding/kernel.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/state.h"
#include "runtime/heap/lane.h"
#include "runtime/install/patches.h"
#include "runtime/libc/allocator.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/loads.h"
#include "runtime/loader/unexported.h"

static const struct patch_set *programs_set;
static bool has_failed;

/* It stays mapped, since linking_next keeps its names. NULL if there is no answer. */
static const struct patch_set *ask_for_set(const char *path, bool is_program)
{
    int file = kernel_open(path, O_RDONLY | O_NONBLOCK);
    uint64_t size = 0;
    int answer = file < 0 ? -1 : ledger_ask_for_patches(file, is_program, &size);
    long start = answer < 0 ? -1 : syscall(SYS_mmap, NULL, size, PROT_READ, MAP_PRIVATE, answer, (off_t)0);
    kernel_close(file);
    kernel_close(answer);
    return start == -1 ? NULL : (const struct patch_set *)start;
}

void patches_prepare_program(void)
{
    static const char *const signs[] = { ALLOCATOR_SIGNS, NULL };
    /* When the loader is run as the program, the executable is the loader. */
    if (!session.libraries.length || !getauxval(AT_BASE) ||
        !(session.hooks.length || linking_earlier("malloc").address || unexported_has_any(signs, GO_SECTION)))
        return;
    programs_set = ask_for_set("/proc/self/exe", true);
    has_failed =
        programs_set && !patches_prepare(programs_set, linking_program(), NULL, &(struct range){ 0 });
}

static void finish(const struct patch_set *set)
{
    if (set)
        patches_log(set);
    if (has_failed || !patches_write())
        runtime_stop(TROUBLE_NOT_PATCHED);
}

static void patch_library(const struct load *load)
{
    const struct link_map *object = load->object;
    const struct patch_set *set =
        object->l_ld != _DYNAMIC && strchr(object->l_name, '/') ? ask_for_set(object->l_name, false) : NULL;
    has_failed |= set && !patches_prepare(set, object, NULL, &(struct range){ 0 });
    finish(set);
    if (set)
        syscall(SYS_munmap, set, patch_set_size(set));
}

/* Its first mappings must be made inside a hook, to be known as its own. */
static void start_allocator(void)
{
    struct lane *lane = lane_enter(THIS_CALL);
    if (!lane)
        return;
    allocator.free(allocator.malloc(1));
    lane_leave(lane);
}

void install_patches(void)
{
    finish(programs_set);
    if (programs_set && programs_set->primary && programs_set->is_stripped)
        start_allocator();
    if (!session.hooks.length)
        return;
    for (const struct link_map *object = linking_program()->l_next; object; object = object->l_next)
        patch_library(&(struct load){ .object = object });
    loads_add_listener((struct load_listener){ .loaded = patch_library });
}
