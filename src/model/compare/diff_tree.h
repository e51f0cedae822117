/* The call tree of a diff's newer side, with how each path's cost has changed. Paths are matched by
 * the names along them. A zeroed one is empty, and freeing one leaves it so. */
#pragma once

#include "model/compare/diff.h"
#include "model/query/calltree.h"

enum diff_tree_shape {
    DIFF_TREE_NEW, /* the newer side's paths and weights, by name */
    /* The heaviest first, and also the paths that mattered and are gone, with no weight. A path
     * that changed significantly is placed as if it had at least DIFF_TREE_LEAST_PLACE. */
    DIFF_TREE_WITH_VANISHED,
    /* Every path of either side, by name. Each weighs the larger of its own two costs, plus its
     * callees, so what shrank keeps its room in a flame graph. Top-down only. */
    DIFF_TREE_LARGER,
};

#define DIFF_TREE_LEAST_PLACE 0.01 /* of the whole */

struct diff_tree {
    struct call_tree tree;
    struct diff_row *changes; /* for each node, with its callees; NULL if there is an obstacle */
    const char *obstacle;     /* why the sides cannot be compared; `tree` is then the newer one's */
};

/* Unless both sides have call graphs, the tree of samples is one level of functions. `after` is
 * the newer side. Without a diff, the result is its plain tree. */
struct diff_tree diff_tree_build(const struct diff *diff, const struct snapshot *after,
                                 const struct query *query, enum tree_direction direction,
                                 enum diff_tree_shape shape);
void diff_tree_free(struct diff_tree *tree);
