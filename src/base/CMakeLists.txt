memloupe_layer(base SOURCES arena.c error.c map.c memory.c files.c lines.c printable.c text.c)
