// The file of each click's charge that `invoice --out` writes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "adrank/v1/ad_service.pb.h"
#include "core/base/hash.h"
#include "models/logs/log_writer.h"
#include "models/logs/row.h"

namespace adrank {

// The columns of a log that the file of charges does not have by itself, in order of appearance.
// Files may differ, and so may the lines of JSON, so only a whole read shows them all.
class OtherColumns {
 public:
  // The row's value for each of names(), which is empty where it has none. A name that is new is
  // added. The result is valid while the row is, and until the next call. All rows are of
  // one file.
  std::span<const std::string_view> Read(const Row& row);

  // Adds the names that `other` has met.
  void Add(const OtherColumns& other);

  const std::vector<std::string>& names() const { return names_; }

 private:
  size_t PlaceOf(std::string_view name, size_t occurrence);

  std::vector<std::string> names_;
  // A name's places in names_, which are several if a file has it more than once.
  StringMap<std::vector<size_t>> places_;
  StringMap<bool> carried_;  // By name, whether the file of charges has that column already.
  std::vector<std::string_view> values_;
  std::vector<bool> filled_;
};

// Writes the header too. One of `other_names` that is taken gets "input_" in front.
absl::StatusOr<LogWriter> CreateChargesFile(const std::string& path,
                                            std::span<const std::string> other_names);

// Appends the line of `count` equal clicks.
void AppendChargeLine(const v1::Charge& charge, std::string_view app_id, int64_t count,
                      std::span<const std::string_view> other_values, std::string& lines);

}  // namespace adrank
