#include "collect/syscalls/syscall_objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text/fd_kind.h"
#include "base/text/text.h"
#include "collect/links/blocked_call.h"
#include "collect/links/socket_peer.h"

enum {
    NAME_SIZE = 256,
    LEAST_PAGE = 4096,
    STEADY_ROUNDS = 100,
    NAMES_MOST = 4096, /* of each kind; then all are read afresh */
};

struct known_path {
    uint64_t round;
    uint64_t steady_from; /* the round from which it is trusted again, after a change */
    bool empty;           /* it was read, and holds no text */
    char read[NAME_SIZE]; /* as it last was */
    char name[NAME_SIZE];
};

static void forget_all(struct map *names)
{
    map_each (slot, names)
        free(slot->pointer);
    map_free(names);
}

void syscall_objects_assign(struct syscall_objects *objects, pid_t pid, int fd, const char *name)
{
    const uint64_t key = map_pair((uint32_t)pid, (uint32_t)fd);
    free(map_get_pointer(&objects->descriptors, key));
    if (name)
        map_put_pointer(&objects->descriptors, key, xstrdup(name));
    else
        map_remove(&objects->descriptors, key);
}

static const char *name_descriptor(struct syscall_objects *objects, pid_t pid, pid_t tid, int fd)
{
    static const char socket_prefix[] = "socket:[";
    const uint64_t key = map_pair((uint32_t)pid, (uint32_t)fd);
    if (!map_get_pointer(&objects->descriptors, key)) {
        char link[NAME_SIZE];
        char name[NAME_SIZE] = "";
        snprintf(link, sizeof(link), "/proc/%d/task/%d/fd/%d", pid, tid, fd);
        if (readlink(link, name, sizeof(name) - 1) > 0 && text_starts_with(name, socket_prefix)) {
            const struct socket_peer peer =
                socket_peer_find(pid, strtoull(name + strlen(socket_prefix), NULL, 10));
            text_copy(name, sizeof(name), *peer.name ? peer.name : FD_SOCKET_NAME);
        }
        syscall_objects_assign(objects, pid, fd,
                               text_starts_with(name, "pipe:[") ? FD_PIPE_NAME : name);
    }
    return map_get_pointer(&objects->descriptors, key);
}

/* False unless there is text that could be a path. The next page may not be mapped. */
static bool read_path(pid_t tid, uint64_t address, char out[static NAME_SIZE])
{
    memset(out, 0, NAME_SIZE);
    const size_t in_page = LEAST_PAGE - address % LEAST_PAGE;
    if (!task_memory_read(tid, address, out, NAME_SIZE - 1) &&
        (in_page >= NAME_SIZE || !task_memory_read(tid, address, out, in_page)))
        return false;
    for (const char *at = out; *at;) {
        const uint32_t character = text_next(&at);
        if (character == TEXT_REPLACEMENT || !text_is_printable(character))
            return false;
    }
    return true;
}

/* A buffer that changes between two reads held other paths too, so only the folder that both
 * have in common is named. */
static void name_common_folder(struct known_path *path, const char *now)
{
    size_t folder = 0;
    for (size_t i = 0; now[i] && now[i] == path->read[i]; i++)
        folder = now[i] == '/' ? i + 1 : folder;
    snprintf(path->name, NAME_SIZE, "%.*s%s", (int)folder, now, folder ? "*" : "");
}

static const struct known_path *find_path(struct syscall_objects *objects, pid_t pid, pid_t tid,
                                          uint64_t address)
{
    const uint64_t key = hash_number(address) ^ (uint64_t)pid;
    struct known_path *path = map_get_pointer(&objects->paths, key);
    if (path && path->round == objects->round)
        return path;
    const bool first = !path;
    if (first)
        map_put_pointer(&objects->paths, key, path = xcalloc(1, sizeof(*path)));
    char now[NAME_SIZE];
    const bool readable = read_path(tid, address, now);
    path->round = objects->round;
    /* A process that has ended leaves the last name standing. */
    if (!readable && !*now)
        return path;
    if (!readable || (!first && strcmp(now, path->read) != 0))
        path->steady_from = objects->round + STEADY_ROUNDS;
    if (!readable) {
        *path->name = '\0';
        return path;
    }
    if (objects->round >= path->steady_from)
        text_copy(path->name, NAME_SIZE, now);
    else
        name_common_folder(path, now);
    path->empty = !*now && !*path->read;
    text_copy(path->read, NAME_SIZE, now);
    return path;
}

const char *syscall_object_find(struct syscall_objects *objects, pid_t pid, pid_t tid,
                                enum syscall_operand operand, const uint64_t arguments[static 2])
{
    if (operand == OPERAND_NONE)
        return "";
    if (operand != OPERAND_DESCRIPTOR) {
        const struct known_path *path =
            find_path(objects, pid, tid, arguments[operand == OPERAND_PATH_AT]);
        if (operand == OPERAND_PATH || !path->empty)
            return path->name;
    }
    return name_descriptor(objects, pid, tid, (int)arguments[0]);
}

void syscall_objects_age(struct syscall_objects *objects, bool missed)
{
    objects->round++;
    if (missed || objects->descriptors.count > NAMES_MOST)
        forget_all(&objects->descriptors);
    if (objects->paths.count > NAMES_MOST)
        forget_all(&objects->paths);
}

void syscall_objects_free(struct syscall_objects *objects)
{
    forget_all(&objects->descriptors);
    forget_all(&objects->paths);
}
