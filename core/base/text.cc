#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace adrank {
namespace {

template <typename Number>
std::optional<Number> ParseAll(std::string_view text) {
  Number value{};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || stop != text.end()) return std::nullopt;
  return value;
}

}  // namespace

std::string_view TrimSlowly(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  const auto blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && (blank(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(blank(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (blank(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(blank(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

bool AllDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

std::optional<double> ParseNumber(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const std::optional<double> value = ParseAll<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<uint64_t> ParseNumericId(std::string_view id) {
  if (id.size() > 1 && id.front() == '0') return std::nullopt;
  return ParseAll<uint64_t>(id);
}

std::optional<std::chrono::sys_days> ParseIsoDate(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  const auto year = ParseAll<uint16_t>(text.substr(0, 4));
  const auto month = ParseAll<uint8_t>(text.substr(5, 2));
  const auto day = ParseAll<uint8_t>(text.substr(8, 2));
  if (!year || !month || !day) return std::nullopt;
  const auto date = std::chrono::year(*year) / *month / *day;
  if (!date.ok()) return std::nullopt;
  return date;
}

std::string FormatIsoDate(std::chrono::sys_days day) {
  const std::chrono::year_month_day date(day);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string Printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += c;
    }
  }
  return shown;
}

std::string Quoted(std::string_view text) {
  size_t length = std::min<size_t>(text.size(), 80);
  // Cut between UTF-8 characters: the message may go into a Protobuf string.
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  return fmt::format("\"{}{}\"", Printable(text.substr(0, length)),
                     length < text.size() ? "..." : "");
}

std::string WithCommas(int64_t number) {
  std::string text = std::to_string(number);
  for (auto at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3)
    text.insert(text.begin() + at, ',');
  return text;
}

void AppendQuoted(std::string_view text, char quote, std::string& out) {
  out += quote;
  for (const char c : text) out.append(c == quote ? 2 : 1, c);
  out += quote;
}

void AppendCsvField(std::string_view text, std::string& line, char separator) {
  const auto special = [=](char c) { return c == separator || c == '"' || c == '\n' || c == '\r'; };
  if (std::ranges::none_of(text, special) && !text.starts_with(' ') && !text.ends_with(' ')) {
    line += text;
    return;
  }
  AppendQuoted(text, '"', line);
}

}  // namespace adrank
