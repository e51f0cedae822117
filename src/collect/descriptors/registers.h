/* perf's numbers for two user registers, as masks; 0 on other architectures. The stack pointer's
 * is the lower, so it comes first in a sample. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#include <asm/perf_regs.h>
#define REGISTER_MASK_STACK_POINTER (UINT64_C(1) << PERF_REG_X86_SP)
#define REGISTER_MASK_PROGRAM_COUNTER (UINT64_C(1) << PERF_REG_X86_IP)
#elif defined(__aarch64__)
#include <asm/perf_regs.h>
#define REGISTER_MASK_STACK_POINTER (UINT64_C(1) << PERF_REG_ARM64_SP)
#define REGISTER_MASK_PROGRAM_COUNTER (UINT64_C(1) << PERF_REG_ARM64_PC)
#else
#define REGISTER_MASK_STACK_POINTER UINT64_C(0)
#define REGISTER_MASK_PROGRAM_COUNTER UINT64_C(0)
#endif
