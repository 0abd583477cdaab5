// The metrics of the process, under the names that Prometheus's own clients use.
#include <grpcpp/grpcpp.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "server/process/log.h"
#include "server/telemetry/metrics_page.h"

namespace adrank {

void AddProcess(Page& page, std::chrono::system_clock::time_point started) {
  timespec cpu = {};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  page.Family("process_cpu_seconds_total", "User and system CPU time.")
      .Add(static_cast<double>(cpu.tv_sec) + 1e-9 * static_cast<double>(cpu.tv_nsec));
  double virtual_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  page.Family("process_resident_memory_bytes", "Resident memory.")
      .Add(resident_pages * getpagesize());
  page.Family("process_virtual_memory_bytes", "Virtual memory.").Add(virtual_pages * getpagesize());
  std::error_code ignored;
  page.Family("process_open_fds", "Open file descriptors.")
      .Add(static_cast<double>(
          std::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored), {})));
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  page.Family("process_max_fds", "The limit on them.").Add(static_cast<double>(limit.rlim_cur));
  page.Family("process_start_time_seconds", "When the process started.").Add(UnixSeconds(started));
  page.Family("adrank_log_lines_dropped_total", "Log lines that standard error did not take.")
      .Add(static_cast<double>(DroppedLogLines()));
  page.Family("adrank_build_info", "The releases of adrank and gRPC; always 1.")
      .Add(1, {{"version", ADRANK_VERSION}, {"grpc_version", grpc::Version()}});
}

}  // namespace adrank
