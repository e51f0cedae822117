#include "collect/evidence/automatic.h"

#include <math.h>

#include "base/os/clock.h"

enum {
    EARLY_LOOK_MS = 100, /* so that a short command is explained */
    EARLY_S = 2,
    LOOK_MS = 500,
    CALM_LOOK_MS = 950, /* these two while no evidence is on, so that a tick's wake-up serves */
    WAKE_MS = 1100,
    LINGER_S = 10,
    COSTLY_LINGER_S = 1,
    TRIAL_MS = 1000,
    STORM_BIRTHS = 128, /* so many since the last look call for another at once */
};

#define KERNEL_SHARE 0.4
#define SYSCALLS_KERNEL_SHARE 0.25 /* an interpreter spends much on each call itself */
#define FEW_BIRTHS_PER_S 20
#define SWITCH_S 4e-6         /* what the counters and the evidence together add to each switch */
#define BIRTH_S 15e-6         /* and to each birth */
#define MANY_BIRTHS_PER_S 100 /* each inherits a tracepoint, at 60 us or more */
#define FAR_OVER_LIMIT 2
#define FEW_CPUS 0.6

static bool waits(const struct signs *signs)
{
    return signs->waiting_threads || !signs->busy_threads || signs->flushes;
}

static double fixed_cost(const struct signs *signs)
{
    return signs->switches_per_s * SWITCH_S + signs->births_per_s * BIRTH_S;
}

/* Thinning cannot lower the cost that following waits adds to each switch and each new thread, so
 * that cost may take only half of the budget. */
static bool switches_little(const struct signs *signs)
{
    return fixed_cost(signs) <= signs->overhead_limit / 2;
}

static void choose_waits(struct sampling_choice *choice)
{
    choice->off_cpu = true;
}

/* A spawning target is in the kernel too, but its children explain that. */
static bool sits_in_kernel(const struct signs *signs)
{
    return signs->kernel_share >= KERNEL_SHARE && signs->births_per_s <= FEW_BIRTHS_PER_S;
}

static void choose_call_graphs(struct sampling_choice *choice)
{
    if (choice->call_graph == CALL_GRAPH_NONE)
        choice->call_graph = call_graph_method(CALL_GRAPH_AUTO);
}

static bool calls_much(const struct signs *signs)
{
    return (signs->kernel_share >= SYSCALLS_KERNEL_SHARE || signs->flushes) &&
           signs->births_per_s <= FEW_BIRTHS_PER_S;
}

static void choose_syscalls(struct sampling_choice *choice)
{
    choice->syscalls = true;
}

static bool grows(const struct signs *signs)
{
    return signs->memory_rises;
}

static void choose_faults(struct sampling_choice *choice)
{
    choice->faults = true;
}

static const struct evidence_row {
    enum evidence_kind kind;
    bool (*sign)(const struct signs *signs);
    bool (*affordable)(const struct signs *signs); /* NULL: always */
    void (*choose)(struct sampling_choice *choice);
} rows[] = {
    {EVIDENCE_WAITS, waits, switches_little, choose_waits},
    {EVIDENCE_CALL_GRAPHS, sits_in_kernel, switches_little, choose_call_graphs},
    {EVIDENCE_SYSCALLS, calls_much, switches_little, choose_syscalls},
    {EVIDENCE_MEMORY, grows, NULL, choose_faults},
};

/* Like evidence, it takes two looks to begin, and lingers. */
static void follow_spawning(struct automatic_evidence *automatic, const struct signs *signs,
                            uint64_t now)
{
    const bool many = signs->births_per_s >= MANY_BIRTHS_PER_S && isfinite(signs->overhead_limit);
    if (many && automatic->many_births)
        automatic->spawns_until_ns = now + LINGER_S * NS_PER_S;
    /* The kernel's time in a storm would otherwise call for evidence once the storm is over. */
    if (many)
        automatic->reader.recent_kernel_ns = automatic->reader.recent_cpu_ns = 0;
    automatic->many_births = many;
    automatic->has_wakers |= signs->several_threads && !many;
    automatic->spawns = now < automatic->spawns_until_ns;
}

static bool is_far_over(const struct signs *signs)
{
    return fixed_cost(signs) > FAR_OVER_LIMIT * signs->overhead_limit;
}

/* A target that flushes to a fast disk, or that hardly runs, may switch too often to follow for
 * good. Nothing else would explain it, so it is followed now and then. Returns whether that is now.
 */
static bool is_on_trial(struct automatic_evidence *automatic, const struct signs *signs,
                        uint64_t now)
{
    const bool hardly_runs = signs->cpus < FEW_CPUS && !signs->busy_threads && !is_far_over(signs);
    if ((signs->flushes || hardly_runs) && !switches_little(signs) &&
        now >= automatic->next_trial_ns) {
        const double lengths = fixed_cost(signs) / (signs->overhead_limit / 2);
        automatic->trial_ends_ns = now + TRIAL_MS * NS_PER_MS;
        automatic->next_trial_ns = now + (uint64_t)(lengths * TRIAL_MS * NS_PER_MS);
    }
    /* The look that began it may have seen only the start of a storm. */
    if (is_far_over(signs) && !signs->flushes)
        automatic->trial_ends_ns = 0;
    return now < automatic->trial_ends_ns;
}

void automatic_decide(struct automatic_evidence *automatic, const struct signs *signs, uint64_t now)
{
    const uint32_t before = automatic->showing;
    const uint64_t costly_linger_s = is_far_over(signs) || signs->flushes ? 0 : COSTLY_LINGER_S;
    const bool on_trial = is_on_trial(automatic, signs, now);
    automatic->showing = 0;
    follow_spawning(automatic, signs, now);
    for (const struct evidence_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        const uint32_t bit = evidence_bit(row->kind) & automatic->allowed;
        const bool tried = on_trial && (signs->flushes || row->kind == EVIDENCE_WAITS);
        const bool affordable = tried || !row->affordable || row->affordable(signs);
        const uint64_t linger_ns = (affordable ? LINGER_S : costly_linger_s) * NS_PER_S;
        if (affordable && row->sign(signs))
            automatic->showing |= bit;
        if (automatic->showing & before & bit) {
            automatic->shown_ns[row->kind] = now;
            automatic->on |= bit;
        } else if (now - automatic->shown_ns[row->kind] > linger_ns) {
            automatic->on &= ~bit;
        }
    }
}

bool automatic_look(struct automatic_evidence *automatic, struct tasks *tasks,
                    double overhead_limit)
{
    const uint64_t now = clock_now();
    const uint32_t before = automatic->on;
    const bool sampled_wakes = automatic_samples_wakes(automatic);
    const bool storm = before & ~evidence_bit(EVIDENCE_MEMORY) && overhead_limit > 0 &&
                       tasks->last_serial - automatic->reader.last_serial >= STORM_BIRTHS;
    if (now < automatic->ready_ns && !storm)
        return false;
    automatic->first_ns = automatic->first_ns ? automatic->first_ns : now;
    struct signs signs;
    if (signs_read(&automatic->reader, tasks, &signs)) {
        signs.overhead_limit = overhead_limit > 0 ? overhead_limit : INFINITY;
        signs.memory_rises = automatic->memory_rises;
        automatic_decide(automatic, &signs, now);
    }
    const bool early = now - automatic->first_ns < EARLY_S * NS_PER_S;
    const bool unconfirmed = automatic->showing & ~automatic->on & ~automatic->resting;
    const bool calm = !early && !unconfirmed && !automatic->on;
    const uint64_t busy_ms = early || unconfirmed ? EARLY_LOOK_MS : LOOK_MS;
    /* A look that took a wake-up of its own is out of step with the ticks. */
    const uint64_t calm_ms = now >= automatic->due_ns ? EARLY_LOOK_MS : CALM_LOOK_MS;
    automatic->ready_ns = now + (calm ? calm_ms : busy_ms) * NS_PER_MS;
    automatic->due_ns = calm ? now + WAKE_MS * NS_PER_MS : automatic->ready_ns;
    automatic->on &= ~automatic->resting;
    return automatic->on != before || (automatic_samples_wakes(automatic) != sampled_wakes &&
                                       evidence_in(before, EVIDENCE_WAITS));
}

bool automatic_samples_wakes(const struct automatic_evidence *automatic)
{
    return automatic->has_wakers && !automatic->spawns;
}

void automatic_forbid(struct automatic_evidence *automatic, uint32_t kinds)
{
    automatic->allowed &= ~kinds;
    automatic->on &= ~kinds;
}

struct sampling_choice automatic_choice(struct sampling_choice asked, uint32_t kinds)
{
    for (const struct evidence_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (evidence_in(kinds, row->kind))
            row->choose(&asked);
    return asked;
}
