/* Serves what a running program asks for: a leak check, a message in the log, the number of its errors. */
#pragma once

#include "supervisor/image/image.h"

bool client_requests_read(struct process_image *image, const void *bytes, size_t size);
/* For a process that waits. Returns the answer, or `otherwise` if it has asked for none of those. */
int client_requests_answer(struct process_image *image, int otherwise);
