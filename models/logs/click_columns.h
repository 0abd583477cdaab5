// The columns of a click log, declared once for every command that reads one.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "models/logs/dwell_column.h"

namespace adrank {

// One row of a click log. A column that the command does not read is empty.
struct LoggedClick {
  // Rows with the same key are one click. It is the click_id, unless a winner's token gives one.
  std::string_view key;
  // Whether the key is a winner's, which a second tap on the ad shares, with a dwell of its own.
  bool key_is_of_impression = false;
  std::string_view app_id;
  std::string_view ad_id;
  std::string_view segment;
  std::string_view billing_token;
  std::string_view policy;
  std::optional<int64_t> dwell_ms;
  int64_t clicks = 1;  // The row stands for so many equal ones.
  std::optional<std::chrono::sys_days> date;
  std::optional<bool> converted;
  std::optional<int64_t> cpc_micros;
};

// A command adds columns of its own to `schema`. One that it does not read is at kAbsent.
struct ClickColumns {
  enum class Use : uint8_t { kFit, kInvoice, kLabel };

  explicit ClickColumns(Use use);

  // For kFit and kInvoice. It does not apply --since and --until, since a click's day is that of
  // its first row.
  LoggedClick Read(Row& row) const;

  Use use;
  Schema schema;
  int app;
  int ad;
  DwellColumn dwell;
  int cpc;
  int click_id;
  int clicks;
  int clicked;
  int segment;
  int date;
  int converted;
  int token;
  int policy;
};

}  // namespace adrank
