// A script or style sheet of web/ joined with all that it imports. A browser spends several
// milliseconds on each request, and loads no module at all from file://.
#pragma once

#include "fireside/base/sink.h"

/**
 * Writes the asset at `path`, after its imports. That asks this of every file that it reaches:
 * an import is `import { a, b } from './relative.js';` or `@import './relative.css';` and an export
 * is `export KEYWORDS NAME`, each at the start of a line; imports form no cycle; and only the first
 * module awaits at its top level. Any other kind of file is written as it is.
 */
MUST_USE struct error *bundle_write(const char *path, struct sink *out);
