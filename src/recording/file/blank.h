/* A database that has the whole schema and no records, from which each new recording starts.
 *
 * Creating the tables and views takes SQLite 5 ms, which would nearly double a short run. So make_blank.c
 * does it once, during the build. A cross-build cannot run that program, and leaves the size at 0. */
#pragma once

#include <stddef.h>

extern const unsigned char blank_database[];
extern const size_t blank_database_size;
