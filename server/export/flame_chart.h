// The boxes of a flame chart: samples side by side in their own order, where only neighbours merge.
#pragma once

#include "analysis/views/graph.h"

/** Threads follow one another, each by time. Of the request, it heeds `inverted` and `min_width`.
 */
void flame_chart_build(const struct selection *selection, const struct graph_request *request,
                       struct graph *out);
