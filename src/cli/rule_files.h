/* Reads the suppression and baseline files that the user named, and writes baselines. */
#pragma once

#include "cli/options.h"

/* Also reads the file that LSAN_OPTIONS names. If `keeper` is not NULL, it stores the files. */
struct error *rule_files_load(const struct rule_options *options, struct rules *rules,
                              struct recording *keeper);
/* Adds the leaks of these kinds to a baseline file, which other processes may be adding to as well. */
struct error *baseline_file_extend(const char *path, struct recording *recording,
                                   const struct leak_list *leaks, unsigned kinds);
/* Does what --write-baseline asks, if anything, for the lost blocks of a scan, or of every process for 0. */
struct error *baseline_file_write(const struct rule_options *options, struct recording *recording,
                                  struct filter *filter, struct rules *rules, uint32_t scan);
