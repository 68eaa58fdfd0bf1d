/* A steady line, twenty that allocate at the start, and a spike that comes through thousands of stacks. */
#include <stdlib.h>
#include <unistd.h>

struct node {
    struct node *left, *right;
    char payload[1296];
};

void *steady, *early[20];

static struct node *grow(int depth)
{
    struct node *node = malloc(sizeof *node); /* spike */
    node->left = depth ? grow(depth - 1) : NULL;
    node->right = depth ? grow(depth - 1) : NULL;
    return node;
}

static void prune(struct node *node)
{
    if (!node)
        return;
    prune(node->left);
    prune(node->right);
    free(node);
}

int main(void)
{
    steady = malloc(5000000); /* steady */
    early[0] = malloc(1 << 20);
    early[1] = malloc(1 << 20);
    early[2] = malloc(1 << 20);
    early[3] = malloc(1 << 20);
    early[4] = malloc(1 << 20);
    early[5] = malloc(1 << 20);
    early[6] = malloc(1 << 20);
    early[7] = malloc(1 << 20);
    early[8] = malloc(1 << 20);
    early[9] = malloc(1 << 20);
    early[10] = malloc(1 << 20);
    early[11] = malloc(1 << 20);
    early[12] = malloc(1 << 20);
    early[13] = malloc(1 << 20);
    early[14] = malloc(1 << 20);
    early[15] = malloc(1 << 20);
    early[16] = malloc(1 << 20);
    early[17] = malloc(1 << 20);
    early[18] = malloc(1 << 20);
    early[19] = malloc(1 << 20);
    struct node *tree = grow(14);
    usleep(50000);
    prune(tree);
    for (int i = 0; i < 10; i++) {
        usleep(15000);
        free(early[i]);
    }
}
