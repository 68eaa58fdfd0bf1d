#include "runtime/hooks/watched.h"
#include "runtime/install/install.h"
#include "runtime/libc/libc.h"
#include "runtime/loader/linking.h"

enum { WATCHED_LIMIT = 96 };

void install_watched_functions(void)
{
    static struct definition definitions[WATCHED_LIMIT];
    static void *hooks[WATCHED_LIMIT];
    const struct watched_function *const lists[] = { watched_strings, watched_transfers };
    const struct link_map *libc = libc_object();
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct watched_function *function = lists[i]; function->name && count < WATCHED_LIMIT;
             function++) {
            definitions[count] = linking_in(libc, function->name);
            *(void **)function->real = definitions[count].address;
            hooks[count] = function->hook;
            count += definitions[count].address != NULL;
        }
    }
    linking_rebind(definitions, hooks, count);
    linking_redirect(definitions, hooks, count);
}
