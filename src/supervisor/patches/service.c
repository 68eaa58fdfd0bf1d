#include "supervisor/patches/service.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/scoped.h"
#include "supervisor/listener.h"
#include "supervisor/patches/patch_set.h"

enum { MOST_KEPT = 1024 };

static void forget_all(struct map *known)
{
    for (size_t i = 0; i < known->capacity; i++)
        free((void *)(uintptr_t)known->entries[i].value);
    map_clear(known);
}

static const struct patch_set *find_set(struct patch_service *service, int file, bool is_program)
{
    struct stat status = { 0 };
    fstat(file, &status);
    const uint64_t identity[] = { status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                  (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec };
    uint64_t key = is_program;
    for (size_t i = 0; i < COUNT_OF(identity); i++)
        key = hash_step(key, identity[i]);
    if (map_get(&service->known, key))
        return (const struct patch_set *)(uintptr_t)map_get(&service->known, key);
    if (service->known.count == MOST_KEPT)
        forget_all(&service->known);
    struct patch_set *set = patch_set_make(&(struct patch_request){ .file = file,
                                                                    .hooks = &service->hooks,
                                                                    .is_program = is_program,
                                                                    .may_be_malloc = is_program,
                                                                    .wants_operators = is_program });
    *map_slot(&service->known, key) = (uintptr_t)set;
    return set;
}

void patch_service_answer(struct patch_service *service, const struct delivery *delivery)
{
    const struct patch_set *set = find_set(service, delivery->descriptors[0], delivery->message.is_program);
    SCOPED(close_descriptor) int file = memfd_create("memloupe-patches", MFD_CLOEXEC);
    uint64_t size = patch_set_size(set);
    if (file >= 0 && file_write_fully(file, set, size) == 0)
        channel_send(delivery->channel, &size, sizeof size, &file, 1);
}

void patch_service_clear(struct patch_service *service)
{
    forget_all(&service->known);
    free(service->hooks.items);
}
