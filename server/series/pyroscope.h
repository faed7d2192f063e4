// The two ways in which Pyroscope's clients send windows. Both append an outcome (window.h) for
// each window, and fail only if the request cannot be taken apart.
#pragma once

#include "page/params.h"
#include "series/window.h"

/** POST /ingest: one profile, by itself or as the part `profile` of a form. */
MUST_USE struct error *pyroscope_ingest(const struct params *params, const char *content_type,
                                        struct slice body, const struct ingest_limits *limits,
                                        struct sink *out);
/** POST /push.v1.PusherService/Push: a PushRequest in the Connect protocol, as protobuf or JSON. */
MUST_USE struct error *pyroscope_push(const char *content_type, struct slice body,
                                      const struct ingest_limits *limits, struct sink *out);
