/* The watcher's side of live.h. */
#include "base/error.h"
#include "base/scoped.h"
#include "launch/channel.h"
#include "supervisor/control.h"
#include "supervisor/live/frame_file.h"
#include "supervisor/proc.h"

struct error *live_find(int pid, struct live_source *source)
{
    source->pid = pid;
    return control_find_supervisor(pid, &source->address);
}

struct error *live_ask(const struct live_source *source, uint64_t line, int *channel)
{
    struct message message = { .type = MESSAGE_WATCH, .pid = source->pid, .line = line };
    return control_send(source->address, &message, channel);
}

struct error *live_receive(const struct live_source *source, int channel, struct live_frame *frame)
{
    SCOPED(close_descriptor) int file = -1;
    struct error *error = control_receive(channel, "watch", source->pid, &(struct scan_reply){ 0 }, &file);
    if (!error && !frame_file_read(file, frame))
        return error_new("process %d is recorded by another version of memloupe", source->pid);
    return error;
}

enum live_state live_state_of(int pid)
{
    return !proc_is_alive(pid) ? LIVE_ENDED : proc_is_stopped(pid) ? LIVE_STOPPED : LIVE_RUNNING;
}
