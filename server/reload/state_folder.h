// What one server keeps on a disk of its own, so that a restart brings back neither a model that
// was rolled back nor a crash on a damaged model file. The names are those of an archive:
//
//   000002.05e1c6b2d93a7f40.2027-01-03.model   A copy of the model that was loaded last.
//   000001.9f3c01d2a4b5e687.2027-01-02.model   A copy of the one that a rollback returns to.
//   000000.05e1c6b2d93a7f40..rejected          Empty. A rollback keeps this model out.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "server/reload/file_source.h"

namespace adrank {

// A failure to save is logged, and never keeps a model from being served.
class StateFolder {
 public:
  // Each model path has a folder of its own inside `parent`, so that no server starts on the
  // copy of another model. With an empty `parent`, nothing is kept.
  StateFolder(const std::string& parent, const std::string& model_path);

  // Empty if nothing is kept. It may not exist yet.
  const std::filesystem::path& path() const { return path_; }

  // Makes `file` the newest copy, and deletes all others but that of `previous_hash`. One thread at
  // a time may call it.
  void SaveModel(const FileContents& file, const std::string& version,
                 std::optional<uint64_t> previous_hash);

  // Saves the hashes that `rejected` returns, in place of all others. Any thread may call it, and
  // it does not wait for SaveModel.
  void SaveRejections(const std::function<std::set<uint64_t>()>& rejected);

  // Whether the last save of each kind worked.
  bool saved() const { return model_saved_ && rejections_saved_; }

 private:
  std::filesystem::path path_;
  std::mutex rejections_mutex_;
  std::atomic<bool> model_saved_ = true;
  std::atomic<bool> rejections_saved_ = true;
};

}  // namespace adrank
