#include "symbols/cache.h"

#include "base/map.h"
#include "base/scoped.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

/* A file is a header, entries in order of address, and their answers. It is replaced, never changed.
 * Each entry has its own checksum, so that a run reads only the few that it needs. */

#define SUFFIX ".names"

enum {
    FORMAT_VERSION = 9, /* Raise it whenever the same address would get a different answer. */
    LARGEST_FILE = 16 << 20,
    LARGEST_FOLDER = 64 << 20,
};

struct header {
    uint64_t key;
    uint64_t entry_count;
};

struct entry {
    uint64_t address;
    uint64_t position; /* From the end of the entries. */
    uint32_t size;
    uint32_t checksum;
};

struct stored {
    struct mapping mapping;
    const struct entry *entries;
    size_t entry_count;
    const unsigned char *answers;
    size_t answers_size;
};

struct cache {
    char *folder;
    char *path;
    uint64_t key;
    struct stored stored;
    VECTOR(struct entry) new_entries;
    byte_list new_answers;
    struct map is_new; /* By address. */
};

static char *cache_folder(void)
{
    const char *chosen = getenv("MEMLOUPE_CACHE_DIR");
    if (chosen)
        return *chosen ? xstrdup(chosen) : NULL;
    const char *caches = getenv("XDG_CACHE_HOME");
    if (caches && caches[0] == '/')
        return xasprintf("%s/memloupe", caches);
    const char *home = getenv("HOME");
    return home && home[0] == '/' ? xasprintf("%s/.cache/memloupe", home) : NULL;
}

static void map_stored(struct cache *cache)
{
    struct stored *stored = &cache->stored;
    mapping_close(&stored->mapping);
    stored->entry_count = 0;

    struct header header;
    if (!mapping_from_path(&stored->mapping, cache->path) || stored->mapping.size < sizeof header)
        return;
    memcpy(&header, stored->mapping.bytes, sizeof header);
    size_t size = stored->mapping.size - sizeof header;
    if (header.key != cache->key || header.entry_count > size / sizeof(struct entry))
        return;
    stored->entries = (const void *)(stored->mapping.bytes + sizeof header);
    stored->entry_count = header.entry_count;
    stored->answers = (const void *)(stored->entries + header.entry_count);
    stored->answers_size = size - header.entry_count * sizeof(struct entry);
}

struct cache *cache_open(const char *build_id, uint64_t source)
{
    char *folder = cache_folder();
    if (!folder)
        return NULL;
    struct cache *cache = xcalloc(1, sizeof *cache);
    cache->folder = folder;
    cache->path = xasprintf("%s/%s" SUFFIX, folder, build_id);
    cache->key = hash_text(hash_text(hash_step(source, FORMAT_VERSION), MEMLOUPE_VERSION), build_id);
    map_stored(cache);
    return cache;
}

void cache_close(struct cache *cache)
{
    if (!cache)
        return;
    mapping_close(&cache->stored.mapping);
    free(cache->new_entries.items);
    free(cache->new_answers.items);
    map_clear(&cache->is_new);
    free(cache->path);
    free(cache->folder);
    free(cache);
}

static uint32_t checksum(const struct cache *cache, uint64_t address, const byte_list *answer)
{
    uint32_t seed = (uint32_t)(hash_step(cache->key, address) >> 32);
    return answer->count ? (uint32_t)crc32_z(seed, answer->items, answer->count) : seed;
}

static bool read_answer(const struct cache *cache, struct entry entry, byte_list *answer)
{
    const struct stored *stored = &cache->stored;
    if (entry.position > stored->answers_size || entry.size > stored->answers_size - entry.position)
        return false;
    answer->count = 0;
    bytes_append(answer, stored->answers + entry.position, entry.size);
    return checksum(cache, entry.address, answer) == entry.checksum;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

bool cache_get(const struct cache *cache, uint64_t address, byte_list *answer)
{
    if (cache->stored.entry_count == 0)
        return false;
    const struct entry *entry = bsearch(&(struct entry){ .address = address }, cache->stored.entries,
                                        cache->stored.entry_count, sizeof *entry, compare_entries);
    return entry && read_answer(cache, *entry, answer);
}

void cache_put(struct cache *cache, uint64_t address, const byte_list *answer)
{
    size_t size = cache->new_answers.count + cache->new_entries.count * sizeof(struct entry);
    if (size + answer->count > LARGEST_FILE || map_get(&cache->is_new, address))
        return;
    *map_slot(&cache->is_new, address) = true;
    VECTOR_PUSH(&cache->new_entries,
                (struct entry){ address, cache->new_answers.count, (uint32_t)answer->count,
                                checksum(cache, address, answer) });
    bytes_append(&cache->new_answers, answer->items, answer->count);
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

static bool write_file(const struct cache *cache)
{
    SCOPED(drop_memory) char *temporary = xasprintf("%s/new-XXXXXX" SUFFIX, cache->folder);
    make_folders(temporary);
    int descriptor = mkostemps(temporary, (int)strlen(SUFFIX), O_CLOEXEC);
    if (descriptor < 0)
        return false;

    struct header header = { cache->key, cache->new_entries.count };
    SCOPED(drop_vector) byte_list contents = { 0 };
    bytes_append(&contents, &header, sizeof header);
    bytes_append(&contents, cache->new_entries.items, cache->new_entries.count * sizeof(struct entry));
    bytes_append(&contents, cache->new_answers.items, cache->new_answers.count);
    bool written = write(descriptor, contents.items, contents.count) == (ssize_t)contents.count;
    if (close(descriptor) == 0 && written && rename(temporary, cache->path) == 0)
        return true;
    unlink(temporary);
    return false;
}

struct folder_file {
    char *name;
    time_t used;
    uint64_t size;
};

static int compare_newest_first(const void *left, const void *right)
{
    const struct folder_file *a = left;
    const struct folder_file *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

/* Deletes the files that were used longest ago. The user may have chosen a folder with others in it. */
static void trim_folder(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    SCOPED(drop_vector) VECTOR(struct folder_file) files = { 0 };
    for (struct dirent *found; (found = readdir(folder));) {
        const char *suffix = strrchr(found->d_name, '.');
        struct stat status;
        if (!suffix || strcmp(suffix, SUFFIX) != 0 || fstatat(dirfd(folder), found->d_name, &status, 0) != 0)
            continue;
        time_t used = status.st_atime > status.st_mtime ? status.st_atime : status.st_mtime;
        uint64_t size = (uint64_t)(status.st_size + status.st_blksize);
        VECTOR_PUSH(&files, (struct folder_file){ xstrdup(found->d_name), used, size });
    }
    if (files.count > 0)
        qsort(files.items, files.count, sizeof *files.items, compare_newest_first);

    uint64_t total = 0;
    VECTOR_EACH (file, &files) {
        total += file->size;
        if (total > LARGEST_FOLDER)
            unlinkat(dirfd(folder), file->name, 0);
        free(file->name);
    }
    closedir(folder);
}

void cache_save(struct cache *cache)
{
    if (cache->new_entries.count == 0)
        return;
    /* Two runs that save at the same moment lose one's additions, which the next run makes again. */
    map_stored(cache);
    SCOPED(drop_vector) byte_list answer = { 0 };
    for (size_t i = 0; i < cache->stored.entry_count; i++)
        if (read_answer(cache, cache->stored.entries[i], &answer))
            cache_put(cache, cache->stored.entries[i].address, &answer);
    qsort(cache->new_entries.items, cache->new_entries.count, sizeof(struct entry), compare_entries);
    if (write_file(cache))
        trim_folder(cache->folder);
}
