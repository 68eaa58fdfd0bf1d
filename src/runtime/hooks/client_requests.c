#include "runtime/hooks/client_requests.h"

#include "ledger/client_requests.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/heap/modes.h"
#include "runtime/hooks/watched.h"
#include "runtime/modes/bad_calls.h"
#include "runtime/modes/heap_checks.h"
#include "runtime/modes/pools.h"
#include "runtime/process/ending.h"
#include "runtime/scan/roots.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The numbers are those of valgrind.h and memcheck.h. */
enum {
    RUNNING_ON_VALGRIND = 0x1001,
    CALL_WITH_NO_ARGUMENT = 0x1101,
    CALL_WITH_THREE_ARGUMENTS = 0x1104,
    COUNT_ERRORS = 0x1201,
    MALLOCLIKE_BLOCK = 0x1301,
    FREELIKE_BLOCK,
    CREATE_POOL,
    DESTROY_POOL,
    POOL_ALLOCATE,
    POOL_FREE,
    POOL_TRIM,
    MOVE_POOL,
    POOL_CHANGE,
    POOL_EXISTS,
    RESIZE_BLOCK,
    PRINT = 0x1403,
    PRINT_WITH_STACK,
    REGISTER_STACK = 0x1501,
    CHANGE_ERROR_DISABLEMENT = 0x1801,
    MAKE_INACCESSIBLE = 'M' << 24 | 'C' << 16,
    MAKE_UNDEFINED,
    MAKE_DEFINED,
    DISCARD_DESCRIPTION,
    CHECK_ADDRESSABLE,
    CHECK_DEFINED,
    CHECK_LEAKS,
    COUNT_LEAKED_BYTES,
    GET_VALIDITY,
    SET_VALIDITY,
    DESCRIBE_BLOCK,
    MAKE_DEFINED_IF_ADDRESSABLE,
    COUNT_LEAKED_BLOCKS,
    REPORT_IN_RANGE,
    DO_NOT_REPORT_IN_RANGE,
};

enum { FREES_ITS_CONTENTS = 1 /* A flag of a pool. */, LONGEST_MESSAGE = 64 << 10 };

static bool change_pool(struct heap_call call, const uintptr_t *words)
{
    struct lane *lane = call.lane;
    uintptr_t pool = words[1];
    if (words[0] == CREATE_POOL)
        pool_create(pool, words[4] & FREES_ITS_CONTENTS);
    else if (!pool_exists(pool))
        return false;
    else if (words[0] == DESTROY_POOL)
        pool_free_all(lane, pool);
    else if (words[0] == POOL_ALLOCATE && words[2])
        pool_allocate(lane, call.call, FUNCTION_POOL_ALLOC, pool, words[2], words[3]);
    else if (words[0] == POOL_FREE && words[2])
        pool_free(lane, call.call, pool, words[2]);
    else if (words[0] == POOL_TRIM)
        pool_trim(lane, pool, (struct range){ words[2], words[2] + words[3] });
    else if (words[0] == MOVE_POOL)
        pool_rename(pool, words[2]);
    else if (words[0] == POOL_CHANGE)
        pool_move_block(lane, call.call, pool, words[2], (struct range){ words[3], words[3] + words[4] });
    return true;
}

static void describe_blocks(struct call call, const uintptr_t *words)
{
    struct lane *lane = words[1] || words[0] > FREELIKE_BLOCK ? lane_enter(call) : NULL;
    if (!lane)
        return;
    struct block block;
    if (words[0] == MALLOCLIKE_BLOCK) {
        pool_allocate(lane, call, FUNCTION_POOL_ALLOC, POOL_OF_LOOSE_BLOCKS, words[1], words[2]);
    } else if (words[0] == FREELIKE_BLOCK || words[0] == RESIZE_BLOCK) {
        /* Valgrind lets a program say so of malloc's own blocks too. */
        bool is_mallocs = !pool_has_block(POOL_OF_LOOSE_BLOCKS, words[1]) && block_map_find(words[1], &block);
        if (!is_mallocs && words[0] == FREELIKE_BLOCK)
            pool_free(lane, call, POOL_OF_LOOSE_BLOCKS, words[1]);
        else if (!is_mallocs)
            pool_move_block(lane, call, POOL_OF_LOOSE_BLOCKS, words[1],
                            (struct range){ words[1], words[1] + words[3] });
    } else if (!change_pool((struct heap_call){ lane, call, FUNCTION_POOL_FREE }, words)) {
        bad_call_report(
            lane, slot_context(site_of_call(lane, call, FUNCTION_ACCESS).label),
            &(struct misuse){ CALL_UNKNOWN_POOL, words[1], .block = bounds_block_near(words[1], 0) });
    }
    lane_leave(lane);
}

static uint32_t context_of(struct call call)
{
    struct lane *lane = lane_enter(call);
    if (!lane)
        return 0;
    uint32_t context = slot_context(site_of_call(lane, call, FUNCTION_ACCESS).label);
    lane_leave(lane);
    return context;
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static uintptr_t print(const char *format, va_list *arguments, uint32_t context)
{
    va_list copy;
    va_copy(copy, *arguments);
    int length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    size_t room = length < 0 ? 1 : lesser((size_t)length + 1, LONGEST_MESSAGE);
    /* The supervisor reads nothing past a record that has been begun, and formatting may log an error. */
    char *text = pages_take(room);
    if (!text)
        return 0;
    vsnprintf(text, room, format, *arguments);
    ledger_log_request(REQUEST_PRINT, context, text);
    pages_give(text, room);
    ending_await_supervisor();
    return length < 0 ? 0 : (uintptr_t)length;
}

/* Unlike a call, a request leaves all registers alive, and in a leaf function what is below the stack. */
static void check_leaks(struct call call, const struct arch_request *request)
{
    const uintptr_t *words = request->words;
    enum { SUMMARY = 1, ADDED = 1, CHANGED };
    struct range registers = { (uintptr_t)request->saved,
                               (uintptr_t)(request->saved + request->saved_count) };
    uintptr_t stack = request->stack_pointer;
    struct range red_zone = { (uintptr_t)words < stack ? stack - ARCH_RED_ZONE : stack, stack };
    ledger_log_request(words[1] == SUMMARY   ? REQUEST_SUM_UP_LEAKS
                       : words[2] == ADDED   ? REQUEST_LIST_ADDED_LEAKS
                       : words[2] == CHANGED ? REQUEST_LIST_CHANGED_LEAKS
                                             : REQUEST_LIST_LEAKS,
                       0, "");
    roots_register(registers);
    roots_register(red_zone);
    call.stack_pointer = stack;
    scan_for_program(call);
    roots_unregister(red_zone);
    roots_unregister(registers);
}

static void give_counts(const uintptr_t *words, const uint64_t *counts)
{
    for (size_t i = 0; i < COUNT_OF(ledger.header->answer_bytes); i++)
        *(unsigned long *)words[i + 1] = counts[i];
}

/* Under Valgrind a program may say that it means to touch a freed block, or a red zone. */
static void allow_access(uintptr_t start, size_t size)
{
    if (!heap_checks || !size || !bounds_may_apply(start) || !bounds_are_unknown(start, size))
        return;
    struct trespass found = bounds_find_trespass(start, size);
    if (found.bytes.end)
        bad_calls_mute_range(found.bytes, true);
}

static uintptr_t count_errors(void)
{
    ledger_log_request(REQUEST_COUNT_ERRORS, 0, "");
    int count = ending_await_supervisor();
    return count < 0 ? 0 : (uintptr_t)count;
}

static uintptr_t serve(struct call call, const struct arch_request *request)
{
    static _Atomic uintptr_t handles;
    const uintptr_t *words = request->words;
    switch (words[0]) {
    case RUNNING_ON_VALGRIND:
    case SET_VALIDITY:
        return 1;
    case CALL_WITH_NO_ARGUMENT ... CALL_WITH_THREE_ARGUMENTS: /* The first that it gets is a thread's number.
                                                               */
        return ((uintptr_t(*)(uintptr_t, uintptr_t, uintptr_t, uintptr_t))words[1])(1, words[2], words[3],
                                                                                    words[4]);
    case POOL_EXISTS:
        return pool_exists(words[1]);
    case MAKE_UNDEFINED:
    case MAKE_DEFINED:
        allow_access(words[1], words[2]);
        return UINTPTR_MAX;
    case MAKE_INACCESSIBLE:
    case MAKE_DEFINED_IF_ADDRESSABLE:
        return UINTPTR_MAX;
    case REGISTER_STACK:
    case DESCRIBE_BLOCK:
        return handles++;
    case GET_VALIDITY:
        memset((void *)words[2], 0, words[3]);
        return 1;
    case CHECK_ADDRESSABLE:
        return words[2] && bounds_may_apply(words[1])
                   ? watched_check(&(struct watched_call){ call, NULL },
                                   &(struct watched_range){ .kind = CALL_FAILED_CHECK, words[1], words[2] })
                   : 0;
    case REPORT_IN_RANGE:
    case DO_NOT_REPORT_IN_RANGE:
        bad_calls_mute_range((struct range){ words[1], words[1] + words[2] },
                             words[0] == DO_NOT_REPORT_IN_RANGE);
        return 1;
    case COUNT_ERRORS:
        return count_errors();
    case PRINT:
    case PRINT_WITH_STACK:
        return print((const char *)words[1], (va_list *)words[2], words[0] == PRINT ? 0 : context_of(call));
    case MALLOCLIKE_BLOCK ... POOL_CHANGE:
    case RESIZE_BLOCK:
        describe_blocks(call, words);
        return 0;
    case CHANGE_ERROR_DISABLEMENT:
        bad_calls_mute((int)words[1]);
        return 0;
    case CHECK_LEAKS:
        check_leaks(call, request);
        return 0;
    case COUNT_LEAKED_BYTES:
    case COUNT_LEAKED_BLOCKS:
        give_counts(words, words[0] == COUNT_LEAKED_BYTES ? ledger.header->answer_bytes
                                                          : ledger.header->answer_blocks);
        return 0;
    default:
        return request->result;
    }
}

uintptr_t client_request_serve(const struct arch_request *request)
{
    KEEP_ERRNO;
    /* In a child of a fork that libc did not announce, this starts the child's own ledger. */
    runtime_is_tracking();
    return runtime_has_withdrawn() ? request->result : serve(THIS_CALL, request);
}
