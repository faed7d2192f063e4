// What the reports of macOS's sample and spindump share: header fields and the list of images.
#pragma once

#include "import/outline.h"

struct apple_report {
    struct builder *builder;
    struct outline outline;
    struct map images; // From the string of an image's name to those of its path and UUID.
};

struct apple_report apple_report_start(struct import *import);
/** Parts "Key:   value" at the start of a line. */
bool apple_split_field(struct slice line, struct slice *key, struct slice *value);
/** Keeps the fields that have a place in the header. The first of each wins. */
void apple_read_field(struct apple_report *report, struct slice key, struct slice value);
/** The process of "Safari [412]". */
process_id apple_read_process(struct apple_report *report, struct slice value);
/** Reads a line of "Binary Images:", if it is one. */
void apple_read_image(struct apple_report *report, struct slice line);
/** Whether such a line seems to have lost its end. */
bool apple_image_is_cut(struct slice line);
/** Closes the outline. Gives the modules their paths and UUIDs, and the functions their files. */
void apple_report_finish(struct apple_report *report);
void apple_report_deinit(struct apple_report *report);
DEFINE_AUTO_IN_PLACE(struct apple_report, apple_report_deinit)
