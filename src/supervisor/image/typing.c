#include "supervisor/image/typing.h"

#include "supervisor/image/catalog.h"

struct typing typing_decide(struct catalog *catalog, uint32_t clue, struct seen_sizes sizes)
{
    (void)catalog, (void)clue, (void)sizes;
    return (struct typing){ 0 };
}

struct typing typing_of_name(struct catalog *catalog, uint32_t module, const char *name,
                             struct seen_sizes sizes)
{
    (void)module, (void)sizes;
    return (struct typing){ catalog_type(catalog, name), EVIDENCE_NAMED };
}

struct typing typing_of_vtable(struct catalog *catalog, uint32_t module, uint64_t offset, uint32_t clue,
                               struct seen_sizes sizes)
{
    (void)catalog, (void)module, (void)offset, (void)clue, (void)sizes;
    return (struct typing){ 0 };
}
