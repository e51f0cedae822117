#include "collect/links/socket_peer.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/os/file.h"
#include "base/vec.h"

enum {
    TCP_TABLE_BYTES = 4 << 20,
    ENDPOINT_SIZE = 40,
    WORD_DIGITS = 8,
    ADDRESS_WORDS = 4,
    ANSWERS_WITHIN_MS = 2000,
};

static ssize_t ask_kernel(const struct nlmsghdr *question, void *answer, size_t size)
{
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    const bool asked = fd >= 0 && send(fd, question, question->nlmsg_len, 0) > 0;
    const ssize_t received = asked ? recv(fd, answer, size, 0) : -1;
    file_close(&fd);
    return received;
}

/* Copies as much of an attribute's value as fits. Returns whether there is one of that type. */
static bool find_attribute(const char *attributes, size_t filled, unsigned type, void *out,
                           size_t size)
{
    struct rtattr attribute;
    for (size_t at = 0; at + sizeof(attribute) <= filled; at += RTA_ALIGN(attribute.rta_len)) {
        memcpy(&attribute, attributes + at, sizeof(attribute));
        if (attribute.rta_len <= sizeof(attribute) || at + attribute.rta_len > filled)
            break;
        if (attribute.rta_type == type) {
            memcpy(out, attributes + at + sizeof(attribute),
                   MIN(size, attribute.rta_len - sizeof(attribute)));
            return true;
        }
    }
    return false;
}

/* Fills in the socket's own name, and the inode of its peer. */
static bool ask_unix(uint64_t inode, struct socket_peer *out)
{
    const struct {
        struct nlmsghdr header;
        struct unix_diag_req request;
    } question = {
        {.nlmsg_len = sizeof(question),
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = AF_UNIX,
         .udiag_ino = (uint32_t)inode,
         .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
         .udiag_cookie = {UINT32_MAX, UINT32_MAX}},
    };
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg message;
        char attributes[512];
    } answer;
    const ssize_t size = ask_kernel(&question.header, &answer, sizeof(answer));
    const ssize_t filled = size - (ssize_t)(sizeof(answer) - sizeof(answer.attributes));
    if (filled < 0 || answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    uint32_t peer = 0;
    find_attribute(answer.attributes, (size_t)filled, UNIX_DIAG_PEER, &peer, sizeof(peer));
    out->inode = peer;
    if (find_attribute(answer.attributes, (size_t)filled, UNIX_DIAG_NAME, out->name,
                       sizeof(out->name) - 1) &&
        !out->name[0])
        out->name[0] = '@';
    return true;
}

/* Only the end that was accepted has a name: that of the listening socket. */
static bool find_unix(uint64_t inode, struct socket_peer *out)
{
    struct socket_peer other = {0};
    if (!ask_unix(inode, out))
        return false;
    out->is_server = !out->name[0] && out->inode && ask_unix(out->inode, &other) && other.name[0];
    if (out->is_server)
        memcpy(out->name, other.name, sizeof(out->name));
    return true;
}

/* Endpoints are as /proc spells them: "0100007F:1538". */
struct tcp_row {
    char local[ENDPOINT_SIZE];
    char remote[ENDPOINT_SIZE];
    bool listening;
    uint64_t inode;
};

typedef VEC(struct tcp_row) tcp_rows;

static void read_tcp(pid_t pid, const char *table, tcp_rows *rows)
{
    struct buffer text = {0};
    char *rest =
        file_read(&text, TCP_TABLE_BYTES, "/proc/%d/net/%s", pid, table) ? text.bytes : NULL;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        struct tcp_row row;
        char state[3];
        char inode[24];
        if (sscanf(line, "%*s %39s %39s %2s %*s %*s %*s %*s %*s %23[0-9]", row.local, row.remote,
                   state, inode) != 4 ||
            !strchr(row.local, ':') || !strchr(row.remote, ':'))
            continue;
        row.listening = strtoul(state, NULL, 16) == TCP_LISTEN;
        row.inode = strtoull(inode, NULL, 10);
        vec_push(rows, row);
    }
    buffer_free(&text);
}

/* Gives the address and port in network order, and returns the family. */
static uint8_t parse_endpoint(const char *endpoint, uint32_t words[static ADDRESS_WORDS],
                              uint16_t *port)
{
    const size_t count = MIN(strcspn(endpoint, ":") / WORD_DIGITS, ADDRESS_WORDS);
    for (size_t i = 0; i < count; i++) {
        char digits[WORD_DIGITS + 1] = "";
        memcpy(digits, endpoint + i * WORD_DIGITS, WORD_DIGITS);
        words[i] = (uint32_t)strtoul(digits, NULL, 16);
    }
    *port = htons((uint16_t)strtoul(strchr(endpoint, ':') + 1, NULL, 16));
    return count == 1 ? AF_INET : AF_INET6;
}

static void name_server(struct socket_peer *peer)
{
    const struct inet_diag_sockid *id = &peer->id;
    char address[INET6_ADDRSTRLEN] = "";
    inet_ntop(peer->family, peer->is_server ? id->idiag_dst : id->idiag_src, address,
              sizeof(address));
    snprintf(peer->name, sizeof(peer->name), peer->family == AF_INET ? "%s:%u" : "[%s]:%u", address,
             ntohs(peer->is_server ? id->idiag_dport : id->idiag_sport));
}

/* An IPv6 server sees an IPv4 client at an address that ends in the same digits. */
static bool same_endpoint(const char *a, const char *b)
{
    const size_t shorter = MIN(strlen(a), strlen(b));
    return strcmp(a + strlen(a) - shorter, b + strlen(b) - shorter) == 0;
}

static void find_tcp(pid_t pid, uint64_t inode, struct socket_peer *out)
{
    tcp_rows rows = {0};
    read_tcp(pid, "tcp", &rows);
    read_tcp(pid, "tcp6", &rows);
    vec_each (own, &rows) {
        if (own->inode != inode || own->listening)
            continue;
        out->is_server = true;
        vec_each (row, &rows) {
            if (row->listening && strcmp(strchr(row->local, ':'), strchr(own->local, ':')) == 0)
                out->is_server = false;
            if (same_endpoint(row->local, own->remote) && same_endpoint(row->remote, own->local))
                out->inode = row->inode;
        }
        out->family = parse_endpoint(own->local, out->id.idiag_src, &out->id.idiag_sport);
        parse_endpoint(own->remote, out->id.idiag_dst, &out->id.idiag_dport);
        out->id.idiag_cookie[0] = out->id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
        name_server(out);
    }
    vec_free(&rows);
}

struct socket_peer socket_peer_find(pid_t pid, uint64_t inode)
{
    struct socket_peer peer = {0};
    if (!find_unix(inode, &peer))
        find_tcp(pid, inode, &peer);
    return peer;
}

bool socket_awaits_answer(const struct socket_peer *peer)
{
    const struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 request;
    } question = {
        {.nlmsg_len = sizeof(question),
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = peer->family,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_ext = 1 << (INET_DIAG_INFO - 1),
         .id = peer->id},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg message;
        char attributes[1024];
    } answer;
    struct tcp_info info = {0};
    const ssize_t size = ask_kernel(&question.header, &answer, sizeof(answer));
    const ssize_t filled = size - (ssize_t)(sizeof(answer) - sizeof(answer.attributes));
    if (filled < 0 || answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
        !find_attribute(answer.attributes, (size_t)filled, INET_DIAG_INFO, &info, sizeof(info)) ||
        info.tcpi_state != TCP_ESTABLISHED || info.tcpi_last_data_recv > ANSWERS_WITHIN_MS)
        return false;
    /* These are ages, in whole ticks. If the last request and the last answer fall in one tick, the
     * request came later if it is unacknowledged, or was acknowledged after that answer. */
    return info.tcpi_last_data_sent < info.tcpi_last_data_recv ||
           (info.tcpi_last_data_sent == info.tcpi_last_data_recv &&
            (info.tcpi_unacked || info.tcpi_last_ack_recv < info.tcpi_last_data_recv));
}
