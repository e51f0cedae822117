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
#include "report/records/prometheus.h"

#define LOOPBACK "127.0.0.1"
#define ACCEPT_RETRY_NS (100 * NS_PER_MS)

struct listener {
    const char *tag;
    char *url;
    struct event_base *base;
    struct evhttp *http;
    int stop_bell;
    struct event *stop;
    pthread_t thread;
    bool running;
    struct bufferevent *clients[LISTENER_MAX_CLIENTS]; /* the latest, open or not */
    size_t accepted;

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
    struct listener *listener = context;
    pthread_mutex_lock(&listener->lock);
    const struct snapshot *snapshot = listener->newest ? snapshot_retain(listener->newest) : NULL;
    pthread_mutex_unlock(&listener->lock);
    if (!snapshot) {
        reply(request, HTTP_SERVUNAVAIL, "text/plain", "The first interval has not ended yet.\n");
        return;
    }
    struct buffer text = {0};
    prometheus_write(&text, snapshot, listener->tag);
    reply(request, HTTP_OK, PROMETHEUS_CONTENT_TYPE, buffer_text(&text));
    buffer_free(&text);
    snapshot_release(snapshot);
}

static void serve_other(struct evhttp_request *request, void *context)
{
    (void)context;
    reply(request, HTTP_NOTFOUND, "text/plain", "perftop serves /metrics.\n");
}

/* libevent 2.1 cannot limit its connections, and idle ones must not use up the descriptors that
 * the counters need. So a reference to each is kept, and given up with a shutdown. */
static struct bufferevent *admit_client(struct event_base *base, void *context)
{
    struct listener *listener = context;
    struct bufferevent **slot = &listener->clients[listener->accepted++ % LISTENER_MAX_CLIENTS];
    if (*slot) {
        shutdown(bufferevent_getfd(*slot), SHUT_RDWR);
        bufferevent_decref(*slot);
    }
    *slot = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    if (*slot)
        bufferevent_incref(*slot);
    return *slot;
}

/* Out of descriptors, the socket stays readable, and retrying at once would spin. */
static void rest_after_failure(struct evconnlistener *socket, void *context)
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

static bool bind_address(struct listener *listener, const char *address, struct error *err)
{
    struct addrinfo *found = resolve(address, err);
    if (!found)
        return false;
    struct evconnlistener *socket =
        evconnlistener_new_bind(listener->base, NULL, NULL,
                                LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                LISTENER_MAX_CLIENTS, found->ai_addr, (int)found->ai_addrlen);
    const int failure = errno;
    freeaddrinfo(found);
    if (!socket)
        return error_set(err,
                         failure == EADDRNOTAVAIL ? "give one of this machine's addresses"
                                                  : "choose another port",
                         "cannot listen on %.64s: %s", address, strerror(failure));
    evhttp_bind_listener(listener->http, socket);
    evconnlistener_set_error_cb(socket, rest_after_failure);
    listener->url = describe_socket(evconnlistener_get_fd(socket));
    return true;
}

static bool create_server(struct listener *listener, struct error *err)
{
    event_set_log_callback(discard_log);
    listener->base = event_base_new();
    if (listener->base) {
        listener->http = evhttp_new(listener->base);
        listener->stop =
            event_new(listener->base, listener->stop_bell, EV_READ, stop_serving, listener->base);
    }
    if (!listener->http || !listener->stop)
        return error_set(err, "raise ulimit -n", "cannot start the metrics server");
    event_add(listener->stop, NULL);
    evhttp_set_allowed_methods(listener->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(listener->http, LISTENER_MAX_REQUEST);
    evhttp_set_max_body_size(listener->http, 0);
    evhttp_set_timeout(listener->http, LISTENER_TIMEOUT_S);
    evhttp_set_bevcb(listener->http, admit_client, listener);
    evhttp_set_cb(listener->http, "/metrics", serve_metrics, listener);
    evhttp_set_gencb(listener->http, serve_other, NULL);
    return true;
}

struct listener *listener_open(const char *address, const char *tag, struct error *err)
{
    struct listener *listener = xcalloc(1, sizeof(*listener));
    listener->tag = tag;
    pthread_mutex_init(&listener->lock, NULL);
    listener->running = bell_open(&listener->stop_bell, err) && create_server(listener, err) &&
                        bind_address(listener, address, err) &&
                        thread_start(&listener->thread, "listener", serve, listener->base, err);
    if (listener->running)
        return listener;
    listener_close(listener);
    return NULL;
}

void listener_close(struct listener *listener)
{
    if (!listener)
        return;
    if (listener->running) {
        bell_ring(listener->stop_bell);
        pthread_join(listener->thread, NULL);
    }
    if (listener->http)
        evhttp_free(listener->http);
    for (size_t i = 0; i < LISTENER_MAX_CLIENTS && listener->clients[i]; i++)
        bufferevent_decref(listener->clients[i]);
    if (listener->stop)
        event_free(listener->stop);
    if (listener->base)
        event_base_free(listener->base);
    file_close(&listener->stop_bell);
    snapshot_release(listener->newest);
    pthread_mutex_destroy(&listener->lock);
    free(listener->url);
    free(listener);
}

const char *listener_url(const struct listener *listener)
{
    return listener->url;
}

void listener_publish(struct listener *listener, const struct snapshot *snapshot)
{
    pthread_mutex_lock(&listener->lock);
    const struct snapshot *old = listener->newest;
    listener->newest = snapshot_retain(snapshot);
    pthread_mutex_unlock(&listener->lock);
    snapshot_release(old);
}
