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
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/logs/layout.h"
#include "models/logs/log_options.h"
#include "models/logs/schema.h"

namespace adrank {

class JsonRecord;

// Of one row, and of one app's clicks. Sums of them stay exact in a double.
inline constexpr int64_t kMaxCount = 1'000'000'000'000;

// A column may be kAbsent, which is like one that the file lacks.
class Row {
 public:
  Row(const Layout& layout, const Schema& schema, const LogOptions& options);

  // Whether the file has this column. In JSON Lines, also whether this row has.
  bool Has(int column) const { return At(column).in_file || !Text(column).empty(); }

  // Trimmed. Empty for any spelling of a missing value, and for an absent column.
  std::string_view Text(int column) const { return At(column).text; }

  // Without its quotes, and otherwise as the file has it.
  std::string_view Written(int column) const { return At(column).written; }

  // The name of an app, an ad, a segment or the like, as CanonicalId gives it, so "NA" is a name.
  // The first fails on a missing value, and the second is empty for one.
  std::string_view Id(int column);
  std::string_view OptionalId(int column) { return Written(column).empty() ? "" : ReadId(column); }

  // An id that ties rows together, such as a click's or an auction's. It is empty for a missing
  // value, and here "NA" is one: as an id, it would make one event of all the rows that have none.
  std::string_view Key(int column) { return Text(column).empty() ? "" : ReadId(column); }

  // The same for a user, and empty too for an id that stands for no one in particular.
  std::string_view UserId(int column);

  // These fail on a missing value.
  int64_t Count(int column) { return Whole(column, kMaxCount); }
  int64_t Whole(int column, int64_t highest);
  bool Flag(int column);

  // These are empty for a missing value. With `whole_units`, decimals are unusual in the column.
  std::optional<double> Number(int column, bool whole_units = false);
  std::optional<std::chrono::sys_days> Date(int column) {
    return Text(column).empty() ? std::nullopt : ReadDate(column);
  }

  // Passes over the row if `day`, which `column` gave, is outside --since and --until.
  void ApplyWindow(int column, std::optional<std::chrono::sys_days> day) {
    if (has_window()) CheckWindow(column, day);
  }
  // The same by the row's own date, for a reader that has no other use for it.
  void ApplyWindow(int column) {
    if (has_window()) CheckWindow(column, Date(column));
  }
  // The same, and returns the date.
  std::optional<std::chrono::sys_days> DateInWindow(int column) {
    const std::optional<std::chrono::sys_days> day = Date(column);
    ApplyWindow(column, day);
    return day;
  }
  bool has_window() const { return options_.since || options_.until; }

  // `problem` goes on from the quoted value: "is negative; ...". The first one stands.
  void Fail(int column, std::string_view problem);
  void Fail(std::string_view problem);

  // Passes over a row for which another of the same click stands.
  void PassOverAsMerged() { fate_ = Fate::kMerged; }
  bool merged() const { return fate_ == Fate::kMerged; }
  void NoteNegativeDwell() { negative_dwell_ = true; }
  bool negative_dwell() const { return negative_dwell_; }

  // Neither failed nor passed over.
  bool ok() const { return fate_ == Fate::kUsed; }

  // Calls `visit(name, value)` for every column of the row, whether it is wanted or not.
  void VisitColumns(const std::function<void(std::string_view, std::string_view)>& visit) const;

  // Whether the file's column `name` is, or would be, read as our column `ours`.
  bool IsReadAs(std::string_view name, std::string_view ours) const;

  // As written, less any blank fields beyond the header's.
  std::string_view raw() const { return raw_; }
  int64_t line() const { return line_; }
  // Its line, had the log's files been joined end to end.
  int64_t position() const { return layout_.lines_before + line_; }
  std::string Where() const { return fmt::format("{}:{}", layout_.file_name, line_); }
  const Layout& layout() const { return layout_; }

 private:
  friend class ChunkParser;

  enum class Fate : uint8_t { kUsed, kEmpty, kHeader, kTotal, kMerged, kOutsideWindow, kBad };

  struct Value {
    std::string_view text;
    std::string_view written;
    bool in_file = false;
  };

  // The first value is that of kAbsent.
  const Value& At(int column) const { return values_[column + 1]; }
  void Set(int column, std::string_view written);
  std::string_view ReadId(int column);
  std::optional<std::chrono::sys_days> ReadDate(int column);
  void CheckWindow(int column, std::optional<std::chrono::sys_days> day);

  const Layout& layout_;
  const Schema& schema_;
  const LogOptions& options_;
  std::vector<Value> values_;
  const Record* record_ = nullptr;
  const JsonRecord* json_ = nullptr;
  std::string_view raw_;
  int64_t line_ = 0;
  Fate fate_ = Fate::kUsed;
  std::string error_;  // Of a row whose fate is kBad.
  bool negative_dwell_ = false;
  std::string last_date_text_;
  std::chrono::sys_days last_date_;
};

}  // namespace adrank
