#include "app/pipeline/metrics_server.h"
#include "base/os/optional_library.h"

struct metrics_server *metrics_server_open(const char *address, const char *tag, struct error *err)
{
    (void)address, (void)tag;
    optional_library_check(LIBRARY_EVENT, err);
    return NULL;
}

void metrics_server_close(struct metrics_server *server)
{
    (void)server;
}

const char *metrics_server_url(const struct metrics_server *server)
{
    (void)server;
    return "";
}

void metrics_server_publish(struct metrics_server *server, const struct snapshot *snapshot)
{
    (void)server, (void)snapshot;
}
