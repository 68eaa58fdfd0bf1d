#include "runtime/libc/thread_locals.h"

#include "runtime/libc/threads.h"
#include "runtime/loader/linking.h"

struct described_field {
    uint32_t bits, count, offset;
};

/* A thread's vector has one for each module. The one before the first holds their number. */
struct vector_entry {
    uintptr_t start, to_free;
};

static size_t storage_size(const struct link_map *object)
{
    const Elf64_Phdr *segments = NULL;
    for (size_t i = 0, count = linking_segments(object, &segments); i < count; i++)
        if (segments[i].p_type == PT_TLS)
            return segments[i].p_memsz;
    return 0;
}

void thread_locals_list(struct list *areas, bool (*copy)(void *to, uintptr_t from, size_t size))
{
    const struct described_field *module_number = NEXT_NAMED("_thread_db_link_map_l_tls_modid");
    const struct described_field *thread_vector = NEXT_NAMED("_thread_db_pthread_dtvp");
    if (!module_number || !thread_vector)
        return;
    for (const struct link_map *object = linking_program(); object; object = object->l_next) {
        size_t number = word_at((uintptr_t)object + module_number->offset);
        size_t size = number ? storage_size(object) : 0;
        for (const struct thread *thread = threads_list(); size && thread; thread = thread->next) {
            uintptr_t vector;
            struct vector_entry length;
            struct vector_entry entry;
            if (thread->descriptor && !thread->ended &&
                copy(&vector, thread->descriptor + thread_vector->offset, sizeof vector) &&
                copy(&length, vector - sizeof length, sizeof length) && number <= length.start &&
                copy(&entry, vector + number * sizeof entry, sizeof entry) && entry.start + 1 > 1)
                list_push(areas,
                          &(struct thread_local_area){ { entry.start, entry.start + size },
                                                       (uintptr_t)object->l_ld },
                          sizeof(struct thread_local_area));
        }
    }
    list_sort(areas, sizeof(struct thread_local_area));
}
