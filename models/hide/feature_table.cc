#include "models/hide/feature_table.h"

#include "core/base/text.h"
#include "core/model/values.h"

namespace adrank {

std::vector<std::string_view> FeatureTable::ValuesOf(std::string_view id) const {
  const Sighting* sighting = FindOrNull(rows_, id);
  return sighting != nullptr ? SplitLevels(sighting->values)
                             : std::vector(features_.size(), kUnknownLevel);
}

absl::Status FeatureTable::Add(const Sighting& sighting) {
  const Sighting& first = rows_.try_emplace(sighting.id, sighting).first->second;
  if (first.values == sighting.values) return absl::OkStatus();
  const std::vector<std::string_view> before = SplitLevels(first.values);
  const std::vector<std::string_view> now = SplitLevels(sighting.values);
  const size_t i = std::ranges::mismatch(before, now).in1 - before.begin();
  return Invalid(
      "{}: column {}: {} {} has {} here but {} at {}; keep one set of features for each {}",
      sighting.where, Printable(features_[i].name), noun_, Quoted(sighting.id), Quoted(now[i]),
      Quoted(before[i]), first.where, noun_);
}

absl::StatusOr<RowCounts> FeatureTable::Read(std::span<const std::string> paths,
                                             const LogOptions& options) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles(paths));
  Schema schema = {.what = noun_ + " table"};
  const int id_column = schema.Require(noun_ + "_id");
  const FeatureColumns columns(features_, schema);
  const auto parse = [&](Row& row) {
    Sighting sighting = {std::string(row.Id(id_column)), "", row.Where()};
    columns.Read(row, sighting.values);
    return sighting;
  };
  return ReadLog(files, schema, options,
                 InOrder<Sighting>(parse, [&](std::span<Sighting> sightings) {
                   for (const Sighting& sighting : sightings) ADRANK_RETURN_IF_ERROR(Add(sighting));
                   return absl::OkStatus();
                 }));
}

}  // namespace adrank
