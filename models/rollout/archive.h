// Changing the folder of published models, whose names core/model/model_archive.h describes.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "core/model/model_archive.h"

namespace adrank {

// A model file that is sound to its last byte.
struct WholeModel {
  static absl::StatusOr<WholeModel> Read(const std::filesystem::path& path);

  // Makes `to` hold the same bytes, in one step. On a full disk it becomes a hard link, which is
  // second best because a write in place would then damage both files.
  absl::Status CopyTo(const std::filesystem::path& to) const;

  std::filesystem::path path;
  std::string bytes;
  uint64_t hash = 0;  // As in ArchivedModel.
  v1::Model model;
};

// Its methods throw std::filesystem::filesystem_error where a rename or a removal fails.
class Archive {
 public:
  struct Entry : ArchivedModel {
    std::filesystem::path path;
  };

  // An entry that release 0.1.0 named gets its hash and version from its file.
  static absl::StatusOr<Archive> Read(const std::filesystem::path& folder);

  // Newest first.
  const std::vector<Entry>& entries() const { return entries_; }

  // The entries whose content was not rolled back, newest first.
  std::vector<Entry> Good() const;
  bool Rejects(uint64_t hash) const;

  // Adds a live model that was put in place by other means, unless it was rolled back.
  absl::Status Adopt(const WholeModel& live);

  // Moves `file`, which holds `model`, in as the newest entry.
  void MoveIn(const std::filesystem::path& file, const WholeModel& model);

  // Marks each entry newer than `number` as rolled back, and returns their versions.
  std::vector<std::string> RejectAfter(uint64_t number);

  // Removes the marks on this content.
  void Pardon(uint64_t hash);

  // Leaves the newest good entry, `keep` before it, and `keep` rejected ones. Older rejected ones
  // stay as empty files, because their names are what keeps those models out.
  void Prune(int keep);

  // The name under which a file is written before it moves in.
  std::filesystem::path Incoming() const { return folder_ / "incoming"; }

 private:
  explicit Archive(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::filesystem::path folder_;
  std::vector<Entry> entries_;
};

}  // namespace adrank
