// The static libraries of elfutils 0.192, as Debian 13 has them, call helpers that neither holds.
// They keep the root of a <search.h> tree at the start of the structure that they pass.
#include <elfutils/version.h>
#include <search.h>
#include <stddef.h>

#if _ELFUTILS_VERSION == 192

typedef int comparator(const void *, const void *);
typedef void destructor(void *);

#define PASS_ON(name)                                                                              \
    void *eu_##name(const void *key, void **root, comparator *compare);                            \
    void *eu_##name(const void *key, void **root, comparator *compare)                             \
    {                                                                                              \
        return name(key, root, compare);                                                           \
    }
PASS_ON(tsearch)
PASS_ON(tfind)
PASS_ON(tdelete)

void eu_search_tree_init(void **root);
void eu_search_tree_fini(void **root, destructor *destroy);
void eu_tdestroy(void **root, destructor *destroy) __attribute__((alias("eu_search_tree_fini")));

void eu_search_tree_init(void **root)
{
    *root = NULL;
}

void eu_search_tree_fini(void **root, destructor *destroy)
{
    tdestroy(*root, destroy);
    eu_search_tree_init(root);
}

#endif
