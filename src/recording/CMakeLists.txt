find_package(SQLite3 3.31 REQUIRED)

memloupe_layer(recording
    SOURCES migrations.c open.c packing.c query.c reader.c schema.c stacks.c store.c tables.c writer.c
    USES base SQLite::SQLite3)
