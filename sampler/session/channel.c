#include "session/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static void channel_send(int channel, struct message message, const void *payload)
{
    if (fd_write_all(channel, &message, sizeof message))
        fd_write_all(channel, payload, message.length);
}

void channel_send_status(int channel, enum message_kind kind, const struct recording_status *status)
{
    channel_send(channel, (struct message){ kind, 0, sizeof *status }, status);
}

void channel_send_text(int channel, enum message_kind kind, int detail, const char *text)
{
    channel_send(channel, (struct message){ kind, detail, strlen(text) + 1 }, text);
}

void channel_send_window(int channel, const struct recorded_window *window)
{
    channel_send(channel, (struct message){ MESSAGE_WINDOW, 0, sizeof *window }, window);
}

static struct error *drain_to_channel(void *context, struct slice bytes, bool flush)
{
    enum message_kind kind = flush ? MESSAGE_FLUSH : MESSAGE_BYTES;
    channel_send((int)(intptr_t)context, (struct message){ kind, 0, bytes.length }, bytes.at);
    return NULL;
}

struct sink channel_sink(int channel)
{
    return sink_to_callback(drain_to_channel, (void *)(intptr_t)channel);
}

static bool read_exactly(int channel, void *bytes, size_t length)
{
    for (char *next = bytes; length;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(channel, next, length));
        if (got <= 0)
            return false;
        next += got;
        length -= (size_t)got;
    }
    return true;
}

bool channel_receive(int channel, struct message *message, void **payload)
{
    if (!read_exactly(channel, message, sizeof *message))
        return false;
    *payload = mem_alloc(message->length + 1, 1);
    return read_exactly(channel, *payload, message->length);
}
