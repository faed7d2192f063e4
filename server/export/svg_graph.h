// Draws a graph as a standalone SVG: static boxes, and a script that adds hover, zoom and search.
#pragma once

#include "analysis/views/graph.h"
#include "export/export.h"

/** Colours are 0xRRGGBB, and light enough for dark text. */
struct svg_paint {
    uint32_t fill;
    double marked; // This fraction of the box, from its right end, is in `mark_fill`.
    uint32_t mark_fill;
    bool outlined;    // A dashed outline.
    const char *sign; // Null, or what goes before the label, as "+ ".
    const char *link; // Null, or where a click leads.
};

struct svg_legend_entry {
    const char *label; // A null label ends the list.
    struct svg_paint paint;
};

struct svg_graph {
    const struct graph *graph; // Its `zoom` box fills the width.
    const struct subjects *subjects;
    /** Sets a box's paint, and writes the plain text that follows its name in the tooltip. */
    void (*describe)(void *context, uint32_t box, struct svg_paint *paint, struct sink *details);
    void *context;
    const struct svg_legend_entry *legend; // Or null.
    const char *matched; // Null, or what the options' search found, as ", in 23.1%".
};

/** What to ask graph_build for, to get the boxes that these options draw. */
struct graph_request svg_graph_request(const struct export_options *options);
void svg_graph_write(const struct svg_graph *drawing, const struct export_options *options,
                     struct sink *sink);
