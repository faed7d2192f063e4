#include "page/diff.h"

struct error *page_answer_diff(struct profile *const *base, size_t base_count,
                               struct profile *const *new, size_t new_count, const char *question,
                               const struct params *params, struct sink *out)
{
    (void)base, (void)base_count, (void)new, (void)new_count, (void)params, (void)out;
    return error_new(ERROR_NOT_FOUND, "'%s' is not a question about a diff", question);
}
