// What the C++ tests share: matchers for Status, scratch files, and the public data sets.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/base/json.h"
#include "core/base/status.h"

namespace adrank {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// The message of an error, or "OK".
template <typename Result>
std::string Outcome(const Result& result) {
  return StatusOf(result).ok() ? "OK" : MessageOf(StatusOf(result));
}

// Ends the test on an error.
template <typename T>
T ValueOf(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(Outcome(result));
  return *std::move(result);
}

template <typename Message>
Message FromJson(std::string_view json) {
  Message message;
  EXPECT_EQ(Outcome(ParseJson(json, message)), "OK");
  return message;
}

class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::string Path(const std::string& name) const { return path_ / name; }
  // Returns the path.
  std::string Write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

// A file under ADRANK_DATA.
std::string DataPath(const std::string& name);

// The rows of a CSV file without quotes, by column name.
std::vector<std::map<std::string, std::string>> ReadPlainCsv(const std::string& path);

// If the folder is there, it must have all of them.
#define ADRANK_NEEDS_DATA()                                                  \
  if (!std::filesystem::exists(DataPath(""))) {                              \
    GTEST_SKIP() << "set ADRANK_DATA to the folder of the public data sets"; \
  }

}  // namespace adrank
