#include "ledger/ledger.h"
#include "made_recording.h"
#include "supervisor/image/gauge.h"

#include <sys/mman.h>
#include <unistd.h>

static void a_gauge_is_read_while_the_supervisor_is_busy(void **state)
{
    (void)state;
    SCOPED(close_descriptor) int ledger = memfd_create("ledger", MFD_CLOEXEC);
    struct ledger_header header = { .state = LEDGER_RUNNING, .rough_heap = 100, .highest = 700 };
    assert_int_equal(write(ledger, &header, sizeof header), sizeof header);
    struct gauge *gauge = gauge_open(getpid(), ledger);
    gauges_start_stand_in();
    gauges_set_busy(true);
    SCOPED(drop_vector) struct readings waiting = { 0 };
    while (!(waiting = gauge_take(gauge, false)).count)
        usleep(1000);
    gauges_stop_stand_in();
    assert_int_equal(waiting.items->heap, 100);
    assert_int_equal(waiting.items->highest, 700);

    SCOPED(drop_vector) struct readings later = gauge_take(gauge, true);
    assert_int_equal(later.items[later.count - 1].highest, 0);
    gauge_close(gauge);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_gauge_is_read_while_the_supervisor_is_busy) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
