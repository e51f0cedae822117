#include "app/dashboard/replay_seek.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "model/model.h"
#include "stream/recording.h"

enum {
    /* Going back means reading from the start, so the ticks around the wanted one are kept. */
    KEPT = 32,
    KEPT_AHEAD = 8,
    CHUNK = 512, /* small, so as not to run far past it */
};

struct replay_seek {
    int fd;
    off_t offset;
    struct recording_reader *reader;
    struct model *model; /* NULL after the END */
    uint64_t reached;
    uint64_t wanted;
    const struct snapshot *kept[KEPT]; /* by sequence, modulo KEPT */
};

struct replay_seek *replay_seek_create(int fd)
{
    return xmemdup(&(struct replay_seek){.fd = fd}, sizeof(struct replay_seek));
}

static void stop_reading(struct replay_seek *seek)
{
    if (seek->model)
        model_destroy(seek->model);
    seek->model = NULL;
}

void replay_seek_destroy(struct replay_seek *seek)
{
    if (!seek)
        return;
    stop_reading(seek);
    recording_reader_destroy(seek->reader);
    for (size_t i = 0; i < KEPT; i++)
        snapshot_release(seek->kept[i]);
    free(seek);
}

static void take_record(void *context, const struct record *record)
{
    struct replay_seek *seek = context;
    if (record->type == RECORD_END)
        stop_reading(seek);
    const struct snapshot *snapshot = seek->model ? model_apply(seek->model, record) : NULL;
    if (!snapshot)
        return;
    seek->reached = snapshot->sequence;
    if (snapshot->sequence <= seek->wanted + KEPT_AHEAD) {
        snapshot_release(seek->kept[snapshot->sequence % KEPT]);
        seek->kept[snapshot->sequence % KEPT] = snapshot_retain(snapshot);
    }
    snapshot_release(snapshot);
}

static void read_up_to(struct replay_seek *seek, uint64_t sequence)
{
    if (!seek->reader || sequence <= seek->reached) {
        stop_reading(seek);
        recording_reader_destroy(seek->reader);
        seek->reader = recording_reader_create((struct record_sink){take_record, seek});
        seek->model = model_create();
        seek->offset = 0;
        seek->reached = 0;
    }
    seek->wanted = sequence;
    while (seek->model && seek->reached < sequence) {
        char bytes[CHUNK];
        const ssize_t size = pread(seek->fd, bytes, sizeof(bytes), seek->offset);
        if (size <= 0 || recording_read(seek->reader, bytes, (size_t)size) >= RECORDING_DAMAGED)
            return;
        seek->offset += size;
    }
}

const struct snapshot *replay_seek_tick(struct replay_seek *seek, uint64_t sequence)
{
    const struct snapshot *const *slot = &seek->kept[sequence % KEPT];
    if (!*slot || (*slot)->sequence != sequence)
        read_up_to(seek, sequence);
    return *slot && (*slot)->sequence == sequence ? snapshot_retain(*slot) : NULL;
}
