#include <stddef.h>

#include "symbols/files/download_client.h"

struct download_client *
download_client_open(bool (*should_cancel)(void *context, long done, long total), void *context)
{
    (void)should_cancel, (void)context;
    return NULL;
}

void download_client_close(struct download_client *client)
{
    (void)client;
}

int download_client_fetch(struct download_client *client, enum download_kind kind,
                          const char *build_id, char **path)
{
    (void)client, (void)kind, (void)build_id, (void)path;
    return -1;
}
