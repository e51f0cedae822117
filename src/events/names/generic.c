#include "events/names/generic.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, SOURCE_PERF, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, SOURCE_PERF, PERF_COUNT_SW_##id
#define TIME(source) PERF_TYPE_SOFTWARE, source, PERF_COUNT_SW_TASK_CLOCK

/* clang-format off */
static const struct generic_event named[] = {
    {"task-clock", SOFTWARE(TASK_CLOCK), "Time on a CPU, user and kernel", {0}},
    {"user_time", TIME(SOURCE_USER_TIME), "The part of task-clock spent in user mode",
     {"user-time"}},
    {"system_time", TIME(SOURCE_SYSTEM_TIME), "The part of task-clock spent in the kernel",
     {"system-time"}},
    {"cpu-clock", SOFTWARE(CPU_CLOCK), "A timer on each CPU, which can be sampled anywhere", {0}},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES), "Times that a thread left its CPU", {"cs"}},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "Times that a thread moved to another CPU",
     {"migrations"}},
    {"page-faults", SOFTWARE(PAGE_FAULTS), "Touches of memory that was not mapped yet", {"faults"}},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory", {0}},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage", {0}},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that the kernel mended",
     {0}},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated", {0}},
    {"cgroup-switches", PERF_TYPE_SOFTWARE, SOURCE_PERF, SW_CGROUP_SWITCHES,
     "Context switches to a thread of another cgroup", {0}},
    {"bpf-output", PERF_TYPE_SOFTWARE, SOURCE_PERF, SW_BPF_OUTPUT,
     "A channel for BPF programs; counts nothing by itself", {0}},
    {"dummy", SOFTWARE(DUMMY), "Counts nothing", {0}},

    {"cycles", HARDWARE(CPU_CYCLES), "Core clock cycles, at the current frequency",
     {"cpu-cycles", "PAPI_TOT_CYC"}},
    {"instructions", HARDWARE(INSTRUCTIONS), "Instructions completed", {"PAPI_TOT_INS"}},
    {"cache-references", HARDWARE(CACHE_REFERENCES),
     "Cache accesses: last level on Intel, L2 on AMD, L1 data on Arm", {0}},
    {"cache-misses", HARDWARE(CACHE_MISSES),
     "Cache misses: last level on Intel, L2 on AMD, L1 data on Arm", {0}},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS), "Branch instructions completed",
     {"branch-instructions", "PAPI_BR_INS"}},
    {"branch-misses", HARDWARE(BRANCH_MISSES), "Mispredicted branches", {"PAPI_BR_MSP"}},
    {"bus-cycles", HARDWARE(BUS_CYCLES), "Cycles of the bus clock", {0}},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency", {"PAPI_REF_CYC"}},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles with no instruction to issue", {"idle-cycles-frontend"}},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles spent waiting for data or an execution unit", {"idle-cycles-backend"}},
};

enum { SPELLINGS = 5 };

enum {
    READS = 1 << PERF_COUNT_HW_CACHE_OP_READ,
    WRITES = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
    PREFETCHES = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
};

/* A cache event is CACHE-OPERATION-RESULT. These three tables are in the kernel's order. */
static const struct {
    const char *spellings[SPELLINGS];
    unsigned operations;
    const char *description;
} caches[PERF_COUNT_HW_CACHE_MAX] = {
    {{"L1-dcache", "l1-d", "l1d", "L1-data"}, READS | WRITES | PREFETCHES, "Level 1 data cache"},
    {{"L1-icache", "l1-i", "l1i", "L1-instruction"}, READS | PREFETCHES,
     "Level 1 instruction cache"},
    {{"LLC", "L2"}, READS | WRITES | PREFETCHES, "Last-level cache"},
    {{"dTLB", "d-tlb", "Data-TLB"}, READS | WRITES | PREFETCHES, "Data address translation"},
    {{"iTLB", "i-tlb", "Instruction-TLB"}, READS, "Instruction address translation"},
    {{"branch", "bpu", "btb", "bpc"}, READS, "Branch predictor"},
    {{"node"}, READS | WRITES | PREFETCHES, "This NUMA node's memory"},
};

static const char *const operations[PERF_COUNT_HW_CACHE_OP_MAX][SPELLINGS] = {
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches", "speculative-read", "speculative-load"},
};

static const char *const results[PERF_COUNT_HW_CACHE_RESULT_MAX][SPELLINGS] = {
    {"refs", "Reference", "ops", "access"},
    {"misses", "miss"},
};

/* PAPI's presets that mean the same as a cache event on every CPU that has it. */
static const struct {
    const char *name;
    const char *preset;
} cache_presets[] = {
    {"L1-dcache-loads", "PAPI_L1_DCR"},       {"L1-dcache-loads", "PAPI_LD_INS"},
    {"L1-dcache-stores", "PAPI_L1_DCW"},      {"L1-dcache-stores", "PAPI_SR_INS"},
    {"L1-dcache-load-misses", "PAPI_L1_DCM"}, {"L1-dcache-load-misses", "PAPI_L1_LDM"},
    {"L1-dcache-store-misses", "PAPI_L1_STM"},
    {"L1-icache-loads", "PAPI_L1_ICA"},       {"L1-icache-loads", "PAPI_L1_ICR"},
    {"L1-icache-load-misses", "PAPI_L1_ICM"},
    {"LLC-loads", "PAPI_L3_DCR"},             {"LLC-load-misses", "PAPI_L3_LDM"},
    {"LLC-stores", "PAPI_L3_DCW"},            {"LLC-store-misses", "PAPI_L3_STM"},
    {"dTLB-load-misses", "PAPI_TLB_DM"},      {"iTLB-load-misses", "PAPI_TLB_IM"},
};

static const struct {
    const char *name;
    uint64_t codes[VENDOR_ARM + 1]; /* 0: none that holds for every model */
} raw_codes[] = {
    {"cycles",           {[VENDOR_INTEL] = 0x3c, [VENDOR_AMD] = 0x76, [VENDOR_ARM] = 0x11}},
    {"instructions",     {[VENDOR_INTEL] = 0xc0, [VENDOR_AMD] = 0xc0, [VENDOR_ARM] = 0x08}},
    {"branches",         {[VENDOR_INTEL] = 0xc4, [VENDOR_AMD] = 0xc2, [VENDOR_ARM] = 0x21}},
    {"branch-misses",    {[VENDOR_ARM] = 0x22}}, /* a later row of the same name is the default */
    {"branch-misses",    {[VENDOR_INTEL] = 0xc5, [VENDOR_AMD] = 0xc3, [VENDOR_ARM] = 0x10}},
    {"cache-references", {[VENDOR_INTEL] = 0x4f2e, [VENDOR_ARM] = 0x04}},
    {"cache-misses",     {[VENDOR_INTEL] = 0x412e, [VENDOR_ARM] = 0x03}},
};
/* clang-format on */

static void describe_cache_event(size_t cache, size_t operation, size_t result,
                                 struct generic_event *out)
{
    *out = (struct generic_event){.type = PERF_TYPE_HW_CACHE,
                                  .config = cache | operation << 8 | result << 16};
    const bool misses = result == PERF_COUNT_HW_CACHE_RESULT_MISS;
    snprintf(out->description, sizeof(out->description), "%s: %s%s", caches[cache].description,
             operations[operation][1], misses ? " that missed" : "");
    snprintf(out->name, sizeof(out->name), "%s-%s%s", caches[cache].spellings[0],
             operations[operation][!misses], misses ? "-misses" : "");
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(cache_presets); i++)
        if (strcmp(cache_presets[i].name, out->name) == 0)
            out->aliases[count++] = cache_presets[i].preset;
}

bool generic_at(size_t index, struct generic_event *out)
{
    if (index < COUNT_OF(named)) {
        *out = named[index];
        return true;
    }
    index -= COUNT_OF(named);
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        for (size_t operation = 0; operation < COUNT_OF(operations); operation++) {
            if (!(caches[cache].operations & 1U << operation))
                continue;
            if (index < COUNT_OF(results)) {
                describe_cache_event(cache, operation, index, out);
                return true;
            }
            index -= COUNT_OF(results);
        }
    }
    return false;
}

/* Moves past one of the spellings and its hyphen, if the text starts with one. */
static bool take_word(const char **text, const char *const spellings[SPELLINGS])
{
    for (size_t i = 0; i < SPELLINGS && spellings[i]; i++) {
        const size_t length = strlen(spellings[i]);
        if (strncasecmp(*text, spellings[i], length) != 0)
            continue;
        const char *end = *text + length;
        if (!*end || (*end == '-' && end[1])) {
            *text = end + (*end == '-');
            return true;
        }
    }
    return false;
}

/* The index of the row that the text starts with; 0, the default, if there is none. */
static size_t take_row(const char **text, const char *const rows[][SPELLINGS], size_t count)
{
    for (size_t row = 0; row < count; row++)
        if (take_word(text, rows[row]))
            return row;
    return 0;
}

static bool parse_cache_event(const char *name, struct generic_event *out)
{
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        const char *rest = name;
        if (!take_word(&rest, caches[cache].spellings))
            continue;
        const size_t operation = take_row(&rest, operations, COUNT_OF(operations));
        const size_t result = take_row(&rest, results, COUNT_OF(results));
        if (*rest || !(caches[cache].operations & 1U << operation))
            return false;
        describe_cache_event(cache, operation, result, out);
        return true;
    }
    return false;
}

bool generic_by_name(const char *name, struct generic_event *out)
{
    for (size_t index = 0; generic_at(index, out); index++) {
        if (strcasecmp(name, out->name) == 0)
            return true;
        for (size_t i = 0; i < GENERIC_ALIASES && out->aliases[i]; i++)
            if (strcasecmp(name, out->aliases[i]) == 0)
                return true;
    }
    return parse_cache_event(name, out);
}

bool generic_by_config(uint32_t type, uint64_t config, struct generic_event *out)
{
    for (size_t index = 0; generic_at(index, out); index++)
        if (out->type == type && out->config == config)
            return true;
    return false;
}

bool generic_by_code(enum cpu_vendor vendor, uint64_t code, struct generic_event *out)
{
    for (size_t i = 0; i < COUNT_OF(raw_codes); i++)
        if (code && raw_codes[i].codes[vendor] == code)
            return generic_by_name(raw_codes[i].name, out);
    return false;
}

bool generic_code(enum cpu_vendor vendor, const struct generic_event *event, uint64_t *code)
{
    *code = 0;
    for (size_t i = 0; i < COUNT_OF(raw_codes); i++)
        if (strcmp(raw_codes[i].name, event->name) == 0)
            *code = raw_codes[i].codes[vendor];
    return *code != 0;
}
