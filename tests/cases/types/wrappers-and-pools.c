/* Allocators that put headers before objects or carve them from slabs, and types that look alike. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

struct header { size_t size; struct header *next; };
struct slab { struct slab *next; char *free; };
struct point { double x, y; };
struct box { struct point low, high; };
struct shape { int kind, colour; };
struct circle { struct shape base; double radius; };
struct label { struct shape base; char text[24]; };
struct old_string { int length; char text[1]; };
struct row { size_t count; struct point *cells[]; };
struct job { int id; long cost; struct job *next; };
struct wrapper { struct job job; };
struct queue { struct job **slots; size_t count; void (**handlers)(int); };
struct matrix { int rows; float **cells; };
struct value { int tag; union { struct point *point; struct job *job; char *text; } as; };
struct pair { struct job *first; struct point *second; };
struct opaque;
enum state { IDLE, BUSY };

struct header *headers;
struct slab *slabs;
char *arena_next;
void *sink;
struct shape *shapes[4];
struct queue queue;

NOINLINE void keep(void *block) { sink = block; __asm__ volatile("" ::: "memory"); }

NOINLINE void *tracked(size_t size)
{
    struct header *header = malloc(sizeof *header + size);
    header->size = size;
    header->next = headers;
    headers = header;
    return header + 1;
}

NOINLINE void *aligned(size_t alignment, size_t size)
{
    void *block;
    return posix_memalign(&block, alignment, (size + alignment - 1) & ~(alignment - 1)) ? NULL : block;
}

size_t prefix_size = 16;

NOINLINE struct shape *prefixed(size_t size)
{
    char *memory = malloc(prefix_size + size);
    memset(memory, 0, prefix_size);
    return (struct shape *)(memory + prefix_size);
}

NOINLINE void *carve(size_t size)
{
    static size_t left;
    if (size > left) {
        left = size > 1024 ? size : 1024;
        arena_next = malloc(left); /* type: ? */
    }
    void *object = arena_next;
    arena_next += size;
    left -= size;
    return object;
}

NOINLINE void add_slab(void)
{
    struct slab *slab = malloc(4096); /* type: slab */
    slab->next = slabs;
    slab->free = (char *)(slab + 1);
    slabs = slab;
}

NOINLINE struct shape *shape_new(size_t size, int kind)
{
    struct shape *shape = calloc(1, size);
    shape->kind = kind;
    return shape;
}

NOINLINE void *job_create(int id)
{
    struct job *job = malloc(sizeof *job); /* type: job */
    job->id = id;
    keep(job);
    return job;
}

NOINLINE int reserve(void **out, size_t size)
{
    *out = malloc(size);
    return *out ? 0 : -1;
}

NOINLINE void matrix_fill(struct matrix *matrix, int rows)
{
    matrix->cells = malloc(rows * sizeof *matrix->cells); /* type: float *[] */
    for (int i = 0; i < rows; i++)
        matrix->cells[i] = calloc(rows + 1, sizeof(float)); /* type: float[] */
}

NOINLINE void value_set(struct value *value, int tag)
{
    switch (value->tag = tag) {
    case 0: value->as.point = malloc(sizeof(struct point)); keep(value); break; /* type: point */
    case 1: puts("one"); break;
    case 2: keep(NULL); break;
    case 3: value->as.job = calloc(1, sizeof(struct job)); break; /* type: job */
    case 4: printf("%d\n", tag); break;
    case 5: abort();
    }
}

NOINLINE void pair_fill(struct pair *pair)
{
    void *first = malloc(sizeof(struct job)); /* type: job */
    void *second = malloc(sizeof(struct point)); /* type: point */
    *pair = (struct pair){ first, second };
}

NOINLINE struct point *cached_point(void)
{
    static struct point *cached;
    if (!cached)
        cached = calloc(1, sizeof *cached); /* type: point */
    return cached;
}

struct span { size_t length; short *items; };
_Thread_local struct box *own_box;

NOINLINE struct span span_make(size_t length)
{
    own_box = malloc(sizeof *own_box); /* type: box */
    keep(&own_box);
    return (struct span){ length, calloc(length, sizeof(short)) }; /* type: short[] */
}

NOINLINE struct queue *current_queue(void) { keep(NULL); return &queue; }

NOINLINE void arrays(size_t count)
{
    struct point *corners = malloc(2 * sizeof *corners); /* type: point[] */
    keep(corners);
    struct box *boxes = malloc((count + 1) * sizeof *boxes); /* type: box[] */
    keep(boxes);
    struct row *row = malloc(sizeof *row + count * sizeof *row->cells); /* type: row */
    keep(row);
    row->cells[count - 1] = malloc(sizeof(struct point)); /* type: point */
    struct old_string *string = malloc(sizeof *string + count * 8); /* type: old_string */
    keep(string);
    char(*names)[16] = calloc(count, sizeof *names); /* type: char[][16] */
    keep(names);
    enum state *states = calloc(count, sizeof *states); /* type: state[] */
    keep(states);
    uint8_t *bytes = malloc(count); /* type: uint8_t[] */
    keep(bytes);
    int *one = malloc(sizeof *one); /* type: int */
    keep(one);
    void **anything = calloc(count, sizeof *anything); /* type: void *[] */
    keep(anything);
    queue.handlers = calloc(count, sizeof *queue.handlers); /* type: void (*)(int)[] */
    current_queue()->slots = reallocarray(NULL, count, sizeof(struct job *)); /* type: job *[] */
    queue.slots[count - 2] = malloc(sizeof(struct job)); /* type: job */
}

int main(int argc, char **argv)
{
    struct job *job = tracked(sizeof *job); /* type: job */
    keep(job);
    struct point *points = tracked((argc + 2) * sizeof *points); /* type: point[] */
    keep(points);
    struct point *carved = carve(sizeof *carved);
    keep(carved);
    add_slab();
    struct job *line = aligned(64, sizeof *line); /* type: job */
    keep(line);
    struct label *tagged = (struct label *)prefixed(sizeof *tagged); /* type: label */
    keep(tagged);
    keep(prefixed(40)); /* type: ? */
    keep(aligned(argc * 32, argc));
    struct circle *circle = (struct circle *)shape_new(sizeof *circle, 1); /* type: circle */
    keep(circle);
    shapes[argc] = shape_new(sizeof(struct label), 2); /* type: label */
    struct label *label = (struct label *)sink;
    keep(label);
    keep(job_create(argc));
    struct box *box;
    if (reserve((void **)&box, sizeof *box)) /* type: box */
        return 1;
    keep(box);
    struct opaque *handle = malloc(48); /* type: ? */
    keep(handle);
    keep(malloc(sizeof(struct job))); /* type: ? */

    struct matrix matrix;
    matrix_fill(&matrix, argc + 2);
    struct value values[2];
    value_set(&values[0], argc - 1);
    value_set(&values[1], argc + 2);
    struct pair pair;
    pair_fill(&pair);
    keep(&pair);
    keep(&matrix);
    keep(cached_point());
    arrays(argc + 3);
    keep(span_make(argc + 4).items);
    return !argv;
}
