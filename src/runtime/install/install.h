/* How hooks get between the program and its libraries.
 *
 * Most need nothing: the runtime is preloaded, so the loader binds the program to the names that it exports.
 * The rest are put in place here, by changing symbol tables in memory. Either the runtime must not seem to
 * have a name, since programs test for it, or the caller's lookup would not find the runtime. */
#pragma once

/* Decide what is behind new and delete, and behind the calls that register a JIT's unwind tables. Each
 * withdraws the names that the program would not have had, until a plugin brings them. They are needed even
 * if nothing is tracked. */
void install_operators(void);
void install_unwinder(void);

/* Takes over libc's own malloc family, for plugins opened with RTLD_DEEPBIND, and the further entry points of
 * jemalloc, tcmalloc and mimalloc. */
void install_allocator(void);
/* The same for each copy of glibc that dlmopen loads from now on. */
void install_namespaces(void);

/* Takes over the functions of hooks/watched.h, also for the calls that libc itself makes to most of them. */
void install_watched_functions(void);
/* Changes the code of Valgrind's client requests into calls, in all modules that are or will be loaded. */
void install_client_requests(void);
