/* The file of `run --result`. */
#pragma once

struct error;
struct output_file;
struct recording;

struct error *result_file_prepare(const char *path, struct output_file **out);
/* Writes nothing if the run could not be measured. */
struct error *result_file_save(struct output_file *file, const char *path, struct recording *recording,
                               int wait_status);
