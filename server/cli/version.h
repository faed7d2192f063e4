// Which build this is. The build generates the values.
#pragma once

extern const char fireside_version[], fireside_commit[];
