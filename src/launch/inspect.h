/* Looks at a program before it is started, since preloading would fail or break some. Does not allocate. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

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

/* The same without regard to the arguments. Unless it is NULL, `program` gets the path of what the kernel
 * will load, and needs PATH_MAX bytes. */
enum obstacle inspect_file(const char *path, char *const *environment, char *program);

static inline bool obstacle_allows_injection(enum obstacle obstacle)
{
    return obstacle == OBSTACLE_STATIC || obstacle == OBSTACLE_OTHER_LIBC;
}

/* Whether the program needs the injector, which can run here; and exec will not fail, as the caller must see
 * it do. */
bool inspect_allows_injector(const char *path, char *const *environment, const char *injector, size_t length);

/* Finds `name` as execvp would with this environment. Returns 0, or the errno that execvp would give. */
int inspect_search_path(const char *name, char *const *environment, char path[PATH_MAX]);
