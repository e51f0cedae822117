#include "model/classify/name_coverage.h"

#include "model/storage/sample_scan.h"

/* A module in between, such as a stripped library with busy exports, decides nothing. */
#define MOST_OF_MODULE 0.9
#define LEAST_STRAY_SHARE 0.1 /* of the run */

enum naming {
    NAMING_ABSENT,
    NAMING_NAMED,
    NAMING_MIXED,
    NAMING_NAMELESS,
};

struct module_weights {
    const struct module *module;
    double all;
    double nameless;
};

typedef VEC(struct module_weights) weight_list;

static weight_list weigh_modules(const struct snapshot *snapshot, const struct query *query,
                                 double *whole)
{
    weight_list list = {0};
    struct map index = {0};
    struct stack_sums sums = scan_stacks(snapshot, query);
    vec_each (sum, &sums.stacks) {
        const struct function *owner =
            dictionary_owner(storage_of(snapshot)->dictionary, sum->stack);
        struct module_weights *weights =
            vec_find_or_add(&list, &index, hash_text(owner->module->name),
                            (struct module_weights){.module = owner->module});
        weights->all += sum->weight;
        weights->nameless += owner->nameless ? sum->weight : 0;
    }
    *whole = sums.totals.weight;
    vec_free(&sums.stacks);
    map_free(&index);
    return list;
}

static enum naming naming_from(const struct module_weights *weights)
{
    if (weights->nameless > MOST_OF_MODULE * weights->all)
        return NAMING_NAMELESS;
    return weights->nameless < (1 - MOST_OF_MODULE) * weights->all ? NAMING_NAMED : NAMING_MIXED;
}

static enum naming naming_on(const struct name_coverage *coverage, size_t side,
                             const struct module *module)
{
    return (enum naming)map_get(&coverage->modules[side], hash_text(module->name));
}

/* Whether the side has a large, named program or library that the other lacks. */
static bool has_own_named(const struct name_coverage *coverage, size_t side,
                          const weight_list *list, double whole)
{
    vec_each (weights, list)
        if (naming_from(weights) == NAMING_NAMED && weights->all > LEAST_STRAY_SHARE * whole &&
            !weights->module->kernel && !naming_on(coverage, !side, weights->module))
            return true;
    return false;
}

struct name_coverage name_coverage_of(const struct comparison *comparison)
{
    struct name_coverage coverage = {0};
    weight_list lists[2];
    double wholes[2];
    for (size_t side = 0; side < 2; side++) {
        lists[side] = weigh_modules(comparison->sides[side], &comparison->query, &wholes[side]);
        vec_each (weights, &lists[side])
            map_put(&coverage.modules[side], hash_text(weights->module->name),
                    naming_from(weights));
    }
    for (size_t side = 0; side < 2; side++) {
        const bool renamed = has_own_named(&coverage, !side, &lists[!side], wholes[!side]);
        double heaviest = LEAST_STRAY_SHARE * wholes[side];
        vec_each (weights, &lists[side]) {
            const enum naming there = naming_on(&coverage, !side, weights->module);
            const bool stray = renamed && !there && !weights->module->kernel;
            if (naming_from(weights) != NAMING_NAMELESS || !(weights->all > heaviest) ||
                !(stray || there == NAMING_NAMED))
                continue;
            coverage.stray[side] |= stray;
            coverage.lacking[side] = weights->module->name;
            heaviest = weights->all;
        }
    }
    vec_free(&lists[0]);
    vec_free(&lists[1]);
    return coverage;
}

void name_coverage_free(struct name_coverage *coverage)
{
    map_free(&coverage->modules[0]);
    map_free(&coverage->modules[1]);
}

bool name_coverage_differs(const struct name_coverage *coverage, const struct module *module)
{
    for (size_t side = 0; side < 2; side++) {
        const enum naming here = naming_on(coverage, side, module);
        const enum naming there = naming_on(coverage, !side, module);
        if (here == NAMING_NAMED && there == NAMING_NAMELESS)
            return true;
        /* A file that was renamed may be either of the two. */
        if (!there && !module->kernel &&
            (here == NAMING_NAMED ? coverage->stray[!side]
                                  : here == NAMING_NAMELESS && coverage->stray[side]))
            return true;
    }
    return false;
}
