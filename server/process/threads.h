// How many threads to run, and how to keep background ones out of the workers' way.
#pragma once

namespace adrank {

// The CPUs in the affinity mask or, if fewer, the whole CPUs in the quota; at least 1. Rounding
// down keeps the workers from being throttled, which would stall requests for up to 100 ms.
int UsableCpuCount();

// Names the calling thread for top and perf. At most 15 characters.
void NameThread(const char* name);

// Also lets any worker take its CPU at once. A nice value alone would still leave it time slices of
// milliseconds. On CPUs that the workers saturate, it gets only 0.3%.
void MakeIdleThread(const char* name);

// Also limits it to a small share of saturated CPUs, in slices as short as the kernel allows.
void MakeLowShareThread(const char* name);

// Gives the memory that this thread has freed back to the system.
void ReturnFreedMemory();

}  // namespace adrank
