// Cutting text into records and their fields. Headers, rows and the ends of chunks are all found
// by this one reader, so they cannot disagree about a quote.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "models/logs/log_options.h"

namespace adrank {

// How a file is written.
struct Dialect {
  bool json = false;  // JSON Lines, whose records are lines and are not split here.
  char separator = ',';
  char newline = '\n';
  Quotes quotes = Quotes::kUnknown;
  size_t field_count = 0;  // The header's. With 0, a record may have any number of fields.
  // Whether a quote may be plain text wherever it stands, as in most files with tabs.
  bool may_be_unquoted = false;
};

struct Record {
  enum class Fault : uint8_t {
    kNone,
    kUnpairedQuote,
    // The quotes pair up on a later line, but the lines are also whole rows by themselves.
    kQuoteJoinsRows,
  };

  // Whether it has `count` fields, and any further ones are blank.
  bool HasFields(size_t count) const;

  std::string_view text;  // Without a byte-order mark or its line end.
  std::vector<std::string_view> fields;
  int lines = 1;
  Fault fault = Fault::kNone;  // A record with a fault is one line, so it swallows no other.
};

// Only a quote at the start of a field opens one, so an inch mark in a title does not. With
// Quotes::kUnknown, a record is the first of these that has the header's number of fields:
//   1. the shorter of its readings with "" and with \" for a quote, unless that joins whole rows;
//   2. in a dialect that may be unquoted, its first line with the quotes as plain text.
//
//   for (RecordReader reader(text, dialect); !reader.done();) Use(reader.Next().fields);
class RecordReader {
 public:
  RecordReader(std::string_view text, const Dialect& dialect) : text_(text), dialect_(dialect) {}

  bool done() const { return at_ >= text_.size(); }
  size_t offset() const { return std::min(at_, text_.size()); }

  // The result is valid until the next call. The last record may lack its line end.
  const Record& Next();

  // The length of the records at the start of `text` that no further text could change.
  static size_t SettledLength(std::string_view text, const Dialect& dialect);

 private:
  struct Reading : Record {
    size_t end = 0;  // Of its line end in the text.
    bool quoted = false;
  };

  void Split(size_t start, Quotes quotes, Reading& reading);
  size_t ReadQuotedField(size_t start, size_t open, Quotes quotes, Reading& reading);
  bool Fits(const Reading& reading) const;
  bool JoinsRows(const Reading& reading);
  void ChooseReading();

  std::string_view text_;
  Dialect dialect_;
  size_t at_ = 0;
  Reading record_;
  Reading other_;
  std::deque<std::string> unescaped_;
  bool reached_end_ = false;  // Whether some reading ran into the end of the text.
};

// `record` without its last `count` fields, which are blank.
std::string_view WithoutLastFields(std::string_view record, size_t count, char separator);

}  // namespace adrank
