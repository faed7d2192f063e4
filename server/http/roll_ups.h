// The thread that rolls up services' windows in the background. Any number of servers may each run
// one on the same store, and be killed at any moment.
#pragma once

#include "http/site.h"

struct roll_ups;

/** It borrows the site. */
MUST_USE struct error *roll_ups_start(const struct site *site, struct roll_ups **out);
/** Abandons the work in progress. */
void roll_ups_stop(struct roll_ups *roll_ups);
