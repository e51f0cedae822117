/* The other end of a Unix or TCP connection, from the kernel's tables. Nothing is sent on it. */
#pragma once

#include <linux/inet_diag.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    SOCKET_NAME_SIZE = 112
};

struct socket_peer {
    uint64_t inode;              /* of the other end, if that is on this machine; else 0 */
    bool is_server;              /* the other end accepted the connection */
    char name[SOCKET_NAME_SIZE]; /* the server's path, or its address and port; or empty */
    uint8_t family;              /* AF_INET or AF_INET6 for TCP, else 0 */
    struct inet_diag_sockid id;
};

struct socket_peer socket_peer_find(pid_t pid, uint64_t inode);
/* Whether a TCP connection, on which answers do come, has sent something since the last one. */
bool socket_awaits_answer(const struct socket_peer *peer);
