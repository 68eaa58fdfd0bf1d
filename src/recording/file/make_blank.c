/* `make_blank FILE.c` writes the definitions that blank.h declares. It runs during the build. */
#include "base/scoped.h"
#include "recording/file/schema.h"

#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>

static bool write_array(const char *path, const unsigned char *bytes, size_t size)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    fputs("#include <stddef.h>\nconst unsigned char blank_database[] = {", file);
    for (size_t i = 0; i < size; i++)
        fprintf(file, i % 32 ? "%u," : "\n%u,", bytes[i]);
    fputs("};\nconst size_t blank_database_size = sizeof blank_database;\n", file);
    bool has_failed = ferror(file);
    return fclose(file) == 0 && !has_failed;
}

int main(int count, char **arguments)
{
    if (count != 2) {
        fputs("Usage: make_blank FILE.c\n", stderr);
        return 2;
    }
    SCOPED(drop_memory) char *sql = schema_sql();
    sqlite3 *database = NULL;
    unsigned char *image = NULL;
    sqlite3_int64 size = 0;
    if (sqlite3_open(":memory:", &database) == SQLITE_OK &&
        sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK)
        image = sqlite3_serialize(database, "main", &size, 0);
    bool is_written = image && write_array(arguments[1], image, (size_t)size);
    if (!image)
        fprintf(stderr, "make_blank: %s\n", sqlite3_errmsg(database));
    else if (!is_written)
        perror(arguments[1]);
    sqlite3_free(image);
    sqlite3_close(database);
    return !is_written;
}
