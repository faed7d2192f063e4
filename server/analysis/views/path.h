// The text form of a box's path (see graph.h).
#pragma once

#include "analysis/subject.h"
#include "fireside/base/vec.h"

typedef VEC(struct subject_key) key_path;

/** Null is the root's path. */
MUST_USE struct error *path_parse(const char *text, key_path *out);
ALLOCATES char *path_format(const key_path *path);
