#include "session/link.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static void link_send(int link, struct message message, const void *payload)
{
    if (fd_write_all(link, &message, sizeof message))
        fd_write_all(link, payload, message.length);
}

void link_send_status(int link, enum message_kind kind, const struct recording_status *status)
{
    link_send(link, (struct message){ kind, 0, sizeof *status }, status);
}

void link_send_text(int link, enum message_kind kind, int detail, const char *text)
{
    link_send(link, (struct message){ kind, detail, strlen(text) + 1 }, text);
}

static struct error *drain_to_link(void *context, struct slice bytes, bool flush)
{
    enum message_kind kind = flush ? MESSAGE_FLUSH : MESSAGE_BYTES;
    link_send((int)(intptr_t)context, (struct message){ kind, 0, bytes.length }, bytes.at);
    return NULL;
}

struct sink link_sink(int link)
{
    return sink_to_callback(drain_to_link, (void *)(intptr_t)link);
}

static bool read_exactly(int link, void *bytes, size_t length)
{
    for (char *next = bytes; length;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(link, next, length));
        if (got <= 0)
            return false;
        next += got;
        length -= (size_t)got;
    }
    return true;
}

bool link_receive(int link, struct message *message, void **payload)
{
    if (!read_exactly(link, message, sizeof *message))
        return false;
    *payload = mem_alloc(message->length + 1, 1);
    return read_exactly(link, *payload, message->length);
}
