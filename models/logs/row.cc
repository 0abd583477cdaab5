#include "models/logs/row.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/text.h"
#include "models/logs/values.h"

namespace adrank {
namespace {

// A spreadsheet turns a long id into 1.23457E+15, and many ads into one.
bool IsRoundedId(std::string_view id) {
  return id.size() >= 5 && id[id.size() - 3] == '+' &&
         (id[1] == '.' || id[1] == ',' || id.size() == 5) && ParseWrittenNumber(id, 0, false).ok();
}

bool IsTotalLabel(std::string_view id) {
  static constexpr std::array<std::string_view, 8> kLabels = {
      "Total", "TOTAL", "Totals", "Total:", "Grand Total", "Grand total", "Subtotal", "Sum"};
  return !id.empty() && id.front() >= 'G' && id.front() <= 'T' &&
         std::ranges::find(kLabels, id) != kLabels.end();
}

}  // namespace

std::string_view Row::OptionalId(int column) { return Text(column).empty() ? "" : Id(column); }

std::string_view Row::Id(int column) {
  const std::string_view id = Text(column);
  if (id.empty()) Fail(column, "is missing");
  if (IsRoundedId(id)) Fail(column, "is an id rounded by a spreadsheet; export the column as text");
  if (IsTotalLabel(id))
    Fail(column, "marks a row of totals, which would count everything twice; remove it");
  if (id.find('\0') != std::string_view::npos) Fail(column, "has a NUL byte; the file is damaged");
  return CanonicalId(id);
}

std::optional<double> Row::Number(int column, bool whole_units) {
  const std::string_view text = Text(column);
  if (text.empty()) return std::nullopt;
  if (const std::optional<uint64_t> plain = ParseNumericId(text))
    return static_cast<double>(*plain);
  // Where a spreadsheet parts fields with semicolons, it writes a thousand as 1.000.
  const char separator = layout_.dialect.separator;
  const absl::StatusOr<double> number = ParseWrittenNumber(
      text, options_.decimal_mark, separator == ';' || (whole_units && separator != ','));
  if (number.ok()) return *number;
  Fail(column, MessageOf(number.status()));
  return std::nullopt;
}

int64_t Row::Whole(int column, int64_t highest) {
  const std::optional<double> number = Number(column, true);
  if (number && *number >= 0 && *number <= static_cast<double>(highest) &&
      *number == std::floor(*number)) {
    return static_cast<int64_t>(*number);
  }
  Fail(column, number ? fmt::format("must be a whole number from 0 to {}", highest) : "is missing");
  return 0;
}

bool Row::Flag(int column) {
  const std::optional<bool> flag = ParseLogFlag(Text(column));
  if (!flag) Fail(column, "must be 0 or 1, true or false, or yes or no");
  return flag.value_or(false);
}

std::optional<std::chrono::sys_days> Row::Date(int column) {
  const std::string_view text = Text(column);
  if (text.empty()) return std::nullopt;
  if (text != last_date_text_) {
    const auto day = ParseLogDate(text, options_.date_order);
    if (!day.ok()) {
      Fail(column, MessageOf(day.status()));
      return std::nullopt;
    }
    last_date_text_ = text;
    last_date_ = *day;
  }
  return last_date_;
}

std::optional<std::chrono::sys_days> Row::CheckWindow(int column) {
  const std::optional<std::chrono::sys_days> day = Date(column);
  if (!options_.since && !options_.until) return day;
  if (!day) {
    Fail(column, "is missing, and --since and --until need it");
  } else if (*day < options_.since.value_or(*day) || *day > options_.until.value_or(*day)) {
    outside_window_ = true;
  }
  return day;
}

void Row::Fail(int column, std::string_view problem) {
  if (!error_.empty()) return;
  const int position = layout_.positions[column];
  const std::string& name = position == kAbsent ? schema_.columns[column] : layout_.names[position];
  Fail(fmt::format("column {}: {} {}", Printable(Trim(name)),
                   Text(column).empty() ? "the value" : Quoted(Text(column)), problem));
}

void Row::Fail(std::string_view problem) {
  if (error_.empty()) error_ = fmt::format("{}: {}", Where(), problem);
}

}  // namespace adrank
