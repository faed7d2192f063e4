// Text that was pasted from a terminal, a mail or a web page reads as the clean file does.
#pragma once

#include "import/importer.h"

/**
 * Removes colour codes, no-break spaces, "> " quoting and a uniform indent from an input that is
 * still unread, where its first bytes show them.
 */
void pasted_text_clean(struct import *import);
