#include "models/logs/records.h"

#include <csv.h>

#include <algorithm>

namespace adrank {

constexpr size_t kNone = std::string_view::npos;

RecordScanner::RecordScanner(std::string_view text, const Dialect& dialect)
    : text_(text), dialect_(dialect), next_quote_(dialect.json ? kNone : text.find('"')) {}

bool RecordScanner::OpensField(size_t quote) const {
  while (quote > at_ && text_[quote - 1] == ' ') --quote;
  return quote == at_ || text_[quote - 1] == dialect_.separator;
}

Record RecordScanner::Next() {
  Record record;
  size_t end = text_.find(dialect_.newline, at_);
  while (next_quote_ < end) {
    size_t close = next_quote_;
    if (OpensField(next_quote_)) {
      record.quoted = true;
      close = text_.find('"', close + 1);
      while (close != kNone && text_.substr(close + 1).starts_with('"')) {
        close = text_.find('"', close + 2);
      }
      for (; end < close; end = text_.find(dialect_.newline, end + 1)) ++record.lines;
    }
    next_quote_ = close == kNone ? kNone : text_.find('"', close + 1);
  }
  end = std::min(end, text_.size());
  record.text = text_.substr(at_, end - at_);
  while (record.text.ends_with('\r')) record.text.remove_suffix(1);
  at_ = end + 1;
  return record;
}

size_t RecordScanner::CompleteLength(std::string_view text, const Dialect& dialect) {
  RecordScanner scanner(text, dialect);
  if (scanner.next_quote_ == kNone) return text.rfind(dialect.newline) + 1;
  size_t complete = 0;
  while (!scanner.done()) {
    scanner.Next();
    if (scanner.at_ <= text.size()) complete = scanner.at_;
  }
  return complete;
}

std::string_view WithoutLastFields(std::string_view record, size_t count, char separator) {
  for (; count > 0; --count) record = record.substr(0, record.rfind(separator));
  return record;
}

FieldSplitter::FieldSplitter(char separator)
    : separator_(separator), parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), CSV_STRICT | CSV_STRICT_FINI);
}

FieldSplitter::~FieldSplitter() { csv_free(parser_.get()); }

bool FieldSplitter::Split(const Record& record, std::vector<std::string_view>& fields) {
  fields.clear();
  if (!record.quoted) {
    const char* start = record.text.data();
    for (const char& c : record.text) {
      if (c != separator_) continue;
      fields.emplace_back(start, &c - start);
      start = &c + 1;
    }
    fields.emplace_back(start, record.text.data() + record.text.size() - start);
    return true;
  }

  unquoted_.clear();
  unquoted_.reserve(record.text.size());  // So that appending never moves earlier fields.
  std::pair target(&unquoted_, &fields);
  const auto add_field = [](void* data, size_t size, void* context) {
    const auto [store, list] = *static_cast<decltype(target)*>(context);
    if (size > 0) store->append(static_cast<const char*>(data), size);
    list->emplace_back(store->data() + store->size() - size, size);
  };
  csv_set_delim(parser_.get(), separator_);
  csv_set_space_func(parser_.get(), [](unsigned char c) { return c == ' ' ? 1 : 0; });
  csv_set_term_func(parser_.get(), [](unsigned char) { return 0; });
  csv_set_blk_size(parser_.get(), std::max<size_t>(record.text.size(), 256));
  if (csv_parse(parser_.get(), record.text.data(), record.text.size(), add_field, nullptr,
                &target) == record.text.size() &&
      csv_fini(parser_.get(), add_field, nullptr, &target) == 0) {
    return true;
  }
  csv_free(parser_.get());
  csv_init(parser_.get(), CSV_STRICT | CSV_STRICT_FINI);
  return false;
}

}  // namespace adrank
