/* A PMU's directory under /sys/bus/event_source/devices. */
#pragma once

#include <linux/sysfs.h>

/* The groups for one of the machine's types of core. They are never freed. */
const struct attribute_group **sysfs_groups_of(int core_type);
