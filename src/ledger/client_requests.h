/* What a program asks of the supervisor, through Valgrind's client requests or LeakSanitizer's interface. */
#pragma once

#include "ledger/ledger.h"

enum ledger_request_kind {
    REQUEST_PRINT,
    REQUEST_COUNT_ERRORS,
    /* These say what the next scan is for: */
    REQUEST_LIST_LEAKS,
    REQUEST_LIST_ADDED_LEAKS,
    REQUEST_LIST_CHANGED_LEAKS,
    REQUEST_SUM_UP_LEAKS,
    REQUEST_FINAL_CHECK, /* It takes the place of the one at the end. */
    REQUEST_NO_FINAL_CHECK,
    REQUEST_KIND_COUNT,
};

struct ledger_client_request {
    struct ledger_record head;
    uint32_t kind;
    uint32_t context; /* Of a stack to print, or 0. */
    char text[];
};
