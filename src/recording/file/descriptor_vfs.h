/* Lets SQLite use an open descriptor, whose number stands for the name of the file. SQLite's own layer opens
 * files only by path, and its databases in memory end at 2 GiB. */
#pragma once

/* The name to give to sqlite3_open_v2. The descriptor is not closed with the database. */
const char *descriptor_vfs(void);

/* For sqlite3_file_control: gives an unsigned, the number since it was last asked for. */
enum { TAKE_FAILED_WRITES = 1000 };
