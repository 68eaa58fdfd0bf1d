/* Each program here is a set of scenarios, and plays those that its arguments name. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, unused))
#define KEEP_AND_CLEAR KEEP
#else
#define KEEP __attribute__((noipa, unused))
#define KEEP_AND_CLEAR KEEP __attribute__((zero_call_used_regs("all")))
#endif

#define CHECK(condition)                                                                  \
    do {                                                                                  \
        if (!(condition)) {                                                               \
            fprintf(stderr, "line %d: %s: %s\n", __LINE__, #condition, strerror(errno)); \
            _exit(99);                                                                    \
        }                                                                                 \
    } while (0)

static __thread void *volatile sink;

/* Takes stale pointers out of the registers and the unused stack. */
KEEP_AND_CLEAR static void scrub(void)
{
    volatile long pad[2048];
    for (int i = 0; i < 2048; i++)
        pad[i] = 0;
}

KEEP static void drop_block(size_t size)
{
    sink = malloc(size);
    memset(sink, 'x', size);
    sink = NULL;
}

KEEP static void lose(size_t size)
{
    drop_block(size);
    scrub();
}

KEEP static void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

KEEP static int status_of(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

static struct scenario {
    const char *name;
    void (*play)(void);
} scenarios[64];
static int scenario_count;
static char *program_path;

#define SCENARIO(function)                                      \
    KEEP static void function(void);                            \
    __attribute__((constructor)) static void list_##function(void) \
    {                                                           \
        scenarios[scenario_count].name = #function;             \
        scenarios[scenario_count++].play = function;            \
    }                                                           \
    static void function(void)

static inline __attribute__((always_inline)) int play(char **arguments)
{
    for (program_path = *arguments++; *arguments; arguments++) {
        int index = 0;
        while (index < scenario_count && strcmp(scenarios[index].name, *arguments) != 0)
            index++;
        CHECK(index < scenario_count);
        scenarios[index].play();
    }
    return 0;
}

#define MAIN                               \
    int main(int count, char **arguments) \
    {                                      \
        (void)count;                       \
        return play(arguments);            \
    }
