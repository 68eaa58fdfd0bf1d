/* The names that a runtime gives its generated code in /tmp/perf-PID.map: lines of "START SIZE NAME", in hex.
 */
#pragma once

#include <stdint.h>

struct perf_map;

/* NULL unless the file is there, is the user's own or root's, and has changed since `started`, in seconds
 * since 1970: an older one is from another process with that pid. */
struct perf_map *perf_map_open(int pid, uint64_t started);
/* Takes over the text. */
struct perf_map *perf_map_parse(char *text);
/* The latest name for the address, or NULL. `map` may be NULL. */
const char *perf_map_name(const struct perf_map *map, uint64_t address);
/* For SCOPED. */
void drop_perf_map(struct perf_map **map);
