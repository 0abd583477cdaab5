#include "server/reload/file_source.h"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include "core/base/file.h"
#include "core/base/hash.h"
#include "server/process/limits.h"
#include "server/process/threads.h"

namespace adrank {
namespace {

// A failure may pass by itself: an I/O error, a lack of memory, a certificate not valid yet.
constexpr std::chrono::seconds kRetryAfter(10);

// A thread that cannot be started, or memory that cannot be had, fails one load and not the server.
template <typename Step>
auto WithoutThrowing(const Step& step) -> decltype(step()) {
  try {
    return step();
  } catch (const std::exception& error) {
    return absl::ResourceExhaustedError(
        fmt::format("the server is short of threads or memory: {}", error.what()));
  }
}

}  // namespace

void FileContents::Add(std::string text) {
  hash = StableHash(texts.emplace_back(std::move(text)), hash);
}

FileSource::FileSource(std::string name, const std::vector<std::string>& paths, Load load,
                       Read read)
    : files_(paths.begin(), paths.end()), load_(std::move(load)), read_(std::move(read)) {
  status_.name = std::move(name);
}

absl::StatusOr<std::shared_ptr<const FileContents>> FileSource::ReadContents() const {
  for (const WatchedFile& file : files_) {
    // Reading a pipe would wait for ever, and it could not be read again.
    if (std::error_code ignored; std::filesystem::is_other(file.path(), ignored)) {
      return Invalid("{} is a pipe, a socket or a device; put a regular file there", file.path());
    }
  }
  if (read_) return WithoutThrowing(read_);
  auto contents = std::make_shared<FileContents>();
  for (const WatchedFile& file : files_) {
    std::error_code unreadable;
    const size_t size = std::filesystem::file_size(file.path(), unreadable);
    const absl::StatusOr<MemoryClaim> claim = ClaimMemory(unreadable ? 0 : size);
    ADRANK_RETURN_IF_ERROR(At(file.path(), claim.status()));
    ADRANK_ASSIGN_OR_RETURN(std::string text, ReadFile(file.path()));
    contents->Add(std::move(text));
  }
  return contents;
}

absl::StatusOr<Found> FileSource::Validate() {
  const absl::Cleanup after_the_contents_are_freed = ReturnFreedMemory;
  ADRANK_ASSIGN_OR_RETURN(const auto contents, ReadContents());
  const auto words = WithoutThrowing([&] { return load_(*contents, true); });
  if (!words.ok()) return At(path(), words.status());
  return Found{*words, contents->hash};
}

absl::Status FileSource::Refresh(bool force) {
  bool touched = false;
  for (WatchedFile& file : files_) touched |= file.MayHaveChanged();
  const auto now = std::chrono::steady_clock::now();
  const bool retry = !status_.error.empty() && last_read_ < now - kRetryAfter;
  absl::Status status;
  if (force || touched || retry) {
    status = ReadAndLoad(force);
    last_read_ = now;
    ReturnFreedMemory();
  }
  status_.polled_at = std::chrono::system_clock::now();
  return status;
}

absl::Status FileSource::ReadAndLoad(bool force) {
  const auto contents = ReadContents();
  absl::Status status = contents.status();
  const uint64_t hash = status.ok() ? (*contents)->hash : 0;
  if (status.ok() && (force || hash != loaded_hash_)) status = LoadContents(**contents);
  if (!status.ok() && (force || hash != failed_hash_)) {
    if (last_read_) spdlog::error("keeping the current {}: {}", status_.name, MessageOf(status));
    ++status_.failures;
  }
  failed_hash_ = status.ok() ? std::nullopt : std::optional(hash);
  status_.error = MessageOf(status);
  return status;
}

absl::Status FileSource::LoadContents(const FileContents& contents) {
  const auto words = WithoutThrowing([&] { return load_(contents, false); });
  if (words.ok()) {
    spdlog::info("loaded {} {} from {}", status_.name, *words, path());
    ++status_.loads;
  } else if (absl::IsCancelled(words.status())) {
    spdlog::warn("{}: {}", path(), MessageOf(words.status()));
  } else {
    return At(path(), words.status());
  }
  loaded_hash_ = contents.hash;
  return absl::OkStatus();
}

}  // namespace adrank
