#include "server/process/threads.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <thread>

#include "server/process/limits.h"

#ifdef ADRANK_MIMALLOC
#include <mimalloc.h>
#else
#include <malloc.h>
#endif

namespace adrank {

int UsableCpuCount() {
  cpu_set_t allowed;
  const double cpus = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, static_cast<int>(std::min(cpus, CgroupCpuQuota("/").value_or(cpus))));
}

void NameThread(const char* name) { pthread_setname_np(pthread_self(), name); }

void MakeIdleThread(const char* name) {
  NameThread(name);
  const sched_param none = {};
  pthread_setschedparam(pthread_self(), SCHED_IDLE, &none);
}

void MakeLowShareThread(const char* name) {
  NameThread(name);
  // The kernel's sched_attr, which glibc declares only from release 2.41.
  struct {
    uint32_t size = sizeof(*this);
    uint32_t policy = SCHED_BATCH;
    uint64_t flags = 0;
    // A sixtieth of a CPU that it shares with one worker. The kernel may end a slice only at its
    // next tick, up to 4 ms later, so with a larger share those waits reach Rank's p99.
    int32_t nice = 18;
    uint32_t priority = 0;
    uint64_t slice_ns = 100'000;  // The least that is allowed. Linux heeds it from release 6.12.
    uint64_t deadline_ns = 0;
    uint64_t period_ns = 0;
  } attributes;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void ReturnFreedMemory() {
#ifdef ADRANK_MIMALLOC
  mi_collect(true);
#else
  malloc_trim(0);
#endif
}

}  // namespace adrank
