/* Builds a recording in memory, where it can be read at any time, and saves it in one step.
 * The first failure sticks: later additions do nothing, and recording_error() reports it. */
#pragma once

#include "recording/records.h"

struct error;
struct recording;

struct error *recording_create(char *const *command, struct recording **out);
void recording_close(struct recording *recording);
/* For SCOPED. */
void drop_recording(struct recording **recording);
/* NULL, or a new error that describes the first failure. */
struct error *recording_error(struct recording *recording);
bool recording_failed(const struct recording *recording);

/* These three replace an earlier record with the same id. */
void recording_put_module(struct recording *recording, const struct module_record *module);
void recording_put_process(struct recording *recording, const struct process_record *process);
void recording_put_thread(struct recording *recording, const struct thread_record *thread);

void recording_add_frame(struct recording *recording, const struct frame_record *frame);
void recording_add_location(struct recording *recording, const struct location_record *location);
void recording_add_stack(struct recording *recording, const struct stack_record *stack);
void recording_add_site(struct recording *recording, const struct site_record *site);
void recording_add_scan(struct recording *recording, const struct scan_record *scan);
void recording_add_leak(struct recording *recording, const struct leak_record *leak);
void recording_add_bad_call(struct recording *recording, const struct bad_call_record *call);
void recording_add_sample(struct recording *recording, const struct sample_record *sample);
void recording_add_sample_site(struct recording *recording, const struct sample_site_record *site);
void recording_add_descriptor(struct recording *recording, const struct descriptor_record *descriptor);
void recording_add_notice(struct recording *recording, const struct notice_record *notice);
void recording_add_program_suppressions(struct recording *recording,
                                        const struct program_suppressions_record *suppressions);
void recording_add_rules(struct recording *recording, const struct rules_record *rules);

/* Removes a frame's locations, so that better ones can be added. */
void recording_forget_locations(struct recording *recording, uint32_t frame);
/* Removes a running process's sites, samples, bad calls and notices, so that newer ones can be added. */
void recording_forget_figures(struct recording *recording, uint32_t process);

/* Writes the recording as it stands, as a complete file. Additions may follow. */
struct error *recording_write(struct recording *recording, int descriptor);
