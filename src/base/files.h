/* Whole reads and writes, and output files that appear complete or not at all. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct error;

/* An error that is only strerror(number), for a caller that adds the context. */
__attribute__((returns_nonnull)) struct error *file_error(int number);

/* Fewer than `size` bytes only at the end of the file; -1 and errno on failure. */
ssize_t file_read_fully(int descriptor, void *bytes, size_t size);
/* 0, or an errno. */
int file_write_fully(int descriptor, const void *bytes, size_t size);
/* Appends the whole of one file, or the rest of a pipe, to another. 0, or an errno. */
int file_copy(int from, int to);
/* Whether both paths lead to one file. */
bool file_is_same(const char *first, const char *second);
/* The folder that a path is in, which the caller frees. */
char *file_folder(const char *path);
/* An empty file without a name in the folder, or if that is NULL or refuses, among the temporary files. -1
 * and errno on failure. */
int file_open_scratch(const char *folder);
/* The rest of a text file, which the caller frees. The error does not name the file. */
struct error *file_read_text(int descriptor, char **text);
struct error *file_load_text(const char *path, char **text);

/* A regular file is written under another name and renamed; a symbolic link leads to the file that is
 * replaced. A device or a pipe is written in place. Errors do not name the file. */
struct output_file;

/* Checks that the file can be written, and leaves nothing on disk. */
struct error *output_file_prepare(const char *path, struct output_file **out);
/* Only its owner will be able to read it, whatever the umask and the file that it replaces. */
void output_file_make_private(struct output_file *file);
/* After a failure, an earlier file of that name is as it was. */
struct error *output_file_save(struct output_file *file,
                               struct error *(*write_contents)(void *context, int descriptor), void *context);
/* Saves by giving a scratch file the name, with no copy. False if that cannot be, as on another file system.
 */
bool output_file_adopt(struct output_file *file, int scratch);
/* After following links. */
const char *output_file_path(const struct output_file *file);
/* False for a device or a pipe, which can be written only once. */
bool output_file_is_replaced(const struct output_file *file);
/* Says that what is on disk is only our own draft, which later saves need not guard against a power cut. */
void output_file_note_draft(struct output_file *file);
/* Removes what a process that was killed while saving has left. */
void output_file_clear_after(const struct output_file *file, int pid);
void drop_output_file(struct output_file **file);
