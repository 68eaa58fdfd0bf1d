#include "symbols/perf_map.h"

#include "base/files.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/vector.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { SIZE_LIMIT = 256 << 20 };

struct entry {
    uint64_t start, end;
    uint64_t reach;   /* The highest end so far, in order of start. */
    const char *name; /* A later line's has a higher address. */
};

struct perf_map {
    char *text;
    VECTOR(struct entry) entries;
};

static int compare_entries(const void *first, const void *second)
{
    return compare_numbers(((const struct entry *)first)->start, ((const struct entry *)second)->start);
}

struct perf_map *perf_map_parse(char *text)
{
    struct perf_map *map = xcalloc(1, sizeof *map);
    map->text = text;
    for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
        uint64_t start = strtoull(line, &line, 16);
        uint64_t size = strtoull(line, &line, 16);
        if (size && *line == ' ' && line[1])
            VECTOR_PUSH(&map->entries,
                        (struct entry){ .start = start, .end = start + size, .name = line + 1 });
    }
    VECTOR_SORT(&map->entries, compare_entries);
    uint64_t reach = 0;
    VECTOR_EACH (entry, &map->entries)
        entry->reach = reach = entry->end > reach ? entry->end : reach;
    return map;
}

struct perf_map *perf_map_open(int pid, uint64_t started)
{
    SCOPED(drop_memory) char *path = xasprintf("/tmp/perf-%d.map", pid);
    SCOPED(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        (status.st_uid && status.st_uid != geteuid()) || status.st_size > SIZE_LIMIT ||
        (uint64_t)status.st_mtime + 1 < started)
        return NULL;
    SCOPED(drop_memory) char *text = xcalloc((size_t)status.st_size + 1, 1);
    return file_read_fully(file, text, (size_t)status.st_size) > 0 ? perf_map_parse(TAKE(text)) : NULL;
}

const char *perf_map_name(const struct perf_map *map, uint64_t address)
{
    size_t low = 0;
    for (size_t high = map ? map->entries.count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (map->entries.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const char *name = NULL;
    while (low && map->entries.items[--low].reach > address)
        if (map->entries.items[low].end > address && (!name || map->entries.items[low].name > name))
            name = map->entries.items[low].name;
    return name;
}

void drop_perf_map(struct perf_map **map)
{
    if (!*map)
        return;
    free((*map)->text);
    free((*map)->entries.items);
    free(*map);
}
