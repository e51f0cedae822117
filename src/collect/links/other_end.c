#include "collect/links/other_end.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/text/fd_kind.h"
#include "base/text/text.h"
#include "collect/links/polled.h"
#include "collect/links/socket_peer.h"
#include "collect/waits/wait_classifier.h"

enum {
    KNOWN_MOST = 1024,
    KNOWN_S = 5,
    CROWDED_S = 60,
    RETRY_MS = 100,
    SEARCH_MOST_MS = 30, /* of CPU time */
    SEARCH_SHARE = 50,   /* searches take one part in so many of a CPU */
    SEARCH_AHEAD_S = 3,
    DEDICATED_FDS_MOST = 64,
    DEDICATED_SOCKETS_MOST = 3,
};

struct known_end {
    struct other_end end;
    int fd; /* in the other process; -1 once two searches have found none */
    uint64_t found_ns;
    struct socket_peer peer;
    bool dedicated; /* the other process has hardly any other connection */
};

struct end_search {
    const char *link; /* what the descriptor must lead to */
    mode_t access;    /* S_IRUSR or S_IWUSR if it must be open for that, else 0 */
    bool locked;      /* it must hold a lock on the bytes from `first` to `last` */
    bool only_server; /* a client is not worth a search */
    uint64_t first;
    uint64_t last;
    pid_t waiter;
    uint64_t deadline_ns;
};

static bool read_link(char out[static END_NAME_SIZE], pid_t pid, int fd, mode_t access)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
    const ssize_t size = readlink(path, out, END_NAME_SIZE - 1);
    out[MAX(size, 0)] = '\0';
    return size > 0 && (!access || (lstat(path, &status) == 0 && status.st_mode & access));
}

/* /proc/locks would tell too, but to read it stalls every locker on the machine. */
static bool holds_lock(const struct end_search *search, pid_t pid, int fd)
{
    char info[2048];
    if (!file_read_start(info, sizeof(info), "/proc/%d/fdinfo/%d", pid, fd))
        return false;
    for (const char *line = info; (line = strstr(line, "\nlock:")); line++) {
        char first[24];
        char last[24];
        if (sscanf(line, "%*s %*s %*s %*s %*s %*s %*s %23s %23s", first, last) == 2 &&
            strtoull(first, NULL, 10) <= search->last &&
            (strcmp(last, "EOF") == 0 || strtoull(last, NULL, 10) >= search->first))
            return true;
    }
    return false;
}

static bool matches(const struct end_search *search, pid_t pid, int fd)
{
    char link[END_NAME_SIZE];
    return read_link(link, pid, fd, 0) && strcmp(link, search->link) == 0 &&
           read_link(link, pid, fd, search->access) &&
           (!search->locked || holds_lock(search, pid, fd));
}

static bool in_time(const struct end_search *search)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID) < search->deadline_ns;
}

static void search_process(const struct end_search *search, pid_t pid, struct known_end *known)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/fd", pid);
    DIR *folder =
        known->end.pid || pid == search->waiter || !in_time(search) ? NULL : opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry;
         !known->end.pid && in_time(search) && (entry = readdir(folder));) {
        known->fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && matches(search, pid, known->fd))
            known->end.pid = pid;
    }
    closedir(folder);
}

/* The target's own processes come first, oldest first. Of the others, the newest are likeliest. */
static void search_all(const struct end_search *search, const struct tasks *tasks,
                       struct known_end *known)
{
    vec_each_pointer (thread, &tasks->threads)
        if (thread->tid == thread->process->pid && !thread_exited(thread))
            search_process(search, thread->tid, known);
    struct pid_list all = {0};
    if (!known->end.pid && proc_processes(&all))
        for (size_t i = all.ids.count; i-- > 0;)
            search_process(search, all.ids.items[i], known);
    vec_free(&all.ids);
}

static bool has_few_sockets(pid_t pid)
{
    size_t sockets = 0;
    char link[END_NAME_SIZE];
    for (int fd = 0; fd < DEDICATED_FDS_MOST; fd++)
        sockets += read_link(link, pid, fd, 0) && text_starts_with(link, "socket:");
    return sockets <= DEDICATED_SOCKETS_MOST;
}

static void search_socket(struct end_search *search, const struct tasks *tasks,
                          struct known_end *known)
{
    const struct socket_peer peer =
        socket_peer_find(search->waiter, strtoull(search->link + strlen("socket:["), NULL, 10));
    if (peer.name[0])
        text_copy(known->end.name, END_NAME_SIZE, peer.name);
    if (peer.is_server && known->end.kind == LINK_INPUT)
        known->end.kind = LINK_REPLY;
    char link[32];
    snprintf(link, sizeof(link), "socket:[%" PRIu64 "]", peer.inode);
    struct end_search other = *search;
    other.link = link;
    if (peer.inode && (peer.is_server || !search->only_server))
        search_all(&other, tasks, known);
    known->peer = peer;
    known->dedicated = search->only_server && known->end.pid && has_few_sockets(known->end.pid);
}

static enum wait_reason reason_now(pid_t tid)
{
    char channel[64];
    return file_read_start(channel, sizeof(channel), "/proc/%d/wchan", tid)
               ? wait_reason_of(channel)
               : REASON_UNKNOWN;
}

/* Says what can be said without a search, and sets up the search. */
static struct other_end describe(const struct thread *thread, const struct blocked_call *call,
                                 struct end_search *search)
{
    const bool reads = call->subject == CALL_READ;
    const bool is_path = search->link[0] == '/';
    struct other_end end = {.kind = reads ? LINK_INPUT : LINK_OUTPUT};
    text_copy(end.name,
              is_path ? END_NAME_SIZE : MIN(strcspn(search->link, ":") + 1, END_NAME_SIZE),
              search->link);
    struct flock range;
    if (call->subject == CALL_FILE_LOCK) {
        end.kind = LINK_LOCK;
        search->locked = true;
        if (call->address && task_memory_read(thread->tid, call->address, &range, sizeof(range)) &&
            range.l_whence == SEEK_SET && range.l_len >= 0) {
            search->first = (uint64_t)range.l_start;
            search->last = range.l_len ? search->first + (uint64_t)range.l_len - 1 : UINT64_MAX;
        }
    } else if (is_path ? reason_now(thread->tid) == REASON_PIPE
                       : fd_kind_of(end.name) == FD_UNNAMED_PIPE) {
        search->access = reads ? S_IWUSR : S_IRUSR;
    } else if (fd_kind_of(end.name) != FD_UNNAMED_SOCKET) {
        end.kind = is_path ? LINK_FILE : LINK_NONE;
    }
    return end;
}

static void forget(struct end_finder *finder)
{
    map_each (slot, &finder->known)
        free(slot->pointer);
    map_free(&finder->known);
}

static struct known_end *remembered(struct end_finder *finder, uint64_t key, struct other_end end)
{
    if (!map_get_pointer(&finder->known, key)) {
        if (finder->known.count >= KNOWN_MOST)
            forget(finder);
        const struct known_end fresh = {.end = end};
        map_put_pointer(&finder->known, key, xmemdup(&fresh, sizeof(fresh)));
    }
    return map_get_pointer(&finder->known, key);
}

/* What is known of that end, after a new search if one is due. */
static const struct known_end *look_up(struct end_finder *finder, const struct tasks *tasks,
                                       struct end_search *search, struct other_end plain)
{
    const uint64_t now = clock_now();
    const uint64_t key = hash_bytes(search->link, strlen(search->link)) ^
                         map_pair((uint32_t)search->waiter, 2 * plain.kind + search->only_server);
    struct known_end *known = remembered(finder, key, plain);
    /* A lock changes hands, so its holder is checked at every look. */
    if (search->locked && known->end.pid && !matches(search, known->end.pid, known->fd))
        *known = (struct known_end){.end = plain};
    const bool settled = known->end.pid || known->fd < 0;
    if (now < known->found_ns + (settled ? KNOWN_S * NS_PER_S : RETRY_MS * NS_PER_MS) ||
        finder->spent_ns > now + SEARCH_AHEAD_S * NS_PER_S)
        return known;

    const bool retried = known->found_ns;
    const uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    search->deadline_ns = began + SEARCH_MOST_MS * NS_PER_MS;
    *known = (struct known_end){.end = plain, .found_ns = now};
    if (search->locked || search->access)
        search_all(search, tasks, known);
    else
        search_socket(search, tasks, known);
    if (!known->end.pid)
        known->fd = retried && !search->locked ? -1 : 0;
    finder->spent_ns =
        MAX(finder->spent_ns, now) + (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * SEARCH_SHARE;
    return known;
}

/* A Unix socket keeps no times. But a server that has one thread and one client, and is not waiting
 * for input, works for that client. */
static bool answer_is_due(const struct known_end *known)
{
    if (known->peer.family)
        return socket_awaits_answer(&known->peer);
    struct proc_stat stat;
    if (!known->dedicated || !proc_process_stat(known->end.pid, &stat) || stat.threads > 1)
        return false;
    const enum wait_reason reason = reason_now(known->end.pid);
    return stat.state == 'R' || stat.state == 'D' || reason == REASON_SLEEP ||
           reason == REASON_FILE_LOCK || reason == REASON_CHILD;
}

/* An event loop keeps connections open that it is not waiting for, so an answer must be due. */
static struct other_end find_polled(struct end_finder *finder, const struct tasks *tasks,
                                    const struct thread *thread, const struct blocked_call *call)
{
    /* The kernel writes out the whole of an epoll's list to give any of it. */
    const uint64_t now = clock_now();
    if (now < map_get(&finder->crowded, (uint32_t)thread->tid))
        return (struct other_end){0};
    const struct polled polled = polled_read(thread->tid, call);
    if (finder->crowded.count >= KNOWN_MOST)
        map_free(&finder->crowded);
    if (polled.crowded)
        map_put(&finder->crowded, (uint32_t)thread->tid, now + CROWDED_S * NS_PER_S);
    for (size_t i = 0; i < polled.count; i++) {
        char link[END_NAME_SIZE];
        if (!read_link(link, thread->tid, polled.fds[i], 0) || !text_starts_with(link, "socket:"))
            continue;
        struct end_search search = {
            .link = link, .only_server = true, .waiter = thread->process->pid};
        const struct known_end *known =
            look_up(finder, tasks, &search, (struct other_end){LINK_INPUT, FD_SOCKET_NAME, 0});
        if (known->end.kind == LINK_REPLY && answer_is_due(known))
            return known->end;
    }
    return (struct other_end){0};
}

struct other_end other_end_find(struct end_finder *finder, const struct tasks *tasks,
                                const struct thread *thread, const struct blocked_call *call)
{
    if (call->subject == CALL_POLL)
        return find_polled(finder, tasks, thread, call);
    char link[END_NAME_SIZE];
    if (!read_link(link, thread->tid, call->fd, 0))
        return (struct other_end){0};
    struct end_search search = {.link = link, .last = UINT64_MAX, .waiter = thread->process->pid};
    const struct other_end plain = describe(thread, call, &search);
    return plain.kind == LINK_NONE || plain.kind == LINK_FILE
               ? plain
               : look_up(finder, tasks, &search, plain)->end;
}

void end_finder_free(struct end_finder *finder)
{
    forget(finder);
    map_free(&finder->crowded);
}
