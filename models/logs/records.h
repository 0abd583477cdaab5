// Cutting text into records, and a record into fields.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"

struct csv_parser;  // NOLINT(readability-identifier-naming): libcsv's.

namespace adrank {

// How a file is written.
struct Dialect {
  bool json = false;  // JSON Lines.
  char separator = ',';
  char newline = '\n';
};

struct Record {
  std::string_view text;  // Without its line end.
  bool quoted = false;    // Whether some field is.
  int lines = 1;
};

// Yields the records of `text`, in which a quoted field may span lines. Only a quote at the start
// of a field opens one, so an inch mark in a title does not.
class RecordScanner {
 public:
  RecordScanner(std::string_view text, const Dialect& dialect);

  bool done() const { return at_ >= text_.size(); }
  size_t offset() const { return std::min(at_, text_.size()); }

  // The last record may lack its line end.
  Record Next();

  // The length of the records that do end in `text`.
  static size_t CompleteLength(std::string_view text, const Dialect& dialect);

 private:
  bool OpensField(size_t quote) const;

  std::string_view text_;
  Dialect dialect_;
  size_t at_ = 0;
  size_t next_quote_;
};

// `record` without its last `count` fields, which are blank.
std::string_view WithoutLastFields(std::string_view record, size_t count, char separator);

// One per thread. The fields are valid until the next call.
class FieldSplitter {
 public:
  explicit FieldSplitter(char separator);
  FieldSplitter(const FieldSplitter&) = delete;
  FieldSplitter& operator=(const FieldSplitter&) = delete;
  ~FieldSplitter();

  // Returns false if the record's quotes do not pair up.
  bool Split(const Record& record, std::vector<std::string_view>& fields);

 private:
  char separator_;
  std::unique_ptr<csv_parser> parser_;
  std::string unquoted_;
};

}  // namespace adrank
