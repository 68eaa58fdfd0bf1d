/* The beginning and the end of a process in the recording, and the callbacks that go with them. */
#pragma once

#include "supervisor/image/image.h"

/* `parent` forked, spawned or exec'd it, and may be NULL. */
void lifetime_begin(struct process_image *image, struct process_image *parent);

/* Answers the process's questions up to this one, which are about its leak checks and bad calls. */
void lifetime_answer(struct process_image *image, uint32_t question);

/* The ledger has been read. How it ended is taken from the wait status, else from the ledger, else from
 * `ending`. */
void lifetime_end(struct process_image *image, enum process_ending ending, const int *wait_status,
                  uint64_t now);

/* Records a program that ran without the runtime, and why. */
void lifetime_record_untracked(struct run *run, uint32_t id, const struct process_image *parent,
                               const struct announcement *program, enum process_ending ending,
                               const int *wait_status, uint64_t now);
/* The same for a child whose pid we do not know. The notice goes to its parent. */
void lifetime_note_untracked_child(struct process_image *parent, const struct announcement *program);
