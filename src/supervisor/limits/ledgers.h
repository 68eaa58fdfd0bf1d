/* The keeper's view of the members' ledgers: what memloupe itself uses in each, which is not the program's.
 * A program can overwrite these figures, so each is bounded by the kernel's. */
#pragma once

#include "supervisor/limits/members.h"

struct listener;

/* Gives the ledgers that have come to their members. */
void ledgers_receive(struct listener *inbox, struct members *members);
/* Keeps its final figures. */
void ledgers_release(struct members *members, struct member *member);

/* Whether the program's part is over, and only its last scan is left. */
bool member_is_ending(const struct member *member);
bool member_is_scanning(const struct member *member);
uint64_t member_scan_time(const struct member *member);
uint64_t member_own_memory(const struct member *member);
