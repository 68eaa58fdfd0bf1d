#include "runtime/loader/namespaces.h"

/* glibc's struct r_debug_extended, which older headers lack. `next` is there from version 2. */
struct listing {
    struct r_debug base;
    const struct listing *next;
};

/* The executable may have a copy of _r_debug, which the loader does not keep up to date. */
static const struct listing *first_listing(void)
{
    static const struct listing *first;
    for (const Elf64_Dyn *entry = _r_debug.r_map->l_ld; !first && entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_DEBUG)
            first = (const struct listing *)entry->d_un.d_ptr;
    return first;
}

static const struct listing *next_listing(const struct listing *listing)
{
    return listing && listing->base.r_version >= 2 ? listing->next : NULL;
}

size_t namespace_count(void)
{
    size_t count = 1;
    for (const struct listing *listing = first_listing();
         count < NAMESPACE_LIMIT && (listing = next_listing(listing));)
        count++;
    return count;
}

const struct link_map *namespace_first_object(size_t index)
{
    if (!index)
        return _r_debug.r_map;
    const struct listing *listing = first_listing();
    while (index--)
        listing = next_listing(listing);
    return listing ? listing->base.r_map : NULL;
}
