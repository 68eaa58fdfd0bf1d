#include "analysis/heat/knapsack.h"
#include "made_recording.h"

enum { MOST_ITEMS = 12 };

static double best_of_all_sets(const struct knapsack_item *items, size_t count, uint64_t capacity)
{
    double best = 0;
    for (unsigned set = 0; set < 1U << count; set++) {
        uint64_t weight = 0;
        double worth = 0;
        for (size_t i = 0; i < count; i++) {
            weight += set >> i & 1 ? items[i].weight : 0;
            worth += set >> i & 1 ? items[i].worth : 0;
        }
        best = weight <= capacity && worth > best ? worth : best;
    }
    return best;
}

static void agrees_with_trying_every_set(void **state)
{
    (void)state;
    for (unsigned round = 0, seed = 1; round < 2000; round++) {
        struct knapsack_item items[MOST_ITEMS];
        size_t count = (size_t)rand_r(&seed) % (MOST_ITEMS + 1);
        uint64_t scale = round % 2 ? 20 : 1 << 30;
        for (size_t i = 0; i < count; i++) {
            items[i].weight = 1 + (uint64_t)rand_r(&seed) % scale;
            /* Items of one density are the hard case. */
            items[i].worth = round % 3 ? (double)(rand_r(&seed) % 100) : (double)items[i].weight;
        }
        uint64_t capacity = (uint64_t)rand_r(&seed) % scale * 3;
        double expected = best_of_all_sets(items, count, capacity);
        double worth = knapsack_solve(items, count, capacity);
        assert_true(worth <= expected && worth >= expected * (1 - 2e-9));
        uint64_t weight = 0;
        for (size_t i = 0; i < count; i++) {
            weight += items[i].is_chosen ? items[i].weight : 0;
            worth -= items[i].is_chosen ? items[i].worth : 0;
        }
        assert_true(weight <= capacity && worth == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_with_trying_every_set) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
