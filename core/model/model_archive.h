// The folder of published models beside a live model file. `adrank model publish` writes it, and a
// server reads it to learn which models were rolled back, and what to start on.
//
// Each file's name says all that a listing needs, so that no model has to be read:
//
//   model.bin.archive/000007.9f3c01d2a4b5e687.2027-01-02.model      Published seventh.
//   model.bin.archive/000008.05e1c6b2d93a7f40.2027-01-03.rejected   Published, and rolled back.
//   model.bin.archive/000006.model                                  As release 0.1.0 named them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/status.h"

namespace adrank {

struct ArchivedModel {
  std::string FileName() const;

  uint64_t number = 0;
  // The StableHash of the file's ReadServedBytes. It and the version are empty in a name of 0.1.0.
  std::optional<uint64_t> hash;
  std::string version;
  bool rejected = false;
};

// The folder, or the symbolic link to it. It may not exist.
std::filesystem::path ArchiveOf(const std::filesystem::path& live);

// Newest first. A folder that does not exist holds no models, and other files are ignored.
absl::StatusOr<std::vector<ArchivedModel>> ListArchive(const std::filesystem::path& folder);

// Whether a model with this content was rolled back.
bool IsRejected(std::span<const ArchivedModel> archive, uint64_t hash);

}  // namespace adrank
