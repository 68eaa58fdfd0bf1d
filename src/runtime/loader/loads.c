#include "runtime/loader/loads.h"

#include "runtime/core/debug.h"
#include "runtime/core/lock.h"
#include "runtime/loader/namespaces.h"

enum { LISTENER_LIMIT = 10 };

static struct load_listener listeners[LISTENER_LIMIT];
static size_t listener_count;
static const struct link_map *_Atomic last_seen[NAMESPACE_LIMIT];

void loads_add_listener(struct load_listener listener)
{
    INVARIANT(listener_count < LISTENER_LIMIT);
    listeners[listener_count++] = listener;
}

static const struct link_map *first_unseen(size_t namespace)
{
    const struct link_map *last = last_seen[namespace];
    return last ? last->l_next : namespace_first_object(namespace);
}

void loads_start(void)
{
    for (size_t namespace = 0; namespace < namespace_count(); namespace ++)
        while (first_unseen(namespace))
            last_seen[namespace] = first_unseen(namespace);
}

static void announce(void *argument)
{
    KEEP_ERRNO;
    struct load *load = argument;
    for (; load->namespace < namespace_count(); load->namespace ++) {
        while ((load->object = first_unseen(load->namespace))) {
            DEBUG_LOG("%s is loaded, in namespace %zu", load->object->l_name, load->namespace);
            for (size_t i = 0; i < listener_count; i++)
                if (listeners[i].loaded)
                    listeners[i].loaded(load);
            last_seen[load->namespace] = load->object;
        }
    }
}

/* The thread that loads a library passes here before it can unmap it again, so another that happens to look
 * first, while it allocates thread-local storage, is safe. */
void loads_notice_allocation(const void *stack)
{
    if (first_unseen(0) || namespace_count() > 1)
        call_with_tables(announce, &(struct load){ .stack = stack });
}

void loads_notice_free(uintptr_t block)
{
    LOCK_TABLES;
    for (size_t namespace = 0; namespace < NAMESPACE_LIMIT; namespace ++)
        if ((uintptr_t)last_seen[namespace] == block)
            last_seen[namespace] = last_seen[namespace]->l_prev;
    for (size_t i = 0; i < listener_count; i++)
        if (listeners[i].unloaded)
            listeners[i].unloaded(block);
}
