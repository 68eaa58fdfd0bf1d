/* A program for a board with 512 KiB of fast memory, or SCALE times that, whose best use is known: `routes`, the
 * sessions, and the recent part of the history. The frame has more misses, but is prefetched; the frame and
 * `weights` have more accesses. With "phases", it uses only routes and then only the rest. With "where", it
 * prints the file that each object is in. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef SCALE
#define SCALE 1
#endif
#define KIB (1024u * SCALE)
#define KERNEL __attribute__((noinline))

enum { STEPS = 20000, RECENT_FROM = 1024 * KIB / 8, RECENT = 96 * KIB / 8, HISTORY = 2048 * KIB / 8 };

struct session {
    uint64_t id;
    struct session *next;
    char address[40];
    uint64_t packets;
};

uint32_t routes[256 * KIB / 4];
uint16_t weights[256];

static uint32_t mix(uint32_t x)
{
    x = (x ^ x >> 15) * 0x2c1b3c6d;
    return x ^ x >> 13;
}

KERNEL static struct session *open_sessions(uint32_t count)
{
    struct session **all = malloc(count * sizeof *all);
    for (uint32_t i = 0; i < count; i++) {
        struct session *session = calloc(1, sizeof *session);
        uint32_t other = mix(i + 1) % (i + 1);
        all[i] = session;
        all[i] = all[other];
        all[other] = session;
    }
    for (uint32_t i = 0; i < count; i++)
        all[i]->next = all[(i + 1) % count];
    struct session *first = all[0];
    free(all);
    return first;
}

KERNEL uint32_t route(uint32_t key)
{
    for (uint32_t i = 0; i < 2 * STEPS; i++)
        key = mix(key + i + routes[key % (sizeof routes / sizeof *routes)]);
    return key;
}

KERNEL struct session *poll_sessions(struct session *session)
{
    for (uint32_t i = 0; i < STEPS; i++)
        session = session->next;
    return session;
}

KERNEL uint32_t look_back(const uint64_t *history, uint32_t key)
{
    for (uint32_t i = 0; i < STEPS; i++)
        key = mix(key + i + (uint32_t)history[i % 16 ? RECENT_FROM + key % RECENT : key % HISTORY]);
    return key;
}

KERNEL uint32_t filter(const uint32_t *frame, uint32_t count, uint32_t sum)
{
    for (uint32_t i = 0; i < count; i++)
        sum = sum * 31 + frame[i] + weights[sum % 256];
    return sum;
}

static void say_where(const char *name, const void *address)
{
    char line[4096];
    unsigned long start, end;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (sscanf(line, "%lx-%lx", &start, &end) == 2 && (uintptr_t)address - start < end - start)
            printf("%s %s", name, strrchr(line, '/') ? strrchr(line, '/') + 1 : "-\n");
    fclose(maps);
}

int main(int count, char **words)
{
    const char *mode = count > 2 ? words[2] : "";
    uint32_t rounds = count > 1 ? (uint32_t)atoi(words[1]) : 10;
    uint32_t *frame = malloc(384 * KIB);
    uint64_t *history = malloc(HISTORY * sizeof *history);
    struct session *session = open_sessions(128 * KIB / sizeof *session);
    memset(frame, 1, 384 * KIB);
    memset(history, 2, HISTORY * sizeof *history);
    memset(routes, 3, sizeof routes);
    memset(weights, count, sizeof weights);

    uint32_t key = 1;
    for (uint32_t round = 0; round < rounds; round++) {
        if (strcmp(mode, "phases") != 0 || round < rounds / 2)
            key = route(key);
        if (strcmp(mode, "phases") != 0 || round >= rounds / 2) {
            session = poll_sessions(session);
            key = look_back(history, key);
        }
        for (uint32_t pass = 0; pass < 4; pass++)
            key = filter(frame + (4 * round + pass) % SCALE * (384 * 1024 / 4), 384 * 1024 / 4, key);
    }
    printf("%u\n", key);
    if (strcmp(mode, "where") == 0) {
        say_where("routes", &routes[sizeof routes / sizeof *routes / 2]);
        say_where("weights", weights);
        say_where("session", session);
        say_where("recent", &history[RECENT_FROM + RECENT / 2]);
        say_where("old", &history[HISTORY - 1]);
        say_where("frame", frame);
    }
    return 0;
}
