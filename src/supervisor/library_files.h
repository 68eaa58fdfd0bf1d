/* Holds the files of loaded libraries that a path may no longer lead to: deleted ones, memory files, and
 * those of other mount namespaces. Each process sends them as it loads them, and one is wanted only when a
 * stack first passes through it. */
#pragma once

#include <stdint.h>

struct delivery;
struct process_image;
struct listener;

struct library_files *library_files_new(void);
void library_files_free(struct library_files *files);

/* Where to look for files that are on their way. */
void library_files_expect_from(struct library_files *files, struct listener *listener);
/* Keeps the descriptor that came with a MESSAGE_LIBRARY. */
void library_files_take(struct library_files *files, struct delivery *delivery);
/* The descriptor for the module record that was just read from the image, or -1. It is only lent. */
int library_files_find(struct library_files *files, const struct process_image *image, uint64_t bias,
                       const char *path);
/* For an image that has ended. What its forked children may still need stays while there is room. */
void library_files_release(struct library_files *files, const struct process_image *image);
