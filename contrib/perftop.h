/*
 * Measure one region of a C or C++ program with perftop. Copy this file into your project; there
 * is nothing to link.
 *
 *     perftop_start();                      $ perftop --start-paused -- ./app
 *     solve();
 *     perftop_stop();
 *
 * Each call returns once it is in force: 1, or 0 if perftop is not there, when it does nothing. A
 * call costs a round trip to perftop, so bracket milliseconds and not microseconds. It switches the
 * whole target, every thread and child, and regions do not nest. errno is left as it was.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef PERFTOP_H
#define PERFTOP_H

#if defined(__linux__) && !defined(PERFTOP_DISABLE)

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* PERFTOP_CONTROL is DESCRIPTOR:INODE. The inode shows that the number has not been reused. */
static inline int perftop_socket_(void)
{
    const char *text = getenv("PERFTOP_CONTROL");
    const char *inode;
    struct stat status;
    int fd = 0;
    if (!text)
        return -1;
    for (inode = text; *inode >= '0' && *inode <= '9' && inode - text < 9; inode++)
        fd = fd * 10 + (*inode - '0');
    if (*inode != ':' || fstat(fd, &status) != 0)
        return -1;
    return status.st_ino == strtoul(inode + 1, NULL, 10) ? fd : -1;
}

static inline int perftop_ask_(const char *command)
{
    const int saved_errno = errno;
    const int fd = perftop_socket_();
    char answer[sizeof "ack\n"];
    ssize_t size = 0;
    while (fd >= 0 && (size = send(fd, command, strlen(command), MSG_NOSIGNAL)) < 0 &&
           errno == EINTR)
        continue;
    if (size > 0)
        while ((size = recv(fd, answer, sizeof answer, MSG_WAITALL)) < 0 && errno == EINTR)
            continue;
    errno = saved_errno;
    return size > 0;
}

#else

static inline int perftop_ask_(const char *command)
{
    (void)command;
    return 0;
}

#endif

static inline int perftop_start(void)
{
    return perftop_ask_("enable\n");
}

static inline int perftop_stop(void)
{
    return perftop_ask_("disable\n");
}

#endif
