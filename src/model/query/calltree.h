/* Call trees, which are also flame graphs. A zeroed one is empty, and freeing one leaves it so. */
#pragma once

#include "model/query/query.h"

enum tree_direction {
    TREE_TOP_DOWN,  /* children are callees */
    TREE_BOTTOM_UP, /* the root's children are the functions with self cost; theirs are callers */
};

enum tree_order {
    TREE_HEAVIEST_FIRST,
    TREE_BY_NAME, /* keeps a live flame graph from jumping about */
};

struct tree_node {
    const struct function *function; /* NULL at the root */
    uint64_t key;                    /* names the path, and is the same in every snapshot */
    uint32_t depth;                  /* 0 at the root */
    uint32_t parent;
    uint32_t end; /* the index after its last descendant, where its next sibling would be */
    double total;
    double self;    /* bottom-up, only the root's children have any */
    double samples; /* behind `total` */
    double squares; /* of their weights */
    double offset;  /* the weight to its left in a flame graph */
};

/* Nodes in reading order: the root, then each child followed by its own descendants. */
struct call_tree {
    struct tree_node *nodes;
    size_t count;
    uint32_t depth; /* the greatest */
    struct query_totals totals;
};

struct call_tree call_tree_build(const struct snapshot *snapshot, const struct query *query,
                                 enum tree_direction direction, enum tree_order order);
/* Fills a tree from nodes that each come after their parent, the root first. It sets their `end`
 * and `offset`. */
void call_tree_arrange(struct call_tree *tree, const struct tree_node *nodes, size_t count,
                       enum tree_order order);
/* The index of the node with this key, or -1. */
ptrdiff_t call_tree_find(const struct call_tree *tree, uint64_t key);
void call_tree_free(struct call_tree *tree);
