// The model file: a checked v1::Model inside an envelope with a format version and a checksum.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "adrank/v1/model.pb.h"
#include "core/base/status.h"

namespace adrank {

inline constexpr uint32_t kModelFormatVersion = 1;

// Checks `model`, names it after its content if it has no version, and returns the file's bytes.
// Equal models give equal bytes.
absl::StatusOr<std::string> EncodeModel(v1::Model& model);

// Refuses bytes that are truncated, corrupt, of a newer format, or hold a number out of range.
absl::Status DecodeModel(std::string_view bytes, v1::Model& model);

absl::Status WriteModel(const std::filesystem::path& path, v1::Model& model);
absl::StatusOr<v1::Model> ReadModel(const std::filesystem::path& path);

// The version of a model or policy that was given none.
std::string ContentVersion(std::string_view bytes);

inline bool HasClickHalf(const v1::Model& model) { return !model.apps().empty(); }
inline bool HasHideHalf(const v1::Model& model) {
  return !model.ads().empty() || model.has_feature_model();
}

}  // namespace adrank
