/* Each function named "owner_..." must be charged with one block, and no other function with any. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef INLINED
#define HELPER static inline __attribute__((always_inline))
#else
#define HELPER __attribute__((noinline))
#endif
#define STEP __attribute__((noinline))

struct node {
    struct node *next;
    size_t size;
};

void *volatile kept[32];
volatile size_t wanted = 100;
volatile int calls;

HELPER void *grab(size_t size) { void *block = malloc(size); if (!block) abort(); return block; }
HELPER void *cleared(size_t count, size_t size) { return calloc(count, size); }
HELPER void *nested(size_t size) { void *block = grab(size); memset(block, 1, size); calls++; return block; }
HELPER char *copy(const char *text) { size_t size = strlen(text) + 1; return memcpy(grab(size), text, size); }
HELPER char *duplicate(const char *text) { char *block = strdup(text); if (!block) abort(); return block; }
HELPER void *counted(size_t size) { size_t *block = malloc(size + 16); *block = size; return block + 2; }
STEP void *aligned(size_t size) { void *block; if (posix_memalign(&block, 64, size)) abort(); return block; }
STEP void *must(void *block) { if (!block) abort(); calls++; return block; }
STEP void *checked(size_t size) { return must(malloc(size)); }
STEP int into(void **block, size_t size) { *block = malloc(size); return !*block; }
STEP void *resize(void *state, void *old, size_t size) { return realloc(old, size); }
void *(*volatile hook)(void *, void *, size_t) = resize;
STEP void *hooked(void *state, size_t size) { void *block = hook(state, NULL, size); if (!block) abort(); return block; }
STEP char *format(const char *pattern, ...)
{
    va_list arguments;
    char *text;
    va_start(arguments, pattern);
    if (vasprintf(&text, pattern, arguments) < 0)
        abort();
    va_end(arguments);
    return text;
}

STEP void owner_of_constant(void) { kept[0] = grab(2000); }
STEP void owner_of_variable(void) { kept[1] = grab(wanted); }
STEP void owner_of_cleared(void) { kept[2] = cleared(wanted, 3); }
STEP void owner_of_nested(void) { kept[3] = nested(wanted); }
STEP void owner_of_copy(const char *text) { kept[4] = copy(text); }
STEP void owner_of_duplicate(const char *text) { kept[5] = duplicate(text); }
STEP void owner_of_counted(void) { kept[6] = counted(wanted); }
STEP void owner_of_aligned(void) { kept[7] = aligned(wanted); }
STEP void owner_of_checked(void) { kept[8] = checked(wanted); }
STEP void owner_of_result(void) { void *block; into(&block, wanted); kept[9] = block; }
STEP void owner_of_hooked(void) { kept[16] = hooked(NULL, wanted); }
STEP void owner_of_text(const char *text) { kept[10] = format(text); }

/* These return their block too, but they make something; the last only has the name of a wrapper. */
HELPER struct node *owner_typed(size_t size) { struct node *node = grab(sizeof *node + size); node->size = size; return node; }
HELPER void *owner_filling(size_t size) { struct node *node = malloc(size); node->size = 7; return node; }
HELPER void *owner_fixed(int kind) { calls = kind; return calloc(1, 48); }
HELPER char *owner_printing(size_t size) { char *text = malloc(size); snprintf(text, size, "%d", calls); return text; }
STEP void owner_malloc(size_t size) { kept[11] = malloc(size); }

int main(int argc, char **argv)
{
    owner_of_constant();
    owner_of_variable();
    owner_of_cleared();
    owner_of_nested();
    owner_of_copy(argv[0]);
    owner_of_duplicate(argv[0]);
    owner_of_counted();
    owner_of_aligned();
    owner_of_checked();
    owner_of_result();
    owner_of_hooked();
    owner_of_text(argv[0]);
    kept[12] = owner_typed(wanted);
    kept[13] = owner_filling(wanted);
    kept[14] = owner_fixed(argc);
    kept[15] = owner_printing(wanted);
    owner_malloc(wanted);
    return 0;
}
