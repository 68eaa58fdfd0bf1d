/* What stands between memloupe and a process in a container or a sandbox. */
#pragma once

#include "launch/session.h"
#include "supervisor/listener.h"
#include "supervisor/tracee/tracee.h"

/* Lets the process reach the listener from its own namespaces, and tells the session how we look from there.
 */
struct error *confinement_reach_in(const struct tracee *tracee, struct listener *listener,
                                   struct session *session);
/* For a paused tracee: fails if its seccomp filters would kill it for what the runtime does. */
struct error *confinement_check_filters(const struct tracee *tracee);
