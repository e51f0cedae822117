/* The scripted kernel's system calls. */
#include "tests/support/scripted.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/os/clock.h"
#include "kernel/probe.h"
#include "tests/support/scripted/scripted_events.h"

enum {
    FORMAT_LOST = 1 << 4
};

struct scripted {
    struct kernel kernel;
    struct scripted_world world;
    char *root;
    struct machine *machine;
    struct prober *prober;
    pthread_mutex_t lock;
    struct scripted_usage usage;
};

static struct scripted *enter(void *context)
{
    struct scripted *scripted = context;
    pthread_mutex_lock(&scripted->lock);
    return scripted;
}

static int leave(struct scripted *scripted, int result)
{
    pthread_mutex_unlock(&scripted->lock);
    return result;
}

static struct scripted_event *event_of(const struct scripted *scripted, int fd)
{
    return fd >= 0 && (size_t)fd < scripted->world.by_fd.count ? scripted->world.by_fd.items[fd]
                                                               : NULL;
}

/* Returns 0 or an errno. */
static int install(struct scripted *scripted, struct scripted_event *event)
{
    struct scripted_world *world = &scripted->world;
    const size_t limit = world->options.descriptor_limit;
    if (limit && scripted->usage.descriptors >= limit)
        return EMFILE;
    const int error_number = event->leader ? scripted_admit(world, event) : EBADF;
    if (error_number)
        return error_number;
    event->fd = eventfd(0, EFD_CLOEXEC);
    if (event->fd < 0)
        return EMFILE;
    while (world->by_fd.count <= (size_t)event->fd)
        vec_push(&world->by_fd, NULL);
    world->by_fd.items[event->fd] = event;
    struct scripted_event *last = event->leader;
    while (last->next)
        last = last->next;
    if (last != event)
        last->next = event;
    scripted->usage.descriptors++;
    return 0;
}

static int scripted_open(void *context, const struct perf_event_attr *attr, struct perf_place place,
                         int leader)
{
    struct scripted *scripted = enter(context);
    struct scripted_event *event = xcalloc(1, sizeof(*event));
    *event = (struct scripted_event){.id = ++scripted->usage.opens,
                                     .attr = *attr,
                                     .place = place,
                                     .leader = leader < 0 ? event : event_of(scripted, leader),
                                     .enabled = !attr->disabled};
    const int error_number = install(scripted, event);
    const int result = error_number ? -error_number : event->fd;
    if (error_number)
        free(event);
    return leave(scripted, result);
}

static void add_number(struct buffer *out, bool wanted, uint64_t number)
{
    if (wanted)
        buffer_add(out, &number, sizeof(number));
}

static uint64_t count_of(const struct scripted_event *event)
{
    const uint64_t ns = event->running_ns - event->reset_ns;
    return ns / NS_PER_MS * event->per_ms + ns % NS_PER_MS * event->per_ms / NS_PER_MS;
}

static void format_reading(const struct scripted_event *event, struct buffer *out)
{
    const uint64_t format = event->attr.read_format;
    const bool group = format & PERF_FORMAT_GROUP;
    const struct scripted_event *first = group ? event->leader : event;
    uint64_t members = 1;
    for (const struct scripted_event *member = first->next; member; member = member->next)
        members++;
    add_number(out, true, group ? members : count_of(event));
    add_number(out, format & PERF_FORMAT_TOTAL_TIME_ENABLED, first->enabled_ns);
    add_number(out, format & PERF_FORMAT_TOTAL_TIME_RUNNING, first->running_ns);
    for (const struct scripted_event *member = first; member;
         member = group ? member->next : NULL) {
        add_number(out, group, count_of(member));
        add_number(out, format & PERF_FORMAT_ID, member->id);
        add_number(out, format & FORMAT_LOST, 0);
    }
}

static ssize_t scripted_read(void *context, int fd, void *out, size_t size)
{
    struct scripted *scripted = enter(context);
    const struct scripted_event *event = event_of(scripted, fd);
    if (!event)
        return leave(scripted, -EBADF);
    if (event->place.tid == 0) /* the caller has been running */
        scripted_run(&scripted->world, true, NS_PER_MS);
    if (event->lost_pin)
        return leave(scripted, 0);
    struct buffer reading = {0};
    format_reading(event, &reading);
    const int result = reading.size > size ? -ENOSPC : (int)reading.size;
    if (result > 0)
        memcpy(out, reading.bytes, reading.size);
    buffer_free(&reading);
    return leave(scripted, result);
}

static int scripted_ioctl(void *context, int fd, unsigned long request, unsigned long argument)
{
    struct scripted *scripted = enter(context);
    struct scripted_event *event = event_of(scripted, fd);
    if (!event)
        return leave(scripted, -EBADF);
    if (request == PERF_EVENT_IOC_ID)
        *(uint64_t *)argument = event->id;
    if (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE &&
        request != PERF_EVENT_IOC_RESET)
        return leave(scripted, 0);
    const bool group = argument & PERF_IOC_FLAG_GROUP;
    for (event = group ? event->leader : event; event; event = group ? event->next : NULL) {
        if (request == PERF_EVENT_IOC_RESET)
            event->reset_ns = event->running_ns;
        else
            event->enabled = request == PERF_EVENT_IOC_ENABLE;
        event->lost_pin &= request != PERF_EVENT_IOC_ENABLE;
    }
    return leave(scripted, 0);
}

static int scripted_map(void *context, int fd, size_t size, void **out)
{
    struct scripted *scripted = enter(context);
    const struct scripted_event *event = event_of(scripted, fd);
    const size_t limit = scripted->world.options.map_limit;
    if (!event || (event->attr.inherit && event->place.cpu < 0))
        return leave(scripted, -EINVAL);
    if (limit && scripted->usage.mapped_bytes + size > limit)
        return leave(scripted, -EPERM);
    struct perf_event_mmap_page *page =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return leave(scripted, -ENOMEM);
    page->data_offset = (size_t)sysconf(_SC_PAGESIZE);
    page->data_size = size - page->data_offset;
    scripted->usage.mapped_bytes += size;
    *out = page;
    return leave(scripted, 0);
}

static void scripted_unmap(void *context, void *memory, size_t size)
{
    struct scripted *scripted = enter(context);
    munmap(memory, size);
    scripted->usage.mapped_bytes -= size;
    leave(scripted, 0);
}

/* When a leader goes, its members count on alone. */
static void leave_group(struct scripted_event *event)
{
    if (event->leader != event) {
        struct scripted_event *before = event->leader;
        while (before->next != event)
            before = before->next;
        before->next = event->next;
        return;
    }
    for (struct scripted_event *member = event->next, *next = NULL; member; member = next) {
        next = member->next;
        member->leader = member;
        member->next = NULL;
    }
}

static void scripted_close(void *context, int fd)
{
    struct scripted *scripted = enter(context);
    struct scripted_event *event = event_of(scripted, fd);
    if (!event)
        abort(); /* closed twice, or never opened */
    leave_group(event);
    scripted->world.by_fd.items[fd] = NULL;
    scripted->usage.descriptors--;
    close(fd);
    free(event);
    leave(scripted, 0);
}

struct scripted *scripted_create(struct scripted_options options)
{
    struct scripted *scripted = xcalloc(1, sizeof(*scripted));
    options.cpus = options.cpus ? options.cpus : 4;
    options.paranoid = options.paranoid ? options.paranoid : 2;
    scripted->kernel = (struct kernel){.context = scripted,
                                       .open = scripted_open,
                                       .read = scripted_read,
                                       .ioctl = scripted_ioctl,
                                       .map = scripted_map,
                                       .unmap = scripted_unmap,
                                       .close = scripted_close,
                                       .close_later = scripted_close};
    scripted->world.description = scripted_describe(options.model);
    scripted->world.options = options;
    pthread_mutex_init(&scripted->lock, NULL);
    scripted->root = scripted_tree_create(scripted->world.description, &options);
    scripted->machine = machine_open(scripted->root);
    scripted->prober = probe_create(&scripted->kernel, scripted->machine);
    return scripted;
}

void scripted_destroy(struct scripted *scripted)
{
    vec_each (event, &scripted->world.by_fd)
        if (*event)
            scripted_close(scripted, (*event)->fd);
    vec_free(&scripted->world.by_fd);
    probe_destroy(scripted->prober);
    machine_close(scripted->machine);
    scripted_tree_remove(scripted->root);
    free(scripted->root);
    pthread_mutex_destroy(&scripted->lock);
    free(scripted);
}

const struct kernel *scripted_kernel(const struct scripted *scripted)
{
    return &scripted->kernel;
}

const struct machine *scripted_machine(const struct scripted *scripted)
{
    return scripted->machine;
}

const struct prober *scripted_prober(const struct scripted *scripted)
{
    return scripted->prober;
}

void scripted_write(const struct scripted *scripted, const char *path, const char *text)
{
    scripted_tree_write(scripted->root, path, text);
}

void scripted_advance(struct scripted *scripted, uint64_t ns)
{
    enter(scripted);
    vec_each (event, &scripted->world.by_fd) {
        if (*event && (*event)->attr.enable_on_exec) {
            (*event)->enabled = true;
            (*event)->attr.enable_on_exec = 0;
        }
    }
    scripted_run(&scripted->world, false, ns);
    leave(scripted, 0);
}

struct scripted_usage scripted_usage(struct scripted *scripted)
{
    const struct scripted_usage usage = enter(scripted)->usage;
    leave(scripted, 0);
    return usage;
}
