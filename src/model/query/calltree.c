#include "model/query/calltree.h"

#include "model/query/stacks.h"
#include "model/storage/sample_scan.h"

/* Nodes in order of discovery, so each comes after its parent. */
struct tree_builder {
    VEC(struct tree_node) nodes;
    struct map children; /* by parent and function */
};

static uint32_t child_of(struct tree_builder *builder, uint32_t parent,
                         const struct function *function)
{
    const size_t at =
        index_of_key(&builder->children, map_pair(parent, function->id), builder->nodes.count);
    if (at >= builder->nodes.count) {
        const struct tree_node above = builder->nodes.items[parent];
        vec_push(&builder->nodes, (struct tree_node){
                                      .function = function,
                                      .key = hash_number(hash_number(above.key + 1) ^ function->id),
                                      .depth = above.depth + 1,
                                      .parent = parent,
                                  });
    }
    return (uint32_t)at;
}

static void add_stack(struct tree_builder *builder, const struct snapshot *snapshot,
                      const struct stack_sum *sum, enum tree_direction direction)
{
    const struct function *frames[STACK_MAX_DEPTH];
    size_t count = stack_frames(snapshot, sum->stack, frames);
    if (!count)
        frames[count++] = dictionary_function(storage_of(snapshot)->dictionary, 0);
    const bool upward = direction == TREE_BOTTOM_UP;
    while (upward && count > 1 && frames[count - 1]->inlined)
        count--;
    builder->nodes.items[0].total += sum->weight;
    builder->nodes.items[0].samples += sum->count;
    builder->nodes.items[0].squares += sum->squares;
    uint32_t at = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t frame = upward ? count - 1 - i : i;
        at = child_of(builder, at, frames[frame]);
        struct tree_node *node = &builder->nodes.items[at];
        node->total += sum->weight;
        node->samples += sum->count;
        node->squares += sum->squares;
        node->self += frame == count - 1 ? sum->weight : 0;
    }
}

/* Groups the nodes by parent, parents in order of discovery, and puts siblings in order. */
static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct tree_node *a = *(const struct tree_node *const *)left;
    const struct tree_node *b = *(const struct tree_node *const *)right;
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    if (*(const enum tree_order *)context == TREE_HEAVIEST_FIRST && a->total != b->total)
        return COMPARE(b->total, a->total);
    const int by_name = strcmp(a->function->name, b->function->name);
    return by_name ? by_name : COMPARE(a->function->id, b->function->id);
}

void call_tree_arrange(struct call_tree *tree, const struct tree_node *nodes, size_t count,
                       enum tree_order order)
{
    struct {
        uint32_t descendants;
        uint32_t position;
    } *places = xcalloc(count, sizeof(*places));
    VEC(const struct tree_node *) sorted = {0};
    for (size_t i = count - 1; i > 0; i--) {
        places[nodes[i].parent].descendants += places[i].descendants + 1;
        vec_push(&sorted, &nodes[i]);
    }
    if (sorted.count)
        qsort_r(sorted.items, sorted.count, vec_item_size(&sorted), compare_nodes, &order);

    tree->count = count;
    tree->nodes = xcalloc(count, sizeof(*tree->nodes));
    tree->nodes[0] = nodes[0];
    tree->nodes[0].end = (uint32_t)count;
    const struct tree_node *previous = NULL;
    vec_each (item, &sorted) {
        const size_t index = (size_t)(*item - nodes);
        const uint32_t parent = places[(*item)->parent].position;
        const bool follows = previous && previous->parent == parent;
        places[index].position = follows ? previous->end : parent + 1;
        struct tree_node *node = &tree->nodes[places[index].position];
        *node = **item;
        node->parent = parent;
        node->end = places[index].position + 1 + places[index].descendants;
        node->offset = follows ? previous->offset + previous->total : tree->nodes[parent].offset;
        tree->depth = node->depth > tree->depth ? node->depth : tree->depth;
        previous = node;
    }
    vec_free(&sorted);
    free(places);
}

struct call_tree call_tree_build(const struct snapshot *snapshot, const struct query *query,
                                 enum tree_direction direction, enum tree_order order)
{
    struct stack_sums sums = scan_call_stacks(snapshot, query);
    struct tree_builder builder = {0};
    struct map tried = {0};
    vec_push(&builder.nodes, (struct tree_node){0});
    vec_each (sum, &sums.stacks)
        if (query_matches_stack(query, storage_of(snapshot)->dictionary, sum->stack, &tried))
            add_stack(&builder, snapshot, sum, direction);
    map_free(&tried);
    map_free(&builder.children);
    vec_free(&sums.stacks);

    struct call_tree tree = {.totals = sums.totals};
    call_tree_arrange(&tree, builder.nodes.items, builder.nodes.count, order);
    vec_free(&builder.nodes);
    return tree;
}

ptrdiff_t call_tree_find(const struct call_tree *tree, uint64_t key)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tree->nodes[i].key == key)
            return (ptrdiff_t)i;
    return -1;
}

void call_tree_free(struct call_tree *tree)
{
    free(tree->nodes);
    *tree = (struct call_tree){0};
}
