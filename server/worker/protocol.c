#include "worker/protocol.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

struct frame_head {
    uint32_t type, length;
    int64_t value;
};

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/** Moves past the bytes that have been sent. */
static void advance(struct msghdr *frame, size_t count)
{
    for (struct iovec *part = frame->msg_iov; count; part++) {
        size_t step = MIN(count, part->iov_len);
        *part = (struct iovec){ (char *)part->iov_base + step, part->iov_len - step };
        count -= step;
    }
    frame->msg_control = NULL;
    frame->msg_controllen = 0;
}

bool message_send(int socket, struct message message)
{
    struct frame_head head = { message.type, (uint32_t)message.payload.length, message.value };
    struct iovec parts[] = { { &head, sizeof head }, { (void *)message.payload.at, head.length } };
    struct msghdr frame = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };
    union descriptor_space space = { .bytes = { 0 } };
    if (message.type == MESSAGE_INDEX || message.type == MESSAGE_INPUT) {
        space.header.cmsg_len = CMSG_LEN(sizeof(int));
        space.header.cmsg_level = SOL_SOCKET;
        space.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&space.header), &message.fd, sizeof(int));
        frame.msg_control = &space;
        frame.msg_controllen = sizeof space;
    }
    while (parts[0].iov_len || parts[1].iov_len) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &frame, MSG_NOSIGNAL));
        if (sent <= 0)
            return false;
        advance(&frame, (size_t)sent);
    }
    return true;
}

static bool receive_all(int socket, char *bytes, size_t length)
{
    for (ssize_t count; length; bytes += count, length -= (size_t)count)
        if ((count = TEMP_FAILURE_RETRY(recv(socket, bytes, length, MSG_WAITALL))) <= 0)
            return false;
    return true;
}

bool message_receive(int socket, struct sink *buffer, struct message *out)
{
    struct frame_head head = { 0 };
    union descriptor_space space = { .bytes = { 0 } };
    struct msghdr frame = { .msg_iov = &(struct iovec){ &head, sizeof head },
                            .msg_iovlen = 1,
                            .msg_control = &space,
                            .msg_controllen = sizeof space };
    ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &frame, MSG_CMSG_CLOEXEC));
    if (count <= 0 || !receive_all(socket, (char *)&head + count, sizeof head - (size_t)count))
        return false;
    buffer->length = 0;
    if (head.length)
        sink_make_room(buffer, head.length);
    buffer->length = head.length;
    *out = (struct message){ head.type, head.value, sink_contents(buffer), -1 };
    if (CMSG_FIRSTHDR(&frame))
        memcpy(&out->fd, CMSG_DATA(&space.header), sizeof(int));
    return receive_all(socket, buffer->buffer, head.length);
}
