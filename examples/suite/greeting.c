/* Copies a string into a block that has no room for its terminator. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *copy_of(const char *text)
{
    char *copy = malloc(strlen(text));
    if (!copy)
        exit(EXIT_FAILURE);
    return memcpy(copy, text, strlen(text) + 1);
}

int main(void)
{
    char *name = copy_of("world");
    printf("Hello, %.5s\n", name);
    free(name);
    return 0;
}
