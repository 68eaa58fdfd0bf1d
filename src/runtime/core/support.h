/* Small things that the whole runtime uses. */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define COLD __attribute__((cold, noinline))
#define HOT_INLINE static inline __attribute__((always_inline))
/* The loader's other TLS models may call malloc. An injected runtime has none; see injected/storage.c. */
#ifdef MEMLOUPE_INJECTED
#define THREAD_LOCAL __thread __attribute__((tls_model("local-dynamic")))
#else
#define MEMLOUPE_INJECTED 0
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#endif
/* Lets other files reach a variable without going through the GOT. */
#define INTERNAL extern __attribute__((visibility("hidden")))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline void restore_errno(const int *saved)
{
    errno = *saved;
}

/* Puts errno back when the scope ends. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int saved_errno = errno

/* The addresses from `start` up to, and without, `end`. */
struct range {
    uintptr_t start;
    uintptr_t end;
};

static inline bool range_has(struct range range, uintptr_t address)
{
    return address - range.start < range.end - range.start;
}

static inline uintptr_t align_down(uintptr_t value, uintptr_t unit)
{
    return value & ~(unit - 1);
}

static inline uintptr_t align_up(uintptr_t value, uintptr_t unit)
{
    return align_down(value + unit - 1, unit);
}

static inline uintptr_t lesser(uintptr_t a, uintptr_t b)
{
    return a < b ? a : b;
}

static inline uintptr_t greater(uintptr_t a, uintptr_t b)
{
    return a > b ? a : b;
}

/* A word of the program's memory, whatever type it has there. */
typedef uintptr_t __attribute__((may_alias)) program_word;

static inline uintptr_t word_at(uintptr_t address)
{
    return *(const program_word *)address;
}

#define HASH_MULTIPLIER 0x9e3779b97f4a7c15U

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash + value) * HASH_MULTIPLIER;
    return hash ^ (hash >> 32);
}

static inline uint64_t hash_of_text(uint64_t hash, const char *text)
{
    do
        hash = hash_mix(hash, (unsigned char)*text);
    while (*text++);
    return hash;
}
