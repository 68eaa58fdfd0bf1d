/* Builds a recording, which can be read at any time, and saves it.
 * The first failure sticks: later additions do nothing, and recording_error() reports it. */
#pragma once

#include "recording/table_list.h"

struct error;
struct recording;

__attribute__((returns_nonnull)) struct recording *recording_create(char *const *command);
void recording_close(struct recording *recording);
/* For SCOPED. */
void drop_recording(struct recording **recording);
/* NULL, or a new error that describes the first failure. */
struct error *recording_error(struct recording *recording);
bool recording_failed(const struct recording *recording);

/* Takes a pointer to any record but a stack. One that has an id replaces an earlier one with the same id, and
 * a frame's innermost location replaces all its locations. */
#define RECORDING_ADD(recording, ...) recording_add(recording, TABLE_OF(__VA_ARGS__), __VA_ARGS__)

void recording_add(struct recording *recording, enum table_id table, const void *record);
/* Returns its id. They count up from 1. */
uint32_t recording_add_stack(struct recording *recording, const struct stack_record *stack);

/* Removes a running process's sites, samples, bad calls and notices, so that newer ones can be added. */
void recording_forget_figures(struct recording *recording, uint32_t process);

/* Once enough has gathered, moves what describes processes out of memory, into a scratch file that has no
 * name. It can still be read, but pointers to such records are no longer valid. No cursor may be open. */
void recording_put_away(struct recording *recording);
/* Makes the scratch file now, while nobody waits, and beside the file that it is to become. Otherwise it is
 * made among the temporary files, when it is needed. */
void recording_start_scratch_beside(struct recording *recording, const char *path);
/* While it is held, the scratch file does not change, so that a forked copy of this process can read it. */
void recording_hold(struct recording *recording, bool is_held);
/* For such a copy: takes this empty file as its scratch file, and leaves the other alone. */
struct error *recording_move_to(struct recording *recording, int descriptor);

/* If there is a scratch file, makes it a complete recording, which never changes again, and lends its
 * descriptor. Otherwise -1. Additions may follow. */
int recording_complete_scratch(struct recording *recording);
/* Writes the recording as it stands, as a complete file. Additions may follow. */
struct error *recording_write(struct recording *recording, int descriptor);
