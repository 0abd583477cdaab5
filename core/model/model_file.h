// The model file: a checked v1::Model inside an envelope with a format version and a checksum.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "adrank/v1/model.pb.h"
#include "core/base/status.h"
#include "core/model/ad_columns.h"

namespace adrank {

inline constexpr uint32_t kModelFormatVersion = 2;

// What `adrank fit --previous` carries on from, as each half serialized it. No answer of a server
// depends on it. A half is empty in a file of format 1, and in one that was packed from JSON.
struct ModelHistory {
  std::string clicks;
  std::string hides;
};

// Checks `model`, names it after its content if it has no version, and returns the file's bytes.
// Equal models give equal bytes.
absl::StatusOr<std::string> EncodeModel(v1::Model& model, const ModelHistory& history = {});

// Refuses bytes that are truncated, corrupt, of a newer format, or hold a number out of range. It
// does not look at the history, which `bytes` may lack.
absl::Status DecodeModel(std::string_view bytes, v1::Model& model);

// The same, but it leaves the ads of a file of format 2 in their columns, which point into `bytes`.
// That is several times faster, and does not notice an ad that appears twice.
absl::StatusOr<AdColumns> DecodeServedModel(std::string_view bytes, v1::Model& model);

// The history in a whole file that DecodeModel accepts. Refuses one that is truncated or corrupt.
absl::StatusOr<ModelHistory> DecodeHistory(std::string_view bytes);

// The bytes of a model file that DecodeModel needs: all but the history.
absl::StatusOr<std::string> ReadServedBytes(const std::filesystem::path& path);

// How many bytes that is, without reading them. 0 for anything but a regular file.
size_t ReadServedSize(const std::filesystem::path& path);

// The part of a model file's bytes that is not history, and how much of that is the ads' columns.
std::string_view ServedPart(std::string_view bytes);
size_t AdColumnsSize(std::string_view bytes);

absl::Status WriteModel(const std::filesystem::path& path, v1::Model& model);

// Reads the history too only if `history` is given.
absl::StatusOr<v1::Model> ReadModel(const std::filesystem::path& path,
                                    ModelHistory* history = nullptr);

// The version of a model or policy that was given none.
std::string ContentVersion(std::string_view bytes);

inline bool HasClickHalf(const v1::Model& model) { return !model.apps().empty(); }
inline bool HasHideHalf(const v1::Model& model) {
  return !model.ads().empty() || model.has_feature_model();
}

}  // namespace adrank
