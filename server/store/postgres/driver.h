// The catalogue's driver for PostgreSQL. It connects again by itself, and while the database is
// away or silent a transaction fails, within seconds, as ERROR_UNAVAILABLE.
#pragma once

#include "store/sql.h"

extern const struct sql_driver postgres_driver;

/** Refuses a URL that libpq cannot read, without repeating it, for it may hold a password. */
MUST_USE struct error *postgres_check_url(const char *url);
/** Whether a server is taking connections there, whatever it would make of the password. */
bool postgres_is_up(const char *url);
