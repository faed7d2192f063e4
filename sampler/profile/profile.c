#include "fireside/profile/profile.h"

struct profile *profile_retain(const struct profile *profile)
{
    struct profile *shared = (struct profile *)profile;
    shared->references++;
    return shared;
}

metric_id profile_find_metric(const struct profile *profile, const char *name)
{
    for (metric_id metric = 0; metric < profile->metric_count; metric++)
        if (strcmp(profile_metric_name(profile, metric), name) == 0)
            return metric;
    return METRIC_NONE;
}

metric_id profile_counts_metric(const struct profile *profile, metric_id metric)
{
    const struct metric *spec = &profile->metrics[metric];
    if (spec->basis == BASIS_COUNTED)
        return spec->decimals ? METRIC_NONE : metric;
    return spec->basis == BASIS_SCALED ? spec->counts : METRIC_NONE;
}

int64_t profile_metric_total(const struct profile *profile, metric_id metric)
{
    int64_t total = 0;
    for (uint32_t sample = 0; sample < profile->samples.count; sample++)
        total += profile->samples.weight[metric][sample];
    return total;
}
