#include "sysfs.h"

#include <linux/device.h>
#include <linux/slab.h>

#include "machines.h"

#define MAX_FILES 32

struct directory {
    struct attribute_group group;
    struct attribute *attributes[MAX_FILES + 1];
    struct dev_ext_attribute files[MAX_FILES];
    int count;
};

static struct {
    struct directory top, formats, events, caps;
    const struct attribute_group *groups[5];
} trees[MAX_CORE_TYPES];

static ssize_t show_text(struct device *device, struct device_attribute *file, char *page)
{
    return sprintf(page, "%s\n", (char *)container_of(file, struct dev_ext_attribute, attr)->var);
}

static ssize_t show_cpus(struct device *device, struct device_attribute *file, char *page)
{
    long core_type = (long)container_of(file, struct dev_ext_attribute, attr)->var;
    unsigned long cpus = 0;

    for (int cpu = 0; cpu < nr_cpu_ids; cpu++)
        if (cpu_online(cpu) && machine_core_type_of(cpu) == core_type)
            cpus |= BIT(cpu);
    return sprintf(page, "%*pbl\n", BITS_PER_LONG, &cpus);
}

static void add(struct directory *directory, const char *name, typeof(show_text) show,
                const void *value)
{
    struct dev_ext_attribute *file = &directory->files[directory->count];

    *file = (struct dev_ext_attribute){{.attr = {name, 0444}, .show = show}, (void *)value};
    directory->attributes[directory->count++] = &file->attr.attr;
}

static const struct attribute_group *fill(struct directory *directory, const char *name,
                                          const struct sysfs_file *const tables[], int count)
{
    for (int i = 0; i < count; i++)
        for (const struct sysfs_file *row = tables[i]; row && row->name; row++)
            add(directory, row->name, show_text, row->text);
    directory->group = (struct attribute_group){.name = name, .attrs = directory->attributes};
    return &directory->group;
}

const struct attribute_group **sysfs_groups_of(int core_type)
{
    const struct core_type *core = &machine->core_types[core_type];
    typeof(trees[0]) *tree = &trees[core_type];

    if (machine->core_type_count > 1)
        add(&tree->top, "cpus", show_cpus, (void *)(long)core_type);
    tree->groups[0] = fill(&tree->top, NULL, NULL, 0);
    tree->groups[1] = fill(&tree->formats, "format", core->formats, ARRAY_SIZE(core->formats));
    tree->groups[2] = fill(&tree->events, "events", core->events, ARRAY_SIZE(core->events));
    tree->groups[3] = fill(&tree->caps, "caps", &core->caps, 1);
    return tree->groups;
}
