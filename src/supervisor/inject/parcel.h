/* Lays out what an injected runtime is told in one piece of the process's memory: the session, the patch
 * sets, and what it would otherwise get from the loader. */
#pragma once

#include "launch/session.h"
#include "supervisor/inject/host.h"

/* In whole pages. */
uint64_t parcel_size(const struct host *host, const struct session *session);
/* For this address. Fills in the members of `injection` that point into it. */
struct text parcel_pack(const struct host *host, const struct session *session, uint64_t address,
                        struct injection *injection);
