// Bytes as base64 text.
#pragma once

#include "fireside/base/sink.h"

/** Appends `bytes` with padding and on one line. */
void base64_write(struct sink *sink, struct slice bytes);
/** Appends the bytes that the text stands for. False if it is not base64. */
bool base64_decode(struct slice text, struct sink *out);
