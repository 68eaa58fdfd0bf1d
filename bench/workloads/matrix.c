/* Plain loops: a product of matrices that do not fit in a small cache. */
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words)
{
    size_t n = count > 1 ? (size_t)atoi(words[1]) : 200;
    double *a = malloc(n * n * sizeof *a), *b = malloc(n * n * sizeof *b), *c = malloc(n * n * sizeof *c);
    for (size_t i = 0; i < n * n; i++)
        a[i] = b[i] = (double)(i % 7);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            double sum = 0;
            for (size_t k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
    }
    printf("%g\n", c[n * n / 2]);
    return 0;
}
