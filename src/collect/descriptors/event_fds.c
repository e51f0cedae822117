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

struct tap *tap_create(uint32_t owner, size_t count)
{
    struct tap *tap = xcalloc(1, sizeof(*tap) + count * sizeof(tap->slots[0]));
    tap->owner = owner;
    tap->count = count;
    for (size_t i = 0; i < count; i++)
        tap->slots[i].fd = -1;
    return tap;
}

void tap_close(struct tap *tap, struct fd_budget *descriptors)
{
    /* The leader last: without it, its members would each become a group. */
    for (size_t i = tap->count; i-- > 0;)
        fd_budget_close(descriptors, &tap->slots[i].fd);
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

static void take_reading(struct tap *tap, struct tap_slot *slot, uint64_t raw,
                         const uint64_t *words)
{
    slot->delta.raw += advance(&slot->last.raw, raw);
    slot->delta.enabled += advance(&slot->last.enabled, words[READ_ENABLED]);
    slot->delta.running += advance(&slot->last.running, words[READ_RUNNING]);
    tap->advanced |= slot->delta.enabled || slot->delta.raw;
}

void tap_harvest(struct tap *tap, const struct fd_budget *descriptors)
{
    uint64_t words[READ_VALUES + TAP_MAX_GROUP] = {0};
    size_t member = 0;
    for (size_t i = 0; i < tap->count; i++) {
        struct tap_slot *slot = &tap->slots[i];
        if (slot->fd < 0)
            continue;
        if ((i == 0 || !tap->group_read) &&
            read_words(descriptors, slot->fd, words, COUNT_OF(words)) <= 0) {
            tap->broken = true;
            fd_budget_control(descriptors, tap->slots[0].fd, PERF_EVENT_IOC_ENABLE, 0);
            return;
        }
        take_reading(tap, slot, words[tap->group_read ? READ_VALUES + member++ : READ_FIRST],
                     words);
        if (!tap->advanced)
            return;
    }
}

void tap_reset(struct tap *tap)
{
    for (size_t i = 0; tap->advanced && i < tap->count; i++)
        tap->slots[i].delta = (struct reading){0};
    tap->advanced = tap->broken = false;
}

uint64_t tap_newly_lost(struct tap *tap, const struct fd_budget *descriptors)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < tap->count; i++) {
        uint64_t words[2];
        if (tap->slots[i].fd >= 0 &&
            read_words(descriptors, tap->slots[i].fd, words, COUNT_OF(words)) == sizeof(words))
            lost += advance(&tap->slots[i].lost, words[1]);
    }
    return lost;
}
