#include "models/logs/duckdb.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tbb/global_control.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>

#include "core/base/file.h"
#include "models/logs/scratch_file.h"
#include "models/logs/sql.h"

namespace adrank {

absl::StatusOr<std::unique_ptr<DuckDbQuery>> DuckDbQuery::Start(const std::string& query,
                                                                std::string_view format,
                                                                const std::string& name) {
  // DuckDB makes this folder when it needs it, and removes it when it ends.
  std::filesystem::path spill =
      ScratchFolderPath() / fmt::format("adrank-duckdb-{:08x}", std::random_device()());
  const std::string script = fmt::format(
      "SET TimeZone = 'UTC'; SET threads = {}; SET temp_directory = {};\n"
      "COPY ({}) TO '/dev/stdout' (FORMAT {});\n",
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism),
      SqlString(spill.string()), query, format);

  // The script goes on standard input, since a long list of files would not fit in an argument.
  const int input = memfd_create("query", MFD_CLOEXEC);
  std::array<int, 2> output = {-1, -1};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const absl::Cleanup closer = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    close(input);
    close(output[1]);
  };
  if (input < 0 || pwrite(input, script.data(), script.size(), 0) != std::ssize(script) ||
      pipe2(output.data(), O_CLOEXEC) != 0) {
    return FileError("make a pipe to duckdb for", name, errno);
  }
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
  // If this program is killed, DuckDB's next write fails. Without SIGPIPE, it then cleans up.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGPIPE);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  // -init keeps the user's own start-up file, which may print, out of it.
  std::array<const char*, 6> arguments = {"duckdb", "-batch",    "-bail",
                                          "-init",  "/dev/null", nullptr};
  pid_t process = 0;
  if (posix_spawnp(&process, "duckdb", &actions, &attributes, const_cast<char**>(arguments.data()),
                   environ) != 0) {
    close(output[0]);
    return absl::FailedPreconditionError(
        fmt::format("{}: Parquet needs the duckdb program, 1.3 or later, on PATH; get it from "
                    "https://duckdb.org/install, or as the conda-forge package duckdb-cli",
                    name));
  }
  return std::make_unique<DuckDbQuery>(process, output[0], std::move(spill), name);
}

DuckDbQuery::~DuckDbQuery() {
  if (process_ != 0) {
    kill(process_, SIGKILL);
    Succeeded();
  }
  std::error_code ignored;
  std::filesystem::remove_all(spill_, ignored);
}

absl::StatusOr<bool> DuckDbQuery::Append(size_t count, std::string& buffer) {
  ADRANK_ASSIGN_OR_RETURN(const bool more, output_.Append(count, buffer));
  if (more || Succeeded()) return more;
  return absl::DataLossError(fmt::format("{}: duckdb failed; its message is above", name_));
}

bool DuckDbQuery::Succeeded() {
  int status = 0;
  return waitpid(std::exchange(process_, 0), &status, 0) > 0 && status == 0;
}

}  // namespace adrank
