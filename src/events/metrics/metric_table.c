#include "events/metrics/metric_table.h"

#include <string.h>

#include "base/buffer.h"
#include "events/metrics/cpu_traits.h"

#define PERCENT(part, whole) "100 * " part " / " whole
#define MPKI(misses) "1000 * " misses " / instructions"
#define PER_SECOND(count) count " / elapsed_s"
#define OF_A_CPU(time) time " / 1e7 / elapsed_s"
/* Events that took turns on the counters can put a difference slightly below zero. */
#define AT_LEAST_0(value) "(" value ") * (" value " > 0)"

#define ALL_SLOTS "(topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound)"

/* clang-format off */
static const struct {
    const char *name;
    const char *label;
    enum metric_unit unit;
    const char *formula; /* unless a row of cpu_variants replaces it */
    const char *help;
} metrics[] = {
    {"cpu_percent", "CPU", METRIC_PERCENT, OF_A_CPU("task-clock"),
     "Time on a CPU; 100% is one CPU kept busy. If it is low, the program is waiting: see "
     "the Waits view, which the key w or --off-cpu fills."},
    {"user_percent", "User", METRIC_PERCENT, OF_A_CPU("user_time"),
     "Time in the program's own code and its libraries. If it is high, start with the hot "
     "symbols."},
    {"kernel_percent", "Kernel", METRIC_PERCENT, OF_A_CPU("system_time"),
     "Time in the kernel for this program. If it is high, look for small reads and writes, page "
     "faults or contended locks."},
    {"ipc", "IPC", METRIC_NUMBER, "instructions / cycles",
     "Instructions completed per cycle. Below 1, the CPU mostly waits, often for memory; above 2, "
     "only doing less work will help."},
    {"cache_miss_percent", "Cache miss", METRIC_PERCENT,
     PERCENT("cache-misses", "cache-references"),
     "The share of accesses to the named cache that missed. With a low IPC, a high share means "
     "that the data is too large or too scattered."},
    {"branch_miss_percent", "Branch miss", METRIC_PERCENT, PERCENT("branch-misses", "branches"),
     "The share of branches that were mispredicted. Above 5%, the code branches on irregular "
     "data: sort the data, or compute without branching."},

    {"cache_mpki", "Cache MPKI", METRIC_NUMBER, MPKI("cache-misses"),
     "Misses of the named cache per thousand instructions. The functions with the most are the "
     "ones whose data layout matters."},
    {"l1d_miss_percent", "L1D miss", METRIC_PERCENT,
     PERCENT("L1-dcache-load-misses", "L1-dcache-loads"),
     "The share of loads that missed the level 1 data cache. Above 10%, accesses stride or jump: "
     "keep together what is used together."},
    {"l1d_mpki", "L1D MPKI", METRIC_NUMBER, MPKI("L1-dcache-load-misses"),
     "Level 1 data misses per thousand instructions. Above 40, the inner loops' data does not fit: "
     "work in smaller blocks."},
    {"l1i_mpki", "L1I MPKI", METRIC_NUMBER, MPKI("L1-icache-load-misses"),
     "Level 1 instruction misses per thousand instructions. Above 10, the hot code is too large or "
     "scattered: try profile-guided optimization."},
    {"l2_miss_percent", "L2 miss", METRIC_PERCENT, PERCENT("l2d_cache_refill", "l2d_cache"),
     "The share of level 2 accesses that missed. If it is high, the working set is larger than a "
     "core's own caches."},
    {"l2_mpki", "L2 MPKI", METRIC_NUMBER, MPKI("l2d_cache_refill"),
     "Level 2 misses per thousand instructions. Above 10, much time goes to the shared cache, to "
     "other cores' caches or to memory."},
    {"llc_miss_percent", "LLC miss", METRIC_PERCENT, PERCENT("LLC-load-misses", "LLC-loads"),
     "The share of last-level loads that went to memory. If it is high, the working set fits no "
     "cache."},
    {"llc_mpki", "LLC MPKI", METRIC_NUMBER, MPKI("LLC-load-misses"),
     "Loads from memory per thousand instructions. Above 1, memory latency matters: shrink the "
     "data, or visit it in order."},

    {"branch_percent", "Branches", METRIC_PERCENT, PERCENT("branches", "instructions"),
     "The share of instructions that are branches. Above 25%, loops are short and calls many: "
     "inlining or vectorizing may help."},
    {"branch_mpki", "Branch MPKI", METRIC_NUMBER, MPKI("branch-misses"),
     "Mispredicted branches per thousand instructions. Each wastes 10 to 20 cycles, so above 10 "
     "they take much of the time."},

    {"dtlb_miss_percent", "dTLB miss", METRIC_PERCENT, PERCENT("dTLB-load-misses", "dTLB-loads"),
     "The share of loads whose address translation was not cached. Above 1%, the data is spread "
     "over too many pages: try huge pages."},
    {"dtlb_mpki", "dTLB MPKI", METRIC_NUMBER, MPKI("dTLB-load-misses"),
     "Data translation misses per thousand instructions. Above 1, try huge pages or denser data."},
    {"itlb_mpki", "iTLB MPKI", METRIC_NUMBER, MPKI("iTLB-load-misses"),
     "Instruction translation misses per thousand instructions. Above 0.5, the hot code is spread "
     "over too many pages: reorder it, or put it on huge pages."},

    {"topdown_retiring", "Retiring", METRIC_PERCENT, PERCENT("topdown-retiring", ALL_SLOTS),
     "Issue slots that did useful work. Above 50% the CPU is well used, and gains must come from "
     "fewer instructions."},
    {"topdown_bad_speculation", "Bad speculation", METRIC_PERCENT,
     PERCENT("topdown-bad-spec", ALL_SLOTS),
     "Issue slots wasted on work that was thrown away. Above 15%, look at branch misses."},
    {"topdown_frontend", "Front end", METRIC_PERCENT, PERCENT("topdown-fe-bound", ALL_SLOTS),
     "Issue slots left empty for want of decoded instructions. Above 20%, look at instruction "
     "cache and iTLB misses."},
    {"topdown_backend", "Back end", METRIC_PERCENT, PERCENT("topdown-be-bound", ALL_SLOTS),
     "Issue slots stalled on data or on busy execution units. Above 40%, look at cache misses, "
     "then at divisions and chains of dependent instructions."},
    {"topdown_smt", "SMT", METRIC_PERCENT, NULL,
     "Issue slots that went to the core's other hardware thread. If it is high, give busy threads "
     "cores of their own."},

    {"faults_per_second", "Faults", METRIC_PER_SECOND, PER_SECOND("page-faults"),
     "Page faults each second. A steady 100,000 or more means that memory is returned and mapped "
     "again: reuse buffers, or tune the allocator."},
    {"major_faults_per_second", "Major faults", METRIC_PER_SECOND, PER_SECOND("major-faults"),
     "Page faults that waited for storage. Any steady rate means swapping, or mapped files that "
     "do not fit in memory."},
    {"switches_per_second", "Switches", METRIC_PER_SECOND, PER_SECOND("context-switches"),
     "Context switches each second. Tens of thousands suggest contended locks, or work handed "
     "over in tiny pieces."},
    {"migrations_per_second", "Migrations", METRIC_PER_SECOND, PER_SECOND("cpu-migrations"),
     "Moves between CPUs each second. Each leaves warm caches behind; with thousands, use fewer "
     "threads or pin them."},
    {"us_per_switch", "us/switch", METRIC_NUMBER, "task-clock / 1000 / context-switches",
     "Microseconds on a CPU between context switches. Below 50, switching itself is a large cost: "
     "batch the work."},
};

static const struct builtin_set sets[] = {
    {"default", "CPU time, IPC, and cache and branch miss rates",
     "cpu_percent,user_percent,kernel_percent,ipc,cache_miss_percent,branch_miss_percent"},
    {"cache", "Miss rates and misses per thousand instructions, for each level of cache",
     "l1d_miss_percent,l1d_mpki,l1i_mpki,l2_miss_percent,l2_mpki,llc_miss_percent,llc_mpki"},
    {"branch", "How often the code branches, and how often the CPU guesses wrong",
     "branch_miss_percent,branch_percent,branch_mpki"},
    {"tlb", "Misses in address translation", "dtlb_miss_percent,dtlb_mpki,itlb_mpki"},
    {"topdown", "Where the CPU's issue slots go: top-down analysis, level 1",
     "topdown_retiring,topdown_bad_speculation,topdown_frontend,topdown_backend,topdown_smt"},
    {"os", "Page faults, context switches and migrations; needs no hardware counters",
     "faults_per_second,major_faults_per_second,switches_per_second,migrations_per_second,"
     "us_per_switch"},
};

/* $W stands for the issue slots in a cycle, $P for the PMU of the largest cores. */
#define INTEL_L2_MISSES "\"$P/config=0x3f24/\""
#define INTEL_L2_REQUESTS "\"$P/config=0xff24/\""
/* The kernel scales these events. */
#define INTEL_SLOTS(slots) PERCENT(slots, "topdown-total-slots")
#define INTEL_WASTED "topdown-slots-issued - topdown-slots-retired + topdown-recovery-bubbles"
/* With SMT, a thread has four slots in a cycle while it is alone on its core, and two otherwise.
 * r23c and r13c are the reference cycles that it ran alone, and in all. Its own recovery cycles,
 * unlike the core's, need no privileges; the kernel scales them by 2, and they cost 4 slots. */
#define INTEL_SMT_SLOTS(slots) PERCENT(slots, "(2 * cycles * (1 + r23c / r13c))")
#define INTEL_SMT_WASTED \
    "topdown-slots-issued - topdown-slots-retired + 2 * \"cpu/topdown-recovery-bubbles,any=0/\""
/* The core charges the front end with uops that it dropped after a wrong guess. Sunny Cove also
 * charges bad speculation with five slots of the back end's for each clear of the pipeline. */
#define SUNNY_COVE_CLEARS "5 * r104010d"
#define CORRECTED(slots) PERCENT(AT_LEAST_0(slots), ALL_SLOTS)
#define ZEN_SLOTS(slots) PERCENT(slots, "($W * r76)")
#define ARM_SHARE(slots) slots " / ($W * cpu_cycles)"
#define ARM_RETIRING(stalls) "100 * op_retired / op_spec * (1 - " ARM_SHARE(stalls) ")"
#define ARM_WASTED(stalls) \
    AT_LEAST_0("100 * (1 - op_retired / op_spec) * (1 - " ARM_SHARE(stalls) ")")

/* The first that fits the CPU replaces the metric's label, its formula, or both. */
static const struct {
    const char *name;
    enum cpu_trait trait;
    const char *label;
    const char *formula;
} cpu_variants[] = {
    {"cache_miss_percent", INTEL, "LLC miss", NULL},
    {"cache_miss_percent", AMD, "L2 miss", NULL},
    {"cache_miss_percent", ARM, "L1D miss", NULL},
    {"cache_mpki", INTEL, "LLC MPKI", NULL},
    {"cache_mpki", AMD, "L2 MPKI", NULL},
    {"cache_mpki", ARM, "L1D MPKI", NULL},

    {"l2_miss_percent", INTEL_L2, NULL, PERCENT(INTEL_L2_MISSES, INTEL_L2_REQUESTS)},
    {"l2_mpki", INTEL_L2, NULL, MPKI(INTEL_L2_MISSES)},
    {"l2_miss_percent", ZEN, NULL, PERCENT("cache-misses", "cache-references")},
    {"l2_mpki", ZEN, NULL, MPKI("cache-misses")},
    /* An AMD core cannot count its L3; where the kernel accepts LLC-loads, they are the L2's. */
    {"llc_miss_percent", AMD, NULL, PERCENT("l3-misses", "l3-accesses")},
    {"llc_mpki", AMD, NULL, MPKI("l3-misses")},

    /* Zen's dTLB-loads are only those that missed the first level. */
    {"dtlb_miss_percent", ZEN, NULL, PERCENT("dTLB-load-misses", "L1-dcache-loads")},
    {"dtlb_miss_percent", ARM, "L1 dTLB miss", NULL},
    {"dtlb_mpki", ARM, "L1 dTLB MPKI", NULL},
    {"itlb_mpki", ARM, "L1 iTLB MPKI", NULL},

    {"topdown_bad_speculation", INTEL_GOLDEN_COVE, NULL,
     CORRECTED("topdown-bad-spec + topdown-dropped-uops")},
    {"topdown_frontend", INTEL_GOLDEN_COVE, NULL,
     CORRECTED("topdown-fe-bound - topdown-dropped-uops")},
    {"topdown_bad_speculation", INTEL_SUNNY_COVE, NULL,
     CORRECTED("topdown-bad-spec + r100d - " SUNNY_COVE_CLEARS)},
    {"topdown_frontend", INTEL_SUNNY_COVE, NULL, CORRECTED("topdown-fe-bound - r100d")},
    {"topdown_backend", INTEL_SUNNY_COVE, NULL, CORRECTED("topdown-be-bound + " SUNNY_COVE_CLEARS)},

    {"topdown_retiring", INTEL_BEFORE_SLOTS_SMT, NULL, INTEL_SMT_SLOTS("topdown-slots-retired")},
    {"topdown_bad_speculation", INTEL_BEFORE_SLOTS_SMT, NULL,
     INTEL_SMT_SLOTS(AT_LEAST_0(INTEL_SMT_WASTED))},
    {"topdown_frontend", INTEL_BEFORE_SLOTS_SMT, NULL, INTEL_SMT_SLOTS("topdown-fetch-bubbles")},
    {"topdown_retiring", INTEL_BEFORE_SLOTS, NULL, INTEL_SLOTS("topdown-slots-retired")},
    {"topdown_bad_speculation", INTEL_BEFORE_SLOTS, NULL, INTEL_SLOTS(AT_LEAST_0(INTEL_WASTED))},
    {"topdown_frontend", INTEL_BEFORE_SLOTS, NULL, INTEL_SLOTS("topdown-fetch-bubbles")},
    {"topdown_backend", INTEL_BEFORE_SLOTS, NULL,
     AT_LEAST_0("100 - topdown_retiring - topdown_bad_speculation - topdown_frontend")},

    {"topdown_retiring", ZEN_4_OR_5, NULL, ZEN_SLOTS("rc1")},
    {"topdown_bad_speculation", ZEN_4_OR_5, NULL, ZEN_SLOTS(AT_LEAST_0("r7aa - rc1"))},
    {"topdown_frontend", ZEN_4_OR_5, NULL, ZEN_SLOTS("r1000001a0")},
    {"topdown_backend", ZEN_4_OR_5, NULL, ZEN_SLOTS("r100001ea0")},
    {"topdown_smt", ZEN_4_OR_5, NULL, ZEN_SLOTS("r1000060a0")},

    /* By sysfs's names, which exist only where the core has them: a raw code would read 0. */
    {"topdown_retiring", EARLY_NEOVERSE_N2, NULL, ARM_RETIRING("(stall_slot - cpu_cycles)")},
    {"topdown_bad_speculation", EARLY_NEOVERSE_N2, NULL, ARM_WASTED("(stall_slot - cpu_cycles)")},
    {"topdown_frontend", EARLY_NEOVERSE_N2, NULL,
     "100 * " ARM_SHARE(AT_LEAST_0("stall_slot_frontend - cpu_cycles"))},
    {"topdown_retiring", ARM_SLOTS, NULL, ARM_RETIRING("stall_slot")},
    {"topdown_bad_speculation", ARM_SLOTS, NULL, ARM_WASTED("stall_slot")},
    {"topdown_frontend", ARM_SLOTS, NULL, "100 * " ARM_SHARE("stall_slot_frontend")},
    {"topdown_backend", ARM_SLOTS, NULL, "100 * " ARM_SHARE("stall_slot_backend")},
};
/* clang-format on */

static char *fill_in(const struct machine *machine, const char *formula)
{
    const struct pmu *cores = cpu_largest_cores(machine);
    struct buffer text = {0};
    for (const char *at = formula; *at; at++) {
        if (*at != '$')
            buffer_add(&text, at, 1);
        else if (*++at == 'W')
            buffer_printf(&text, "%lld", cpu_issue_width(machine));
        else
            buffer_add_text(&text, cores ? cores->name : "cpu");
    }
    return buffer_take(&text);
}

bool metric_table_at(const struct machine *machine, size_t index, struct builtin_metric *out)
{
    if (index >= COUNT_OF(metrics))
        return false;
    *out = (struct builtin_metric){.name = metrics[index].name,
                                   .label = metrics[index].label,
                                   .unit = metrics[index].unit,
                                   .help = metrics[index].help};
    const char *formula = metrics[index].formula;
    for (size_t i = 0; i < COUNT_OF(cpu_variants); i++) {
        if (strcmp(cpu_variants[i].name, out->name) != 0 ||
            !cpu_has_trait(machine, cpu_variants[i].trait))
            continue;
        out->label = cpu_variants[i].label ? cpu_variants[i].label : out->label;
        formula = cpu_variants[i].formula ? cpu_variants[i].formula : formula;
        break;
    }
    out->formula = formula ? fill_in(machine, formula) : NULL;
    return true;
}

bool metric_table_portable_at(size_t index, struct builtin_metric *out)
{
    if (index >= COUNT_OF(metrics))
        return false;
    const char *formula = metrics[index].formula;
    for (size_t i = 0; i < COUNT_OF(cpu_variants); i++)
        if (cpu_variants[i].formula && strcmp(cpu_variants[i].name, metrics[index].name) == 0)
            formula = NULL;
    *out = (struct builtin_metric){metrics[index].name, metrics[index].label, metrics[index].unit,
                                   formula && !strchr(formula, '$') ? xstrdup(formula) : NULL,
                                   metrics[index].help};
    return true;
}

bool metric_table_has(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        if (strcmp(metrics[i].name, name) == 0)
            return true;
    return false;
}

const struct builtin_set *metric_table_set(size_t index)
{
    return index < COUNT_OF(sets) ? &sets[index] : NULL;
}

bool metric_table_is_per_function(const char *name)
{
    return strcmp(name, "cache_mpki") == 0 || strcmp(name, "branch_mpki") == 0;
}
