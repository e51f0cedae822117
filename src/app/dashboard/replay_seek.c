#include "app/dashboard/replay_seek.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "model/model.h"
#include "stream/recording.h"

enum {
    /* Going back means reading from the start, so the ticks before the wanted one are kept: as
     * many as fit in memory, and a few whatever their size. */
    KEPT = 4096,
    KEPT_LEAST = 32,
    KEPT_BYTES = 32 << 20,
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
    uint64_t oldest; /* no earlier tick is kept */
    size_t bytes;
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

static void drop(struct replay_seek *seek, uint64_t sequence)
{
    const struct snapshot **slot = &seek->kept[sequence % KEPT];
    seek->bytes -= *slot ? snapshot_size(*slot) : 0;
    snapshot_release(*slot);
    *slot = NULL;
}

static void drop_all(struct replay_seek *seek)
{
    for (uint64_t i = 0; i < KEPT; i++)
        drop(seek, i);
    seek->oldest = 0;
}

static void keep(struct replay_seek *seek, const struct snapshot *snapshot)
{
    drop(seek, snapshot->sequence);
    seek->kept[snapshot->sequence % KEPT] = snapshot_retain(snapshot);
    seek->bytes += snapshot_size(snapshot);
    if (seek->oldest + KEPT <= snapshot->sequence)
        seek->oldest = snapshot->sequence - KEPT + 1;
    while (seek->bytes > KEPT_BYTES && seek->oldest + KEPT_LEAST <= snapshot->sequence)
        drop(seek, seek->oldest++);
}

void replay_seek_destroy(struct replay_seek *seek)
{
    if (!seek)
        return;
    stop_reading(seek);
    recording_reader_destroy(seek->reader);
    drop_all(seek);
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
    if (snapshot->sequence <= seek->wanted + KEPT_AHEAD)
        keep(seek, snapshot);
    snapshot_release(snapshot);
}

static void read_up_to(struct replay_seek *seek, uint64_t sequence)
{
    if (!seek->reader || sequence <= seek->reached) {
        stop_reading(seek);
        drop_all(seek);
        recording_reader_destroy(seek->reader);
        seek->reader = recording_reader_create((struct record_sink){take_record, seek});
        seek->model = model_create();
        seek->offset = 0;
        seek->reached = 0;
    }
    seek->wanted = sequence;
    if (seek->model)
        model_skip_to(seek->model, sequence > KEPT ? sequence - KEPT : 0);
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
