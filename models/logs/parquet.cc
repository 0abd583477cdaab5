#include "models/logs/parquet.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "models/logs/layout.h"
#include "models/logs/sql.h"

namespace adrank {
namespace {

std::string TableOf(std::span<const LogFile> files) {
  std::vector<std::string> paths;
  for (const LogFile& file : files) {
    // DuckDB reads a path as a pattern.
    paths.push_back(SqlString(absl::StrReplaceAll(std::filesystem::absolute(file.path).string(),
                                                  {{"[", "[[]"}, {"*", "[*]"}, {"?", "[?]"}})));
  }
  return fmt::format(
      "read_parquet([{}], union_by_name = true, binary_as_string = true{})", fmt::join(paths, ", "),
      files.front().partitions.empty() ? ""
                                       : ", hive_partitioning = true, hive_types_autocast = false");
}

}  // namespace

absl::StatusOr<std::unique_ptr<DuckDbQuery>> DuckDbQuery::Start(const std::string& query) {
  // On standard input, since a long list of files would not fit in an argument.
  const std::string script =
      fmt::format("COPY ({}) TO '/dev/stdout' (FORMAT csv, HEADER);\n", query);
  const int input = memfd_create("query", MFD_CLOEXEC);
  std::array<int, 2> output = {-1, -1};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const absl::Cleanup closer = [&] {
    posix_spawn_file_actions_destroy(&actions);
    close(input);
    close(output[1]);
  };
  if (pwrite(input, script.data(), script.size(), 0) != std::ssize(script) ||
      pipe2(output.data(), O_CLOEXEC) != 0) {
    return absl::InternalError("cannot make a pipe to duckdb");
  }
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
  // -init keeps the user's own start-up file, which may print, out of it.
  std::array<const char*, 6> arguments = {"duckdb", "-batch",    "-bail",
                                          "-init",  "/dev/null", nullptr};
  pid_t process = 0;
  if (posix_spawnp(&process, "duckdb", &actions, nullptr, const_cast<char**>(arguments.data()),
                   environ) != 0) {
    close(output[0]);
    return Invalid(
        "reading Parquet needs the duckdb program on PATH; get it from "
        "https://duckdb.org/install, or as the conda-forge package duckdb-cli");
  }
  return std::make_unique<DuckDbQuery>(process, output[0]);
}

absl::StatusOr<std::unique_ptr<DuckDbQuery>> DuckDbQuery::Read(std::span<const LogFile> files,
                                                               const Schema& schema,
                                                               const ColumnMap& map) {
  const std::string table = TableOf(files);
  const std::string everything = "SELECT * FROM " + table;
  if (!schema.reduce) return Start(everything);

  ADRANK_ASSIGN_OR_RETURN(const auto describe, Start(everything + " LIMIT 0"));
  std::string header;
  ADRANK_RETURN_IF_ERROR(describe->output().Append(kMaxRecordBytes, header).status());
  ADRANK_RETURN_IF_ERROR(describe->Finish());
  FieldSplitter splitter(',');
  std::vector<std::string_view> fields;
  splitter.Split(RecordScanner(header, {}).Next(), fields);
  const std::vector<std::string> found(fields.begin(), fields.end());
  ADRANK_ASSIGN_OR_RETURN(const std::vector<int> positions, BindColumns(found, schema, map));
  std::vector<std::string> names;
  names.reserve(positions.size());
  for (const int position : positions) names.push_back(position == kAbsent ? "" : found[position]);
  return Start(schema.reduce(table, names));
}

DuckDbQuery::~DuckDbQuery() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  Finish().IgnoreError();
}

absl::Status DuckDbQuery::Finish() {
  int status = 0;
  if (waitpid(std::exchange(process_, 0), &status, 0) > 0 && status == 0) return absl::OkStatus();
  return Invalid("duckdb could not read it; its message is above");
}

}  // namespace adrank
