#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    bool tried;
    void *client; /* Lasts as long as the process, and so keeps its connections. */
    int (*find_debuginfo)(void *client, const unsigned char *build_id, int size, char **path);
} library;

/* Loaded on demand: it brings curl and a TLS library, which take longer to load than a short test runs. */
static void load_library(void)
{
    library.tried = true;
    void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return;
    void *(*begin)(void) = dlsym(handle, "debuginfod_begin");
    library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
    if (begin && library.find_debuginfo)
        library.client = begin();
}

char *debuginfod_fetch(const char *build_id)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers)
        return NULL;
    if (!library.tried)
        load_library();
    if (!library.client)
        return NULL;

    char *path = NULL;
    int descriptor = library.find_debuginfo(library.client, (const unsigned char *)build_id, 0, &path);
    if (descriptor < 0)
        return NULL;
    close(descriptor);
    return path;
}
