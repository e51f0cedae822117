/* The rates are chosen so that every metric has a round value, and no two the same. */
#include "tests/support/scripted/scripted_models.h"

#include "base/alloc.h"

#define HW(id) GENERIC_KEY(PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id)
#define CACHE(cache, result)                                                                       \
    GENERIC_KEY(PERF_TYPE_HW_CACHE,                                                                \
                PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

/* clang-format off */
static const struct scripted_code intel_big[] = {
    {0x3c, 4000, HW(CPU_CYCLES), "cpu-cycles", NULL},
    {0xc0, 5000, HW(INSTRUCTIONS), "instructions", NULL},
    {0x4f2e, 50, HW(CACHE_REFERENCES), "cache-references", NULL},
    {0x412e, 10, HW(CACHE_MISSES), "cache-misses", NULL},
    {0xc4, 1000, HW(BRANCH_INSTRUCTIONS), "branch-instructions", NULL},
    {0xc5, 30, HW(BRANCH_MISSES), "branch-misses", NULL},
    {0x300, 3000, HW(REF_CPU_CYCLES), "ref-cycles", NULL},
    {0x81d0, 2000, CACHE(L1D, ACCESS), NULL, NULL},
    {0x151, 160, CACHE(L1D, MISS), NULL, NULL},
    {0x283, 15, CACHE(L1I, MISS), NULL, NULL},
    {0xff24, 200, NOT_GENERIC, NULL, NULL},
    {0x3f24, 60, NOT_GENERIC, NULL, NULL},
    {0x1b7, 20, CACHE(LL, ACCESS), NULL, NULL},
    {0x1bb, 5, CACHE(LL, MISS), NULL, NULL},
    {0x81d0, 2000, CACHE(DTLB, ACCESS), NULL, NULL},
    {0xe08, 8, CACHE(DTLB, MISS), NULL, NULL},
    {0xe85, 1, CACHE(ITLB, MISS), NULL, NULL},
    {0x1cd, 100, NOT_GENERIC, "mem-loads", NULL},
    {0},
};

static const struct scripted_code skylake_top_down[] = {
    {0x3c, 4000, NOT_GENERIC, "topdown-total-slots", "4"},
    {0x10e, 7200, NOT_GENERIC, "topdown-slots-issued", NULL},
    {0x2c2, 6400, NOT_GENERIC, "topdown-slots-retired", NULL},
    {0x19c, 3200, NOT_GENERIC, "topdown-fetch-bubbles", NULL},
    {0x10d, 200, NOT_GENERIC, "topdown-recovery-bubbles", "4"},
    {0},
};

static const struct scripted_code slots_top_down[] = {
    {0x400, 20000, NOT_GENERIC, "slots", NULL},
    {0x8000, 7000, NOT_GENERIC, "topdown-retiring", NULL},
    {0x8100, 1000, NOT_GENERIC, "topdown-bad-spec", NULL},
    {0x8200, 3000, NOT_GENERIC, "topdown-fe-bound", NULL},
    {0x8300, 9000, NOT_GENERIC, "topdown-be-bound", NULL},
    {0x100d, 600, NOT_GENERIC, NULL, NULL},   /* dropped uops, on Ice Lake */
    {0x104010d, 40, NOT_GENERIC, NULL, NULL}, /* clears of the pipeline */
    {0},
};

/* It has no event for L1 data misses. */
static const struct scripted_code intel_small[] = {
    {0x3c, 4000, HW(CPU_CYCLES), "cpu-cycles", NULL},
    {0xc0, 1000, HW(INSTRUCTIONS), "instructions", NULL},
    {0x4f2e, 50, HW(CACHE_REFERENCES), "cache-references", NULL},
    {0x412e, 30, HW(CACHE_MISSES), "cache-misses", NULL},
    {0xc4, 200, HW(BRANCH_INSTRUCTIONS), "branch-instructions", NULL},
    {0xc5, 38, HW(BRANCH_MISSES), "branch-misses", NULL},
    {0x81d0, 400, CACHE(L1D, ACCESS), NULL, NULL},
    {0xc2, 3000, NOT_GENERIC, "topdown-retiring", NULL},
    {0x73, 5000, NOT_GENERIC, "topdown-bad-spec", NULL},
    {0x71, 7000, NOT_GENERIC, "topdown-fe-bound", NULL},
    {0x74, 5000, NOT_GENERIC, "topdown-be-bound", NULL},
    {0},
};

static const struct scripted_code zen[] = {
    {0x76, 4000, HW(CPU_CYCLES), "cpu-cycles", NULL},
    {0xc0, 8000, HW(INSTRUCTIONS), "instructions", NULL},
    {0xff60, 400, HW(CACHE_REFERENCES), "cache-references", NULL},
    {0x964, 48, HW(CACHE_MISSES), "cache-misses", NULL},
    {0xc2, 1600, HW(BRANCH_INSTRUCTIONS), "branch-instructions", NULL},
    {0xc3, 16, HW(BRANCH_MISSES), "branch-misses", NULL},
    {0x40, 4000, CACHE(L1D, ACCESS), NULL, NULL},
    {0xc860, 200, CACHE(L1D, MISS), NULL, NULL},
    {0x81, 32, CACHE(L1I, MISS), NULL, NULL},
    {0xff45, 80, CACHE(DTLB, ACCESS), NULL, NULL},
    {0xf045, 8, CACHE(DTLB, MISS), NULL, NULL},
    {0xff85, 4, CACHE(ITLB, MISS), NULL, NULL},
    {0},
};

static const struct scripted_code zen_4_top_down[] = {
    {0xc1, 8400, NOT_GENERIC, NULL, NULL},
    {0x7aa, 9600, NOT_GENERIC, NULL, NULL},
    {0x1000001a0, 4800, NOT_GENERIC, NULL, NULL},
    {0x100001ea0, 7200, NOT_GENERIC, NULL, NULL},
    {0x1000060a0, 2400, NOT_GENERIC, NULL, NULL},
    {0},
};

static const struct scripted_code neoverse[] = {
    {0x11, 2500, HW(CPU_CYCLES), "cpu_cycles", NULL},
    {0x08, 4000, HW(INSTRUCTIONS), "inst_retired", NULL},
    {0x04, 1500, HW(CACHE_REFERENCES), "l1d_cache", NULL},
    {0x03, 60, HW(CACHE_MISSES), "l1d_cache_refill", NULL},
    {0x21, 800, NOT_GENERIC, "br_retired", NULL}, /* as in Linux 6.1, `branches` does not open */
    {0x22, 20, NOT_GENERIC, "br_mis_pred_retired", NULL},
    {0x10, 28, HW(BRANCH_MISSES), "br_mis_pred", NULL},
    {0x04, 1500, CACHE(L1D, ACCESS), NULL, NULL},
    {0x03, 60, CACHE(L1D, MISS), NULL, NULL},
    {0x01, 28, CACHE(L1I, MISS), "l1i_cache_refill", NULL},
    {0x16, 100, NOT_GENERIC, "l2d_cache", NULL},
    {0x17, 36, NOT_GENERIC, "l2d_cache_refill", NULL},
    {0x36, 25, CACHE(LL, ACCESS), "ll_cache_rd", NULL},
    {0x37, 12, CACHE(LL, MISS), "ll_cache_miss_rd", NULL},
    {0x3a, 6000, NOT_GENERIC, "op_retired", NULL},
    {0x3b, 8000, NOT_GENERIC, "op_spec", NULL},
    {0x3d, 9000, NOT_GENERIC, "stall_slot_backend", NULL},
    {0x3e, 3000, NOT_GENERIC, "stall_slot_frontend", NULL},
    {0x3f, 12000, NOT_GENERIC, "stall_slot", NULL},
    {0},
};

#define X86(vendor, family, model, name, flags)                                                    \
    "processor\t: 0\nvendor_id\t: " vendor "\ncpu family\t: " #family "\nmodel\t\t: " #model       \
    "\nmodel name\t: " name "\nflags\t\t: fpu" flags "\n\n"
#define INTEL(model, name) X86("GenuineIntel", 6, model, name, "")
#define AMD(model, name) X86("AuthenticAMD", 25, model, name, "")
#define VIRTUAL X86("GenuineIntel", 6, 85, "Virtual CPU", " hypervisor")
#define SKYLAKE_CORE \
    {"cpu", PERF_TYPE_RAW, 4, {0x3c, 0xc0, 0x300}, {intel_big, skylake_top_down}, 2}
#define SLOTS_CORE(name)                                                                           \
    {name, PERF_TYPE_RAW, 8, {0x3c, 0xc0, 0x300, 0x400}, {intel_big, slots_top_down}, 3}

static const struct scripted_description descriptions[SCRIPTED_MODEL_COUNT] = {
    [SCRIPTED_NO_PMU] = {VIRTUAL, "6.1.0", VENDOR_INTEL, .cores = {{0}}},
    [SCRIPTED_DEAD_PMU] = {VIRTUAL, "6.1.0", VENDOR_INTEL, .cores = {SKYLAKE_CORE}, .dead = true},
    [SCRIPTED_SKYLAKE] = {INTEL(94, "Skylake"), "6.1.0", VENDOR_INTEL, .cores = {SKYLAKE_CORE},
                          .watchdog = true},
    [SCRIPTED_ICE_LAKE] = {INTEL(106, "Ice Lake"), "6.1.0", VENDOR_INTEL,
                           .cores = {SLOTS_CORE("cpu")}, .uncore = true},
    [SCRIPTED_ALDER_LAKE] = {INTEL(151, "Alder Lake"), "6.1.0", VENDOR_INTEL,
                             .cores = {SLOTS_CORE("cpu_core"),
                                       {"cpu_atom", 10, 6, {0x3c, 0xc0}, {intel_small}, 3}}},
    [SCRIPTED_ZEN_3] = {AMD(1, "Zen 3"), "6.1.0", VENDOR_AMD,
                        .cores = {{"cpu", PERF_TYPE_RAW, 6, {0}, {zen}, 0}}},
    [SCRIPTED_ZEN_4] = {AMD(17, "Zen 4"), "6.8.0", VENDOR_AMD,
                        .cores = {{"cpu", PERF_TYPE_RAW, 6, {0}, {zen, zen_4_top_down}, 0}}},
    [SCRIPTED_NEOVERSE] = {"processor\t: 0\nCPU implementer\t: 0x41\nCPU variant\t: 0x0\n"
                           "CPU part\t: 0xd4f\nCPU revision\t: 1\n\n", "6.8.0", VENDOR_ARM,
                           .cores = {{"armv8_pmuv3_0", 8, 6, {0x11}, {neoverse}, 0}}},
    [SCRIPTED_LINUX_4_18] = {INTEL(85, "Skylake"), "4.18.0-553.el8", VENDOR_INTEL,
                             .cores = {SKYLAKE_CORE}},
};
/* clang-format on */

const struct scripted_description *scripted_describe(enum scripted_model model)
{
    return &descriptions[model];
}

const struct scripted_code *scripted_find_code(const struct scripted_core *core, uint64_t code,
                                               uint64_t generic)
{
    for (size_t table = 0; table < COUNT_OF(core->codes); table++)
        for (const struct scripted_code *row = core->codes[table]; row && row->code; row++)
            if (generic == NOT_GENERIC ? row->code == code : row->generic == generic)
                return row;
    return NULL;
}

size_t scripted_core_of(const struct scripted_description *description, unsigned cpus, int cpu)
{
    return description->cores[1].name && cpu >= (int)cpus / 2;
}
