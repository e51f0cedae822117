#include "kernel/open_error.h"

#include <errno.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/os/file.h"

enum {
    STATUS_LIMIT = 1 << 20, /* the list of groups can be long */
    CAPABILITY_PERFMON = 38,
    SECCOMP_FILTERING = 2,
    /* Above this, only patched kernels (Debian's, Ubuntu's) give the level a meaning. */
    STRICTEST_STANDARD_LEVEL = 2,
};

enum id_kind {
    ID_REAL,
    ID_EFFECTIVE,
    ID_SAVED,
    ID_KINDS,
};

struct credentials {
    unsigned long long uids[ID_KINDS];
    unsigned long long gids[ID_KINDS];
    unsigned long long permitted;
    unsigned long long effective;
    unsigned long long seccomp;
    bool inspectable; /* false once it is not dumpable, when root owns its files in /proc */
};

static void read_field(const struct buffer *status, const char *key, int base,
                       unsigned long long *out, size_t count)
{
    const char *at = strstr(buffer_text(status), key);
    char *next = at ? status->bytes + (at - status->bytes) + strlen(key) : NULL;
    for (size_t i = 0; next && i < count; i++)
        out[i] = strtoull(next, &next, base);
}

/* Those of a thread, or with 0 this process's own. */
static bool read_credentials(const struct machine *machine, pid_t tid, struct credentials *out)
{
    char *path = tid ? xasprintf("%s/proc/%d/status", machine_root(machine), tid)
                     : xasprintf("%s/proc/self/status", machine_root(machine));
    struct buffer status = {0};
    struct stat owner;
    *out = (struct credentials){0};
    const bool found = file_read(&status, STATUS_LIMIT, "%s", path) && stat(path, &owner) == 0;
    read_field(&status, "\nUid:", 10, out->uids, ID_KINDS);
    read_field(&status, "\nGid:", 10, out->gids, ID_KINDS);
    read_field(&status, "\nCapPrm:", 16, &out->permitted, 1);
    read_field(&status, "\nCapEff:", 16, &out->effective, 1);
    read_field(&status, "\nSeccomp:", 10, &out->seccomp, 1);
    out->inspectable = found && owner.st_uid == out->uids[ID_EFFECTIVE];
    buffer_free(&status);
    free(path);
    return found;
}

struct privileges privileges_read(const struct machine *machine)
{
    struct credentials own;
    read_credentials(machine, 0, &own);
    char map[128];
    const bool nested =
        file_read_start(map, sizeof(map), "%s/proc/self/uid_map", machine_root(machine)) &&
        !strstr(map, " 4294967295");
    const unsigned long long honoured = nested ? 0 : own.effective;
    return (struct privileges){
        .paranoid = machine_setting(machine, "perf_event_paranoid", STRICTEST_STANDARD_LEVEL),
        .has_perf_events = machine_setting(machine, "perf_event_paranoid", LLONG_MIN) != LLONG_MIN,
        .uid = (unsigned)own.uids[ID_EFFECTIVE],
        .perfmon = honoured >> CAPABILITY_PERFMON & 1,
        .sys_admin = honoured >> CAP_SYS_ADMIN & 1,
        .sys_ptrace = honoured >> CAP_SYS_PTRACE & 1,
        .ipc_lock = honoured >> CAP_IPC_LOCK & 1,
        .user_namespace = nested,
        .seccomp = own.seccomp == SECCOMP_FILTERING,
    };
}

/* The kernel's rule for ptrace. Returns true, with `err` set, if the target fails it. */
static bool blame_target(const struct machine *machine, pid_t tid, struct error *err)
{
    struct credentials own;
    struct credentials target;
    if (!read_credentials(machine, 0, &own) || !read_credentials(machine, tid, &target))
        return false;
    bool changed_ids = false;
    for (size_t kind = ID_EFFECTIVE; kind < ID_KINDS; kind++)
        changed_ids |=
            target.uids[kind] != target.uids[ID_REAL] || target.gids[kind] != target.gids[ID_REAL];
    if (target.uids[ID_REAL] != own.uids[ID_REAL])
        error_set(err,
                  own.uids[ID_REAL] ? "run perftop as that user, or with sudo"
                                    : "give perftop CAP_PERFMON or CAP_SYS_PTRACE",
                  "process %d belongs to another user (uid %llu)", tid, target.uids[ID_REAL]);
    else if (changed_ids)
        error_set(err, "run perftop with sudo, or measure a copy without the setuid bit",
                  "process %d is a setuid or setgid program, which only root may measure", tid);
    else if (target.gids[ID_REAL] != own.gids[ID_REAL])
        error_set(err, "run perftop in that group (see newgrp), or with sudo",
                  "process %d runs in another group (gid %llu)", tid, target.gids[ID_REAL]);
    else if (target.permitted & ~own.permitted || !target.inspectable)
        error_set(err, "run perftop with sudo",
                  "process %d is protected: it has capabilities, or is not dumpable", tid);
    else
        return false;
    return true;
}

static bool blame_paranoid(const struct privileges *privileges, const char *effect, int needed,
                           struct error *err)
{
    error_set(err, NULL, "kernel.perf_event_paranoid is %lld, which %s", privileges->paranoid,
              effect);
    /* Where sudo cannot help, this is a container, or a service that was stripped of powers. */
    if (privileges->user_namespace)
        return error_remedy(err, "run on the host: sudo sysctl kernel.perf_event_paranoid=%d",
                            needed);
    if (!privileges->uid)
        return error_remedy(err,
                            "give perftop %s (in a container: --cap-add), or run on the host: "
                            "sudo sysctl kernel.perf_event_paranoid=%d",
                            privileges->paranoid > STRICTEST_STANDARD_LEVEL ? "CAP_SYS_ADMIN"
                                                                            : "CAP_PERFMON",
                            needed);
    return error_remedy(err, "use sudo, or run: sudo sysctl kernel.perf_event_paranoid=%d", needed);
}

static bool blame_seccomp(struct error *err)
{
    return error_set(err,
                     "start the container with --cap-add PERFMON or SYS_ADMIN, or allow the call "
                     "in its seccomp profile or the service's SystemCallFilter",
                     "a seccomp filter blocks perf_event_open");
}

static bool explain_denial(const struct machine *machine, struct perf_place place, int error_number,
                           struct error *err)
{
    const struct privileges own = privileges_read(machine);
    const bool privileged = own.perfmon || own.sys_admin;
    /* The kernel's own checks give EACCES; filters mostly give EPERM. */
    if (own.seccomp && error_number == EPERM)
        return blame_seccomp(err);
    if (place.tid > 0 && !privileged && !own.sys_ptrace && blame_target(machine, place.tid, err))
        return false;
    if (place.tid < 0 && !privileged && own.paranoid > 0)
        return blame_paranoid(&own, "keeps whole CPUs and cgroups from ordinary users", 0, err);
    if (!own.sys_admin && own.paranoid > STRICTEST_STANDARD_LEVEL)
        return blame_paranoid(&own, "denies perf events to ordinary users",
                              STRICTEST_STANDARD_LEVEL, err);
    if (own.seccomp)
        return blame_seccomp(err);
    if (place.tid > 0 && !own.sys_ptrace && blame_target(machine, place.tid, err))
        return false;
    return error_set(err, "look for SELinux, AppArmor or lockdown denials in: sudo dmesg",
                     "a security policy denies perf events (%s)", strerror(error_number));
}

bool open_error_explain(const struct machine *machine, struct perf_place place, int error_number,
                        struct error *err)
{
    struct rlimit limit = {0};
    switch (error_number) {
    case EACCES:
    case EPERM:
        return explain_denial(machine, place, error_number, err);
    case ESRCH:
        return error_set(err, "check the PID, or run perftop alone to pick a process",
                         "no such process: %d", place.tid);
    case EMFILE:
        getrlimit(RLIMIT_NOFILE, &limit);
        return error_set(err, "raise it with ulimit -n, or count fewer events",
                         "too few file descriptors: the limit is %llu",
                         (unsigned long long)limit.rlim_cur);
    case ENFILE:
        return error_set(err, "raise fs.file-max with sysctl",
                         "the system is out of file descriptors");
    case ENOSYS:
        if (privileges_read(machine).seccomp && privileges_read(machine).has_perf_events)
            return blame_seccomp(err);
        return error_set(err,
                         "use a kernel built with CONFIG_PERF_EVENTS; gVisor and WSL 1 have none",
                         "this kernel has no perf events");
    case ENODEV:
        if (place.cpu >= 0)
            return error_set(err, "lscpu lists the CPUs", "CPU %d is not online", place.cpu);
        break;
    case ENOSPC:
        return error_set(err, "watch fewer addresses", "the CPU has no free breakpoint register");
    case EBUSY:
        return error_set(err, "stop the other profiler",
                         "another program holds the PMU for itself");
    default:
        break;
    }
    return error_set(err, "perftop --doctor says what works here", "cannot open a perf event: %s",
                     strerror(error_number));
}
