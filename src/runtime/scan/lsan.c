#include "runtime/scan/lsan.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/unexported.h"

#include <string.h>

enum { DEFAULT_SUPPRESSIONS, IS_TURNED_OFF, FUNCTIONS };

static void *functions[FUNCTIONS];
static bool turned_off;

static void find_functions(void)
{
    static const char *const names[FUNCTIONS] = { "__lsan_default_suppressions", "__lsan_is_turned_off" };
    for (size_t i = 0; i < FUNCTIONS; i++) {
        functions[i] = linking_earlier(names[i]).address;
        if (!functions[i])
            functions[i] = linking_next(names[i]).address;
    }
    unexported_find(names, functions, FUNCTIONS);
}

static void log_suppressions(const char *text)
{
    struct ledger_suppressions *record = text ? ledger_begin(sizeof *record + strlen(text) + 1) : NULL;
    if (!record)
        return;
    memcpy(record->text, text, strlen(text) + 1);
    ledger_commit(record, RECORD_SUPPRESSIONS);
}

void lsan_read_settings(void)
{
    KEEP_ERRNO;
    static _Atomic int logged_by;
    int previous = atomic_exchange(&logged_by, ledger.pid);
    if (!previous)
        find_functions();
    if (previous != ledger.pid && functions[DEFAULT_SUPPRESSIONS])
        log_suppressions(((const char *(*)(void))functions[DEFAULT_SUPPRESSIONS])());
    turned_off = functions[IS_TURNED_OFF] && ((int (*)(void))functions[IS_TURNED_OFF])();
}

bool lsan_is_turned_off(void)
{
    return turned_off;
}
