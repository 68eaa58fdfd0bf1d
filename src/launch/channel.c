#include "launch/channel.h"

#include "launch/kernel.h"
#include "launch/text.h"

#include <errno.h>
#include <sys/un.h>

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(CHANNEL_DESCRIPTOR_LIMIT * sizeof(int))];
};

/* `call` is SYS_bind or SYS_connect. */
static int open_channel(long call, uint64_t address, int flags)
{
    struct sockaddr_un name = { .sun_family = AF_UNIX };
    char *end = text_put_number(text_put(name.sun_path + 1, "memloupe-"), address, 16);
    size_t size = offsetof(struct sockaddr_un, sun_path) + (size_t)(end - name.sun_path);
    int channel = (int)syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);
    if (channel < 0 || TEMP_FAILURE_RETRY(syscall(call, channel, &name, size)) == 0)
        return channel;
    int cause = errno;
    kernel_close(channel);
    errno = cause;
    return -1;
}

int channel_listen(uint64_t address)
{
    int channel = open_channel(SYS_bind, address, SOCK_NONBLOCK);
    if (channel < 0 || listen(channel, SOMAXCONN) == 0)
        return channel;
    kernel_close(channel);
    return -1;
}

int channel_connect(uint64_t address)
{
    return open_channel(SYS_connect, address, 0);
}

bool channel_peer(int channel, struct ucred *peer)
{
    socklen_t size = sizeof *peer;
    return syscall(SYS_getsockopt, channel, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}

bool channel_send(int channel, const void *message, size_t size, const int *descriptors, size_t count)
{
    struct iovec data = { (void *)message, size };
    struct msghdr envelope = { .msg_iov = &data, .msg_iovlen = 1 };
    union descriptor_space space = { .bytes = { 0 } };
    if (count) {
        space.header.cmsg_level = SOL_SOCKET;
        space.header.cmsg_type = SCM_RIGHTS;
        space.header.cmsg_len = CMSG_LEN(count * sizeof(int));
        memcpy(space.bytes + CMSG_LEN(0), descriptors, count * sizeof(int));
        envelope.msg_control = &space;
        envelope.msg_controllen = CMSG_SPACE(count * sizeof(int));
    }
    return TEMP_FAILURE_RETRY(syscall(SYS_sendmsg, channel, &envelope, MSG_NOSIGNAL)) == (long)size;
}

bool channel_receive(int channel, void *message, size_t size, int descriptors[CHANNEL_DESCRIPTOR_LIMIT])
{
    struct iovec data = { message, size };
    union descriptor_space space = { .bytes = { 0 } };
    struct msghdr envelope = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &space, .msg_controllen = sizeof space
    };
    for (size_t i = 0; i < CHANNEL_DESCRIPTOR_LIMIT; i++)
        descriptors[i] = -1;
    long received = TEMP_FAILURE_RETRY(syscall(SYS_recvmsg, channel, &envelope, MSG_CMSG_CLOEXEC));
    if (received < 0)
        return false;
    if (envelope.msg_controllen && space.header.cmsg_type == SCM_RIGHTS)
        memcpy(descriptors, space.bytes + CMSG_LEN(0), space.header.cmsg_len - CMSG_LEN(0));
    errno = ECONNRESET;
    return received == (long)size;
}
