// Replacing the model file that servers watch, and going back.
//
// The archive (core/model/model_archive.h) holds every published model, the live one included. Only
// one change runs at a time for one archive. A crash at any point leaves a whole model in place,
// and the same command can then be run again.
#pragma once

#include <filesystem>
#include <string>

#include "adrank/v1/results/rollout.pb.h"
#include "core/base/status.h"

namespace adrank {

struct PublishTarget {
  std::filesystem::path live;
  // Another place for the archive, to which ArchiveOf(live) is then a symbolic link.
  std::filesystem::path archive = {};
  // How many earlier models to keep, and how many rejected ones.
  int keep = 20;
};

// Judges the model against the last published one, and refuses it for any warning unless `force`.
// A refusal is a result, and not an error.
absl::StatusOr<v1::PublishResult> Publish(const std::filesystem::path& model,
                                          const PublishTarget& target, bool force);

// Puts back the model of that version, and rejects all later ones. Without a version that is the
// model before the live one or, if the live file cannot be used, the last published one. It needs
// no free disk space if the archive is on the live file's file system.
absl::StatusOr<v1::PublishResult> RollBack(const PublishTarget& target, const std::string& version);

// It writes nothing.
absl::StatusOr<v1::ModelVersions> ListVersions(const std::filesystem::path& live);

}  // namespace adrank
