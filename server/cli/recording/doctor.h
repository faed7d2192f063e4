// What this machine lets this user record.
#pragma once

#include "fireside/base/error.h"

/** Prints each event, and whether it works here, for `record --event list`. */
MUST_USE struct error *doctor_list_events(void);
