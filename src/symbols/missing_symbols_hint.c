#include "symbols/missing_symbols_hint.h"

#include <string.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/text/text.h"
#include "symbols/files/debuginfod.h"

/* A runtime is recognised by the start of the name of one of its files. */
static const struct {
    const char *file;
    const char *remedy;
} runtimes[] = {
    {"node", "start node with --perf-basic-prof"},
    {"libnode.so", "start node with --perf-basic-prof"},
    {"deno", "start deno with --v8-flags=--perf-basic-prof"},
    {"libcoreclr.so", "start it with DOTNET_PerfMapEnabled=1"},
    {"libmono", "start mono with --jitmap"},
    {"beam.smp", "start erl with +JPperf map"},
    {"python3", "start python with -X perf"},
    {"libpython3", "start python with -X perf"},
    {"ruby", "start ruby with --yjit-perf"},
    {"libruby", "start ruby with --yjit-perf"},
    {"wasmtime", "start wasmtime with --profile=perfmap"},
};

static bool is_named(const struct mapped_file *file, const char *start)
{
    return file && file->executable && text_starts_with(text_base_name(file->path), start);
}

/* Once the process is gone, any process's files are the best guess. */
static bool runtime_has_file(const struct locator *locator, const char *start)
{
    const struct process *process = processes_find(&locator->processes, locator->jit_nameless_pid);
    const struct region *region = NULL;
    for (int i = 1; process && (region = address_space_near(process->space, 0, i)); i++)
        if (is_named(region->file, start))
            return true;
    vec_each (file, &locator->processes.files.all)
        if (!process && is_named(*file, start))
            return true;
    return false;
}

static char *advise_on_jit(const struct locator *locator)
{
    static const char cause[] = "code generated at run time has no names";
    if (locator->jit_map_refused)
        return xstrdup("a JIT map in /tmp was ignored, since it is older than the process or is "
                       "not its user's; remove it and have the runtime write it again");
    /* A JVM writes its map only when asked, and only of what it has compiled so far. */
    if (runtime_has_file(locator, "libjvm.so"))
        return xasprintf("%s; run `jcmd %d Compiler.perfmap` (again as more is compiled), and for "
                         "callers start java with -XX:+PreserveFramePointer",
                         cause, locator->jit_nameless_pid);
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (runtime_has_file(locator, runtimes[i].file))
            return xasprintf("%s; %s", cause, runtimes[i].remedy);
    return xasprintf("%s; have the runtime write /tmp/perf-PID.map", cause);
}

static char *advise_on_kernel(const struct locator *locator)
{
    if (locator->kernel.kallsyms && !kallsyms_is_hidden(locator->kernel.kallsyms))
        return xstrdup("some kernel code is not in /proc/kallsyms; for BPF programs, run "
                       "`sysctl net.core.bpf_jit_kallsyms=1`");
    long long restriction = 0;
    file_read_number(&restriction, "/proc/sys/kernel/kptr_restrict");
    if (restriction >= 2)
        return xstrdup("kernel.kptr_restrict hides kernel addresses even from root, so the kernel "
                       "is one row; run `sysctl kernel.kptr_restrict=1` and use root");
    return xstrdup("/proc/kallsyms hides kernel addresses from this user, so the kernel is one "
                   "row; run as root or with CAP_SYSLOG, or set kernel.kptr_restrict=0 and "
                   "kernel.perf_event_paranoid=1");
}

static char *advise_on_elf(const struct locator *locator, const struct module *module)
{
    const char *path = module->public.path;
    const char *name = text_base_name(path);
    const bool packaged = (text_starts_with(path, "/usr/") || text_starts_with(path, "/lib") ||
                           text_starts_with(path, "/bin/") || text_starts_with(path, "/sbin/")) &&
                          !text_starts_with(path, "/usr/local/");
    if (strcmp(path, "[vdso]") == 0)
        return xstrdup("the vdso names only its entry points; install the kernel's debug package");
    if (module->from_memory)
        return xasprintf("%s was deleted or replaced, and only its exports are left in memory; run "
                         "as root, or restart the program",
                         name);
    if (module->cut_short)
        return xasprintf("%s is cut short, and its symbols were in the missing part; copy or build "
                         "it again",
                         name);
    if (module->rejected_debug_file)
        return xasprintf("%s is stripped, and %s is damaged or is from another build; replace it "
                         "with the debug file of this build",
                         name, module->rejected_debug_file);
    if (!packaged)
        return xasprintf("%s is stripped of its symbols; build it without stripping, or put its "
                         "debug file beside it",
                         name);
    const char *alternative = ", or set DEBUGINFOD_URLS";
    if (locator->downloads)
        alternative = downloads_lack_library(locator->downloads) ? ", or libdebuginfod" : "";
    return xasprintf("%s is stripped of its symbols; install its debug package (%s)%s", name,
                     text_starts_with(name, "libc.so") || text_starts_with(name, "libm.so")
                         ? "libc6-dbg or glibc-debuginfo"
                         : "-dbgsym or -debuginfo",
                     alternative);
}

char *advice_for(const struct locator *locator, const struct module *module)
{
    const char *path = module->public.path;
    switch (module->kind) {
    case MODULE_ELF:
        return advise_on_elf(locator, module);
    case MODULE_JIT:
        return advise_on_jit(locator);
    case MODULE_KERNEL:
        return advise_on_kernel(locator);
    case MODULE_UNREADABLE:
        return xasprintf("%s was deleted, replaced or unreadable when perftop looked for it; %s",
                         path,
                         geteuid() ? "run as root, or restart the program"
                                   : "leave it in place, and run the program again");
    case MODULE_OPAQUE:
        if (text_starts_with(path, "/memfd:"))
            return advise_on_jit(locator);
        return xasprintf("%s is damaged or is not an ELF file; names for its code can be given in "
                         "/tmp/perf-PID.map",
                         path);
    case MODULE_UNKNOWN:
        break;
    }
    return xstrdup("some samples lie in no known mapping; if the target is another user's, run as "
                   "root");
}
