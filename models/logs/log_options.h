// How the user says that files are to be read.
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

// A column's name in lower case, without padding, and with underscores for spaces and hyphens.
std::string NormalColumnName(std::string_view name);

// The user's --column and --set options. A file that lacks the user's name is read by ours, since
// the logs of one run may differ. Copies share their record of which options were of use.
class ColumnMap {
 public:
  // Each of `names` is "ours=theirs", or "ours=" for a column that the logs do not have. Each of
  // `constants` is "ours=value".
  static absl::StatusOr<ColumnMap> Parse(std::span<const std::string> names,
                                         std::span<const std::string> constants = {});

  // The user's name for our column, as typed, or null.
  const std::string* Find(const std::string& ours) const;
  // The value of our column in a file that lacks it, or null.
  const std::string* FindConstant(const std::string& ours) const;

  // Neither is thread-safe.
  void NoteFound(const std::string& ours) const;
  void NoteConstantUsed(const std::string& ours) const;

  // An option that no file had any use for is a typing error, and something else was read instead.
  absl::Status CheckAllFound() const;

 private:
  struct Uses {
    std::set<std::string> names;
    std::set<std::string> constants;
  };

  std::map<std::string, std::string> names_;
  std::map<std::string, std::string> constants_;
  std::shared_ptr<Uses> uses_ = std::make_shared<Uses>();
};

enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

// How a CSV file writes a quote inside a quoted field. With kNone, no field is quoted. With
// kUnknown, each record is read in the way that gives it the header's number of fields.
enum class Quotes : uint8_t { kUnknown, kDoubled, kBackslash, kNone };

// What becomes of a row with a cell such as "Total".
enum class TotalRows : uint8_t { kRefuse, kSkip, kKeep };

struct LogOptions {
  ColumnMap columns;
  // Lists of names for CSV files without a header. A file takes the first list that fits it.
  std::vector<std::vector<std::string>> headers;
  int64_t max_bad_rows = 0;
  char decimal_mark = 0;  // '.' or ','. With 0, a number that depends on it is refused.
  DateOrder date_order = DateOrder::kUnknown;
  Quotes quotes = Quotes::kUnknown;
  TotalRows total_rows = TotalRows::kRefuse;
  bool trust_dwell_unit = false;
  std::vector<std::string> anonymous_users;    // Besides the usual ids of no one in particular.
  std::optional<std::chrono::sys_days> since;  // Inclusive, as is until.
  std::optional<std::chrono::sys_days> until;
  // Called now and then, from one thread at a time. `share` is negative if unknown.
  std::function<void(std::string_view task, double share)> progress;
};

}  // namespace adrank
