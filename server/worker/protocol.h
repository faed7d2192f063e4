// What a server and a worker say to each other, over a Unix socket. They are the same build.
#pragma once

#include "fireside/base/sink.h"

enum message_type {
    // To the worker.
    MESSAGE_INDEX, // Carries the descriptor of the next profile of the job to come.
    MESSAGE_INPUT, // Carries the descriptor of its input.
    MESSAGE_JOB,   // The payload is the rest of struct job, as JSON. The value is as for a grant.
    MESSAGE_GRANT, // The value is how many bytes the worker may now hold.
    // From the worker. A job ends with DONE or FAILED.
    MESSAGE_MEMORY, // The value is how many bytes it must hold to go on. It waits for a grant.
    MESSAGE_OUTPUT, // The value is 1 if the job's output is gzip.
    MESSAGE_DONE,   // The value is how many bytes it still holds.
    MESSAGE_FAILED, // The same. The payload is the error's kind in one byte, then its message.
};

/** What a worker counts for before it has allocated anything: its libraries' data and its stacks.
 */
enum { WORKER_BASE_BYTES = 4 << 20 };

struct message {
    enum message_type type;
    int64_t value;
    struct slice payload;
    int fd; // For MESSAGE_INDEX and MESSAGE_INPUT. Its receiver closes it.
};

/** False if the other end has gone. Neither allocates unless there is a payload to receive. */
bool message_send(int socket, struct message message);
/** The payload lies in `buffer`, in place of what it held. */
bool message_receive(int socket, struct sink *buffer, struct message *out);
