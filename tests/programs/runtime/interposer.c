/* A library of the user's that wraps functions through RTLD_NEXT, and changes the environment as it loads. */
#include <dlfcn.h>
#include <stdlib.h>

int atoi(const char *text)
{
    return ((int (*)(const char *))dlsym(RTLD_NEXT, "atoi"))(text) + 1;
}

#ifdef WRAP_MALLOC
void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "malloc");
    return next(size);
}
#endif

__attribute__((constructor)) static void set_variable(void)
{
    setenv("SET_BY_LIBRARY", "1", 1);
}
