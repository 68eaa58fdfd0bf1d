/* The supervisor's socket. Its abstract name can be reached after a chroot or a change of user, but only from
 * one network namespace. For the others it has a twin in the file system.
 * Every function returns -1 or false with errno set, and none allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

enum { CHANNEL_DESCRIPTOR_LIMIT = 2 };

enum channel_place { CHANNEL_ABSTRACT, CHANNEL_IN_TMP, CHANNEL_IN_SHM, CHANNEL_PLACE_COUNT };

int channel_listen(uint64_t address, enum channel_place place);
/* Removes the file that channel_listen made. */
void channel_unlink(uint64_t address, enum channel_place place);
/* Tries each place. The error is that of the abstract name. */
int channel_connect(uint64_t address);
/* Older versions of gVisor answer with the caller's own identity. */
bool channel_peer(int channel, struct ucred *peer);
/* Once both ends have called this, each message brings its sender's identity, in gVisor too. */
void channel_pass_identity(int channel);

bool channel_send(int channel, const void *message, size_t size, const int *descriptors, size_t count);
/* Descriptors that did not come are -1. `sender`, which may be NULL, changes only if an identity came. */
bool channel_receive(int channel, void *message, size_t size, int descriptors[CHANNEL_DESCRIPTOR_LIMIT],
                     struct ucred *sender);
