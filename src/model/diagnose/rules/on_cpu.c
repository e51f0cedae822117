/* What a thread or the target does with its time on the CPU. */
#include <math.h>

#include "model/diagnose/rules/rules.h"
#include "model/query/function_names.h"

/* Percentages of the CPU time. */
#define LEAST_KERNEL 50
#define LEAST_HOTTEST 25
#define NEARLY_ALL 95

#define MANY_FAULTS_PER_CPU_S 50e3 /* a fault takes a microsecond or more */
#define MANY_CACHE_MPKI 10
#define MANY_BRANCH_MPKI 10
#define CACHE_BOUND_IPC 1.0
#define LOW_IPC 0.6

static bool has_hot_spot(const struct subject_figures *evidence)
{
    return evidence->hottest_share >= LEAST_HOTTEST && evidence->hottest_leads &&
           evidence->hottest->id;
}

static void add_hot_spot(struct buffer *out, const char *lead,
                         const struct subject_figures *evidence)
{
    buffer_printf(out, "%s spends %.0f%% of its %s time", lead, evidence->hottest_share,
                  evidence->user_only ? "user" : "CPU");
    phrase_place(out, " in ", evidence->hottest);
}

/* Where the misses are, if that is known; else only where the time is, which may be elsewhere. */
static void add_whereabouts(struct finding *finding, const struct subject_figures *evidence,
                            const struct function *miss_site)
{
    finding->function = miss_site ? miss_site : has_hot_spot(evidence) ? evidence->hottest : NULL;
    if (miss_site)
        phrase_place(&finding->text, "; most of the misses are in ", miss_site);
    else if (finding->function)
        add_hot_spot(&finding->text, "; it", evidence);
}

bool faults_are_many(const struct subject_figures *evidence)
{
    return 100 * evidence->faults_per_s / evidence->cpu >= MANY_FAULTS_PER_CPU_S &&
           evidence->kernel >= LEAST_KERNEL && !evidence->system_call;
}

bool read_faults(const struct subject_figures *evidence, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!faults_are_many(evidence))
        return false;
    buffer_printf(out, " takes %.0fk page faults a second", evidence->faults_per_s / 1000);
    if (evidence->fault_site.function && evidence->fault_site.percent < NEARLY_ALL)
        buffer_printf(out, ", about %.0f%% of them", evidence->fault_site.percent);
    phrase_place(out, " in ", evidence->fault_site.function);
    buffer_printf(out, "; %.0f%% of its CPU time is in the kernel", evidence->kernel);
    finding->function = evidence->fault_site.function;
    buffer_add_text(&finding->next, "reuse memory, rather than free or unmap it and touch it anew");
    return true;
}

bool read_kernel(const struct subject_figures *evidence, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(evidence->kernel >= LEAST_KERNEL))
        return false;
    buffer_printf(out, " spends %s%.0f%% of its CPU time in the kernel",
                  evidence->user_only ? "about " : "", evidence->kernel);
    if (evidence->system_call) {
        buffer_add_text(out, ", under ");
        name_add_plain(out, evidence->system_call);
    } else if (evidence->user_only) {
        phrase_place(out, ", and most of the rest in ", evidence->hottest_user);
    } else {
        phrase_place(out, ", where the hottest function is ", evidence->hottest_kernel);
    }
    finding->function = evidence->hottest_user;
    buffer_add_text(&finding->next, "do less work in the kernel; --syscalls shows its calls");
    if (evidence->user_only)
        buffer_add_text(&finding->unseen, "what the kernel does is hidden; run as root to see it");
    return true;
}

bool read_cache(const struct subject_figures *evidence, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(evidence->cache_mpki >= MANY_CACHE_MPKI && evidence->ipc < CACHE_BOUND_IPC))
        return false;
    buffer_printf(out, " waits for memory: %.0f cache misses per 1000 instructions, IPC %.2f",
                  evidence->cache_mpki, evidence->ipc);
    add_whereabouts(finding, evidence, evidence->cache_miss_site.function);
    buffer_add_text(&finding->next, "make the data smaller, or walk it in order");
    return true;
}

bool read_branches(const struct subject_figures *evidence, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(evidence->branch_mpki >= MANY_BRANCH_MPKI))
        return false;
    buffer_printf(out, " mispredicts %.0f branches per 1000 instructions", evidence->branch_mpki);
    add_whereabouts(finding, evidence, evidence->branch_miss_site.function);
    buffer_add_text(&finding->next, "sort the data, or replace the branch with arithmetic");
    return true;
}

bool read_low_ipc(const struct subject_figures *evidence, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(evidence->ipc < LOW_IPC))
        return false;
    buffer_printf(out, " has a low IPC of %.2f", evidence->ipc);
    add_whereabouts(finding, evidence, NULL);
    buffer_add_text(&finding->next, "-M topdown says what the CPU waits for");
    return true;
}

static bool is_own_script(const struct function *function)
{
    return function && function->origin == ORIGIN_PROGRAM &&
           (function->language == LANGUAGE_PYTHON || function->language == LANGUAGE_JAVA ||
            function->language == LANGUAGE_JAVASCRIPT);
}

/* Whoever wrote a script cannot make a library's function faster, but can change its caller. */
static void add_script(const struct subject_figures *evidence, struct finding *finding)
{
    const struct function *script = evidence->hottest_user;
    if (!is_own_script(script))
        return;
    const bool calls = !is_own_script(evidence->hottest);
    const bool holds_loop = evidence->holds_loop && (calls || finding->function == script) &&
                            evidence->cpu + fmax(evidence->runqueue, 0) >= LEAST_WAITING;
    if (calls) {
        phrase_place(&finding->text, "; ", script);
        buffer_printf(&finding->text, " takes %.0f%% with the libraries that it calls",
                      evidence->hottest_user_share);
        finding->function = script;
    }
    if (holds_loop) {
        buffer_add_text(&finding->text, calls ? ", and" : ", which");
        buffer_add_text(&finding->text, " holds up the event loop");
        buffer_add_text(&finding->next,
                        "make it faster; if each call is long, move it off the loop to a worker");
    } else if (calls) {
        buffer_add_text(&finding->next, "have it call them less often, or with less data");
    }
}

static const char *remedy_for(const struct function *function)
{
    if (!function)
        return "look for a costly caller in the call graph (-g)";
    return strcmp(function->name, "[jit]") == 0
               ? "that is all generated code without a name; get its names first"
               : "make that function faster, or call it less often";
}

bool read_cpu(const struct subject_figures *evidence, struct finding *finding)
{
    struct buffer *out = &finding->text;
    const bool tied = evidence->hottest_share >= LEAST_HOTTEST && !evidence->hottest_leads;
    const bool spread = tied || evidence->hottest_share < LEAST_HOTTEST;
    const bool bound = evidence->cpu >= CPU_BOUND && (evidence->thread || spread);
    if (bound)
        buffer_printf(out, " is CPU-bound (%.0f%% of a CPU)", evidence->cpu);
    if (has_hot_spot(evidence))
        add_hot_spot(out, bound ? " and" : "", evidence);
    else if (tied || (bound && !evidence->thread))
        buffer_printf(out, "%s its time spread over functions, none above %.0f%%",
                      bound ? ", with" : " computes with", ceil(evidence->hottest_share));
    else if (bound && !isnan(evidence->hottest_share))
        buffer_printf(out, ", with no function above %.0f%%", ceil(evidence->hottest_share));
    finding->function = has_hot_spot(evidence) ? evidence->hottest : NULL;
    const bool holds = bound || tied || has_hot_spot(evidence);
    if (!holds && is_own_script(evidence->hottest_user) && !is_own_script(evidence->hottest))
        buffer_add_text(out, " spreads its time over many functions");
    add_script(evidence, finding);
    if (!finding->next.size)
        buffer_add_text(&finding->next, remedy_for(finding->function));
    return holds || finding->function;
}
