/* A short test: it sorts some words. An odd NUMBER leaks one block, which libc allocated. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 100 + NUMBER };

static int compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *make_word(int index)
{
    char *word = NULL;
    char text[32];
    snprintf(text, sizeof text, "word %d", index * 7919 % 1000);
    if (NUMBER % 3 == 0)
        return strdup(text);
    if (NUMBER % 3 == 1)
        return strndup(text, 20);
    return asprintf(&word, "%s", text) < 0 ? NULL : word;
}

int main(void)
{
    char **words = calloc(WORDS, sizeof *words);
    for (int i = 0; i < WORDS; i++)
        words[i] = make_word(i);
    qsort(words, WORDS, sizeof *words, compare);
    puts(words[WORDS - 1]);
    for (int i = NUMBER % 2; i < WORDS; i++)
        free(words[i]);
    free(words);
    return 0;
}
