// One row of a log, by schema column.
//
// A getter that meets a bad value marks the row and returns something harmless, so that a reader
// takes all its values and then looks once:
//
//   const std::string_view app_id = row.Id(kApp);
//   const int64_t clicks = row.Count(kClicks);
//   if (!row.ok()) return;
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/logs/layout.h"
#include "models/logs/log_options.h"

namespace adrank {

// Of one row, and of one app's clicks. Sums of them stay exact in a double.
inline constexpr int64_t kMaxCount = 1'000'000'000'000;

class Row {
 public:
  Row(const Layout& layout, const Schema& schema, const LogOptions& options)
      : layout_(layout), schema_(schema), options_(options), values_(schema.columns.size()) {}

  // Whether the file has this column. In JSON Lines, also whether this row has.
  bool Has(int column) const {
    return layout_.positions[column] != kAbsent || !values_[column].empty();
  }

  // Trimmed. Empty for any spelling of a missing value, and for an absent column.
  std::string_view Text(int column) const { return values_[column]; }

  // Like Id, but empty for a missing value.
  std::string_view OptionalId(int column);

  // These fail on a missing value.
  std::string_view Id(int column);
  int64_t Count(int column) { return Whole(column, kMaxCount); }
  int64_t Whole(int column, int64_t highest);
  bool Flag(int column);

  // These are empty for a missing value. With `whole_units`, decimals are unusual in the column.
  std::optional<double> Number(int column, bool whole_units = false);
  std::optional<std::chrono::sys_days> Date(int column);

  // The same as Date, and passes over a row outside --since and --until.
  std::optional<std::chrono::sys_days> DateInWindow(int column) {
    return options_.since || options_.until || !Text(column).empty() ? CheckWindow(column)
                                                                     : std::nullopt;
  }

  // For a reader that has no other use for the date.
  void ApplyWindow(int column) {
    if (options_.since || options_.until) CheckWindow(column);
  }

  // `problem` goes on from the quoted value: "is negative; ...". The first one stands.
  void Fail(int column, std::string_view problem);
  void Fail(std::string_view problem);

  // Neither failed nor passed over.
  bool ok() const { return error_.empty() && !outside_window_; }

  // As written, less any blank fields beyond the header's.
  std::string_view raw() const { return raw_; }
  int64_t line() const { return line_; }
  std::string Where() const { return fmt::format("{}:{}", layout_.file_name, line_); }
  const Layout& layout() const { return layout_; }

 private:
  friend class ChunkParser;

  std::optional<std::chrono::sys_days> CheckWindow(int column);

  const Layout& layout_;
  const Schema& schema_;
  const LogOptions& options_;
  std::vector<std::string_view> values_;
  std::string_view raw_;
  int64_t line_ = 0;
  std::string error_;
  bool outside_window_ = false;
  std::string last_date_text_;
  std::chrono::sys_days last_date_;
};

}  // namespace adrank
