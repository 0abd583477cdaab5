#include "models/logs/dwell_column.h"

#include <algorithm>

#include "core/model/limits.h"

namespace adrank {
namespace {

// Few visits are this short, and few are longer than this in seconds.
constexpr int64_t kImplausiblyShortMs = 300;
// A file is in the other unit if this share of at least so many clicks is implausible. Accidents
// alone, which are rarely that short, come nowhere near it.
constexpr double kImplausibleShare = 0.7;
constexpr double kMinClicksToJudge = 10;

}  // namespace

DwellColumn::DwellColumn(Schema& schema)
    : milliseconds_(schema.Add("dwell_ms")), seconds_(schema.Add("dwell_s")) {
  schema.required.push_back({milliseconds_, seconds_});
}

std::optional<int64_t> DwellColumn::Read(Row& row) const {
  const bool in_seconds = !row.Has(milliseconds_);
  const int column = in_seconds ? seconds_ : milliseconds_;
  const std::optional<double> dwell = row.Number(column, !in_seconds);
  if (!dwell) return std::nullopt;
  if (*dwell < 0) {
    row.NoteNegativeDwell();
    return std::nullopt;
  }
  // 1.001 s is 1000.9999999999999 ms in binary.
  return static_cast<int64_t>(std::min(*dwell * (in_seconds ? 1000 : 1) + 1e-6, 1e15));
}

void DwellColumn::Note(const Row& row, std::optional<int64_t> dwell_ms, int64_t clicks,
                       DwellSizes& sizes) const {
  if (dwell_ms.value_or(0) == 0) return;
  sizes.in_seconds = !row.Has(milliseconds_);
  sizes.positive += static_cast<double>(clicks);
  if (sizes.in_seconds ? *dwell_ms > kMaxDwellMs : *dwell_ms < kImplausiblyShortMs) {
    sizes.implausible += static_cast<double>(clicks);
  }
}

void DwellUnitCheck::Add(const std::string& file_name, const DwellSizes& sizes) {
  DwellSizes& total = files_[file_name];
  total.positive += sizes.positive;
  total.implausible += sizes.implausible;
  total.in_seconds |= sizes.in_seconds;
}

absl::Status DwellUnitCheck::Check(const LogOptions& options) const {
  if (options.trust_dwell_unit) return absl::OkStatus();
  for (const auto& [name, sizes] : files_) {
    if (sizes.positive < kMinClicksToJudge ||
        sizes.implausible < kImplausibleShare * sizes.positive)
      continue;
    return Invalid(
        "{}: column {}: {:.0f}% of the values are {}, so they look like {}. If they are, "
        "give --column {}=NAME with that column's name; if not, --trust-dwell-unit",
        name, sizes.in_seconds ? "dwell_s" : "dwell_ms", 100 * sizes.implausible / sizes.positive,
        sizes.in_seconds ? "over 600 s" : "under 300 ms",
        sizes.in_seconds ? "milliseconds" : "seconds", sizes.in_seconds ? "dwell_ms" : "dwell_s");
  }
  return absl::OkStatus();
}

}  // namespace adrank
