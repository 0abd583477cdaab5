#include "models/logs/records.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/base/text.h"

namespace adrank {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The first of `wanted` in `text` from `at` on, or the size of `text`. It looks at eight bytes at a
// time: fields differ in length, so a loop over bytes would mispredict a branch for each.
template <typename... Chars>
size_t FindAny(std::string_view text, size_t at, Chars... wanted) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kOnes = 0x0101010101010101;
  // The lowest bit that this sets is the top one of the first byte of `word` that is zero.
  const auto zeros = [](uint64_t word) { return (word - kOnes) & ~word & kOnes << 7; };
  for (uint64_t word = 0; at + sizeof(word) <= text.size(); at += sizeof(word)) {
    std::memcpy(&word, text.data() + at, sizeof(word));
    const uint64_t found = (zeros(word ^ kOnes * static_cast<uint8_t>(wanted)) | ...);
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
  while (at < text.size() && ((text[at] != wanted) && ...)) ++at;
  return at;
}

// Whether the character at `at` only says that the next one is plain text.
bool IsEscape(std::string_view text, size_t at, Quotes quotes) {
  const char escape = quotes == Quotes::kBackslash ? '\\' : '"';
  return text[at] == escape && at + 1 < text.size() &&
         (text[at + 1] == '"' || text[at + 1] == escape);
}

}  // namespace

bool Record::HasFields(size_t count) const {
  return fields.size() >= count &&
         std::all_of(fields.begin() + static_cast<ptrdiff_t>(count), fields.end(),
                     [](std::string_view field) { return Trim(field).empty(); });
}

const Record& RecordReader::Next() {
  // Files that were joined end to end have a mark at the start of each.
  while (!done() && text_[at_] == kByteOrderMark[0] &&
         text_.substr(at_).starts_with(kByteOrderMark))
    at_ += kByteOrderMark.size();
  if (!unescaped_.empty()) unescaped_.clear();
  Split(at_, dialect_.quotes, record_);
  if (record_.quoted && !(record_.lines == 1 && Fits(record_))) ChooseReading();
  at_ = record_.end + 1;
  return record_;
}

void RecordReader::Split(size_t start, Quotes quotes, Reading& reading) {
  reading.fields.clear();
  reading.lines = 1;
  reading.fault = Record::Fault::kNone;
  reading.quoted = false;
  const char* const text = text_.data();
  const size_t size = text_.size();
  const char separator = dialect_.separator;
  const char newline = dialect_.newline;
  size_t at = dialect_.json ? std::min(text_.find(newline, start), size) : start;
  for (bool more = !dialect_.json; more; at += more ? 1 : 0) {
    const size_t field = at;
    while (at < size && text[at] == ' ') ++at;
    if (at < size && text[at] == '"' && quotes != Quotes::kNone) {
      reading.quoted = true;
      at = ReadQuotedField(start, at, quotes, reading);
      if (at == kNone) {
        reading.fault = Record::Fault::kUnpairedQuote;
        return;
      }
      more = at < size && text[at] == separator;
    } else {
      at = FindAny({text, size}, at, separator, newline);
      more = at < size && text[at] == separator;
      size_t end = at;
      while (!more && end > field && text[end - 1] == '\r') --end;
      reading.fields.emplace_back(text + field, end - field);
    }
  }
  reached_end_ |= at == size;
  reading.end = at;
  while (at > start && text[at - 1] == '\r') --at;
  reading.text = {text + start, at - start};
}

// Adds the field whose quote is at `open`, in the record at `start`. Returns where the separator or
// the line end after it is, or kNone if it is not closed there.
size_t RecordReader::ReadQuotedField(size_t start, size_t open, Quotes quotes, Reading& reading) {
  const std::string_view text = text_.substr(0, start + kMaxRecordBytes);
  bool has_escapes = false;
  size_t close = open + 1;
  for (; (close = FindAny(text, close, '"', '\\', dialect_.newline)) < text.size(); ++close) {
    if (text[close] == dialect_.newline) {
      ++reading.lines;
      // It cannot fit any more, and reading on could take time that grows with the text's square.
      if (dialect_.field_count > 0 && reading.fields.size() >= dialect_.field_count) return kNone;
    } else if (IsEscape(text, close, quotes)) {
      has_escapes = true;
      ++close;
    } else if (text[close] == '"') {
      break;
    }
  }
  size_t end = close + 1;
  const auto ends_field = [&](char c) { return c == dialect_.separator || c == dialect_.newline; };
  while (end < text_.size() && !ends_field(text_[end]) && (text_[end] == ' ' || text_[end] == '\r'))
    ++end;
  reached_end_ |= end >= text_.size();
  if (close >= text.size() || (end < text_.size() && !ends_field(text_[end]))) return kNone;

  std::string_view field = text.substr(open + 1, close - open - 1);
  if (has_escapes) {
    std::string& plain = unescaped_.emplace_back();
    for (size_t i = 0; i < field.size(); ++i) plain += field[IsEscape(field, i, quotes) ? ++i : i];
    field = plain;
  }
  reading.fields.push_back(field);
  return end;
}

bool RecordReader::Fits(const Reading& reading) const {
  return reading.fault == Record::Fault::kNone &&
         (dialect_.field_count == 0 || reading.HasFields(dialect_.field_count));
}

// A field with a line end leaves too few fields on its first line or on its last. If both are whole
// rows, the quotes may as well be text: "Best shoes... in one row, and a 55" screen in another.
bool RecordReader::JoinsRows(const Reading& reading) {
  if (reading.lines == 1 || dialect_.field_count < 2) return false;
  const size_t last_line = text_.rfind(dialect_.newline, reading.end - 1) + 1;
  return std::ranges::all_of(std::array{at_, last_line}, [&](size_t start) {
    Split(start, Quotes::kNone, other_);
    return Fits(other_);
  });
}

// Settles a record with quotes whose first reading, which is in record_, is not one line that fits.
void RecordReader::ChooseReading() {
  const bool unknown = dialect_.quotes == Quotes::kUnknown;
  if (unknown) {
    Split(at_, Quotes::kBackslash, other_);
    if (Fits(other_) && !(Fits(record_) && record_.lines <= other_.lines))
      std::swap(record_, other_);
  }
  const bool fits = Fits(record_);
  if (fits && !(unknown && JoinsRows(record_))) return;

  Split(at_, Quotes::kNone, other_);
  if (!(unknown && dialect_.may_be_unquoted && Fits(other_))) {
    // Its quotes are sound, and only its length is wrong.
    if (record_.fault == Record::Fault::kNone && record_.lines == 1) return;
    other_.fault = fits ? Record::Fault::kQuoteJoinsRows : Record::Fault::kUnpairedQuote;
  }
  std::swap(record_, other_);
}

size_t RecordReader::SettledLength(std::string_view text, const Dialect& dialect) {
  const bool has_quotes = !dialect.json && dialect.quotes != Quotes::kNone;
  for (RecordReader reader(text, dialect);;) {
    // Up to the next quote, every line is a record.
    const size_t quote = has_quotes ? text.find('"', reader.at_) : kNone;
    const size_t line = text.rfind(dialect.newline, quote) + 1;
    if (quote == kNone) return line;
    reader.at_ = line;
    reader.Next();
    if (reader.reached_end_) return line;
  }
}

std::string_view WithoutLastFields(std::string_view record, size_t count, char separator) {
  for (; count > 0; --count) record = record.substr(0, record.rfind(separator));
  return record;
}

}  // namespace adrank
