#include "core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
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

bool IsMissing(std::string_view text) {
  static constexpr std::array<std::string_view, 10> kSpellings = {
      "NULL", "null", "Null", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"};
  if (text.empty()) return true;
  const char first = text.front();
  return (first == 'N' || first == 'n' || first == '\\' || first == '#') &&
         std::ranges::find(kSpellings, text) != kSpellings.end();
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

std::string_view WithoutPointZero(std::string_view text) {
  if (!text.ends_with(".0")) return text;
  const std::string_view whole = text.substr(0, text.size() - 2);
  return ParseNumericId(whole.substr(whole.starts_with('-') ? 1 : 0)) ? whole : text;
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

void AppendCsvField(std::string_view text, std::string& line, char separator) {
  const auto special = [=](char c) { return c == separator || c == '"' || c == '\n' || c == '\r'; };
  if (std::ranges::none_of(text, special) && !text.starts_with(' ') && !text.ends_with(' ')) {
    line += text;
    return;
  }
  line += '"';
  for (const char c : text) line.append(c == '"' ? 2 : 1, c);
  line += '"';
}

}  // namespace adrank
