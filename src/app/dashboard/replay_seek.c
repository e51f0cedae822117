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

struct recall {
    int fd;
    off_t offset;
    struct recording_reader *reader;
    struct model *model; /* NULL after the END */
    uint64_t reached;
    uint64_t wanted;
    const struct snapshot *kept[KEPT]; /* by sequence, modulo KEPT */
};

struct recall *recall_create(int fd)
{
    return xmemdup(&(struct recall){.fd = fd}, sizeof(struct recall));
}

static void stop_reading(struct recall *recall)
{
    if (recall->model)
        model_destroy(recall->model);
    recall->model = NULL;
}

void recall_destroy(struct recall *recall)
{
    if (!recall)
        return;
    stop_reading(recall);
    recording_reader_destroy(recall->reader);
    for (size_t i = 0; i < KEPT; i++)
        snapshot_release(recall->kept[i]);
    free(recall);
}

static void take_record(void *context, const struct record *record)
{
    struct recall *recall = context;
    if (record->type == RECORD_END)
        stop_reading(recall);
    const struct snapshot *snapshot = recall->model ? model_apply(recall->model, record) : NULL;
    if (!snapshot)
        return;
    recall->reached = snapshot->sequence;
    if (snapshot->sequence <= recall->wanted + KEPT_AHEAD) {
        snapshot_release(recall->kept[snapshot->sequence % KEPT]);
        recall->kept[snapshot->sequence % KEPT] = snapshot_retain(snapshot);
    }
    snapshot_release(snapshot);
}

static void read_up_to(struct recall *recall, uint64_t sequence)
{
    if (!recall->reader || sequence <= recall->reached) {
        stop_reading(recall);
        recording_reader_destroy(recall->reader);
        recall->reader = recording_reader_create((struct record_sink){take_record, recall});
        recall->model = model_create();
        recall->offset = 0;
        recall->reached = 0;
    }
    recall->wanted = sequence;
    while (recall->model && recall->reached < sequence) {
        char bytes[CHUNK];
        const ssize_t size = pread(recall->fd, bytes, sizeof(bytes), recall->offset);
        if (size <= 0 || recording_read(recall->reader, bytes, (size_t)size) >= RECORDING_DAMAGED)
            return;
        recall->offset += size;
    }
}

const struct snapshot *recall_tick(struct recall *recall, uint64_t sequence)
{
    const struct snapshot *const *slot = &recall->kept[sequence % KEPT];
    if (!*slot || (*slot)->sequence != sequence)
        read_up_to(recall, sequence);
    return *slot && (*slot)->sequence == sequence ? snapshot_retain(*slot) : NULL;
}
