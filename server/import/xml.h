// Streams the input's elements through expat, for the formats that are XML.
#pragma once

#include "import/importer.h"

/** Names and values alternate, up to a null. */
typedef const char *const *xml_attributes;

struct xml_listener {
    void (*open)(void *context, const char *element, xml_attributes attributes);
    /** `text` is what stood after its last child, or else all that it held. */
    void (*close)(void *context, const char *element, struct slice text);
    void *context;
};

/**
 * Reads one document, below any title. It stops at the first fault, which counts as an unreadable
 * line or as a cut. Returns whether the document was whole.
 */
bool xml_read(struct import *import, struct xml_listener listener);
/** The value, or "". */
const char *xml_attribute(xml_attributes attributes, const char *name);
/** For sniffing: whether the head is a document whose outermost element has that name. */
bool xml_has_root(struct slice head, const char *element);
