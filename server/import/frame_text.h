// Frames as the text formats spell them, and the steps from there to the profile's tables.
#pragma once

#include "import/importer.h"

/** Everything is optional. A frame with no name is named by its module, or else its address. */
struct frame_text {
    struct slice name, module, file;
    uint32_t line;
    uint64_t address, offset;
    uint8_t flags;
    bool inlined;
};

typedef VEC(frame_id) frame_list;

frame_id frame_text_intern(struct builder *builder, struct frame_text text);
/** The name of a frame that has none: "app+0x1f", "[app]" or "0x40101f". The caller frees it. */
ALLOCATES char *frame_text_unknown_name(struct frame_text text);
/** A frame that is not code, such as "[cut]" or the key of a map. */
frame_id frame_text_label(struct builder *builder, struct slice name);
/** Extends `*stack` by frames that are listed leaf first. */
MUST_USE struct error *frame_list_extend(struct import *import, const frame_list *leaf_first,
                                         stack_id *stack);
/** Java's perf-map-agent names inlined code "outer->inner". Gives each part a frame of its own. */
void frames_split_inlined_jit(struct builder *builder);
/** Gives each function the file of its first frame that has one. No function may be added later. */
void functions_adopt_files(struct profile *profile);

// Each of these removes its part from the end of the text, and says whether it was there.
/** `mark` and a number: "+0x1f" in hexadecimal, else in decimal. */
bool frame_take_offset(struct slice *text, const char *mark, uint64_t *offset);
/** " (...)", which may hold brackets of its own. */
bool frame_take_brackets(struct slice *text, struct slice *inside);
/** Reads "file.c:12" or "file.c:12,7" into the frame; any other text is taken as just a file. */
void frame_read_source(struct frame_text *frame, struct slice text);
