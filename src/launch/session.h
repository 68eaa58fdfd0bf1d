/* What the supervisor tells the runtime, through one environment variable. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SESSION_PREFIX "MEMLOUPE_SESSION="

enum session_flag {
    SESSION_VALGRIND_MODE = 1 << 0,
    SESSION_SKIP_SCAN = 1 << 1,
    SESSION_SKIP_LIBC_RELEASE = 1 << 2,
    SESSION_SKIP_CXX_RELEASE = 1 << 3,
    SESSION_SKIP_EXEC = 1 << 4,
    SESSION_TRACK_DESCRIPTORS = 1 << 5,
    SESSION_GPU_TIMING = 1 << 6,
    SESSION_VENDOR = 1 << 7,            /* A GPU driver started this process, or an ancestor. */
    SESSION_WAITS_AT_BAD_CALL = 1 << 8, /* For the supervisor to print it. */
    SESSION_CHECK_HEAP = 1 << 9,
    SESSION_GUARD_STARTS = 1 << 10, /* Of blocks, in place of their ends. */
    SESSION_DETAIL = 1 << 16,
    SESSION_TRACE = 1 << 17,
    SESSION_NO_OWNERS = 1 << 19,
    SESSION_OWNERS_AT_END = 1 << 20, /* However large the heap is, and in every forked child. */
    SESSION_OWNERS_AT_PEAK = 1 << 21,
    SESSION_PYTHON_OFF = 1 << 22,
    SESSION_PYTHON_C_FRAMES = 1 << 23,
    SESSION_KEPT = 1 << 24, /* A keeper enforces limits, and wants the ledger too. */
};

/* A part of a longer text. */
struct excerpt {
    const char *start;
    size_t length;
};

/* For the checks of the heap. A negative value asks for the default. */
struct heap_settings {
    int64_t freed_volume;
    int zone_width;
    int new_fill, freed_fill;
};

#define HEAP_SETTINGS_DEFAULT ((struct heap_settings){ -1, -1, -1, -1 })

struct session {
    uint64_t address; /* Names the socket, which every user can see. */
    uint64_t token;   /* Proves to the supervisor that a process is one of the run's. */
    uint32_t user;    /* The supervisor's. */
    uint32_t flags;
    uint64_t opening;         /* Nothing is counted before this time. */
    uint64_t sample_interval; /* The mean number of bytes between samples, or 0 to count everything. */
    uint64_t heap_limit;
    struct heap_settings heap;
    uint64_t file_view;       /* The supervisor's session_file_view. */
    struct excerpt libraries; /* As in LD_PRELOAD. */
    struct excerpt injector;  /* The path of memloupe-inject, if there is one. */
    struct excerpt skip_programs;
    struct excerpt skip_arguments;
    struct excerpt hooks;   /* As given to --hook, with blanks between them. */
    struct excerpt heat;    /* A struct heat_settings, if heat is to be measured. */
    struct excerpt vendors; /* Patterns of the file names of libraries. */
};

static inline uint64_t session_keeper_address(const struct session *session)
{
    return session->address + 1;
}

/* The same for two processes if a path means the same file to both. */
uint64_t session_file_view(void);

size_t session_entry_size(const struct session *session);
/* Writes "MEMLOUPE_SESSION=...". */
void session_write_entry(const struct session *session, char *entry);
/* The session then points into the entry. */
bool session_read_entry(const char *entry, struct session *session);

/* Whether the user wants this command followed. */
bool session_follows(const struct session *session, const char *path, char *const *arguments);
bool session_names_vendor(const struct session *session, const char *file_name);
