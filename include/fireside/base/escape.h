// Text from a profile or a user stays text: every output writes it through one of these. Bytes that
// are not UTF-8 are read as Latin-1.
#pragma once

#include "fireside/base/sink.h"

/** A JSON string with its quotes. It holds no '<' and no control code, so a <script> may hold it.
 */
void escape_json(struct sink *sink, const char *text);
/** XML or HTML content, or a quoted attribute's value. Control codes are spelled as \x1b. */
void escape_xml(struct sink *sink, const char *text);
/** One CSV field, quoted when needed, with a ' before anything a spreadsheet would evaluate. */
void escape_csv(struct sink *sink, const char *text);
/** Inline Markdown that is also safe in a table's cell. */
void escape_markdown(struct sink *sink, const char *text);
/** One line of plain text: control codes and direction overrides are spelled as \x1b or \u202e. */
void escape_terminal(struct sink *sink, const char *text);
/** A URL's path segment or query value. */
void escape_url(struct sink *sink, const char *text);
/** One word of a shell command, quoted when needed. It may still hold control codes. */
void escape_shell(struct sink *sink, const char *text);
