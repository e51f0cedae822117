#include "symbols/missing_symbols_hint.h"

#include <string.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/os/optional_library.h"
#include "base/runtimes/runtime.h"
#include "base/text/text.h"
#include "symbols/files/debuginfod.h"

static bool is_named(const struct mapped_file *file, const char *const *starts)
{
    return file && file->executable && names_start(starts, text_base_name(file->path));
}

/* Once the process is gone, any process's files are the best guess. */
static bool maps_file(const struct locator *locator, const char *const *starts)
{
    const struct process_maps *process =
        process_table_find(&locator->processes, locator->jit_nameless_pid);
    const struct region *region = NULL;
    for (int i = 1; process && (region = address_space_near(process->space, 0, i)); i++)
        if (is_named(region->file, starts))
            return true;
    vec_each (file, &locator->processes.files.all)
        if (!process && is_named(*file, starts))
            return true;
    return false;
}

static char *hint_for_jit(const struct locator *locator)
{
    static const char cause[] = "code generated at run time has no names";
    if (locator->jit_map_refused)
        return xstrdup("a JIT map in /tmp was ignored, since it is older than the process or is "
                       "not its user's; remove it and have the runtime write it again");
    const struct runtime *const *runtime = runtimes;
    while (*runtime && !maps_file(locator, (*runtime)->jit_files))
        runtime++;
    const char *hint = *runtime ? (*runtime)->jit_hint : "have the runtime write /tmp/perf-PID.map";
    const char *easier = *runtime && (*runtime)->samples_per_read && !locator->reads_runtimes
                             ? "omit --native-only, or "
                             : "";
    const char *pid = strstr(hint, "{pid}");
    return pid ? xasprintf("%s; %s%.*s%d%s", cause, easier, (int)(pid - hint), hint,
                           locator->jit_nameless_pid, pid + strlen("{pid}"))
               : xasprintf("%s; %s%s", cause, easier, hint);
}

static char *hint_for_kernel(const struct locator *locator)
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

/* glibc's library is libc.so.6. musl's is libc.so, or is named for its loader. */
static const char *debug_packages(const char *name)
{
    if (strcmp(name, "libc.so") == 0 || text_starts_with(name, "ld-musl") ||
        text_starts_with(name, "libc.musl"))
        return "musl-dbg or musl-dbgsym";
    return text_starts_with(name, "libc.so.") || text_starts_with(name, "libm.so.")
               ? "libc6-dbg or glibc-debuginfo"
               : "-dbgsym or -debuginfo";
}

static char *hint_for_elf(const struct locator *locator, const struct module_info *module)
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
    if (!optional_library_check(LIBRARY_DEBUGINFOD, &(struct error){0}))
        alternative = locator->downloads ? ", as this build has no libdebuginfod" : "";
    return xasprintf("%s is stripped of its symbols; install its debug package (%s)%s", name,
                     debug_packages(name), alternative);
}

static char *hint_for_recorded(const struct module_info *module)
{
    const struct code_module *code = &module->public;
    if (module->kind == MODULE_KERNEL)
        return xstrdup("the recorded kernel's symbols are not on this machine, or not readable; "
                       "unpack `perf archive` "
                       "into ~/.debug, or put its vmlinux under --symfs");
    if (module->kind == MODULE_UNKNOWN)
        return xstrdup(
            "some samples lie in no mapping that the file holds; run perf record as root");
    if (module->kind == MODULE_JIT || text_starts_with(code->path, "/memfd:"))
        return xstrdup("code generated at run time has no names; put that run's tmp/perf-PID.map "
                       "under --symfs, or use perf inject --jit");
    if (module->kind == MODULE_OPAQUE)
        return xasprintf("%s is not an ELF file that perftop can read", code->path);
    if (*code->build_id)
        return xasprintf(
            "no copy of %s has the recorded build-id %s; give --symfs, unpack `perf archive` into "
            "~/.debug, or set DEBUGINFOD_URLS",
            code->path, code->build_id);
    return xasprintf(
        "%s has no recorded build-id, and is not the file that was mapped; give --symfs, or "
        "record with --buildid-mmap",
        code->path);
}

char *missing_symbols_hint(const struct locator *locator, const struct module_info *module)
{
    const char *path = module->public.path;
    if (locator->processes.files.recorded && module->kind != MODULE_ELF)
        return hint_for_recorded(module);
    switch (module->kind) {
    case MODULE_ELF:
        return hint_for_elf(locator, module);
    case MODULE_JIT:
        return hint_for_jit(locator);
    case MODULE_KERNEL:
        return hint_for_kernel(locator);
    case MODULE_UNREADABLE:
        return xasprintf("%s was deleted, replaced or unreadable when perftop looked for it; %s",
                         path,
                         geteuid() ? "run as root, or restart the program"
                                   : "leave it in place, and run the program again");
    case MODULE_OPAQUE:
        if (text_starts_with(path, "/memfd:"))
            return hint_for_jit(locator);
        return xasprintf("%s is damaged or is not an ELF file; names for its code can be given in "
                         "/tmp/perf-PID.map",
                         path);
    case MODULE_UNKNOWN:
        break;
    }
    return xasprintf("some samples lie in no known mapping%s",
                     geteuid() ? "; if the target is another user's, run as root" : "");
}
