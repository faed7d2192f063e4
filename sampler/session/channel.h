// The socket between the caller's process and the session that it forks. The session sends the
// profile's bytes and its status; the caller sends requests of one byte. Both run the same binary,
// so structs cross as they are.
#pragma once

#include "fireside/recorder.h"

enum message_kind {
    MESSAGE_STARTED, // A struct recording_status.
    MESSAGE_BYTES,
    MESSAGE_FLUSH,
    MESSAGE_PROGRESS, // Another struct recording_status.
    MESSAGE_NOTICE,   // Text and its NUL, as are the next two.
    MESSAGE_WARNING,
    MESSAGE_WINDOW, // A struct recorded_window.
    MESSAGE_ERROR,  // `detail` is its kind.
    MESSAGE_DONE,   // The last struct recording_status.
};

struct message {
    enum message_kind kind;
    int detail;
    size_t length;
};

/** Any other request is a signal that the command should get. */
enum request {
    REQUEST_END = 128,   // Finish the profile, and end a command.
    REQUEST_DETACH,      // Stop recording, and leave a command to end by itself.
    REQUEST_NOTE_SIGNAL, // The terminal has signalled the command.
};

/** A failure to send is ignored: each side learns that the other has gone when it next reads. */
void channel_send_status(int channel, enum message_kind kind,
                         const struct recording_status *status);
void channel_send_text(int channel, enum message_kind kind, int detail, const char *text);
void channel_send_window(int channel, const struct recorded_window *window);
/** A sink whose bytes become messages. */
struct sink channel_sink(int channel);
/** Waits for a whole message, and gives its payload to free. False if the other side has gone. */
bool channel_receive(int channel, struct message *message, void **payload);
