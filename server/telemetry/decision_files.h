// The files of the decision log: whole auctions only, within a size, in a folder that replicas may
// share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/base/status.h"

namespace adrank {

// Writes files named decisions-*.csv, and deletes the oldest such files of the folder to keep them
// all within `max_bytes`. A writer holds a lock on its open file, and nobody deletes a locked one.
// Not thread-safe.
class DecisionFiles {
 public:
  // `writer` is eight hexadecimal digits that no other process uses. `header` starts each file.
  DecisionFiles(std::filesystem::path folder, std::string writer, std::string header,
                int64_t max_bytes);
  DecisionFiles(const DecisionFiles&) = delete;
  DecisionFiles& operator=(const DecisionFiles&) = delete;
  ~DecisionFiles() { Close(); }

  // Begins a new file. A full disk is ResourceExhausted.
  absl::Status Open();

  // Writes all of `rows` or none of them, and begins a new file when one is due.
  absl::Status Append(std::string_view rows);

 private:
  absl::Status Write(std::string_view bytes);
  absl::Status Failure(int error) const;
  void Close();
  void DeleteOldFiles() const;

  const std::filesystem::path folder_;
  const std::string writer_;
  const std::string header_;
  const int64_t max_bytes_;
  const int64_t file_limit_bytes_;
  int64_t file_count_ = 0;
  std::filesystem::path path_;
  int file_ = -1;
  int64_t size_ = 0;  // Of the open file, up to the end of its last whole auction.
};

}  // namespace adrank
