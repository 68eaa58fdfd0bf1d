/* The runtime's side of the ledger, whose layout is in ledger/ledger.h. To log a record, begin one, fill it
 * in and commit it; the supervisor reads no record before its commit. Appending takes no lock. Nothing that
 * is read back from the ledger is used as an address unchecked, so a stray write there cannot crash the
 * program. */
#pragma once

#include "ledger/client_requests.h"
#include "runtime/core/support.h"

enum { ROWS_PER_SEGMENT = LEDGER_SEGMENT_SIZE / sizeof(struct ledger_row) };

struct ledger_writer {
    struct ledger_header *header; /* A private stand-in while there is no ledger. */
    uint32_t first_context;
    int pid;
    /* Indexed by context. A forked child goes on where its parent's stop. */
    struct ledger_row *segments[LEDGER_SEGMENT_LIMIT];
};

INTERNAL struct ledger_writer ledger;

/* Makes a ledger and hands it to the supervisor, who reads what `log_first` has logged at once. */
bool ledger_open(void (*log_first)(void));
/* Replaces the parent's, which `keep_mapped` turns into private memory for a hook that is still running. */
bool ledger_open_in_child(bool among_threads, bool keep_mapped);
bool ledger_is_open(void);
/* Nothing more is logged. The rows stay mapped, for hooks that are still running. */
void ledger_close(void);
/* The same when none is. */
void ledger_unmap(void);

/* A zeroed record of at most a segment, or NULL, in which case tracking has been stopped. */
void *ledger_begin(size_t size);

static inline void ledger_commit(void *record, enum ledger_record_type type)
{
    /* Pairs with the supervisor's acquire of the type. */
    atomic_store_explicit(&((struct ledger_record *)record)->type, type, memory_order_release);
}

void ledger_log_request(enum ledger_request_kind kind, uint32_t context, const char *text);

/* The context of the first of `count` new rows, or 0. */
uint32_t ledger_add_rows(uint32_t count);

static inline struct ledger_row *ledger_row_at(uint32_t context)
{
    return &ledger.segments[context / ROWS_PER_SEGMENT][context % ROWS_PER_SEGMENT];
}

/* Hands the supervisor the file of a library that is loaded at `bias`. The descriptor stays the caller's. */
void ledger_send_library(int file, uintptr_t bias);
/* The same for the graph of the heap. False if it was not sent. */
bool ledger_send_graph(int file);

/* Returns a descriptor of the file's patch set, or -1. It needs no ledger. */
int ledger_ask_for_patches(int file, bool is_program, uint64_t *size);

/* Has the supervisor read the ledger now, and waits for its answer. -1 if it is gone. */
int ledger_ask(void);
/* The same without waiting. False if it is gone. */
bool ledger_ring_bell(void);
