// what: Trees and lists fold into one step, and a union's member is chosen by what the pointer leads to.
// owns: state.root.label=127000, state.queue=100000..103000, state.slots[].as.record.note=6000
// owns: state.table.cells[]=24000, state.rows[].name=5000, state.opaque.label=1000, state.grid[][]=4400
// owns: state.chain=20000..21000
// types: state.root=tree, state.slots[].as.record=record, state.opaque=tree
// nothing: state.root.left, state.root.right
#include <stdlib.h>
struct tree { struct tree *left, *right, *parent; char *label; };
struct link { struct link *next, *previous; };
struct job { char *text; struct link link; };
struct waiter { struct waiter *next, *previous; char *text; };
struct record { long id, flags; char *note; };
struct slot { int kind; union { long number; double *reals; struct record *record; } as; };
struct table { size_t count; char *cells[]; };
struct row { long id; char *name; };
struct {
    struct tree *root;
    struct { struct waiter *head, *tail; } queue;
    struct link chain;
    struct slot slots[4];
    struct table *table;
    struct row *rows;
    void *opaque;
    char *grid[2][2];
} state;
__attribute__((noinline)) static struct tree *grow(struct tree *parent, int depth) {
    if (!depth)
        return NULL;
    struct tree *tree = malloc(sizeof *tree);
    *tree = (struct tree){grow(tree, depth - 1), grow(tree, depth - 1), parent, calloc(1, 1000)};
    return tree;
}
int main(void) {
    state.root = grow(NULL, 7);
    state.opaque = grow(NULL, 1);
    state.chain = (struct link){&state.chain, &state.chain};
    for (int i = 0; i < 100; i++) {
        struct waiter *waiter = malloc(sizeof *waiter);
        *waiter = (struct waiter){NULL, state.queue.tail, calloc(1, 1000)};
        *(state.queue.tail ? &state.queue.tail->next : &state.queue.head) = waiter;
        state.queue.tail = waiter;
    }
    for (int i = 0; i < 20; i++) {
        struct job *job = malloc(sizeof *job);
        *job = (struct job){calloc(1, 1000), {state.chain.next, &state.chain}};
        state.chain.next = job->link.next->previous = &job->link;
    }
    for (int i = 0; i < 3; i++) {
        struct record *record = calloc(1, sizeof *record);
        record->note = calloc(1, 2000);
        state.slots[i].as.record = record;
    }
    state.table = calloc(1, sizeof *state.table + 8 * sizeof(char *));
    for (int i = 0; i < 8; i++)
        state.table->cells[i] = calloc(1, 3000);
    state.rows = calloc(5, sizeof *state.rows);
    for (int i = 0; i < 5; i++)
        state.rows[i].name = calloc(1, 1000);
    for (int i = 0; i < 4; i++)
        state.grid[i / 2][i % 2] = calloc(1, 1100);
}
