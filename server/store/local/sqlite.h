// The catalogue's driver for SQLite. A connection's handle is a `sqlite3 *`.
#pragma once

#include <sqlite3.h>

#include "store/sql.h"

extern const struct sql_driver sqlite_driver;
