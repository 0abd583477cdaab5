#include "models/logs/row.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/base/written_number.h"
#include "models/logs/json_record.h"
#include "models/logs/values.h"

namespace adrank {

Row::Row(const Layout& layout, const Schema& schema, const LogOptions& options)
    : layout_(layout), schema_(schema), options_(options), values_(schema.columns.size() + 1) {
  for (size_t column = 0; column < schema.columns.size(); ++column) {
    values_[column + 1].in_file = layout.positions[column] != kAbsent;
  }
}

void Row::Set(int column, std::string_view written) {
  Value& value = values_[column + 1];
  const std::string_view text = Trim(written);
  value.written = written;
  value.text = IsMissing(text) ? std::string_view() : text;
}

std::string_view Row::ReadId(int column) {
  const std::string_view id = Text(column);
  if (IsRoundedId(id)) Fail(column, "is an id rounded by a spreadsheet; export the column as text");
  if (id.find('\0') != std::string_view::npos) Fail(column, "has a NUL byte; the file is damaged");
  return CanonicalId(Written(column));
}

std::string_view Row::Id(int column) {
  const std::string_view id = ReadId(column);
  if (id.empty()) Fail(column, "is missing");
  return id;
}

std::string_view Row::UserId(int column) {
  const std::string_view id = Key(column);
  return IsAnonymousUser(id) || std::ranges::count(options_.anonymous_users, id, CanonicalId) > 0
             ? ""
             : id;
}

std::optional<double> Row::Number(int column, bool whole_units) {
  const std::string_view text = Text(column);
  if (text.empty()) return std::nullopt;
  if (const std::optional<uint64_t> plain = ParseNumericId(text)) {
    return static_cast<double>(*plain);
  }
  if (layout_.typed_numbers) {
    if (const std::optional<double> typed = ParseNumber(text)) return typed;
  }
  // Where a spreadsheet parts fields with semicolons, it writes a thousand as 1.000.
  const char separator = layout_.dialect.separator;
  const absl::StatusOr<double> number = ParseWrittenNumber(
      text, options_.decimal_mark, separator == ';' || (whole_units && separator != ','));
  if (number.ok()) return *number;
  Fail(column, MessageOf(number.status()));
  return std::nullopt;
}

int64_t Row::Whole(int column, int64_t highest) {
  std::optional<double> number;
  if (options_.decimal_mark == 0)
    number = ParseGroupedWhole(Text(column), layout_.dialect.separator);
  if (!number) number = Number(column, true);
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

std::optional<std::chrono::sys_days> Row::ReadDate(int column) {
  const std::string_view text = Text(column);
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

void Row::CheckWindow(int column, std::optional<std::chrono::sys_days> day) {
  if (!day) {
    Fail(column, "is missing, and --since and --until need it");
  } else if (*day < options_.since.value_or(*day) || *day > options_.until.value_or(*day)) {
    // Whatever else is wrong with such a row does not matter.
    fate_ = Fate::kOutsideWindow;
  }
}

void Row::Fail(int column, std::string_view problem) {
  if (!ok()) return;
  const int position = layout_.positions[column];
  const std::string& name = position == kAbsent ? schema_.columns[column] : layout_.names[position];
  Fail(fmt::format("column {}: {} {}", Printable(Trim(name)),
                   Text(column).empty() ? "the value" : Quoted(Text(column)), problem));
}

void Row::Fail(std::string_view problem) {
  if (!ok()) return;
  fate_ = Fate::kBad;
  error_ = fmt::format("{}: {}", Where(), problem);
}

bool Row::IsReadAs(std::string_view name, std::string_view ours) const {
  const auto column = std::ranges::find(schema_.columns, ours);
  if (column == schema_.columns.end()) return false;
  const int position = layout_.positions[column - schema_.columns.begin()];
  const std::string* theirs = options_.columns.Find(*column);
  return ColumnKey(name) == ColumnKey(position != kAbsent ? layout_.names[position]
                                      : theirs != nullptr ? *theirs
                                                          : *column);
}

void Row::VisitColumns(const std::function<void(std::string_view, std::string_view)>& visit) const {
  if (layout_.dialect.json) {
    for (const JsonRecord::Field& field : json_->fields()) {
      if (!field.is_nested) visit(field.key, field.value);
    }
  } else {
    for (size_t i = 0; i < layout_.field_count; ++i) visit(layout_.names[i], record_->fields[i]);
  }
  for (size_t i = 0; i < layout_.given_values.size(); ++i) {
    visit(layout_.names[layout_.field_count + i], layout_.given_values[i]);
  }
}

}  // namespace adrank
