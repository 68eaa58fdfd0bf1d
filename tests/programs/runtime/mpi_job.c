/* Rank 2 has a far larger grid than the others, and leaks more. */
#include "scenario.h"

#include <mpi.h>

static void add_and_lose(void *in, void *sum, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    *(int *)sum += *(int *)in;
    lose(77);
}

int main(int count, char **arguments)
{
    int rank, sum;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double *volatile grid = calloc(rank == 2 ? 9000000 : 1000000, sizeof *grid);
    MPI_Op operation = MPI_SUM;
    if (count > 1) {
        lose(rank == 2 ? 5003 : 1001);
        MPI_Op_create(add_and_lose, 1, &operation);
    }
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, operation, MPI_COMM_WORLD);
    if (!rank)
        printf("%d\n", sum);
    free(grid);
    MPI_Finalize();
    return 0;
}
