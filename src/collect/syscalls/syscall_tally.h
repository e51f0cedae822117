/* The analyser's sums of system calls within an interval, by thread, call, object and stack. */
#pragma once

#include "collect/analyser/emit_symbols.h"
#include "collect/syscalls/syscall_step.h"

struct syscall_tally;

struct syscall_tally *syscall_tally_create(struct emitted_symbols *emitted);
void syscall_tally_destroy(struct syscall_tally *tally);

void syscall_tally_take(struct syscall_tally *tally, const struct syscall_step *step);
/* Sends the sums to the stream, and starts afresh. */
void syscall_tally_flush(struct syscall_tally *tally);
/* Later intervals no longer name the thread. */
void syscall_tally_end_thread(struct syscall_tally *tally, uint32_t thread);
