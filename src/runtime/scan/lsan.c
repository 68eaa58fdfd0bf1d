#include "runtime/scan/lsan.h"

#include "freestanding/text.h"
#include "launch/environment.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/unexported.h"

#include <string.h>

enum { DEFAULT_SUPPRESSIONS, IS_TURNED_OFF, FUNCTIONS };

static void *functions[FUNCTIONS];
static bool turned_off, declines_final_check;
static int finally_checked; /* The process, since a forked child has yet to be. */

void lsan_start(char **environment)
{
    static const char option[] = "leak_check_at_exit=";
    char **entry = environment_find(environment, "LSAN_OPTIONS=");
    for (const char *at = entry ? *entry : ""; (at = strstr(at, option));) {
        at += strlen(option);
        declines_final_check = *at == '0' || text_starts_with(at, "false") || text_starts_with(at, "no");
    }
}

void lsan_note_final_check(void)
{
    finally_checked = ledger.header->scan_trouble ? 0 : ledger.pid;
}

bool lsan_has_checked_finally(void)
{
    return finally_checked == ledger.pid;
}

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

bool lsan_is_turned_off(bool is_at_end)
{
    if (is_at_end && declines_final_check)
        ledger_log_request(REQUEST_NO_FINAL_CHECK, 0, "");
    return turned_off || (is_at_end && declines_final_check);
}
