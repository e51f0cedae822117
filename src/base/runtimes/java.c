/* The HotSpot virtual machine. */
#include "base/runtimes/runtime.h"

static const struct wait_sign wait_signs[] = {
    {"ObjectMonitor::enter", NATURE_LOCK, "synchronized"},
    {"ObjectMonitor::Enter", NATURE_LOCK, "synchronized"},
    {"ReentrantLock.lock", NATURE_LOCK, "ReentrantLock.lock"},
    {"ReadLock.lock", NATURE_LOCK, "ReadLock.lock"},
    {"WriteLock.lock", NATURE_LOCK, "WriteLock.lock"},
    {"ConditionObject.await", NATURE_WORK, "Condition.await"},
    {"ForkJoinPool.awaitWork", NATURE_WORK, "LockSupport.park"},
    {"ThreadPoolExecutor.getTask", NATURE_WORK, "BlockingQueue.take"},
    {"FutureTask.get", NATURE_WORK, "Future.get"},
    {"java.lang.Thread.join", NATURE_WORK, "Thread.join"},
    {"java.lang.Thread.sleep", NATURE_WORK, "Thread.sleep"},
    {"java.lang.Object.wait", NATURE_WORK, "Object.wait"},
    {"misc.Unsafe.park", NATURE_LOCK_OR_WORK, "LockSupport.park"},
    {"Unsafe_Park", NATURE_LOCK_OR_WORK, "LockSupport.park"},
    {"JVM_MonitorWait", NATURE_WORK, "Object.wait"},
    {"JVM_Sleep", NATURE_WORK, "Thread.sleep"},
    {"MemAllocator::", NATURE_WORK, "allocation"},
    {"SafepointSynchronize::block", NATURE_WORK, "safepoint"},
    {"JVM_WaitForReferencePendingList", NATURE_HOUSEKEEPING, NULL},
    {"Reference$ReferenceHandler.run", NATURE_HOUSEKEEPING, NULL},
    {"Finalizer$FinalizerThread.run", NATURE_HOUSEKEEPING, NULL},
    {"ref.CleanerImpl.run", NATURE_HOUSEKEEPING, NULL},
    {"DestroyJavaVM", NATURE_HOUSEKEEPING, NULL},
    {"ArchiveWorkerThread::", NATURE_HOUSEKEEPING, NULL},
    {"GCTaskThread::run", NATURE_HOUSEKEEPING, NULL},
    {"ConcurrentGCThread::run", NATURE_HOUSEKEEPING, NULL},
    {"GangWorker::", NATURE_HOUSEKEEPING, NULL},
    {"WorkerTaskDispatcher::", NATURE_HOUSEKEEPING, NULL},
    {"CompileQueue::get", NATURE_HOUSEKEEPING, NULL},
    {"VMThread::run", NATURE_HOUSEKEEPING, NULL},
    {"WatcherThread::", NATURE_HOUSEKEEPING, NULL},
    {"ServiceThread::", NATURE_HOUSEKEEPING, NULL},
    {"MonitorDeflationThread::", NATURE_HOUSEKEEPING, NULL},
    {"NotificationThread::", NATURE_HOUSEKEEPING, NULL},
    {"NMethodSweeper::", NATURE_HOUSEKEEPING, NULL},
    {"signal_thread_entry", NATURE_HOUSEKEEPING, NULL},
    {"ContinueInNewThread", NATURE_HOUSEKEEPING, NULL},
    {0},
};

const struct runtime runtime_java = {
    .wait_signs = wait_signs,
    .gc = {.threads =
               NAMES("GC Thread#", "G1 Conc#", "G1 Main Marker", "G1 Refine#", "ParGC Thread",
                     "CMS ", "ZWorker", "ZDriver", "XWorker", "XDriver", "Shenandoah "),
           .functions = NAMES("VM_GenCollect", "VM_Serial", "VM_Parallel", "VM_G1", "VM_CMS",
                              "VM_CollectForMetadata", "VM_Shenandoah", "G1RemSet::refine",
                              "G1DirtyCardQueueSet::"),
           .causes = NAMES("MemAllocator::"),
           .advice = "allocate less, keep less alive, or give the heap more room with -Xmx"},
    .compilation = {.threads = NAMES("C1 CompilerThre", "C2 CompilerThre", "JVMCI"),
                    .advice = "measure once it has warmed up; for a short run, try "
                              "-XX:TieredStopAtLevel=1"},
    .programs = NAMES("java"),
    .libraries = NAMES("libjvm.", "libjava.", "libjli.", "libnio."),
    .own_prefixes =
        NAMES("java.", "jdk.", "sun.", "Ljava/", "Ljdk/", "Lsun/", "Interpreter", "StubRoutines"),
    .own_parts = NAMES("$$Lambda"),
    .samples_per_read = 8,
    .frames_on_stack = true,
    .jit_files = NAMES("libjvm.so"),
    /* For a JVM whose memory is not read. It writes its map only when asked, and only of what it
     * has compiled so far. */
    .jit_hint = "run `jcmd {pid} Compiler.perfmap` (again as more is compiled), and for callers "
                "start java with -XX:+PreserveFramePointer",
};
