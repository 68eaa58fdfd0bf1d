#include "launch/channel.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"

#include <errno.h>
#include <sys/un.h>

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(CHANNEL_DESCRIPTOR_LIMIT * sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))];
};

/* Returns the size of the name. */
static size_t make_name(struct sockaddr_un *name, uint64_t address, enum channel_place place)
{
    static const char prefixes[CHANNEL_PLACE_COUNT][16] = {
        [CHANNEL_IN_TMP] = "/tmp/.", [CHANNEL_IN_SHM] = "/dev/shm/."
    };
    *name = (struct sockaddr_un){ .sun_family = AF_UNIX };
    char *end = place == CHANNEL_ABSTRACT ? name->sun_path + 1 : text_put(name->sun_path, prefixes[place]);
    end = text_put_number(text_put(end, "memloupe-"), address, 16);
    return offsetof(struct sockaddr_un, sun_path) + (size_t)(end - name->sun_path);
}

/* `call` is SYS_bind or SYS_connect. */
static int open_channel(long call, const struct sockaddr_un *name, size_t size, int flags)
{
    int channel = (int)syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);
    if (channel < 0 || TEMP_FAILURE_RETRY(syscall(call, channel, name, size)) == 0)
        return channel;
    int cause = errno;
    kernel_close(channel);
    errno = cause;
    return -1;
}

int channel_listen(uint64_t address, enum channel_place place)
{
    struct sockaddr_un name;
    int channel = open_channel(SYS_bind, &name, make_name(&name, address, place), SOCK_NONBLOCK);
    /* The program may change its user. Like the abstract name, the file leaves the checks to the token. */
    if (channel >= 0 && place != CHANNEL_ABSTRACT)
        syscall(SYS_fchmodat, AT_FDCWD, name.sun_path, 0666);
    if (channel < 0 || listen(channel, SOMAXCONN) == 0)
        return channel;
    kernel_close(channel);
    channel_unlink(address, place);
    return -1;
}

void channel_unlink(uint64_t address, enum channel_place place)
{
    struct sockaddr_un name;
    make_name(&name, address, place);
    if (place != CHANNEL_ABSTRACT)
        syscall(SYS_unlinkat, AT_FDCWD, name.sun_path, 0);
}

int channel_connect(uint64_t address)
{
    int cause = 0;
    for (enum channel_place place = 0; place < CHANNEL_PLACE_COUNT; place++) {
        struct sockaddr_un name;
        int channel = open_channel(SYS_connect, &name, make_name(&name, address, place), 0);
        if (channel >= 0)
            return channel;
        cause = cause ? cause : errno;
    }
    errno = cause;
    return -1;
}

void channel_pass_identity(int channel)
{
    syscall(SYS_setsockopt, channel, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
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

static void take_attachment(const struct cmsghdr *attachment, int descriptors[CHANNEL_DESCRIPTOR_LIMIT],
                            struct ucred *sender)
{
    const char *data = (const char *)attachment + CMSG_LEN(0);
    size_t size = attachment->cmsg_len - CMSG_LEN(0);
    if (attachment->cmsg_type == SCM_CREDENTIALS && sender && size == sizeof *sender)
        memcpy(sender, data, size);
    for (size_t i = 0; attachment->cmsg_type == SCM_RIGHTS && i < size / sizeof(int); i++) {
        int descriptor;
        memcpy(&descriptor, data + i * sizeof(int), sizeof(int));
        if (i < CHANNEL_DESCRIPTOR_LIMIT)
            descriptors[i] = descriptor;
        else
            kernel_close(descriptor);
    }
}

bool channel_receive(int channel, void *message, size_t size, int descriptors[CHANNEL_DESCRIPTOR_LIMIT],
                     struct ucred *sender)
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
    for (struct cmsghdr *next = CMSG_FIRSTHDR(&envelope); next; next = CMSG_NXTHDR(&envelope, next))
        take_attachment(next, descriptors, sender);
    errno = ECONNRESET;
    return received == (long)size;
}
