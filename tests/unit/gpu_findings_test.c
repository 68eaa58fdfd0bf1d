/* When the calls to a GPU are said to cost more than their work. */
#include "analysis/gpu/findings.h"

#include "made_recording.h"

enum { ROUNDS = 1000, MICROSECOND = 1000 };

static const struct stack_frame period = { .location.function = "period" };
static const struct stack_frame solver = { .location.function = "solver" };

static struct durations each_taking(uint64_t microseconds)
{
    uint64_t time = microseconds * MICROSECOND;
    return (struct durations){ .calls = time ? ROUNDS : 0, .median = time, .total = time * (ROUNDS - 1) };
}

/* A device time of 0 is an unknown one. */
static struct gpu_site site_in(const struct stack_frame *place, enum call_purpose purpose, uint64_t host,
                               uint64_t device)
{
    return (struct gpu_site){
        .function = "call",
        .place = place,
        .purpose = purpose,
        .calls = ROUNDS,
        .measures = { [MEASURE_HOST] = each_taking(host), [MEASURE_DEVICE] = each_taking(device) }
    };
}

static size_t count_findings(struct gpu_site *sites, size_t count)
{
    SCOPED(drop_vector)
    struct gpu_findings findings = gpu_findings_find(&(struct gpu_sites){ .items = sites, .count = count });
    return findings.count;
}

static void the_wait_counts_towards_the_cost(void **state)
{
    (void)state;
    struct gpu_site sites[] = { site_in(&period, PURPOSE_KERNEL, 10, 10),
                                site_in(&period, PURPOSE_WAIT, 290, 0) };
    SCOPED(drop_vector)
    struct gpu_findings findings = gpu_findings_find(&(struct gpu_sites){ .items = sites, .count = 2 });
    assert_int_equal(findings.count, 1);
    assert_int_equal(findings.items->kind, FINDING_OVERHEAD);
    assert_ptr_equal(findings.items->site, &sites[1]);
    assert_int_equal(findings.items->host / (ROUNDS - 1), 300 * MICROSECOND);
    assert_int_equal(findings.items->device / (ROUNDS - 1), 10 * MICROSECOND);
}

static void waiting_for_real_work_is_no_waste(void **state)
{
    (void)state;
    struct gpu_site own[] = { site_in(&period, PURPOSE_KERNEL, 10, 280),
                              site_in(&period, PURPOSE_WAIT, 290, 0) };
    assert_int_equal(count_findings(own, COUNT_OF(own)), 0);
    struct gpu_site others[] = { site_in(&period, PURPOSE_KERNEL, 10, 10),
                                 site_in(&period, PURPOSE_WAIT, 290, 0),
                                 site_in(&solver, PURPOSE_KERNEL, 10, 280) };
    assert_int_equal(count_findings(others, COUNT_OF(others)), 0);
}

static void an_unknown_device_time_is_not_taken_for_none(void **state)
{
    (void)state;
    struct gpu_site sites[] = { site_in(&period, PURPOSE_KERNEL, 10, 10),
                                site_in(&period, PURPOSE_KERNEL, 10, 0),
                                site_in(&period, PURPOSE_WAIT, 290, 0) };
    assert_int_equal(count_findings(sites, COUNT_OF(sites)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_wait_counts_towards_the_cost),
        cmocka_unit_test(waiting_for_real_work_is_no_waste),
        cmocka_unit_test(an_unknown_device_time_is_not_taken_for_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
