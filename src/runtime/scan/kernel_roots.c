#include "runtime/scan/kernel_roots.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "runtime/core/list.h"
#include "runtime/core/procfs.h"
#include "runtime/libc/places.h"
#include "runtime/memory/mappings.h"
#include "runtime/scan/mark.h"

static struct list values;
static struct list epoll_sets; /* Of descriptors. */
static bool incomplete;

static void add(struct list *list, uintptr_t value)
{
    incomplete |= !list_push(list, &value, sizeof value);
}

/* "tfd:        5 events:       19 data: 74253d2500000009  pos:0 ..." */
static void read_epoll_line(const char *line, void *unused)
{
    (void)unused;
    const char *data = text_starts_with(line, "tfd:") ? strstr(line, "data:") : NULL;
    if (!data)
        return;
    data = procfs_skip_fields(data, 1);
    add(&values, text_take_number(&data, 16));
}

/* "signal: 14/00007fff86e452a8" */
static void read_timer_line(const char *line, void *unused)
{
    (void)unused;
    const char *value = text_starts_with(line, "signal:") ? strchr(line, '/') : NULL;
    if (value++)
        add(&values, text_take_number(&value, 16));
}

static void note_if_epoll(int descriptor, int folder, void *unused)
{
    (void)unused;
    static const char epoll[] = "anon_inode:[eventpoll]";
    char name[16];
    char target[sizeof epoll];
    text_put_number(name, (uint64_t)descriptor, 10);
    if (syscall(SYS_readlinkat, folder, name, target, sizeof target) == sizeof epoll - 1 &&
        !memcmp(target, epoll, sizeof epoll - 1))
        add(&epoll_sets, (uintptr_t)descriptor);
}

bool kernel_roots_mark(void)
{
    incomplete = false;
    procfs_each_number("/proc/thread-self/fd", note_if_epoll, NULL);
    for (size_t i = 0; i < epoll_sets.count; i++) {
        char path[48];
        text_put_number(text_put(path, "/proc/thread-self/fdinfo/"), ((uintptr_t *)epoll_sets.items)[i], 10);
        procfs_each_line(path, read_epoll_line, NULL);
    }
    procfs_each_line("/proc/self/timers", read_timer_line, NULL);
    uintptr_t start = (uintptr_t)values.items;
    mark_add_root((struct range){ start, start + values.count * sizeof start }, PLACE_OF_KERNEL);
    mark_follow_roots();

    /* A ring keeps a request until its place is needed again, whether or not the kernel still has it. */
    const struct mapping *mappings;
    for (size_t i = 0; i < mappings_all(&mappings); i++)
        if (mappings[i].kind == MAPPING_RING && mappings[i].readable)
            mark_add_doubtful_root(mappings[i].range);
    return !incomplete;
}

void kernel_roots_clear(void)
{
    list_clear(&values);
    list_clear(&epoll_sets);
}
