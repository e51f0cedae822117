#include "app/pipeline/metrics_server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <pthread.h>
#include <stdlib.h>

#include "app/wakeup_fd.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/thread.h"
#include "base/vec.h"
#include "report/records/prometheus.h"

#define LOOPBACK "127.0.0.1"
#define ACCEPT_RETRY_NS (100 * NS_PER_MS)

struct metrics_server {
    const char *tag;
    char *url;
    struct event_base *base;
    struct evhttp *http;
    int stop_fd;
    struct event *stop;
    pthread_t thread;
    bool running;
    VEC(struct bufferevent *) clients; /* the oldest first */

    pthread_mutex_t lock;
    const struct snapshot *newest;
};

static void reply(struct evhttp_request *request, int code, const char *type, const char *text)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "Connection", "close");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    evhttp_send_reply(request, code, NULL, NULL);
}

static void serve_metrics(struct evhttp_request *request, void *context)
{
    struct metrics_server *server = context;
    pthread_mutex_lock(&server->lock);
    const struct snapshot *snapshot = server->newest ? snapshot_retain(server->newest) : NULL;
    pthread_mutex_unlock(&server->lock);
    if (!snapshot) {
        reply(request, HTTP_SERVUNAVAIL, "text/plain", "The first interval has not ended yet.\n");
        return;
    }
    struct buffer text = {0};
    prometheus_write(&text, snapshot, server->tag);
    reply(request, HTTP_OK, PROMETHEUS_CONTENT_TYPE, buffer_text(&text));
    buffer_free(&text);
    snapshot_release(snapshot);
}

static void serve_other(struct evhttp_request *request, void *context)
{
    (void)context;
    reply(request, HTTP_NOTFOUND, "text/plain", "perftop serves /metrics.\n");
}

/* evhttp takes its callbacks off a connection when it has finished with it. */
static bool is_open(struct bufferevent *client)
{
    bufferevent_event_cb on_event = NULL;
    bufferevent_getcb(client, NULL, NULL, &on_event, NULL);
    return on_event != NULL;
}

/* libevent 2.1 cannot limit its connections, and idle ones must not use up the descriptors that
 * the counters need. So a reference to each is kept, to shut the oldest down at the limit. */
static struct bufferevent *admit_client(struct event_base *base, void *context)
{
    struct metrics_server *server = context;
    size_t open = 0;
    vec_each (client, &server->clients)
        open += is_open(*client);
    size_t kept = 0;
    vec_each (client, &server->clients) {
        if (is_open(*client) && open-- < METRICS_MAX_CLIENTS) {
            server->clients.items[kept++] = *client;
        } else {
            shutdown(bufferevent_getfd(*client), SHUT_RDWR);
            bufferevent_decref(*client);
        }
    }
    server->clients.count = kept;
    struct bufferevent *client = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    if (client) {
        bufferevent_incref(client);
        vec_push(&server->clients, client);
    }
    return client;
}

/* Out of descriptors, the socket stays readable, and retrying at once would spin. */
static void pause_after_failure(struct evconnlistener *socket, void *context)
{
    (void)socket;
    (void)context;
    const struct timespec rest = clock_timespec(ACCEPT_RETRY_NS);
    nanosleep(&rest, NULL);
}

static void stop_serving(evutil_socket_t fd, short what, void *base)
{
    (void)fd;
    (void)what;
    event_base_loopbreak(base);
}

static void discard_log(int severity, const char *message)
{
    (void)severity;
    (void)message;
}

static void *serve(void *base)
{
    event_base_dispatch(base);
    return NULL;
}

static struct addrinfo *resolve(const char *address, struct error *err)
{
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    const size_t bracket = address[0] == '[' && colon && colon[-1] == ']';
    if (!*port || port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > UINT16_MAX) {
        error_set(err, "give PORT or ADDR:PORT, as in 9464 or 0.0.0.0:9464",
                  "bad address '%.64s' for --listen", address);
        return NULL;
    }
    char *host = colon && colon > address
                     ? xstrndup(address + bracket, (size_t)(colon - address) - 2 * bracket)
                     : xstrdup(LOOPBACK);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    const int failure = getaddrinfo(host, port, &hints, &found);
    if (failure)
        error_set(err, "give one of this machine's addresses", "cannot listen on %.64s: %s",
                  address, gai_strerror(failure));
    free(host);
    return failure ? NULL : found;
}

static char *describe_socket(int fd)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof(bound);
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(fd, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    const bool six = bound.ss_family == AF_INET6;
    return xasprintf("http://%s%s%s:%s/metrics", six ? "[" : "", host, six ? "]" : "", port);
}

static bool bind_address(struct metrics_server *server, const char *address, struct error *err)
{
    struct addrinfo *found = resolve(address, err);
    if (!found)
        return false;
    struct evconnlistener *socket = evconnlistener_new_bind(
        server->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        METRICS_MAX_CLIENTS, found->ai_addr, (int)found->ai_addrlen);
    const int failure = errno;
    freeaddrinfo(found);
    if (!socket)
        return error_set(err,
                         failure == EADDRNOTAVAIL ? "give one of this machine's addresses"
                                                  : "choose another port",
                         "cannot listen on %.64s: %s", address, strerror(failure));
    evhttp_bind_listener(server->http, socket);
    evconnlistener_set_error_cb(socket, pause_after_failure);
    server->url = describe_socket(evconnlistener_get_fd(socket));
    return true;
}

static bool create_server(struct metrics_server *server, struct error *err)
{
    event_set_log_callback(discard_log);
    server->base = event_base_new();
    if (server->base) {
        server->http = evhttp_new(server->base);
        server->stop =
            event_new(server->base, server->stop_fd, EV_READ, stop_serving, server->base);
    }
    if (!server->http || !server->stop)
        return error_set(err, "raise ulimit -n", "cannot start the metrics server");
    event_add(server->stop, NULL);
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(server->http, METRICS_MAX_REQUEST);
    evhttp_set_max_body_size(server->http, 0);
    evhttp_set_timeout(server->http, METRICS_TIMEOUT_S);
    evhttp_set_bevcb(server->http, admit_client, server);
    evhttp_set_cb(server->http, "/metrics", serve_metrics, server);
    evhttp_set_gencb(server->http, serve_other, NULL);
    return true;
}

struct metrics_server *metrics_server_open(const char *address, const char *tag, struct error *err)
{
    struct metrics_server *server = xcalloc(1, sizeof(*server));
    server->tag = tag;
    pthread_mutex_init(&server->lock, NULL);
    server->running = wakeup_fd_open(&server->stop_fd, err) && create_server(server, err) &&
                      bind_address(server, address, err) &&
                      thread_start(&server->thread, "listener", serve, server->base, err);
    if (server->running)
        return server;
    metrics_server_close(server);
    return NULL;
}

void metrics_server_close(struct metrics_server *server)
{
    if (!server)
        return;
    if (server->running) {
        wakeup_fd_signal(server->stop_fd);
        pthread_join(server->thread, NULL);
    }
    if (server->http)
        evhttp_free(server->http);
    vec_each (client, &server->clients)
        bufferevent_decref(*client);
    vec_free(&server->clients);
    if (server->stop)
        event_free(server->stop);
    if (server->base)
        event_base_free(server->base);
    file_close(&server->stop_fd);
    snapshot_release(server->newest);
    pthread_mutex_destroy(&server->lock);
    free(server->url);
    free(server);
}

const char *metrics_server_url(const struct metrics_server *server)
{
    return server->url;
}

void metrics_server_publish(struct metrics_server *server, const struct snapshot *snapshot)
{
    pthread_mutex_lock(&server->lock);
    const struct snapshot *old = server->newest;
    server->newest = snapshot_retain(snapshot);
    pthread_mutex_unlock(&server->lock);
    snapshot_release(old);
}
