// Our own format, which keeps everything.
#include "export/export.h"
#include "fireside/profile/writer.h"

static struct error *json_write(const struct selection *selection,
                                const struct export_options *options, struct sink *sink)
{
    (void)options;
    AUTO(profile_release) struct profile *profile = NULL;
    metric_id metric;
    if (selection->filters || selection->is_plain) {
        TRY(export_materialise(selection, &profile, &metric));
    } else { // Only the interpreter was folded, which whoever opens the file can choose.
        profile = profile_retain(selection->profile);
        metric = selection->metric;
    }
    struct profile view = *profile; // Borrows every table, as a finished profile never changes.
    view.default_metric = metric;
    return profile_write_json(&view, sink);
}

const struct exporter json_exporter = {
    .name = "json",
    .extensions = ".json",
    .media_type = "application/json",
    .knows_estimates = true,
    .write = json_write,
};
