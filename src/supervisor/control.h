/* Serves `memloupe ctl`: passes an order on to a running process, or has it scan itself and sends back the
 * recording as it then stands. The requests of `memloupe watch` come the same way. */
#pragma once

#include "ledger/message.h"
#include "supervisor/live/watched.h"
#include "supervisor/tree.h"

struct scan_request {
    int channel; /* -1 for a last scan. */
    int pid;
    struct process_image *image;
    uint32_t number;
    uint32_t scan_before;
    uint64_t deadline; /* For the process to begin. */
};

struct control {
    VECTOR(struct scan_request) requests;
    struct watched_list watched;
};

/* Takes over the channel. */
void control_add_request(struct control *control, struct tree *tree, int channel,
                         const struct message *message);
/* For a process that is about to be let go: the scan counts as the one at its end. */
void control_request_last_scan(struct control *control, struct tree *tree,
                               const struct tree_process *process);
/* Call every few milliseconds while there are requests. */
void control_advance(struct control *control, struct tree *tree);
void control_close(struct control *control);

/* The asking side, in steps. `verb` says in an error what could not be done to the process. */
struct error *control_find_supervisor(int pid, uint64_t *address);
struct error *control_send(uint64_t address, const struct message *message, int *channel);
struct error *control_receive(int channel, const char *verb, int pid, struct scan_reply *reply,
                              int *descriptor);
