/* Looks at a program before it is started, since preloading would fail or break some. Does not allocate. */
#pragma once

#include <limits.h>
#include <stdbool.h>

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_STATIC,
    OBSTACLE_SETUID,
    OBSTACLE_FOREIGN,
    OBSTACLE_OTHER_LIBC,
    OBSTACLE_ADDRESS_SANITIZER,
    OBSTACLE_HWADDRESS_SANITIZER,
    OBSTACLE_THREAD_SANITIZER,
    OBSTACLE_MEMORY_SANITIZER,
    OBSTACLE_LEAK_SANITIZER,
    OBSTACLE_NO_RUNTIME,  /* Its file cannot be read, as after a chroot. */
    OBSTACLE_ONLY_LISTED, /* The loader only lists its libraries, as for ldd, and would list ours. */
    OBSTACLE_UNWANTED,    /* --no-heap */
    OBSTACLE_COUNT,
};

/* A script is judged by its interpreter. What cannot be read has no obstacle. */
enum obstacle inspect_program(const char *path, char *const *arguments, char *const *environment);

/* A static program ignores the preload but passes it on to its children. The others would complain or fail.
 */
static inline bool obstacle_allows_preload(enum obstacle obstacle)
{
    return obstacle == OBSTACLE_NONE || obstacle == OBSTACLE_STATIC;
}

/* Finds `name` as execvp would with this environment. Returns 0, or the errno that execvp would give. */
int inspect_search_path(const char *name, char *const *environment, char path[PATH_MAX]);
