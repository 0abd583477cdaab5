#include "core/model/model_archive.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace adrank {
namespace {

namespace fs = std::filesystem;

constexpr int kHexadecimal = 16;

// A version may hold any printable character, so all but the plainest are written as in a URL.
std::string Escaped(std::string_view version) {
  std::string escaped;
  for (const unsigned char c : version) {
    const bool plain = std::isalnum(c) != 0 || c == '-' || c == '_';
    escaped += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return escaped;
}

// 0 if `text` does not start with a number.
uint64_t LeadingNumber(std::string_view text, int base) {
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

std::string Unescaped(std::string_view text) {
  std::string version;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      version += text[i];
      continue;
    }
    version += static_cast<char>(LeadingNumber(text.substr(i + 1, 2), kHexadecimal));
    i += 2;
  }
  return version;
}

// It reads leniently, and then accepts only a name that FileName would have written.
std::optional<ArchivedModel> ParseName(const fs::path& name) {
  ArchivedModel model;
  model.number = LeadingNumber(name.string(), 10);
  model.rejected = name.extension() == ".rejected";
  if (const fs::path stem = name.stem(); stem.stem().has_extension()) {
    model.hash = LeadingNumber(stem.stem().extension().string().substr(1), kHexadecimal);
    model.version = Unescaped(stem.extension().string().substr(1));
  }
  return model.FileName() == name ? std::optional(model) : std::nullopt;
}

}  // namespace

std::string ArchivedModel::FileName() const {
  const std::string identity = hash ? fmt::format(".{:016x}.{}", *hash, Escaped(version)) : "";
  return fmt::format("{:06}{}.{}", number, identity, rejected ? "rejected" : "model");
}

fs::path ArchiveOf(const fs::path& live) { return live.string() + ".archive"; }

absl::StatusOr<std::vector<ArchivedModel>> ListArchive(const fs::path& folder) {
  std::vector<ArchivedModel> archive;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (const auto model = ParseName(entry->path().filename())) archive.push_back(*model);
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    return absl::FailedPreconditionError(
        fmt::format("cannot list {}: {}", folder.string(), error.message()));
  }
  std::ranges::sort(archive, std::greater(), &ArchivedModel::number);
  return archive;
}

bool IsRejected(std::span<const ArchivedModel> archive, uint64_t hash) {
  return std::ranges::any_of(
      archive, [&](const ArchivedModel& model) { return model.rejected && model.hash == hash; });
}

}  // namespace adrank
