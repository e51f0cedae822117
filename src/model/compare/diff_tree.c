#include "model/compare/diff_tree.h"

#include "base/text/text.h"
#include "model/classify/name_coverage.h"
#include "model/compare/diff_match.h"
#include "model/compare/diff_samples.h"
#include "model/storage/sample_scan.h"

/* One path, on both sides. */
struct tree_path {
    struct tree_node node;      /* the newer side's, if it has the path */
    struct symbol_row costs[2]; /* their `self` members hold the cost with callees */
    double selves[2];
    struct diff_row change;
    uint32_t kept; /* its index among the nodes that are kept */
};

struct tree_paths {
    VEC(struct tree_path) all; /* each after its parent */
    struct map index;
    struct query_totals totals[2];
};

/* An address means nothing across builds, so nameless code is known only within one. */
static uint64_t frame_key(const struct function *function)
{
    if (function->nameless && *function->module->build_id)
        return hash_text(function->module->build_id) ^ hash_number(function->start);
    const size_t length =
        function->nameless ? strlen(function->name) : diff_name_length(function->name);
    const bool interpreted =
        function->language == LANGUAGE_PYTHON || function->language == LANGUAGE_JAVASCRIPT;
    return hash_bytes(function->name, length) + function->module->kernel +
           (interpreted ? hash_text(text_base_name(function->file)) : 0);
}

static void add_side(struct tree_paths *paths, size_t side, const struct call_tree *tree, bool flat)
{
    /* Samples from before call graphs were on are in no path, so the others stand for them. */
    const double factor =
        tree->totals.weight > 0 ? paths->totals[side].weight / tree->totals.weight : 1;
    uint32_t *places = xcalloc(tree->count, sizeof(*places));
    for (size_t i = 0; i < tree->count; i = flat && i ? tree->nodes[i].end : i + 1) {
        const struct tree_node *node = &tree->nodes[i];
        const uint32_t parent = places[node->parent];
        const uint64_t key =
            i ? hash_number(frame_key(node->function)) ^ hash_number(parent + 1) : 0;
        const struct tree_node empty = {.function = node->function,
                                        .key = side ? node->key : ~node->key,
                                        .depth = node->depth,
                                        .parent = parent};
        struct tree_path *path =
            vec_find_or_add(&paths->all, &paths->index, key, (struct tree_path){.node = empty});
        places[i] = (uint32_t)(path - paths->all.items);
        path->costs[side].self += node->total * factor;
        path->costs[side].self_squares += node->squares * factor * factor;
        path->costs[side].samples += node->samples;
        path->costs[side].function = node->function;
        path->selves[side] += node->self * factor;
        if (side) {
            path->node.total += node->total;
            path->node.self += node->self;
            path->node.samples += node->samples;
        }
    }
    free(places);
}

static void compare_path(struct tree_path *path, const struct comparison *comparison,
                         const struct query_totals totals[2])
{
    const bool one_sided = !path->costs[0].function || !path->costs[1].function;
    /* A function's spread over repeated runs is known only for its own cost. */
    for (size_t side = 0; side < 2; side++)
        if (comparison->query.source != SOURCE_CPU || path->selves[side] < path->costs[side].self ||
            (path->costs[side].function && path->costs[side].function->inlined))
            path->costs[side].function = NULL;
    path->change = diff_cost(comparison, totals,
                             (const struct symbol_row *const[]){&path->costs[0], &path->costs[1]});
    const struct function *function = path->node.function;
    path->change.name = function ? function->name : "all";
    /* Nameless code of another build cannot be told from code that came or went. */
    path->change.significant &= !(function && function->nameless && one_sided);
}

/* Below a frame that has a name on only one side, no path finds its partner. */
static void mark_incomparable(struct tree_paths *paths, const struct comparison *comparison)
{
    struct name_coverage coverage = name_coverage_of(comparison);
    vec_each (path, &paths->all) {
        const struct function *function = path->node.function;
        path->change.partial |= paths->all.items[path->node.parent].change.partial ||
                                (function && name_coverage_differs(&coverage, function->module));
        path->change.significant &= !path->change.partial;
    }
    name_coverage_free(&coverage);
}

static double own_cost(const struct tree_path *path, size_t side)
{
    const double cost = side ? path->change.after : path->change.before;
    return path->costs[side].self > 0 ? cost * path->selves[side] / path->costs[side].self : 0;
}

static void weigh_by_larger(struct tree_paths *paths)
{
    vec_each (path, &paths->all)
        path->node.total = path->node.self = fmax(fmax(own_cost(path, 0), own_cost(path, 1)), 0);
    for (size_t i = paths->all.count; i-- > 1;)
        paths->all.items[paths->all.items[i].node.parent].node.total +=
            paths->all.items[i].node.total;
}

static void arrange(struct diff_tree *result, struct tree_paths *paths, enum diff_tree_shape shape)
{
    VEC(struct tree_node) nodes = {0};
    VEC(const struct tree_path *) origins = {0};
    const double least = DIFF_TREE_LEAST_PLACE * result->tree.totals.weight;
    vec_each (path, &paths->all) {
        struct tree_node node = path->node;
        const bool root = path == paths->all.items;
        const uint32_t parent = paths->all.items[node.parent].kept;
        const bool placed = shape == DIFF_TREE_WITH_VANISHED && path->change.significant;
        if (!root && ((node.parent && !parent) || !(node.total > 0 || placed)))
            continue;
        path->kept = (uint32_t)nodes.count;
        node.parent = parent;
        node.key = nodes.count;
        node.total = placed ? fmax(node.total, least) : node.total;
        vec_push(&nodes, node);
        vec_push(&origins, path);
    }
    call_tree_arrange(&result->tree, nodes.items, nodes.count,
                      shape == DIFF_TREE_WITH_VANISHED ? TREE_HEAVIEST_FIRST : TREE_BY_NAME);
    result->changes = xcalloc(nodes.count, sizeof(*result->changes));
    for (size_t i = 0; origins.items && i < nodes.count; i++) {
        struct tree_node *node = &result->tree.nodes[i];
        const struct tree_path *path = origins.items[node->key];
        node->key = path->node.key;
        node->total = path->node.total;
        result->changes[i] = path->change;
    }
    vec_free(&nodes);
    vec_free(&origins);
}

static bool has_waits(const struct snapshot *snapshot)
{
    return snapshot->off_cpu || snapshot_has(snapshot, EVIDENCE_WAITS);
}

struct diff_tree diff_tree_build(const struct diff *diff, const struct snapshot *after,
                                 const struct query *query, enum tree_direction direction,
                                 enum diff_tree_shape shape)
{
    struct diff_tree result = {.obstacle = diff ? diff->notice : NULL};
    if (diff && query->source == SOURCE_WAITS)
        result.obstacle = has_waits(diff->before) && has_waits(diff->after)
                              ? NULL
                              : "waits are not compared, since only one side has them";
    if (!diff || result.obstacle) {
        result.tree =
            call_tree_build(after, query, direction,
                            shape == DIFF_TREE_WITH_VANISHED ? TREE_HEAVIEST_FIRST : TREE_BY_NAME);
        return result;
    }
    const struct comparison comparison = {
        {diff->before, diff->after}, *query, window_span(query->window), diff->per_second};
    const bool flat = query->source == SOURCE_CPU && (diff->before->call_graph == CALL_GRAPH_NONE ||
                                                      diff->after->call_graph == CALL_GRAPH_NONE);
    struct tree_paths paths = {0};
    for (size_t side = 2; side-- > 0;) {
        struct stack_sums sums = scan_stacks(comparison.sides[side], query);
        paths.totals[side] = sums.totals;
        vec_free(&sums.stacks);
        struct call_tree tree = call_tree_build(comparison.sides[side], query,
                                                flat ? TREE_BOTTOM_UP : direction, TREE_BY_NAME);
        add_side(&paths, side, &tree, flat);
        if (side)
            result.tree.totals = tree.totals;
        call_tree_free(&tree);
    }
    vec_each (path, &paths.all)
        compare_path(path, &comparison, paths.totals);
    mark_incomparable(&paths, &comparison);
    if (shape == DIFF_TREE_LARGER)
        weigh_by_larger(&paths);
    arrange(&result, &paths, shape);
    if (shape == DIFF_TREE_LARGER)
        result.tree.totals.weight = result.tree.nodes[0].total;
    vec_free(&paths.all);
    map_free(&paths.index);
    return result;
}

void diff_tree_free(struct diff_tree *tree)
{
    call_tree_free(&tree->tree);
    free(tree->changes);
    *tree = (struct diff_tree){0};
}
