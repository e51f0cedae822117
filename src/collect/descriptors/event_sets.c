#include "collect/descriptors/event_sets.h"

#include "base/os/clock.h"

void event_sets_init(struct event_sets *sets, const struct kernel *kernel)
{
    *sets = (struct event_sets){0};
    fd_budget_init(&sets->descriptors, kernel);
    sets->rings = rings_create(&sets->descriptors);
}

void event_sets_free(struct event_sets *sets)
{
    sets->overflowed = false;
    while (sets->all.count)
        event_sets_remove(sets, sets->all.items[sets->all.count - 1]);
    vec_free(&sets->all);
    map_free(&sets->sources);
    rings_destroy(sets->rings);
}

struct event_set *event_sets_add(struct event_sets *sets, const struct event_set_config *config)
{
    struct event_set *set = xcalloc(1, sizeof(*set));
    set->config = *config;
    set->unknown_inherited = event_fds_create(0, 0);
    set->unknown_inherited->inherit = set->unknown_inherited->shared = true;
    vec_push(&sets->all, set);
    return set;
}

/* System calls that a ring lost are estimated from their count, like those that were not traced. */
static bool reports_loss(const struct event_set *set)
{
    return !is_counter_set(set) && set->config.kind != SET_SYSCALLS;
}

void event_sets_close_fds(struct event_sets *sets, const struct event_set *set,
                          struct event_fds *fds)
{
    if (reports_loss(set) && sets->overflowed)
        sets->lost += event_fds_newly_lost(fds, &sets->descriptors);
    event_fds_close(fds, &sets->descriptors);
}

void event_sets_destroy_fds(struct event_sets *sets, const struct event_set *set,
                            struct event_fds *fds)
{
    if (!fds)
        return;
    event_sets_close_fds(sets, set, fds);
    for (size_t i = 0; !is_counter_set(set) && i < fds->count; i++)
        map_remove(&sets->sources, fds->slots[i].source);
    free(fds);
}

void event_sets_remove(struct event_sets *sets, struct event_set *set)
{
    map_each (own, &set->own)
        event_sets_destroy_fds(sets, set, own->pointer);
    vec_each_pointer (inherited, &set->inherited_fds)
        event_sets_destroy_fds(sets, set, inherited);
    map_free(&set->own);
    map_free(&set->inherited);
    vec_free(&set->inherited_fds);
    free(set->unknown_inherited);

    size_t kept = 0;
    vec_each_pointer (other, &sets->all)
        if (other != set)
            sets->all.items[kept++] = other;
    sets->all.count = kept;
    free(set);
}

static int take_fd(struct event_fds *fds)
{
    for (size_t i = 0; i < fds->count; i++) {
        const int fd = fds->slots[i].fd;
        fds->slots[i].fd = -1;
        if (fd >= 0)
            return fd;
    }
    return -1;
}

int event_set_take_fd(struct event_set *set)
{
    int fd = -1;
    vec_each_pointer (inherited, &set->inherited_fds)
        fd = fd < 0 ? take_fd(inherited) : fd;
    map_each (own, &set->own)
        fd = fd < 0 ? take_fd(own->pointer) : fd;
    return fd;
}

struct event_set *event_sets_find(const struct event_sets *sets, enum event_set_kind kind)
{
    vec_each_pointer (set, &sets->all)
        if (set->config.kind == kind)
            return set;
    return NULL;
}

void event_sets_retire_members(struct event_sets *sets, struct event_set *set,
                               const struct plan_group *group)
{
    set->config.group = *group;
    for (size_t i = 1; i < group->member_count; i++) {
        if (group->members[i].event || group->members[i].padding)
            continue;
        map_each (own, &set->own)
            fd_budget_close(&sets->descriptors, &((struct event_fds *)own->pointer)->slots[i].fd);
        vec_each_pointer (inherited, &set->inherited_fds)
            fd_budget_close(&sets->descriptors, &inherited->slots[i].fd);
    }
}

void event_sets_drop_inherited(struct event_sets *sets, struct event_set *set,
                               struct event_fds *inherited)
{
    VEC(uint64_t) threads = {0};
    if (inherited->users == 1 && event_set_inherited(set, inherited->owner) == inherited &&
        !inherited->shared)
        vec_push(&threads, inherited->owner);
    else
        map_each (entry, &set->inherited)
            if (entry->pointer == inherited)
                vec_push(&threads, entry->key);
    vec_each (thread, &threads)
        map_remove(&set->inherited, *thread);
    vec_free(&threads);

    for (size_t i = set->inherited_fds.count; i-- > 0;)
        if (set->inherited_fds.items[i] == inherited) {
            set->inherited_fds.items[i] = set->inherited_fds.items[--set->inherited_fds.count];
            break;
        }
    event_sets_destroy_fds(sets, set, inherited);
}

void event_sets_drop_own(struct event_sets *sets, struct event_set *set, uint32_t owner)
{
    event_sets_destroy_fds(sets, set, event_set_own(set, owner));
    map_remove(&set->own, owner);
}

void event_set_inherit(struct event_set *set, uint32_t thread, struct event_fds *inherited)
{
    struct event_fds *before = event_set_inherited(set, thread);
    if (before)
        before->users--;
    map_put_pointer(&set->inherited, thread, inherited);
    if (inherited) {
        inherited->users++;
        inherited->shared |= inherited->owner != thread;
    }
}

static void finish_event_fds(struct event_sets *sets, const struct event_set *set,
                             struct event_fds *fds)
{
    if (is_read_set(set))
        event_fds_read(fds, &sets->descriptors);
    event_sets_close_fds(sets, set, fds);
}

void event_sets_retire(struct event_sets *sets, struct event_set *set)
{
    vec_each_pointer (inherited, &set->inherited_fds)
        finish_event_fds(sets, set, inherited);
    map_each (own, &set->own)
        finish_event_fds(sets, set, own->pointer);
    set->retired = true;
}

void event_sets_thread_exited(struct event_sets *sets, uint32_t thread)
{
    vec_each_pointer (set, &sets->all) {
        struct event_fds *own = event_set_own(set, thread);
        struct event_fds *inherited = event_set_inherited(set, thread);
        if (own)
            finish_event_fds(sets, set, own);
        if (inherited && --inherited->users == 0 && inherited->tracked)
            finish_event_fds(sets, set, inherited);
    }
    rings_release_thread(sets->rings, thread);
}

void event_sets_forget(struct event_sets *sets, uint32_t thread)
{
    vec_each_pointer (set, &sets->all) {
        event_sets_drop_own(sets, set, thread);
        map_remove(&set->inherited, thread);
    }
}

void event_sets_doubt_lineage(struct event_sets *sets)
{
    vec_each_pointer (set, &sets->all)
        vec_each_pointer (inherited, &set->inherited_fds) {
            if (inherited->inherit && inherited->users) {
                inherited->shared = true;
                inherited->tracked = false;
            }
        }
}

static void switch_fds(const struct event_sets *sets, const struct event_set *set,
                       const struct event_fds *fds, bool on)
{
    const size_t leaders = is_counter_set(set) ? 1 : fds->count;
    for (size_t i = 0; i < leaders; i++)
        if (fds->slots[i].fd >= 0)
            fd_budget_control(&sets->descriptors, fds->slots[i].fd,
                              on && !set->resting ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
                              0);
}

static void switch_all(const struct event_sets *sets, bool of_inherited)
{
    vec_each_pointer (set, &sets->all) {
        if (set->config.kind == SET_TRACKER)
            continue;
        if (of_inherited)
            vec_each_pointer (inherited, &set->inherited_fds)
                switch_fds(sets, set, inherited, !sets->paused);
        else
            map_each (own, &set->own)
                switch_fds(sets, set, own->pointer, !sets->paused);
    }
}

void event_sets_set_paused(struct event_sets *sets, bool paused)
{
    sets->paused = paused;
    /* In this order, a thread's own counters never count while the inherited ones do not. */
    switch_all(sets, !paused);
    switch_all(sets, paused);
}

void event_sets_switch_pinned(const struct event_sets *sets, bool on)
{
    vec_each_pointer (set, &sets->all) {
        if (sets->paused || sets->before_exec || !set->config.group.members[0].part.attr.pinned)
            continue;
        vec_each_pointer (inherited, &set->inherited_fds)
            switch_fds(sets, set, inherited, on);
        map_each (own, &set->own)
            switch_fds(sets, set, own->pointer, on);
    }
}

void event_sets_rest(struct event_sets *sets, struct event_set *set, bool resting)
{
    if (set->resting == resting)
        return;
    set->resting = resting;
    if (sets->paused)
        return;
    vec_each_pointer (inherited, &set->inherited_fds)
        switch_fds(sets, set, inherited, !resting);
    map_each (own, &set->own)
        switch_fds(sets, set, own->pointer, !resting);
}

double event_set_weight(const struct event_set *set, uint64_t time)
{
    return set->cycle ? duty_weight(set->cycle, time, clock_now()) : 1;
}

void event_sets_end_interval(struct event_sets *sets)
{
    vec_each_pointer (set, &sets->all)
        set->carried = (struct counter_value){0};
    vec_each_pointer (set, &sets->all) {
        size_t kept = 0;
        vec_each_pointer (inherited, &set->inherited_fds) {
            event_fds_reset(inherited);
            if (inherited->users || !inherited->tracked)
                set->inherited_fds.items[kept++] = inherited;
            else
                event_sets_destroy_fds(sets, set, inherited);
        }
        set->inherited_fds.count = kept;
        map_each (own, &set->own)
            event_fds_reset(own->pointer);
    }
}

uint64_t event_sets_count_lost(struct event_sets *sets)
{
    vec_each_pointer (set, &sets->all) {
        if (!reports_loss(set))
            continue;
        vec_each_pointer (inherited, &set->inherited_fds)
            sets->lost += event_fds_newly_lost(inherited, &sets->descriptors);
        map_each (own, &set->own)
            sets->lost += event_fds_newly_lost(own->pointer, &sets->descriptors);
    }
    return sets->lost;
}
