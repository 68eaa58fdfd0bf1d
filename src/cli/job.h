/* A run that mpirun or srun has started, as one rank of a job. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct recording;

/* False outside a job of several ranks. */
bool job_rank(uint32_t *rank);
/* An output's name for this rank: "%r" becomes its number; without that, ".rankN" goes before the suffix.
 * Devices and pipes keep their names. The caller frees it. */
char *job_path(const char *path);
/* Gives every process of the recording the rank. */
void job_note_rank(struct recording *recording);
