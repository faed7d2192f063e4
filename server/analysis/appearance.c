// The colour of a subject.
#include "analysis/subject.h"
#include "fireside/base/map.h"
#include "fireside/profile/names.h"

/** Up to the first '.', so that another version of a library keeps its colour. */
static uint64_t hash_stem(const char *text)
{
    return hash_bytes(text, strcspn(text, "."));
}

struct subject_colour subject_colour(const struct subject *subject)
{
    static const struct {
        int first, count;
    } hues[] = {
        [KIND_PROGRAM] = { 12, 34 }, [KIND_LIBRARY] = { 150, 85 }, [KIND_KERNEL] = { 275, 20 },
        [KIND_UNKNOWN] = { 30, 1 },  [KIND_WAITING] = { 215, 1 },  [KIND_SYNTHETIC] = { 220, 1 },
        [KIND_PYTHON] = { 72, 44 },
    };
    AUTO(free) char *name = name_shorten(subject->name); // A compiler's clone is the same function.
    uint64_t own = hash_bytes(name, strlen(name));
    uint64_t family = subject->kind == KIND_LIBRARY  ? hash_stem(path_basename(subject->module))
                      : subject->kind == KIND_PYTHON ? hash_stem(path_basename(subject->file))
                                                     : own;
    return (struct subject_colour){
        hues[subject->kind].first + (int)(family % (uint64_t)hues[subject->kind].count),
        (int)((own >> 32) % 100),
    };
}
