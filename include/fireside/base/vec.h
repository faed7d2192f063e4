// Growable arrays. A zeroed one is empty; `AUTO(vec_deinit) VEC(int) numbers = { 0 };` is scoped.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "fireside/base/memory.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
    }

/** Makes room for `wanted` items in all. */
#define vec_reserve(vec, wanted)                                                                   \
    ({                                                                                             \
        size_t wanted_ = (wanted);                                                                 \
        if (wanted_ > (vec)->capacity || !(vec)->at) {                                             \
            (vec)->capacity = vec_next_capacity((vec)->capacity, wanted_);                         \
            (vec)->at = mem_resize((vec)->at, (vec)->capacity, sizeof(__typeof__(*(vec)->at)));    \
        }                                                                                          \
    })

/** Appends one item, which may be a compound literal or an item of the same vector. */
#define vec_push(vec, ...)                                                                         \
    ({                                                                                             \
        __typeof__(*(vec)->at) item_ = (__VA_ARGS__);                                              \
        vec_reserve((vec), (vec)->count + 1);                                                      \
        (void)((vec)->at[(vec)->count++] = item_);                                                 \
    })

/** Sets the count; new items are zeroed. */
#define vec_resize(vec, new_count)                                                                 \
    ({                                                                                             \
        size_t count_ = (new_count);                                                               \
        vec_reserve((vec), count_);                                                                \
        if (count_ > (vec)->count)                                                                 \
            memset((vec)->at + (vec)->count, 0,                                                    \
                   (count_ - (vec)->count) * sizeof(__typeof__(*(vec)->at)));                      \
        (void)((vec)->count = count_);                                                             \
    })

#define vec_last(vec) ((vec)->at[(vec)->count - 1])
#define vec_pop(vec) ((vec)->at[--(vec)->count])
#define vec_deinit(vec) (free((vec)->at), (vec)->at = NULL, (vec)->count = (vec)->capacity = 0)
#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->at, (vec)->count, sizeof(__typeof__(*(vec)->at)), (compare))  \
                      : (void)0)
#define vec_reverse(vec)                                                                           \
    for (size_t low_ = 0, high_ = (vec)->count; low_ + 1 < high_; low_++) {                        \
        __typeof__(*(vec)->at) item_ = (vec)->at[low_];                                            \
        (vec)->at[low_] = (vec)->at[--high_];                                                      \
        (vec)->at[high_] = item_;                                                                  \
    }
/** Loops with `item` pointing at each item. The vector must not grow meanwhile. */
#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->count; item++)

static inline size_t vec_next_capacity(size_t capacity, size_t wanted)
{
    return MAX(wanted, capacity < 8 ? 8 : 2 * capacity);
}

static inline void vec_deinit_auto(void *vec)
{
    free_auto(vec); // `at` is the first member.
}

/** A list of owned strings. */
typedef VEC(char *) string_list;

static inline void string_list_deinit(string_list *list)
{
    vec_each (text, list)
        free(*text);
    vec_deinit(list);
}
DEFINE_AUTO_IN_PLACE(string_list, string_list_deinit)
