#include "models/logs/log_files.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <set>

namespace adrank {
namespace {

namespace fs = std::filesystem;

// Hive writes special characters as %XX, and has a word of its own for NULL.
std::string PartitionValue(std::string_view escaped) {
  std::string value;
  if (escaped == "__HIVE_DEFAULT_PARTITION__") return value;
  for (size_t i = 0; i < escaped.size(); ++i) {
    uint8_t byte = escaped[i];
    if (byte == '%' && i + 2 < escaped.size() &&
        std::from_chars(&escaped[i + 1], &escaped[i + 1] + 2, byte, 16).ptr ==
            &escaped[i + 1] + 2) {
      i += 2;
    }
    value += static_cast<char>(byte);
  }
  return value;
}

LogFile Describe(const fs::path& path) {
  LogFile file;
  file.name = file.path = path.string();
  file.size = static_cast<int64_t>(fs::file_size(path));
  std::string magic(4, 0);
  std::ifstream(path).read(magic.data(), 4);
  file.is_parquet = magic == "PAR1";
  for (const fs::path& folder : path.parent_path()) {
    const std::string name = folder.string();
    if (const size_t equals = name.find('='); equals != std::string::npos) {
      file.partitions.emplace_back(name.substr(0, equals), PartitionValue(name.substr(equals + 1)));
    }
  }
  return file;
}

absl::Status ListFolder(const fs::path& folder, std::vector<LogFile>& files) {
  const std::set<fs::path> entries(fs::directory_iterator(folder), {});
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename();
    if (name == "_temporary") {
      return Invalid("{} is still being written, or its job failed: it has a _temporary folder",
                     folder.string());
    }
    if (name == "_delta_log") {
      return Invalid(
          "{} is a Delta table, whose folder keeps deleted rows; export it, or reduce "
          "it with `adrank sql`",
          folder.string());
    }
    if (name.starts_with('_') || name.starts_with('.')) continue;
    if (fs::is_directory(entry)) {
      ADRANK_RETURN_IF_ERROR(ListFolder(entry, files));
    } else {
      files.emplace_back(Describe(entry)).in_folder = true;
    }
  }
  return absl::OkStatus();
}

absl::Status Spool(LogFile& file) {
  // Not tmpfile(), which ignores TMPDIR.
  std::string name = fs::temp_directory_path() / "adrank-XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) return Invalid("cannot make a temporary file {}; set TMPDIR", name);
  fs::remove(name);
  file.spool.reset(fdopen(descriptor, "w"), [](std::FILE* stream) { std::fclose(stream); });
  std::ifstream input(file.path == "-" ? "/dev/stdin" : file.path);
  std::string block(1 << 16, 0);
  while (input.read(block.data(), std::ssize(block)) || input.gcount() > 0) {
    file.size +=
        static_cast<int64_t>(std::fwrite(block.data(), 1, input.gcount(), file.spool.get()));
  }
  if (!input.eof() || std::fflush(file.spool.get()) != 0 || std::ferror(file.spool.get()) != 0) {
    return Invalid("{} must be read twice, and copying it to {} failed; set TMPDIR", file.name,
                   name);
  }
  file.path = fmt::format("/proc/self/fd/{}", descriptor);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<LogFile>> ListLogFiles(std::span<const std::string> paths,
                                                  bool rereadable) try {
  std::vector<LogFile> files;
  for (const std::string& path : paths) {
    if (path != "-" && !fs::exists(path)) return Invalid("{}: there is no such file", path);
    if (path != "-" && fs::is_directory(path)) {
      const size_t before = files.size();
      ADRANK_RETURN_IF_ERROR(ListFolder(path, files));
      if (files.size() == before) return Invalid("{}: the folder has no log files", path);
    } else if (path != "-" && fs::is_regular_file(path)) {
      files.push_back(Describe(path));
    } else {
      LogFile& pipe = files.emplace_back();
      pipe.name = path == "-" ? "standard input" : path;
      pipe.path = path;
      if (rereadable) ADRANK_RETURN_IF_ERROR(Spool(pipe));
    }
  }
  std::set<fs::path> seen;
  for (const LogFile& file : files) {
    std::error_code pipe;
    const fs::path real = fs::canonical(file.path, pipe);
    if (!seen.insert(pipe ? fs::path(file.path) : real).second) {
      return Invalid("{} is given twice, which would count its rows twice", file.name);
    }
  }
  return files;
} catch (const fs::filesystem_error& error) {
  return Invalid("{}: {}", error.path1().string(), error.code().message());
}

}  // namespace adrank
