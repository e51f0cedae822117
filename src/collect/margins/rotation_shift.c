#include "collect/margins/rotation_shift.h"

#include "base/os/clock.h"

enum {
    MOST_SPACERS = 32,       /* among more threads than that, the errors of each average out */
    SPARE_DESCRIPTORS = 256, /* counters and samplers come first */
    SHIFT_US = 4000,         /* at least one turn, on a kernel that ticks 250 times a second */
};

struct rotation_spacer {
    uint32_t owner;
    const struct cpuset *cpus; /* tells one core type's rotation from another's */
    int fd;                    /* -1 if the kernel refused it */
    bool busy;
};

/* A software event moves to the hardware's rotation when a hardware event joins its group, and it
 * stays there when that one is closed. */
static int open_spacer(struct fd_budget *descriptors, const struct event_part *part,
                       struct perf_place place)
{
    const struct perf_event_attr dummy = {.size = sizeof(dummy),
                                          .type = PERF_TYPE_SOFTWARE,
                                          .config = PERF_COUNT_SW_DUMMY,
                                          .disabled = true,
                                          .exclude_kernel = true,
                                          .exclude_hv = true};
    int spacer = fd_budget_open(descriptors, &dummy, place, -1);
    if (spacer < 0)
        return -1;
    struct perf_event_attr attr = part->attr;
    attr.disabled = true;
    attr.pinned = false;
    int member = fd_budget_open(descriptors, &attr, place, spacer);
    fd_budget_close(descriptors, member < 0 ? &spacer : &member);
    return spacer;
}

static void cover_owner(struct rotation_shift *shift, struct target_state *target,
                        const struct event_part *part, uint32_t owner, struct perf_place place)
{
    vec_each (spacer, &shift->spacers) {
        if (spacer->owner == owner && spacer->cpus == part->cpus) {
            spacer->busy = true;
            return;
        }
    }
    struct fd_budget *descriptors = &target->sets.descriptors;
    if (shift->spacers.count < MOST_SPACERS && fd_budget_spare(descriptors) > SPARE_DESCRIPTORS)
        vec_push(&shift->spacers,
                 (struct rotation_spacer){owner, part->cpus, open_spacer(descriptors, part, place),
                                          true});
}

void rotation_shift_cover(struct rotation_shift *shift, struct target_state *target,
                          const struct event_set *set)
{
    const struct event_part *part = &set->config.group.members[0].part;
    /* Intel's top-down groups open only with `slots` as their leader. */
    if (set->config.group.member_count > 1 && set->config.group.members[1].part.needs_slots)
        return;
    if (target_is_per_cpu(target)) {
        map_each (own, &set->own)
            cover_owner(shift, target, part, (uint32_t)own->key,
                        (struct perf_place){-1, (int)own->key, -1});
        return;
    }
    vec_each (thread, &target->tasks.threads) {
        const struct event_fds *row = event_set_row(set, (*thread)->serial);
        if (row && row->advanced && thread_can_open(*thread))
            cover_owner(shift, target, part, (*thread)->serial,
                        (struct perf_place){(*thread)->tid, -1, -1});
    }
}

static void control_all(const struct rotation_shift *shift, const struct fd_budget *descriptors,
                        unsigned long request)
{
    vec_each (spacer, &shift->spacers)
        if (spacer->fd >= 0)
            fd_budget_control(descriptors, spacer->fd, request, 0);
}

void rotation_shift_begin(struct rotation_shift *shift, const struct fd_budget *descriptors,
                          uint64_t now)
{
    control_all(shift, descriptors, PERF_EVENT_IOC_ENABLE);
    shift->end_ns = shift->spacers.count ? now + SHIFT_US * NS_PER_US : 0;
}

void rotation_shift_end(struct rotation_shift *shift, const struct fd_budget *descriptors)
{
    control_all(shift, descriptors, PERF_EVENT_IOC_DISABLE);
    shift->end_ns = 0;
}

void rotation_shift_drop_idle(struct rotation_shift *shift, struct fd_budget *descriptors)
{
    size_t kept = 0;
    vec_each (spacer, &shift->spacers) {
        if (!spacer->busy) {
            fd_budget_close(descriptors, &spacer->fd);
            continue;
        }
        spacer->busy = false;
        shift->spacers.items[kept++] = *spacer;
    }
    shift->spacers.count = kept;
}

void rotation_shift_free(struct rotation_shift *shift, struct fd_budget *descriptors)
{
    vec_each (spacer, &shift->spacers)
        fd_budget_close(descriptors, &spacer->fd);
    vec_free(&shift->spacers);
    shift->end_ns = 0;
}
