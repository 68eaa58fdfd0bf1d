/* Finds, opens and saves the files of recordings. */
#pragma once

#include "cli/options.h"

struct output_file;

/* A copy of `given`, or, if that is NULL, the name of the newest recording in the current folder. */
struct error *recording_path(const char *given, char **path);
/* "PROGRAM.MIDDLE.mlp", in plain characters. The caller frees it. */
char *recording_default_name(const char *program, const char *middle);
bool file_is_program(const char *path);
struct error *recording_prepare_output(const char *path, struct output_file **out);
/* A partial recording is on disk. Sets `clause` to say so, for the message of any later failure. */
void recording_note_draft(char **clause, const char *path, uint64_t time);
void drop_draft_note(char **clause);
/* Whether the file is not to be saved, since the program never began and an older one is there. Says so. */
bool recording_spares_older(struct recording *recording, const struct output_file *file, const char *path);
struct error *recording_save(struct recording *recording, struct output_file *file, const char *path);

/* What a command does with a view of a recording. */
typedef struct error *view_action(struct view *view, const struct options *options);

/* Loads the rules, makes a view on standard output, and returns the command's exit status. */
int view_recording(struct recording *recording, const struct options *options, view_action *action);
/* The same for a file; NULL is the newest. */
int view_file(const char *given, const struct options *options, view_action *action);
/* For a command whose only operand is the file. */
int view_operand(const struct options *options, view_action *action);
