/* The supervisor's socket. It has an abstract name, so it leaves no file and can be reached after a chroot
 * or a change of user. Every function returns -1 or false with errno set, and none allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

enum { CHANNEL_DESCRIPTOR_LIMIT = 2 };

int channel_listen(uint64_t address);
int channel_connect(uint64_t address);
bool channel_peer(int channel, struct ucred *peer);

bool channel_send(int channel, const void *message, size_t size, const int *descriptors, size_t count);
/* Descriptors that did not come are -1. */
bool channel_receive(int channel, void *message, size_t size, int descriptors[CHANNEL_DESCRIPTOR_LIMIT]);
