/* libc's functions for memory and strings. Each is held to the bytes that its definition has it touch, though
 * libc reads whole vectors. */
#include "runtime/hooks/watched.h"

#include <ctype.h>
#include <string.h>
#include <wchar.h>

HOT_INLINE void stop_watching(const struct watched_call *call)
{
    (void)call;
    atomic_signal_fence(memory_order_seq_cst);
    bounds_watch = WATCH_OFF;
}

/* Declares `call`, for the rest of the hook. */
#define WATCH(name)                                                                               \
    __attribute__((cleanup(stop_watching))) const struct watched_call call = { THIS_CALL, name }; \
    bounds_watch = WATCH_ON;                                                                      \
    atomic_signal_fence(memory_order_seq_cst)

enum { WHOLE = 0 };

HOT_INLINE bool in_heap(const void *pointer)
{
    return bounds_may_apply((uintptr_t)pointer);
}

HOT_INLINE bool is_doubtful(const void *start, size_t size)
{
    return in_heap(start) && unlikely(bounds_are_doubtful((uintptr_t)start, size));
}

HOT_INLINE void check(const struct watched_call *call, bool is_written, const void *start, size_t size,
                      size_t unit)
{
    if (size && is_doubtful(start, size))
        watched_check(call,
                      &(struct watched_range){ is_written ? CALL_BAD_WRITE : CALL_BAD_READ, (uintptr_t)start,
                                               size, unit, .is_written = is_written });
}

HOT_INLINE void reads(const struct watched_call *call, const void *start, size_t size, size_t unit)
{
    check(call, false, start, size, unit);
}

HOT_INLINE void writes(const struct watched_call *call, void *start, size_t size, size_t unit)
{
    check(call, true, start, size, unit);
}

HOT_INLINE void reads_text(const struct watched_call *call, const char *text)
{
    if (in_heap(text))
        reads(call, text, strlen(text) + 1, 1);
}

/* Up to and with the byte at `last`. */
HOT_INLINE void reads_through(const struct watched_call *call, const void *start, const void *last)
{
    reads(call, start, (size_t)((const char *)last - (const char *)start) + 1, 1);
}

HOT_INLINE bool overlap(const void *to, size_t written, const void *from, size_t read)
{
    return written && read &&
           ((uintptr_t)to - (uintptr_t)from < read || (uintptr_t)from - (uintptr_t)to < written);
}

HOT_INLINE void check_move(const struct watched_call *call, void *to, const void *from, size_t size)
{
    reads(call, from, size, WHOLE);
    writes(call, to, size, WHOLE);
}

/* Compilers turn the assignment of a structure to itself into such a copy. */
HOT_INLINE void check_copy(const struct watched_call *call, void *to, const void *from, size_t size)
{
    if (unlikely(overlap(to, size, from, size)) && to != from)
        watched_report_overlap(call, to, from, size);
    check_move(call, to, from, size);
}

#define COPYING(name, checker)                                     \
    WATCHED(void *, name, void *to, const void *from, size_t size) \
    {                                                              \
        WATCH(#name);                                              \
        checker(&call, to, from, size);                            \
        return real_##name(to, from, size);                        \
    }

/* Under _FORTIFY_SOURCE. */
#define FORTIFIED_COPYING(name, checker)                                        \
    WATCHED(void *, name, void *to, const void *from, size_t size, size_t room) \
    {                                                                           \
        WATCH(#name);                                                           \
        checker(&call, to, from, size);                                         \
        return real_##name(to, from, size, room);                               \
    }

COPYING(memcpy, check_copy)
COPYING(mempcpy, check_copy)
COPYING(memmove, check_move)
FORTIFIED_COPYING(__memcpy_chk, check_copy)
FORTIFIED_COPYING(__mempcpy_chk, check_copy)
FORTIFIED_COPYING(__memmove_chk, check_move)

WATCHED(void *, memset, void *to, int byte, size_t size)
{
    WATCH("memset");
    writes(&call, to, size, WHOLE);
    return real_memset(to, byte, size);
}

WATCHED(void *, __memset_chk, void *to, int byte, size_t size, size_t room)
{
    WATCH("__memset_chk");
    writes(&call, to, size, WHOLE);
    return real___memset_chk(to, byte, size, room);
}

WATCHED(wchar_t *, wmemset, wchar_t *to, wchar_t letter, size_t count)
{
    WATCH("wmemset");
    writes(&call, to, count * sizeof *to, sizeof *to);
    return real_wmemset(to, letter, count);
}

enum comparison { OF_BYTES, OF_TEXTS, OF_TEXTS_IN_ANY_CASE };

/* A comparison needs its operands only as far as their first difference. */
HOT_INLINE void check_comparison(const struct watched_call *call, const void *first, const void *second,
                                 size_t limit, enum comparison kind)
{
    const unsigned char *a = first;
    const unsigned char *b = second;
    if (!limit ||
        !(kind == OF_BYTES ? is_doubtful(a, limit) || is_doubtful(b, limit) : in_heap(a) || in_heap(b)))
        return;
    size_t last = 0;
    if (kind == OF_BYTES && memcmp(a, b, limit) == 0)
        last = limit - 1;
    while (last + 1 < limit && (kind == OF_BYTES || a[last]) &&
           (a[last] == b[last] || (kind == OF_TEXTS_IN_ANY_CASE && tolower(a[last]) == tolower(b[last]))))
        last++;
    reads(call, a, last + 1, 1);
    reads(call, b, last + 1, 1);
}

#define COMPARING(name, kind)                                               \
    WATCHED(int, name, const void *first, const void *second, size_t limit) \
    {                                                                       \
        WATCH(#name);                                                       \
        check_comparison(&call, first, second, limit, kind);                \
        return real_##name(first, second, limit);                           \
    }

#define COMPARING_TO_THE_END(name, kind)                        \
    WATCHED(int, name, const char *first, const char *second)   \
    {                                                           \
        WATCH(#name);                                           \
        check_comparison(&call, first, second, SIZE_MAX, kind); \
        return real_##name(first, second);                      \
    }

COMPARING(memcmp, OF_BYTES)
COMPARING(bcmp, OF_BYTES)
COMPARING(strncmp, OF_TEXTS)
COMPARING(strncasecmp, OF_TEXTS_IN_ANY_CASE)
COMPARING_TO_THE_END(strcmp, OF_TEXTS)
COMPARING_TO_THE_END(strcasecmp, OF_TEXTS_IN_ANY_CASE)

WATCHED(void *, memchr, const void *start, int byte, size_t size)
{
    WATCH("memchr");
    char *found = real_memchr(start, byte, size);
    reads(&call, start, found ? (size_t)(found - (const char *)start) + 1 : size, 1);
    return found;
}

WATCHED(void *, memrchr, const void *start, int byte, size_t size)
{
    WATCH("memrchr");
    char *found = real_memrchr(start, byte, size);
    const char *first = found ? found : start;
    reads(&call, first, size - (size_t)(first - (const char *)start), 1);
    return found;
}

WATCHED(size_t, strlen, const char *text)
{
    WATCH("strlen");
    size_t length = real_strlen(text);
    reads(&call, text, length + 1, 1);
    return length;
}

WATCHED(size_t, strnlen, const char *text, size_t limit)
{
    WATCH("strnlen");
    size_t length = real_strnlen(text, limit);
    reads(&call, text, lesser(length + 1, limit), 1);
    return length;
}

WATCHED(size_t, wcslen, const wchar_t *text)
{
    WATCH("wcslen");
    size_t length = real_wcslen(text);
    reads(&call, text, (length + 1) * sizeof *text, sizeof *text);
    return length;
}

#define FINDING_A_BYTE(name)                          \
    WATCHED(char *, name, const char *text, int byte) \
    {                                                 \
        WATCH(#name);                                 \
        char *found = real_##name(text, byte);        \
        if (found)                                    \
            reads_through(&call, text, found);        \
        else                                          \
            reads_text(&call, text);                  \
        return found;                                 \
    }

FINDING_A_BYTE(strchr)
FINDING_A_BYTE(strchrnul)
FINDING_A_BYTE(rawmemchr)

WATCHED(char *, strrchr, const char *text, int byte)
{
    WATCH("strrchr");
    reads_text(&call, text);
    return real_strrchr(text, byte);
}

WATCHED(char *, strstr, const char *text, const char *part)
{
    WATCH("strstr");
    char *found = real_strstr(text, part);
    reads_text(&call, part);
    if (found)
        reads(&call, text, (size_t)(found - text) + strlen(part), 1);
    else
        reads_text(&call, text);
    return found;
}

WATCHED(char *, strpbrk, const char *text, const char *set)
{
    WATCH("strpbrk");
    char *found = real_strpbrk(text, set);
    reads_text(&call, set);
    if (found)
        reads_through(&call, text, found);
    else if (*set)
        reads_text(&call, text);
    return found;
}

#define SPANNING(name)                                       \
    WATCHED(size_t, name, const char *text, const char *set) \
    {                                                        \
        WATCH(#name);                                        \
        size_t length = real_##name(text, set);              \
        reads_text(&call, set);                              \
        reads(&call, text, length + 1, 1);                   \
        return length;                                       \
    }

SPANNING(strspn)
SPANNING(strcspn)

/* `shown` is the call's own limit, or 0 if it has none. The text goes `offset` bytes into the target. */
HOT_INLINE void check_text_copy(const struct watched_call *call, char *to, size_t offset, size_t written,
                                const char *from, size_t read, size_t shown)
{
    if (unlikely(overlap(to, offset + written, from, read)))
        watched_report_overlap(call, to, from, shown);
    reads(call, from, read, 1);
    writes(call, to, offset + written, 1);
}

#define COPYING_TEXT(name, offset)                               \
    WATCHED(char *, name, char *to, const char *from)            \
    {                                                            \
        WATCH(#name);                                            \
        size_t size = strlen(from) + 1;                          \
        check_text_copy(&call, to, offset, size, from, size, 0); \
        return real_##name(to, from);                            \
    }

COPYING_TEXT(strcpy, 0)
COPYING_TEXT(stpcpy, 0)
COPYING_TEXT(strcat, strlen(to))

/* Only the text itself counts for an overlap, not the padding. */
#define PADDING_TEXT(name)                                          \
    WATCHED(char *, name, char *to, const char *from, size_t limit) \
    {                                                               \
        WATCH(#name);                                               \
        size_t size = lesser(strnlen(from, limit) + 1, limit);      \
        if (unlikely(overlap(to, size, from, size)))                \
            watched_report_overlap(&call, to, from, limit);         \
        reads(&call, from, size, 1);                                \
        writes(&call, to, limit, 1);                                \
        return real_##name(to, from, limit);                        \
    }

PADDING_TEXT(strncpy)
PADDING_TEXT(stpncpy)

WATCHED(char *, strncat, char *to, const char *from, size_t limit)
{
    WATCH("strncat");
    size_t length = strnlen(from, limit);
    check_text_copy(&call, to, strlen(to), length + 1, from, lesser(length + 1, limit), limit);
    return real_strncat(to, from, limit);
}

WATCHED(wchar_t *, wcscpy, wchar_t *to, const wchar_t *from)
{
    WATCH("wcscpy");
    size_t size = (wcslen(from) + 1) * sizeof *from;
    reads(&call, from, size, sizeof *from);
    writes(&call, to, size, sizeof *to);
    return real_wcscpy(to, from);
}

const struct watched_function watched_strings[] = {
    WATCHED_ROW(memcpy),       WATCHED_ROW(mempcpy),       WATCHED_ROW(memmove),
    WATCHED_ROW(__memcpy_chk), WATCHED_ROW(__mempcpy_chk), WATCHED_ROW(__memmove_chk),
    WATCHED_ROW(memset),       WATCHED_ROW(__memset_chk),  WATCHED_ROW(wmemset),
    WATCHED_ROW(memcmp),       WATCHED_ROW(bcmp),          WATCHED_ROW(strncmp),
    WATCHED_ROW(strncasecmp),  WATCHED_ROW(strcmp),        WATCHED_ROW(strcasecmp),
    WATCHED_ROW(memchr),       WATCHED_ROW(memrchr),       WATCHED_ROW(strlen),
    WATCHED_ROW(strnlen),      WATCHED_ROW(wcslen),        WATCHED_ROW(strchr),
    WATCHED_ROW(strchrnul),    WATCHED_ROW(rawmemchr),     WATCHED_ROW(strrchr),
    WATCHED_ROW(strstr),       WATCHED_ROW(strpbrk),       WATCHED_ROW(strspn),
    WATCHED_ROW(strcspn),      WATCHED_ROW(strcpy),        WATCHED_ROW(stpcpy),
    WATCHED_ROW(strcat),       WATCHED_ROW(strncpy),       WATCHED_ROW(stpncpy),
    WATCHED_ROW(strncat),      WATCHED_ROW(wcscpy),        { 0 },
};
