/* The static archives of elfutils 0.192, which Debian 13 has, call these wrappers of tsearch but do
 * not hold them. They are linked last, from an archive, so any other version uses its own. A tree
 * starts with its root. */
#include <search.h>
#include <stddef.h>

typedef int comparison(const void *left, const void *right);

void eu_search_tree_init(void **root);
void eu_search_tree_fini(void **root, void (*free_node)(void *node));
void *eu_tsearch(const void *key, void **root, comparison *compare);
void *eu_tfind(const void *key, void **root, comparison *compare);

void eu_search_tree_init(void **root)
{
    *root = NULL;
}

void eu_search_tree_fini(void **root, void (*free_node)(void *node))
{
    tdestroy(*root, free_node);
    *root = NULL;
}

void *eu_tsearch(const void *key, void **root, comparison *compare)
{
    return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void **root, comparison *compare)
{
    return tfind(key, root, compare);
}
