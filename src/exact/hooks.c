/* The calls that `memloupe cflags` has compilers and the linker put into a program. */
#include "exact/model.h"

#include <string.h>

#define HOOK(result, name, ...)                                      \
    __attribute__((visibility("default"))) result name(__VA_ARGS__); \
    result name(__VA_ARGS__)

#define ACCESS_HOOKS(size)                                      \
    HOOK(void, __asan_load##size##_noabort, uintptr_t address)  \
    {                                                           \
        model_access(address, size);                            \
    }                                                           \
    HOOK(void, __asan_store##size##_noabort, uintptr_t address) \
    {                                                           \
        model_access(address, size);                            \
    }

ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)

HOOK(void, __asan_loadN_noabort, uintptr_t address, size_t size)
{
    model_access(address, size);
}

HOOK(void, __asan_storeN_noabort, uintptr_t address, size_t size)
{
    model_access(address, size);
}

HOOK(void, __asan_handle_no_return, void)
{
}

HOOK(void, __asan_before_dynamic_init, const char *module)
{
    (void)module;
}

HOOK(void, __asan_after_dynamic_init, void)
{
}

HOOK(void, __cyg_profile_func_enter_bare, void)
{
    MODEL_NOTE_ENTRY();
}

#if defined(__x86_64__)
/* It runs before the function has saved its arguments. */
__attribute__((no_caller_saved_registers, visibility("default"))) void __fentry__(void);
__attribute__((no_caller_saved_registers)) void __fentry__(void)
#else
HOOK(void, _mcount, void)
#endif
{
    MODEL_NOTE_ENTRY();
}

#define COPYING_HOOK(name)                                                                    \
    HOOK(void *, __wrap_##name, void *to, const void *from, size_t size)                      \
    {                                                                                         \
        model_copy(to, from, size);                                                           \
        return name(to, from, size);                                                          \
    }                                                                                         \
    HOOK(void *, __wrap___##name##_chk, void *to, const void *from, size_t size, size_t room) \
    {                                                                                         \
        model_copy(to, from, size);                                                           \
        return __builtin___##name##_chk(to, from, size, room);                                \
    }

COPYING_HOOK(memcpy)
COPYING_HOOK(memmove)
COPYING_HOOK(mempcpy)

HOOK(void *, __wrap_memset, void *to, int byte, size_t size)
{
    model_copy(to, NULL, size);
    return memset(to, byte, size);
}

HOOK(void *, __wrap___memset_chk, void *to, int byte, size_t size, size_t room)
{
    model_copy(to, NULL, size);
    return __builtin___memset_chk(to, byte, size, room);
}

HOOK(void *, __wrap_memchr, const void *start, int byte, size_t size)
{
    const char *found = memchr(start, byte, size);
    model_copy(start, NULL, found ? (size_t)(found - (const char *)start) + 1 : size);
    return (void *)found;
}

HOOK(int, __wrap_memcmp, const void *first, const void *second, size_t size)
{
    enum { STEP = 64 };
    int order = 0;
    /* In steps, since it reads no further than the first difference. */
    for (size_t done = 0; !order && done < size; done += STEP) {
        size_t step = size - done < STEP ? size - done : STEP;
        model_copy((const char *)first + done, (const char *)second + done, step);
        order = memcmp((const char *)first + done, (const char *)second + done, step);
    }
    return order;
}

/* clang turns a memcmp for equality into this. */
HOOK(int, __wrap_bcmp, const void *first, const void *second, size_t size)
{
    return __wrap_memcmp(first, second, size);
}
