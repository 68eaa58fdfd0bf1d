/* Serves `memloupe ctl`: passes an order on to a running process, or has it scan itself and sends back the
 * recording as it then stands. */
#pragma once

#include "ledger/message.h"
#include "supervisor/tree.h"

struct scan_request {
    int channel;
    int pid;
    struct process_image *image;
    uint32_t number;
    uint32_t scan_before;
    uint64_t deadline; /* For the process to begin. */
};

struct control {
    VECTOR(struct scan_request) requests;
};

/* Takes over the channel. */
void control_add_request(struct control *control, struct tree *tree, int channel,
                         const struct message *message);
/* Call every few milliseconds while there are requests. */
void control_advance(struct control *control, struct tree *tree);
void control_close(struct control *control);
