"""k-means in small batches, and a stencil on a grid: many small temporary arrays, and some large ones."""
import numpy


def assign(batch, centres):
    return ((batch[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)


def cluster(points):
    centres = points[:8].copy()
    for _ in range(3):
        for batch in numpy.split(points, 2000):
            nearest = assign(batch, centres)
            for index in numpy.unique(nearest):
                centres[index] += 0.01 * (batch[nearest == index].mean(axis=0) - centres[index])
    return centres


def diffuse(grid):
    for _ in range(200):
        grid[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
    return grid


def main():
    random = numpy.random.default_rng(1)
    print(cluster(random.normal(size=(128000, 8))).sum().round(6), diffuse(random.random((600, 600))).sum().round(6))


main()
