#include "fireside/profile/profile.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "fireside/profile/schema.h"

struct profile *profile_retain(const struct profile *profile)
{
    struct profile *shared = (struct profile *)profile;
    shared->references++;
    return shared;
}

static void free_columns(struct profile *profile)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        for (size_t i = 0; i < table_column_count(profile, table); i++) {
            struct column column = table_column(table, i);
            free(*column_data(profile, &column));
        }
    free(profile->strings.start);
    free(profile->strings.bytes);
    free(profile->stacks.end);
    free(profile->stacks.function);
}

void profile_release(struct profile *profile)
{
    if (!profile || atomic_fetch_sub(&profile->references, 1) > 1)
        return;
    if (profile->mapping)
        munmap(profile->mapping, profile->mapping_bytes);
    else
        free_columns(profile);
    json_decref(profile->header);
    free(profile);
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
