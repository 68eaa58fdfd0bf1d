/* Builds the heap that its input describes, and ends. A line is "SIZE 0 0" for a new block, or "FROM TO OFFSET"
 * with negative numbers for a pointer; block 1 is the roots. Sizes differ, and each block has a stack of its
 * own, so the verdict on each can be read off. */
#include "scenario.h"

#define MASK 0x5a5a5a5a5a5a5a5aUL
enum { MOST = 400 };

static void *volatile roots[MOST];
static uintptr_t hidden[MOST];
static int pointers[MOST];

KEEP static uintptr_t allocate(int depth, size_t size)
{
    volatile uintptr_t result = depth ? allocate(depth - 1, size) : (uintptr_t)calloc(1, size) ^ MASK;
    return result;
}

KEEP static void build(void)
{
    long from, to, offset;
    hidden[1] = (uintptr_t)roots ^ MASK;
    for (int count = 2; scanf("%ld %ld %ld", &from, &to, &offset) == 3;) {
        if (from > 0) {
            hidden[count] = allocate(count, (size_t)from);
            count++;
        } else {
            ((uintptr_t *)(hidden[-from] ^ MASK))[4 + pointers[-from]++] = (hidden[-to] ^ MASK) + offset;
        }
    }
}

int main(void)
{
    build();
    scrub();
}
