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

static bool has_hot_spot(const struct subject_figures *figures)
{
    return figures->hottest_share >= LEAST_HOTTEST && figures->hottest_leads &&
           figures->hottest->id;
}

static void add_hot_spot(struct buffer *out, const char *lead,
                         const struct subject_figures *figures)
{
    buffer_printf(out, "%s spends %.0f%% of its %s time", lead, figures->hottest_share,
                  figures->user_only ? "user" : "CPU");
    phrase_place(out, " in ", figures->hottest);
}

/* Where the misses are, if that is known; else only where the time is, which may be elsewhere. */
static void add_whereabouts(struct finding *finding, const struct subject_figures *figures,
                            const struct function *miss_site)
{
    finding->function = miss_site ? miss_site : has_hot_spot(figures) ? figures->hottest : NULL;
    if (miss_site)
        phrase_place(&finding->text, "; most of the misses are in ", miss_site);
    else if (finding->function)
        add_hot_spot(&finding->text, "; it", figures);
}

bool faults_are_many(const struct subject_figures *figures)
{
    return 100 * figures->faults_per_s / figures->cpu >= MANY_FAULTS_PER_CPU_S &&
           figures->kernel >= LEAST_KERNEL && !figures->system_call;
}

bool read_faults(const struct subject_figures *figures, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!faults_are_many(figures))
        return false;
    buffer_printf(out, " takes %.0fk page faults a second", figures->faults_per_s / 1000);
    if (figures->fault_site.function && figures->fault_site.percent < NEARLY_ALL)
        buffer_printf(out, ", about %.0f%% of them", figures->fault_site.percent);
    phrase_place(out, " in ", figures->fault_site.function);
    buffer_printf(out, "; %.0f%% of its CPU time is in the kernel", figures->kernel);
    finding->function = figures->fault_site.function;
    buffer_add_text(&finding->next, "reuse memory, rather than free or unmap it and touch it anew");
    return true;
}

bool read_kernel(const struct subject_figures *figures, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(figures->kernel >= LEAST_KERNEL))
        return false;
    buffer_printf(out, " spends %s%.0f%% of its CPU time in the kernel",
                  figures->user_only ? "about " : "", figures->kernel);
    if (figures->system_call) {
        buffer_add_text(out, ", under ");
        name_add_plain(out, figures->system_call);
    } else if (figures->user_only) {
        phrase_place(out, ", and most of the rest in ", figures->hottest_user);
    } else {
        phrase_place(out, ", where the hottest function is ", figures->hottest_kernel);
    }
    finding->function = figures->hottest_user;
    buffer_add_text(&finding->next, "do less work in the kernel; --syscalls shows its calls");
    if (figures->user_only)
        buffer_add_text(&finding->unseen, "what the kernel does is hidden; run as root to see it");
    return true;
}

bool read_cache(const struct subject_figures *figures, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(figures->cache_mpki >= MANY_CACHE_MPKI && figures->ipc < CACHE_BOUND_IPC))
        return false;
    buffer_printf(out, " waits for memory: %.0f cache misses per 1000 instructions, IPC %.2f",
                  figures->cache_mpki, figures->ipc);
    add_whereabouts(finding, figures, figures->cache_miss_site.function);
    buffer_add_text(&finding->next, "make the data smaller, or walk it in order");
    return true;
}

bool read_branches(const struct subject_figures *figures, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(figures->branch_mpki >= MANY_BRANCH_MPKI))
        return false;
    buffer_printf(out, " mispredicts %.0f branches per 1000 instructions", figures->branch_mpki);
    add_whereabouts(finding, figures, figures->branch_miss_site.function);
    buffer_add_text(&finding->next, "sort the data, or replace the branch with arithmetic");
    return true;
}

bool read_low_ipc(const struct subject_figures *figures, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(figures->ipc < LOW_IPC))
        return false;
    buffer_printf(out, " has a low IPC of %.2f", figures->ipc);
    add_whereabouts(finding, figures, NULL);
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
static void add_script(const struct subject_figures *figures, struct finding *finding)
{
    const struct function *script = figures->hottest_user;
    if (!is_own_script(script))
        return;
    const bool calls = !is_own_script(figures->hottest);
    const bool holds_loop = figures->holds_loop && (calls || finding->function == script) &&
                            figures->cpu + fmax(figures->runqueue, 0) >= LEAST_WAITING;
    if (calls) {
        phrase_place(&finding->text, "; ", script);
        buffer_printf(&finding->text, " takes %.0f%% with the libraries that it calls",
                      figures->hottest_user_share);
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

static bool has_hot_pair(const struct subject_figures *figures)
{
    return figures->hottest_share >= LEAST_HOTTEST && !figures->hottest_leads &&
           figures->hottest->id && figures->runner_up && figures->runner_up->id;
}

static const char *remedy_for(const struct subject_figures *figures,
                              const struct function *function)
{
    if (!function && has_hot_pair(figures))
        return "make those functions faster, or call them less often";
    if (!function)
        return figures->has_callers ? "look for a costly caller in the call graph"
                                    : "look for a costly caller in the call graph (-g)";
    return strcmp(function->name, "[jit]") == 0
               ? "that is all generated code without a name; get its names first"
               : "make that function faster, or call it less often";
}

bool read_cpu(const struct subject_figures *figures, struct finding *finding)
{
    struct buffer *out = &finding->text;
    const bool tied = figures->hottest_share >= LEAST_HOTTEST && !figures->hottest_leads;
    const bool spread = tied || figures->hottest_share < LEAST_HOTTEST;
    const bool bound = figures->cpu >= CPU_BOUND && (figures->thread || spread);
    if (bound)
        buffer_printf(out, " is CPU-bound (%.0f%% of a CPU)", figures->cpu);
    if (has_hot_spot(figures) || has_hot_pair(figures))
        add_hot_spot(out, bound ? " and" : "", figures);
    else if (tied || (bound && !figures->thread))
        buffer_printf(out, "%s its time spread over functions, none above %.0f%%",
                      bound ? ", with" : " computes with", ceil(figures->hottest_share));
    else if (bound && !isnan(figures->hottest_share))
        buffer_printf(out, ", with no function above %.0f%%", ceil(figures->hottest_share));
    if (has_hot_pair(figures)) {
        buffer_printf(out, " and %.0f%%", figures->runner_up_share);
        phrase_place(out, " in ", figures->runner_up);
    }
    finding->function = has_hot_spot(figures) ? figures->hottest : NULL;
    const bool holds = bound || tied || has_hot_spot(figures);
    if (!holds && is_own_script(figures->hottest_user) && !is_own_script(figures->hottest))
        buffer_add_text(out, " spreads its time over many functions");
    add_script(figures, finding);
    if (!finding->next.size)
        buffer_add_text(&finding->next, remedy_for(figures, finding->function));
    return holds || finding->function;
}
