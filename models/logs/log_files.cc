#include "models/logs/log_files.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <set>

#include "core/base/file.h"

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

// The kind of table whose root `folder` is, if only the table's own log knows which files count.
std::string_view TableKindOf(const fs::path& folder) {
  std::error_code absent;
  if (fs::exists(folder / "_delta_log", absent)) return "a Delta table";
  if (fs::exists(folder / ".hoodie", absent)) return "a Hudi table";
  if (fs::exists(folder / "_spark_metadata", absent)) return "the output of a Spark stream";
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "metadata", absent)) {
    if (entry.path().filename().string().find(".metadata.json") != std::string::npos) {
      return "an Iceberg table";
    }
  }
  return "";
}

absl::Status CheckIsNoTable(const fs::path& folder) {
  const std::string_view kind = TableKindOf(folder);
  if (kind.empty()) return absl::OkStatus();
  return Invalid(
      "{} is {}, whose folder also keeps rows that were replaced, deleted or never committed; "
      "export it, or reduce it with `adrank sql`",
      folder.string(), kind);
}

// Athena writes one beside each result.
bool IsAthenaMetadata(const fs::path& path) { return path.extension() == ".metadata"; }

// NOLINTNEXTLINE(misc-no-recursion): as deep as the folders.
absl::Status ListFolder(const fs::path& folder, std::vector<LogFile>& files) {
  ADRANK_RETURN_IF_ERROR(CheckIsNoTable(folder));
  const std::set<fs::path> entries(fs::directory_iterator(folder), {});
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename();
    if (name == "_temporary") {
      return Invalid("{} is still being written, or its job failed: it has a _temporary folder",
                     folder.string());
    }
    if (name.starts_with('_') || name.starts_with('.') || IsAthenaMetadata(entry)) continue;
    if (fs::is_directory(entry)) {
      ADRANK_RETURN_IF_ERROR(ListFolder(entry, files));
    } else {
      files.emplace_back(Describe(entry)).in_folder = true;
    }
  }
  return absl::OkStatus();
}

absl::Status ListNamedFolder(const fs::path& folder, std::vector<LogFile>& files) {
  // One partition of a table has old rows just as the whole has.
  for (fs::path above = fs::canonical(folder); above.has_relative_path();) {
    above = above.parent_path();
    ADRANK_RETURN_IF_ERROR(CheckIsNoTable(above));
  }
  const size_t before = files.size();
  ADRANK_RETURN_IF_ERROR(ListFolder(folder, files));
  if (files.size() > before) return absl::OkStatus();
  return absl::NotFoundError(fmt::format("{}: the folder has no log files", folder.string()));
}

absl::Status CheckNoneTwice(std::span<const LogFile> files) {
  std::set<fs::path> seen;
  for (const LogFile& file : files) {
    if (!seen.insert(file.pipe != nullptr ? fs::path(file.path) : fs::canonical(file.path))
             .second) {
      return Invalid("{} is given twice, which would count its rows twice", file.name);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<LogFile>> ListLogFiles(std::span<const std::string> paths,
                                                  bool rereadable) try {
  std::vector<LogFile> files;
  for (const std::string& path : paths) {
    const fs::file_type type = path == "-" ? fs::file_type::fifo : fs::status(path).type();
    if (type == fs::file_type::not_found) {
      return absl::NotFoundError(fmt::format("{}: there is no such file", path));
    }
    if (type == fs::file_type::directory) {
      ADRANK_RETURN_IF_ERROR(ListNamedFolder(path, files));
    } else if (type != fs::file_type::regular) {
      LogFile& file = files.emplace_back();
      file.name = path == "-" ? "standard input" : path;
      file.path = path;
      file.pipe = std::make_shared<Pipe>();
      file.pipe->rereadable = rereadable;
    } else if (!IsAthenaMetadata(path) ||
               std::ranges::count(paths, fs::path(path).replace_extension().string()) == 0) {
      files.push_back(Describe(path));
    }
  }
  ADRANK_RETURN_IF_ERROR(CheckNoneTwice(files));
  return files;
} catch (const fs::filesystem_error& error) {
  return FileError("read", error.path1(), error.code().value());
}

}  // namespace adrank
