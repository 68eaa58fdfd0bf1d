memloupe_layer(base SOURCES error.c map.c memory.c)
