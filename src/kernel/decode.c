#include "kernel/decode.h"

#include <string.h>
#include <time.h>

#include "base/alloc.h"

enum {
    WORD = sizeof(uint64_t),
    TRAILER = 4 * WORD, /* pid and tid, time, CPU, id */
    SAMPLE_TIME_OFFSET = 4 * WORD,
    BUILD_ID_LIMIT = 20,
};

struct record_cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

void decode_prepare(struct perf_event_attr *attr)
{
    attr->sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                         PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    /* With a fixed period, asking for it makes a software event sample every occurrence. */
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    else
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    attr->sample_id_all = 1;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

size_t decode_time_offset(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE ? SAMPLE_TIME_OFFSET
                                              : (size_t)header->size - TRAILER + WORD;
}

uint64_t decode_source(const struct perf_event_header *header)
{
    const uint64_t *words = (const uint64_t *)header;
    return words[header->type == PERF_RECORD_SAMPLE ? 1 : header->size / WORD - 1];
}

static const void *take(struct record_cursor *cursor, uint64_t count, size_t size)
{
    if (count > cursor->left / size) {
        *cursor = (struct record_cursor){.at = cursor->at, .overrun = true};
        return NULL;
    }
    const void *start = cursor->at;
    cursor->at += count * size;
    cursor->left -= count * size;
    return start;
}

static uint64_t take_64(struct record_cursor *cursor)
{
    const uint64_t *word = take(cursor, 1, sizeof(*word));
    return word ? *word : 0;
}

static uint32_t take_32(struct record_cursor *cursor)
{
    const uint32_t *word = take(cursor, 1, sizeof(*word));
    return word ? *word : 0;
}

static const char *take_text(struct record_cursor *cursor)
{
    cursor->overrun |= !memchr(cursor->at, 0, cursor->left);
    return (const char *)cursor->at;
}

static void take_task(struct record_cursor *cursor, struct kernel_record *out)
{
    out->pid = (pid_t)take_32(cursor);
    out->tid = (pid_t)take_32(cursor);
}

static int take_cpu(struct record_cursor *cursor)
{
    const uint32_t cpu = take_32(cursor);
    take_32(cursor);
    return (int)cpu;
}

static void take_user_state(struct record_cursor *cursor, const struct perf_event_attr *attr,
                            struct kernel_sample *sample)
{
    const uint64_t abi = attr->sample_type & PERF_SAMPLE_REGS_USER ? take_64(cursor) : 0;
    if (abi) {
        sample->abi_32 = abi == PERF_SAMPLE_REGS_ABI_32;
        sample->register_mask = attr->sample_regs_user;
        sample->registers =
            take(cursor, (uint64_t)__builtin_popcountll(attr->sample_regs_user), WORD);
    }
    const uint64_t reserved = attr->sample_type & PERF_SAMPLE_STACK_USER ? take_64(cursor) : 0;
    if (reserved) {
        cursor->overrun |= reserved % WORD != 0;
        sample->stack = take(cursor, reserved / WORD, WORD);
        const uint64_t copied = take_64(cursor);
        sample->stack_size = copied < reserved ? copied : reserved;
    }
}

static void take_sample(struct record_cursor *cursor, const struct perf_event_attr *attr,
                        struct kernel_record *out)
{
    const uint64_t fields = attr->sample_type;
    struct kernel_sample *sample = &out->sample;
    take_64(cursor);
    sample->ip = take_64(cursor);
    take_task(cursor, out);
    out->time = take_64(cursor);
    if (fields & PERF_SAMPLE_ADDR)
        sample->address = take_64(cursor);
    out->cpu = take_cpu(cursor);
    sample->period = fields & PERF_SAMPLE_PERIOD ? take_64(cursor) : attr->sample_period;
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_length = take_64(cursor);
        sample->chain = take(cursor, sample->chain_length, WORD);
    }
    if (fields & PERF_SAMPLE_RAW) {
        sample->raw_size = take_32(cursor);
        /* The kernel pads the data, so that what follows is aligned. */
        const bool aligned = (sample->raw_size + sizeof(uint32_t)) % WORD == 0;
        sample->raw = take(cursor, aligned ? sample->raw_size : SIZE_MAX, 1);
    }
    take_user_state(cursor, attr, sample);
    if (fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
        sample->latency = (uint32_t)take_64(cursor);
    if (fields & PERF_SAMPLE_DATA_SRC)
        sample->data_source = take_64(cursor);
    if (fields & PERF_SAMPLE_DATA_PAGE_SIZE)
        sample->page_size = take_64(cursor);
}

static void take_mmap(struct record_cursor *cursor, unsigned misc, struct kernel_record *out)
{
    struct kernel_mmap *mmap = &out->mmap;
    take_task(cursor, out);
    mmap->start = take_64(cursor);
    mmap->size = take_64(cursor);
    mmap->offset = take_64(cursor);
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const uint8_t *size = take(cursor, sizeof(uint32_t), 1);
        mmap->build_id = take(cursor, BUILD_ID_LIMIT, 1);
        mmap->build_id_size = size && *size <= BUILD_ID_LIMIT ? *size : 0;
    } else {
        mmap->device_major = take_32(cursor);
        mmap->device_minor = take_32(cursor);
        mmap->inode = take_64(cursor);
        mmap->inode_generation = take_64(cursor);
    }
    take_64(cursor);
    mmap->executable = !(misc & PERF_RECORD_MISC_MMAP_DATA);
    mmap->path = take_text(cursor);
}

static enum kernel_record_type take_side_band(struct record_cursor *cursor,
                                              const struct perf_event_header *header,
                                              struct kernel_record *out)
{
    switch (header->type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        out->pid = (pid_t)take_32(cursor);
        out->parent.pid = (pid_t)take_32(cursor);
        out->tid = (pid_t)take_32(cursor);
        out->parent.tid = (pid_t)take_32(cursor);
        return header->type == PERF_RECORD_FORK ? KERNEL_FORK : KERNEL_EXIT;
    case PERF_RECORD_COMM:
        take_task(cursor, out);
        out->comm.name = take_text(cursor);
        out->comm.exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
        return KERNEL_COMM;
    case PERF_RECORD_MMAP2:
        take_mmap(cursor, header->misc, out);
        return KERNEL_MMAP;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        out->context_switch.out = header->misc & PERF_RECORD_MISC_SWITCH_OUT;
        out->context_switch.preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        return KERNEL_SWITCH;
    case PERF_RECORD_LOST:
        take_64(cursor);
        out->lost = take_64(cursor);
        return KERNEL_LOST;
    case PERF_RECORD_LOST_SAMPLES:
        out->lost = take_64(cursor);
        return KERNEL_LOST;
    case PERF_RECORD_THROTTLE:
        return KERNEL_THROTTLE;
    default:
        return KERNEL_OTHER;
    }
}

bool decode_record(const struct perf_event_header *header, const struct perf_event_attr *attr,
                   struct kernel_record *out)
{
    memset(out, 0, sizeof(*out));
    if (header->size < DECODE_MIN_RECORD || header->size % WORD)
        return false;
    struct record_cursor body = {.at = (const uint8_t *)(header + 1),
                                 .left = header->size - sizeof(*header)};
    if (header->type == PERF_RECORD_SAMPLE) {
        if (!attr)
            return false;
        const unsigned mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
        out->type = KERNEL_SAMPLE;
        out->sample.in_guest =
            mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
        out->sample.in_kernel = mode != PERF_RECORD_MISC_USER && !out->sample.in_guest;
        take_sample(&body, attr, out);
        return !body.overrun;
    }
    body.left -= TRAILER;
    struct record_cursor trailer = {.at = body.at + body.left, .left = TRAILER};
    take_task(&trailer, out);
    out->time = take_64(&trailer);
    out->cpu = take_cpu(&trailer);
    out->type = take_side_band(&body, header, out);
    return !body.overrun;
}

const char *decode_data_source(uint64_t data_source)
{
    static const struct {
        unsigned level;
        unsigned number;
        const char *name;
    } sources[] = {
        {PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1, "L1"},
        {PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB, "fill buffer"},
        {PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2, "L2"},
        {PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3, "L3"},
        {PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM, "RAM"},
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, PERF_MEM_LVLNUM_RAM, "remote RAM"},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, PERF_MEM_LVLNUM_ANY_CACHE, "other cache"},
    };
    const union perf_mem_data_src source = {.val = data_source};
    if (source.mem_lvl & PERF_MEM_LVL_MISS)
        return "";
    /* From Skylake-SP on, this bit alone tells another node's memory and caches from our own. */
    if (source.mem_remote && source.mem_lvl_num == PERF_MEM_LVLNUM_RAM)
        return "remote RAM";
    if (source.mem_remote &&
        ((source.mem_lvl_num >= PERF_MEM_LVLNUM_L1 && source.mem_lvl_num <= PERF_MEM_LVLNUM_L4) ||
         source.mem_lvl_num == PERF_MEM_LVLNUM_ANY_CACHE))
        return "other cache";
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (source.mem_lvl & sources[i].level)
            return sources[i].name;
    /* Newer PMUs give only the level's number. */
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (source.mem_lvl_num == sources[i].number)
            return sources[i].name;
    return "";
}
