#include "collect/analyser/late_names.h"

#include <string.h>

#include "base/vec.h"

enum {
    PATHS_MOST = 32
};

/* The samples that the model sums into one bucket. They may have come by several paths. */
struct late_place {
    uint32_t stack;
    uint64_t address;
    uint64_t counted;
    bool has_more_paths;
    VEC(uint64_t) paths; /* for each, the address of every frame, or 0 for one that has a name */
    size_t count;
    const struct code_function *frames[];
};

struct late_process {
    uint64_t version; /* of its names, when they were last tried */
    struct map places;
};

static void place_free(struct late_names *late, struct late_place *place)
{
    late->places--;
    late->addresses -= place->paths.count;
    vec_free(&place->paths);
    free(place);
}

static void process_free(struct late_names *late, struct late_process *process)
{
    map_each (slot, &process->places)
        place_free(late, slot->pointer);
    map_free(&process->places);
    free(process);
}

void late_names_forget(struct late_names *late, pid_t pid)
{
    struct late_process *process = map_get_pointer(&late->processes, (uint32_t)pid);
    if (!process)
        return;
    map_remove(&late->processes, (uint32_t)pid);
    process_free(late, process);
}

void late_names_free(struct late_names *late)
{
    map_each (slot, &late->processes)
        process_free(late, slot->pointer);
    map_free(&late->processes);
}

static struct late_place *place_of(struct late_names *late, const struct late_sample *sample)
{
    struct late_process *process = map_get_pointer(&late->processes, (uint32_t)sample->pid);
    const uint64_t key = hash_number(sample->address) ^ sample->stack;
    struct late_place *place = process ? map_get_pointer(&process->places, key) : NULL;
    if (place || late->places >= LATE_PLACES_MOST || late->addresses >= LATE_ADDRESSES_MOST)
        return place;
    if (!process) {
        process = xcalloc(1, sizeof(*process));
        map_put_pointer(&late->processes, (uint32_t)sample->pid, process);
    }
    const size_t size = sample->count * sizeof(const struct code_function *);
    place = xcalloc(1, sizeof(*place) + size);
    place->stack = sample->stack;
    place->address = sample->address;
    place->count = sample->count;
    memcpy(place->frames, sample->frames, size);
    map_put_pointer(&process->places, key, place);
    late->places++;
    return place;
}

void late_names_note(struct late_names *late, const struct late_sample *sample)
{
    const struct code_location *unnamed = NULL;
    const size_t unnamed_count = symbolizer_unnamed(late->emitted->symbolizer, &unnamed);
    if (!unnamed_count)
        return;
    uint64_t path[STACK_MAX_FRAMES] = {0};
    size_t used = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const bool matches = used < unnamed_count && unnamed[used].function == sample->frames[i];
        path[i] = matches ? unnamed[used++].address : 0;
    }
    struct late_place *place = used ? place_of(late, sample) : NULL;
    if (!place || place->count != sample->count)
        return;
    place->counted += sample->counted;
    for (size_t at = 0; at < place->paths.count; at += place->count)
        if (memcmp(place->paths.items + at, path, place->count * sizeof(*path)) == 0)
            return;
    place->has_more_paths |= place->paths.count >= PATHS_MOST * place->count ||
                             (place->paths.count && late->addresses >= LATE_ADDRESSES_MOST);
    for (size_t i = 0; !place->has_more_paths && i < place->count; i++, late->addresses++)
        vec_push(&place->paths, path[i]);
}

/* A caller gets a name only if every path agrees on it. */
static const struct code_function *name_of(struct symbolizer *symbolizer, pid_t pid,
                                           const struct late_place *place, size_t frame)
{
    const struct code_function *old = place->frames[frame];
    const struct code_function *name = old;
    if (frame && place->has_more_paths)
        return old;
    for (size_t at = frame; at < place->paths.count; at += place->count) {
        const uint64_t address = place->paths.items[at];
        const struct code_function *found =
            address ? symbolizer_generated_function(symbolizer, pid, address) : NULL;
        if (!found || (name != old && found != name))
            return old;
        name = found;
    }
    return name;
}

static bool rename_place(struct late_names *late, pid_t pid, const struct late_place *place,
                         struct map *nameless)
{
    const struct code_function *frames[STACK_MAX_FRAMES] = {NULL};
    bool changed = false;
    for (size_t i = 0; i < place->count; i++) {
        frames[i] = name_of(late->emitted->symbolizer, pid, place, i);
        changed |= frames[i] != place->frames[i];
    }
    if (!changed)
        return false;
    const struct record record = {.type = RECORD_RENAMED,
                                  .renamed = {(uint32_t)pid, place->stack, place->address,
                                              emit_stack(late->emitted, frames, place->count)}};
    late->emitted->sink.take(late->emitted->sink.context, &record);
    const uint32_t module = place->frames[0]->module->id;
    const uint64_t samples = map_get(nameless, module);
    if (frames[0] != place->frames[0] && samples > place->counted)
        map_put(nameless, module, samples - place->counted);
    else if (frames[0] != place->frames[0])
        map_remove(nameless, module);
    return true;
}

static void rename_process(struct late_names *late, pid_t pid, struct late_process *process,
                           struct map *nameless)
{
    struct map left = {0};
    map_each (slot, &process->places) {
        if (rename_place(late, pid, slot->pointer, nameless))
            place_free(late, slot->pointer);
        else
            map_put_pointer(&left, slot->key, slot->pointer);
    }
    map_free(&process->places);
    process->places = left;
}

void late_names_emit(struct late_names *late, struct map *nameless)
{
    VEC(pid_t) done = {0};
    map_each (slot, &late->processes) {
        struct late_process *process = slot->pointer;
        const pid_t pid = (pid_t)slot->key;
        uint64_t version = process->version;
        const bool runs = symbolizer_update_generated(late->emitted->symbolizer, pid, &version);
        if (version != process->version)
            rename_process(late, pid, process, nameless);
        process->version = version;
        if (!runs || !process->places.count)
            vec_push(&done, pid);
    }
    vec_each (pid, &done)
        late_names_forget(late, *pid);
    vec_free(&done);
}
