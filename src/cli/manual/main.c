/* Writes the man page and the shells' completions from the tables of commands and options, during the build.
 */
#include "cli/manual/writers.h"

#include <stdio.h>
#include <string.h>

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*write)(void);
    } writers[] = {
        { "man", write_man_page }, { "bash", write_bash }, { "zsh", write_zsh }, { "fish", write_fish }
    };
    for (size_t i = 0; count == 3 && i < sizeof writers / sizeof *writers; i++) {
        if (strcmp(arguments[1], writers[i].name) == 0 && freopen(arguments[2], "w", stdout)) {
            writers[i].write();
            return fclose(stdout) != 0;
        }
    }
    fputs("Usage: memloupe-manual man|bash|zsh|fish FILE\n", stderr);
    return 2;
}
