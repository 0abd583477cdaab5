#include "models/logs/chunk_parser.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/model/values.h"

namespace adrank {
namespace {

bool IsBlank(std::string_view field) { return Trim(field).empty(); }

}  // namespace

ChunkParser::ChunkParser(const Layout& layout, const Schema& schema, const LogOptions& options)
    : layout_(layout),
      schema_(schema),
      options_(options),
      row_(layout, schema, options),
      splitter_(layout.dialect.separator) {
  SetPartitionValues();
}

RowCounts ChunkParser::Parse(std::string_view text, int64_t first_line, RowSink& sink) {
  RowCounts counts;
  const bool all_utf8 = IsUtf8(text);
  row_.line_ = first_line;
  for (RecordScanner scanner(text, layout_.dialect);
       !scanner.done() && counts.bad <= options_.max_bad_rows;) {
    const Record record = scanner.Next();
    row_.error_.clear();
    row_.outside_window_ = false;
    if (record.text.size() > kMaxRecordBytes) row_.Fail("the row is past the limit of 1 MiB");
    if (!all_utf8 && !IsUtf8(record.text)) {
      row_.Fail("the text is not UTF-8; save the file as \"CSV UTF-8\", or convert it with iconv");
    }
    const Kind kind = !row_.ok()             ? Kind::kRow
                      : layout_.dialect.json ? ReadJson(record)
                                             : ReadCsv(record);
    if (kind == Kind::kRow && row_.ok()) sink.Add(row_);

    ++counts.rows;
    if (kind != Kind::kRow) {
      ++(kind == Kind::kEmpty ? counts.empty : counts.repeated_headers);
    } else if (row_.outside_window_) {
      ++counts.outside_window;
    } else if (row_.error_.empty()) {
      ++counts.used;
    } else {
      // A stray quote can swallow many rows, and each of them counts against the allowance.
      counts.bad += record.lines;
      counts.rows += record.lines - 1;
      if (counts.errors.size() < RowCounts::kErrorsKept) counts.errors.push_back(row_.error_);
    }
    row_.line_ += record.lines;
  }
  return counts;
}

void ChunkParser::SetValue(size_t column, std::string_view text) {
  text = Trim(text);
  row_.values_[column] = IsMissing(text) ? std::string_view() : text;
}

void ChunkParser::SetPartitionValues() {
  for (size_t column = 0; column < layout_.positions.size(); ++column) {
    const int64_t partition = layout_.positions[column] - static_cast<int64_t>(layout_.field_count);
    SetValue(column, partition >= 0 ? layout_.partition_values[partition] : std::string_view());
  }
}

ChunkParser::Kind ChunkParser::ReadCsv(const Record& record) {
  // Files joined with cat repeat the header, and its byte-order mark.
  if (record.text.ends_with(layout_.header) &&
      NormalColumnName(record.text) == NormalColumnName(layout_.header)) {
    return Kind::kHeader;
  }
  if (!splitter_.Split(record, fields_)) {
    row_.Fail("the quotes do not pair up; a quote inside a quoted field is written twice");
    return Kind::kRow;
  }
  // The second is the end-of-file mark of DOS.
  if (std::ranges::all_of(fields_, IsBlank) || record.text == "\x1A") return Kind::kEmpty;
  const size_t count = layout_.field_count;
  if (fields_.size() < count || !std::all_of(fields_.begin() + count, fields_.end(), IsBlank)) {
    row_.Fail(fmt::format("the row has {} fields and the header has {}; {}", fields_.size(), count,
                          fields_.size() < count ? "it is cut short, or is a note or a total"
                                                 : "quote any value that holds the separator"));
    return Kind::kRow;
  }
  row_.raw_ = WithoutLastFields(record.text, fields_.size() - count, layout_.dialect.separator);
  for (size_t column = 0; column < layout_.positions.size(); ++column) {
    const auto position = static_cast<size_t>(layout_.positions[column]);
    if (position < count) SetValue(column, fields_[position]);
  }
  return Kind::kRow;
}

ChunkParser::Kind ChunkParser::ReadJson(const Record& record) {
  if (IsBlank(record.text)) return Kind::kEmpty;
  if (!json_.Parse(record.text)) {
    row_.Fail("the line is not one JSON object");
    return Kind::kRow;
  }
  row_.raw_ = record.text;
  SetPartitionValues();
  for (const auto& [key, value] : json_.fields()) {
    auto known = columns_of_key_.find(key);
    if (known == columns_of_key_.end()) {
      known = columns_of_key_.emplace(key, std::vector<int>()).first;
      // A key that the start of the file did not show still counts.
      const bool is_new =
          std::ranges::count(layout_.names, NormalColumnName(key), NormalColumnName) == 0;
      for (size_t column = 0; column < schema_.columns.size(); ++column) {
        const int position = layout_.positions[column];
        if (position == kAbsent && !is_new) continue;
        const std::string* theirs = options_.columns.Find(schema_.columns[column]);
        const std::string& name = position != kAbsent ? layout_.names[position]
                                  : theirs != nullptr ? *theirs
                                                      : schema_.columns[column];
        if (NormalColumnName(name) == NormalColumnName(key)) {
          known->second.push_back(static_cast<int>(column));
        }
      }
    }
    for (const int column : known->second) {
      if (!row_.Text(column).empty())
        row_.Fail(column, "is followed by a second value for its key");
      SetValue(column, value);
    }
  }
  return Kind::kRow;
}

}  // namespace adrank
