#include "collect/descriptors/event_fds.h"

#include "base/alloc.h"
#include "base/number.h"

/* A read holds a value, or the number of members, then the two times, then a group's values. */
enum {
    READ_FIRST,
    READ_ENABLED,
    READ_RUNNING,
    READ_VALUES
};

struct event_fds *event_fds_create(uint32_t owner, size_t room)
{
    struct event_fds *fds = xcalloc(1, sizeof(*fds) + room * sizeof(fds->slots[0]));
    fds->owner = owner;
    for (size_t i = 0; i < room; i++)
        fds->slots[i].fd = -1;
    return fds;
}

void event_fds_close(struct event_fds *fds, struct fd_budget *descriptors)
{
    /* The leader last: without it, its members would each become a group. */
    for (size_t i = fds->count; i-- > 0;)
        fd_budget_close(descriptors, &fds->slots[i].fd);
}

static ssize_t read_words(const struct fd_budget *descriptors, int fd, uint64_t *words,
                          size_t count)
{
    const struct kernel *kernel = descriptors->kernel;
    return kernel->read(kernel->context, fd, words, count * sizeof(*words));
}

/* While a child exits, the kernel can count it twice or not at all for an instant. */
static uint64_t advance(uint64_t *last, uint64_t now)
{
    const uint64_t gain = saturating_sub(now, *last);
    *last += gain;
    return gain;
}

static void take_value(struct event_fds *fds, struct event_fd *slot, uint64_t raw,
                       const uint64_t *words)
{
    slot->delta.raw += advance(&slot->last.raw, raw);
    slot->delta.enabled += advance(&slot->last.enabled, words[READ_ENABLED]);
    slot->delta.running += advance(&slot->last.running, words[READ_RUNNING]);
    fds->advanced |= slot->delta.enabled || slot->delta.raw;
}

static void read_sampler(struct event_fds *fds, const struct fd_budget *descriptors)
{
    for (size_t i = 0; i < fds->count; i++) {
        struct event_fd *slot = &fds->slots[i];
        uint64_t words[READ_VALUES + 1];
        if (slot->fd >= 0 && read_words(descriptors, slot->fd, words, COUNT_OF(words)) > 0)
            take_value(fds, slot, words[READ_FIRST], words);
    }
}

void event_fds_read(struct event_fds *fds, const struct fd_budget *descriptors)
{
    if (fds->sampler) {
        read_sampler(fds, descriptors);
        return;
    }
    uint64_t words[READ_VALUES + EVENT_FDS_MAX_GROUP] = {0};
    size_t member = 0;
    for (size_t i = 0; i < fds->count; i++) {
        struct event_fd *slot = &fds->slots[i];
        if (slot->fd < 0)
            continue;
        if ((i == 0 || !fds->group_read) &&
            read_words(descriptors, slot->fd, words, COUNT_OF(words)) <= 0) {
            fds->broken = true;
            fd_budget_control(descriptors, fds->slots[0].fd, PERF_EVENT_IOC_ENABLE, 0);
            return;
        }
        take_value(fds, slot, words[fds->group_read ? READ_VALUES + member++ : READ_FIRST], words);
        if (!fds->advanced)
            return;
    }
}

void event_fds_reset(struct event_fds *fds)
{
    for (size_t i = 0; fds->advanced && i < fds->count; i++)
        fds->slots[i].delta = (struct counter_value){0};
    fds->advanced = fds->broken = false;
}

struct counter_value event_fds_joined(const struct event_fds *fds)
{
    struct counter_value whole = {0};
    for (size_t i = 0; i < fds->count; i++)
        if (fds->slots[i].source) /* not a leader that only lets the sampler open */
            counter_value_add(&whole, fds->slots[i].delta);
    whole.enabled = whole.running;
    return whole;
}

uint64_t event_fds_newly_lost(struct event_fds *fds, const struct fd_budget *descriptors)
{
    const size_t place = fds->sampler ? READ_VALUES : READ_FIRST + 1;
    uint64_t lost = 0;
    for (size_t i = 0; i < fds->count; i++) {
        uint64_t words[READ_VALUES + 1];
        if (fds->slots[i].fd >= 0 &&
            read_words(descriptors, fds->slots[i].fd, words, COUNT_OF(words)) ==
                (ssize_t)((place + 1) * sizeof(*words)))
            lost += advance(&fds->slots[i].lost, words[place]);
    }
    return lost;
}
