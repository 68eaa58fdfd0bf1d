/* Recordings made up by tests, with one process whose id, thread and final scan are all 1. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/scoped.h"
#include "base/text.h"
#include "base/vector.h"
#include "recording/reader.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { PROGRAM = 1, LIBC, LIBZ, MADE_PID = 4711 };

#define SECOND UINT64_C(1000000000)

/* Works with SCOPED(drop_made). */
struct made {
    struct recording *recording;
    struct map frames;
};

/* A function and its place. A frame of module 0 is an allocator; `symbol` defaults to `function`. */
struct made_frame {
    const char *function;
    uint32_t module;
    const char *file;
    uint32_t line;
    const char *symbol, *aliases;
};

static inline struct process_record made_process(void)
{
    return (struct process_record){ .id = 1,
                                    .tracked = true,
                                    .pid = MADE_PID,
                                    .program = "/home/app",
                                    .ending = ENDING_EXIT,
                                    .ended = 10 * SECOND,
                                    .scan = 1 };
}

static inline struct made make_recording(void)
{
    struct made made = { .recording = recording_create((char *[]){ "app", "two words", NULL }) };
    const struct module_record modules[] = {
        { PROGRAM, "/home/app", "aa", true, MODULE_SOURCE_LINES, LANGUAGE_NATIVE },
        { LIBC, "/usr/lib/libc.so.6", "bb", false, MODULE_EXPORTED_NAMES, LANGUAGE_NATIVE },
        { LIBZ, "/usr/lib/libz.so.1", "cc", false, MODULE_EXPORTED_NAMES, LANGUAGE_NATIVE },
    };
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        RECORDING_ADD(made.recording, &modules[i]);
    struct process_record process = made_process();
    RECORDING_ADD(made.recording, &process);
    RECORDING_ADD(made.recording, &(struct scan_record){ .id = 1, .process = 1 });
    return made;
}

static inline uint32_t make_frame(struct made *made, const struct made_frame *frame)
{
    uint64_t key =
        hash_text(hash_text(hash_step(frame->module, frame->line), frame->function), frame->symbol);
    uint64_t *slot = map_slot(&made->frames, key);
    if (*slot)
        return (uint32_t)*slot;
    uint32_t id = *slot = made->frames.count;
    RECORDING_ADD(made->recording,
                  &(struct frame_record){ id, frame->module, 16 * id, 16 * id, !frame->module, false });
    if (frame->function)
        RECORDING_ADD(made->recording,
                      &(struct location_record){ id, 0, frame->function,
                                                 frame->symbol ? frame->symbol : frame->function,
                                                 frame->aliases, frame->file, frame->line, false });
    return id;
}

static inline uint32_t make_stack(struct made *made, const struct made_frame *frames, size_t count)
{
    uint32_t ids[32];
    assert_true(count <= COUNT_OF(ids));
    for (size_t i = 0; i < count; i++)
        ids[i] = make_frame(made, &frames[i]);
    return recording_add_stack(made->recording,
                               &(struct stack_record){ .frames = ids, .frame_count = count });
}

#define STACK(made, ...)                                   \
    make_stack(made, (struct made_frame[]){ __VA_ARGS__ }, \
               sizeof((struct made_frame[]){ __VA_ARGS__ }) / sizeof(struct made_frame))
/* clang-format off */
#define ALLOCATOR(name) { .function = name }
#define OWN(name, at) { .function = name, .module = PROGRAM, .file = "/home/app.c", .line = at }
#define IN(where, name) { .function = name, .module = where }
/* clang-format on */

static inline void make_leak(struct made *made, uint32_t stack, enum leak_kind kind, uint64_t bytes,
                             uint32_t holder)
{
    RECORDING_ADD(made->recording, &(struct leak_record){ .scan = 1,
                                                          .thread = 1,
                                                          .stack = stack,
                                                          .kind = kind,
                                                          .bytes = bytes,
                                                          .blocks = 1,
                                                          .holder = holder });
}

static inline void drop_made(struct made *made)
{
    recording_close(made->recording);
    map_clear(&made->frames);
}

#define assert_contains(text, part)                                        \
    do {                                                                   \
        if (!strstr(text, part))                                           \
            fail_msg("\"%s\" is not in:\n%s", part, (const char *)(text)); \
    } while (0)

static inline void assert_fails_with(struct error *error, const char *part)
{
    assert_contains(error ? error_message(error) : "(no error)", part);
    error_free(error);
}
