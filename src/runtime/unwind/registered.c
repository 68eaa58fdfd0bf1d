#include "runtime/unwind/registered.h"

#include "runtime/core/list.h"
#include "runtime/core/lock.h"
#include "runtime/unwind/frames.h"

struct registration {
    struct cfi_section section;
    struct range code; /* Covers all its functions. */
    bool was_used;
};

/* Oldest first. Code is mostly run, and dropped, soon after it was made, so searches start at the end. */
static struct list registrations;

static struct registration *registration_at(size_t index)
{
    return (struct registration *)registrations.items + index;
}

static void add(void *argument)
{
    struct registration *added = argument;
    /* libgcc's forms call each other. */
    if (registrations.count &&
        registration_at(registrations.count - 1)->section.start == added->section.start)
        return;
    struct range function;
    for (const uint8_t *entry = NULL; (entry = cfi_next_function(&added->section, entry, &function));)
        added->code = (struct range){ lesser(added->code.start, function.start),
                                      greater(added->code.end, function.end) };
    struct registration *item = added->code.end ? list_add(&registrations, sizeof *item) : NULL;
    if (item)
        *item = *added;
}

void registered_add(const void *table, bool is_one_entry)
{
    KEEP_ERRNO;
    uint32_t length;
    memcpy(&length, table, sizeof length);
    struct cfi_section section = { .start = table,
                                   .size = is_one_entry ? sizeof length + length : PTRDIFF_MAX / 2 };
    call_with_tables(add, &(struct registration){ section, .code = { UINTPTR_MAX, 0 } });
}

void registered_remove(const void *table)
{
    KEEP_ERRNO;
    LOCK_TABLES;
    for (size_t i = registrations.count; i--;) {
        struct registration *item = registration_at(i);
        if (item->section.start != table)
            continue;
        if (item->was_used)
            frames_forget_generated(item->code);
        memmove(item, item + 1, (--registrations.count - i) * sizeof *item);
        return;
    }
}

bool registered_find(uintptr_t instruction, struct cfi_row *row)
{
    for (size_t i = registrations.count; i--;) {
        struct registration *item = registration_at(i);
        struct range function;
        for (const uint8_t *entry = NULL; range_has(item->code, instruction) &&
                                          (entry = cfi_next_function(&item->section, entry, &function));) {
            if (range_has(function, instruction)) {
                item->was_used = true;
                return cfi_evaluate(&item->section, entry, instruction, row);
            }
        }
    }
    return false;
}
