// The dwell of a row, from dwell_ms or dwell_s, and the check that the unit is the one named.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "models/logs/row.h"

namespace adrank {

// How the dwell of some rows compares with what visits last.
struct DwellSizes {
  double positive = 0;
  double implausible = 0;
  bool in_seconds = false;
};

class DwellColumn {
 public:
  explicit DwellColumn(Schema& schema);

  // Whole milliseconds, rounded down. Empty if the click was not measured, and for the negative
  // dwell that two clocks give when they disagree.
  std::optional<int64_t> Read(Row& row) const;

  // Notes a row that was used, which stands for `clicks` clicks.
  void Note(const Row& row, std::optional<int64_t> dwell_ms, int64_t clicks,
            DwellSizes& sizes) const;

  int milliseconds() const { return milliseconds_; }
  int seconds() const { return seconds_; }

 private:
  int milliseconds_;
  int seconds_;
};

// Judges each file by itself: one in the wrong unit would hide among others.
class DwellUnitCheck {
 public:
  void Add(const std::string& file_name, const DwellSizes& sizes);
  absl::Status Check(const LogOptions& options) const;

 private:
  std::map<std::string, DwellSizes> files_;
};

}  // namespace adrank
