// What a reader is asked for, and how the user says that files are to be read.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/base/status.h"

namespace adrank {

inline constexpr size_t kMaxRecordBytes = 1 << 20;
inline constexpr size_t kMaxColumns = 10'000;
inline constexpr int kMaxLinesAboveHeader = 100;

// Column names match whatever their case and padding, and with spaces or hyphens for underscores.
std::string NormalColumnName(std::string_view name);

// The user's --column options. A file that lacks the user's name is read by ours, since the logs of
// one run may differ. Copies share their record of which names were found.
class ColumnMap {
 public:
  // Each is "ours=theirs".
  static absl::StatusOr<ColumnMap> Parse(std::span<const std::string> pairs);

  // The user's name for our column, as typed, or null.
  const std::string* Find(const std::string& ours) const;
  void NoteFound(const std::string& ours) const { found_->insert(NormalColumnName(ours)); }

  // A mapping that no file had any use for is a typing error, and another column was read instead.
  absl::Status CheckAllFound() const;

 private:
  std::map<std::string, std::string> names_;
  std::shared_ptr<std::set<std::string>> found_ = std::make_shared<std::set<std::string>>();
};

enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

struct LogOptions {
  ColumnMap columns;
  int64_t max_bad_rows = 0;
  char decimal_mark = 0;  // '.' or ','. With 0, a number that depends on it is refused.
  DateOrder date_order = DateOrder::kUnknown;
  bool trust_dwell_unit = false;
  std::optional<std::chrono::sys_days> since;  // Inclusive, as is until.
  std::optional<std::chrono::sys_days> until;
  // Called now and then, from one thread at a time. `share` is negative if unknown.
  std::function<void(std::string_view task, double share)> progress;
};

// The columns that a reader wants. Rows are indexed by position in `columns`.
struct Schema {
  // Returns the new column's position.
  int Add(std::string name) {
    columns.push_back(std::move(name));
    return static_cast<int>(columns.size()) - 1;
  }
  int Require(std::string name) { return required.emplace_back(1, Add(std::move(name))).front(); }

  std::string what;  // Such as "click log".
  std::vector<std::string> columns = {};
  // A file must have one column of each list. Only one is read: the mapped one, else the first.
  std::vector<std::vector<int>> required = {};
  // The query that makes a Parquet table smaller before it is read, given the table and, by
  // position, its name for each column or "". Without it the whole table is read.
  std::function<std::string(const std::string& table, std::span<const std::string> names)> reduce =
      {};
};

}  // namespace adrank
