#include "model/timeline/timeline.h"

#include "model/storage/snapshot_storage.h"

const struct snapshot *timeline_run(const struct snapshot *summary)
{
    return storage_of(summary)->first_run ? storage_of(summary)->first_run : summary;
}

const struct timeline *timeline_of(const struct snapshot *summary)
{
    return storage_of(summary)->timeline;
}
