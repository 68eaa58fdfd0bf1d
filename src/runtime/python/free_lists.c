#include "runtime/python/free_lists.h"

#include "runtime/python/interpreter.h"

enum { TYPE_WORDS = 56, COMMON_TYPE_SIZE = 392, TYPE_FREE = 304, DICT_WATCHERS = 8 };

/* The copy keeps the real deallocator, which Python compares with itself before it defers a deep nest. */
static struct listed_type {
    python_deallocator *real;
    _Atomic bool is_copied;
    uintptr_t copy[TYPE_WORDS];
} listed[LISTED_TYPES];

/* A type may get its function for freeing only when the interpreter makes it ready. */
COLD static bool copy_type(struct listed_type *type, uintptr_t original)
{
    if (!python_member(original, TYPE_FREE))
        return false;
    /* Word by word, since another thread may be doing the same. */
    for (size_t at = 0; at < python.header + COMMON_TYPE_SIZE; at += sizeof *type->copy)
        type->copy[at / sizeof *type->copy] =
            at == python.header + TYPE_DEALLOCATOR ? (uintptr_t)type->real : word_at(original + at);
    type->is_copied = true;
    return true;
}

HOT_INLINE void deallocate(enum listed_kind kind, uintptr_t object, bool may_live_on)
{
    struct listed_type *type = &listed[kind];
    uintptr_t original = python.listed_types[kind];
    if (python_type_of(object) == original && (likely(type->is_copied) || copy_type(type, original)) &&
        !may_live_on)
        *(program_word *)(object + python.header - sizeof object) = (uintptr_t)type->copy;
    type->real(object);
}

/* The empty tuple is never freed. */
static void deallocate_tuple(uintptr_t tuple)
{
    deallocate(LISTED_TUPLE, tuple, !python_member(tuple, OBJECT_LENGTH));
}

static void deallocate_list(uintptr_t list)
{
    deallocate(LISTED_LIST, list, false);
}

/* From 3.12 a dictionary may have watchers, who are shown it once more. */
static void deallocate_dict(uintptr_t dict)
{
    deallocate(LISTED_DICT, dict, python.layout.minor >= 12 && (uint8_t)python_member(dict, DICT_WATCHERS));
}

static void deallocate_float(uintptr_t number)
{
    deallocate(LISTED_FLOAT, number, false);
}

void free_lists_bypass(void)
{
    static python_deallocator *const wrappers[LISTED_TYPES] = { [LISTED_TUPLE] = deallocate_tuple,
                                                                [LISTED_LIST] = deallocate_list,
                                                                [LISTED_DICT] = deallocate_dict,
                                                                [LISTED_FLOAT] = deallocate_float };
    for (size_t kind = 0; kind < LISTED_TYPES; kind++) {
        listed[kind].is_copied = false;
        if (python.listed_types[kind])
            interpreter_wrap_deallocator(python.listed_types[kind], wrappers[kind], &listed[kind].real);
    }
}
