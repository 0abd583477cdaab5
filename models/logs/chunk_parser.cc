#include "models/logs/chunk_parser.h"

#include <algorithm>

#include "core/base/text.h"
#include "models/logs/values.h"

namespace adrank {
namespace {

bool IsBlank(std::string_view field) { return Trim(field).empty(); }

// Our name of each column, and the user's.
std::vector<std::string> WantedNames(const Schema& schema, const ColumnMap& map) {
  std::vector<std::string> names = schema.columns;
  for (const std::string& ours : schema.columns) {
    if (const std::string* theirs = map.Find(ours)) names.push_back(*theirs);
  }
  return names;
}

bool IsNested(const std::string& name) { return name.find('.') != std::string::npos; }

std::string_view Describe(Record::Fault fault) {
  return fault == Record::Fault::kUnpairedQuote
             ? "the quotes do not pair up; a quote inside a quoted field is written twice, or "
               "after "
               "a backslash. If the file quotes no fields, give --quotes none"
             : "a quote opens here and closes on a later line, but both lines are also whole rows. "
               "If that is one field, give --quotes doubled or --quotes backslash; if the file "
               "quotes no fields, give --quotes none";
}

}  // namespace

ChunkParser::ChunkParser(const Layout& layout, const Schema& schema, const LogOptions& options)
    : layout_(layout),
      schema_(schema),
      options_(options),
      row_(layout, schema, options),
      json_(std::ranges::any_of(WantedNames(schema, options.columns), IsNested)) {
  row_.json_ = &json_;
  for (int column = 0; column < std::ssize(layout.positions); ++column) {
    const int position = layout.positions[column];
    if (position != kAbsent && position < static_cast<int>(layout.field_count)) {
      fields_read_.emplace_back(column, position);
    }
  }
  SetGivenValues();
}

RowCounts ChunkParser::Parse(std::string_view text, int64_t first_line, RowSink& sink) {
  RowCounts counts;
  const bool all_utf8 = IsUtf8(text);
  row_.line_ = first_line;
  for (RecordReader reader(text, layout_.dialect);
       !reader.done() && counts.bad <= options_.max_bad_rows;) {
    const Record& record = reader.Next();
    row_.record_ = &record;
    row_.raw_ = {};
    row_.fate_ = Row::Fate::kUsed;
    row_.error_.clear();
    row_.negative_dwell_ = false;
    if (record.text.size() > kMaxRecordBytes) {
      row_.Fail("the row is past the limit of 1 MiB");
    } else if (!all_utf8 && !IsUtf8(record.text)) {
      row_.Fail("the text is not UTF-8; save the file as \"CSV UTF-8\", or convert it with iconv");
    } else if (layout_.dialect.json) {
      ReadJson(record);
    } else {
      ReadCsv(record);
    }
    const Weight weight = ReadWeight();
    if (row_.ok()) sink.Add(row_);
    Count(weight, counts);
    row_.line_ += record.lines;
  }
  return counts;
}

ChunkParser::Weight ChunkParser::ReadWeight() {
  // A row without its raw text could not be split, and has the values of an earlier one.
  if (!row_.Has(schema_.source_rows) || row_.raw_.empty()) return {};
  return {row_.Count(schema_.source_rows),
          row_.Has(schema_.merged_rows) ? row_.Count(schema_.merged_rows) : 0};
}

void ChunkParser::Count(Weight weight, RowCounts& counts) const {
  // A row whose weight is itself bad still counts.
  int64_t rows = std::max<int64_t>(weight.rows, 1);
  counts.rows += rows + weight.merged;
  // The reader merges only sound rows. Those that a query merged into another kind share its fate.
  const bool sound = row_.error_.empty() && row_.fate_ != Row::Fate::kTotal;
  (sound ? counts.merged : rows) += weight.merged;
  switch (row_.fate_) {
    case Row::Fate::kUsed:
      counts.used += rows;
      if (row_.negative_dwell_) counts.negative_dwells += rows;
      break;
    case Row::Fate::kEmpty:
      counts.empty += rows;
      break;
    case Row::Fate::kHeader:
      counts.repeated_headers += rows;
      break;
    case Row::Fate::kTotal:
      counts.totals += rows;
      break;
    case Row::Fate::kMerged:
      counts.merged += rows;
      break;
    case Row::Fate::kOutsideWindow:
      counts.outside_window += rows;
      break;
    case Row::Fate::kBad:
      counts.bad += rows;
      if (counts.errors.size() < RowCounts::kErrorsKept) counts.errors.push_back(row_.error_);
      break;
  }
}

void ChunkParser::SetGivenValues() {
  for (int column = 0; column < std::ssize(layout_.positions); ++column) {
    const int64_t given = layout_.positions[column] - static_cast<int64_t>(layout_.field_count);
    row_.Set(column, given >= 0 ? layout_.given_values[given] : std::string_view());
  }
}

// A report puts its label in any column. In one that is not read, a row with an event's id may say
// what it likes: there "Total" is an advertiser or a search.
void ChunkParser::CheckForTotal(std::string_view cell) {
  if (!IsTotalLabel(cell) || options_.total_rows == TotalRows::kKeep || !row_.ok()) return;
  const bool is_read = std::ranges::any_of(
      row_.values_, [&](const Row::Value& value) { return value.written == cell; });
  const bool is_event = std::ranges::any_of(schema_.event_ids,
                                            [&](int column) { return !row_.Text(column).empty(); });
  if (is_event && !is_read) return;
  if (options_.total_rows == TotalRows::kSkip) {
    row_.fate_ = Row::Fate::kTotal;
    return;
  }
  row_.Fail(
      fmt::format("{} marks a row of totals, which would count everything twice. Leave such rows "
                  "out with --total-rows skip; if it is a name, give --total-rows keep",
                  Quoted(Trim(cell))));
}

void ChunkParser::ReadCsv(const Record& record) {
  if (record.fault != Record::Fault::kNone) return row_.Fail(Describe(record.fault));
  const std::vector<std::string_view>& fields = record.fields;
  // The second is the end-of-file mark of DOS.
  if (std::ranges::all_of(fields, IsBlank) || record.text == "\x1A") {
    row_.fate_ = Row::Fate::kEmpty;
    return;
  }
  // Files joined with cat repeat the header.
  if (record.text == layout_.header) {
    row_.fate_ = Row::Fate::kHeader;
    return;
  }
  const size_t count = layout_.field_count;
  const bool fits = fields.size() == count || record.HasFields(count);
  for (const auto& [column, position] : fields_read_)
    row_.Set(column, fits ? fields[position] : "");
  for (const std::string_view field : fields) {
    if (MayBeTotalLabel(field)) CheckForTotal(field);
  }
  if (fits) {
    row_.raw_ = WithoutLastFields(record.text, fields.size() - count, layout_.dialect.separator);
    return;
  }
  row_.Fail(fmt::format("the row has {} fields and the header has {}; {}", fields.size(), count,
                        fields.size() < count ? "it is cut short, or is a note"
                                              : "quote any value that holds the separator"));
}

void ChunkParser::ReadJson(const Record& record) {
  if (!IsBlank(record.text) && !json_.Parse(record.text)) {
    return row_.Fail("the line is not one JSON object");
  }
  if (IsBlank(record.text) ||
      std::ranges::all_of(json_.fields(), IsBlank, &JsonRecord::Field::value)) {
    row_.fate_ = Row::Fate::kEmpty;
    return;
  }
  row_.raw_ = record.text;
  SetGivenValues();
  for (const JsonRecord::Field& field : json_.fields()) {
    for (const int column : ColumnsOfKey(field.key)) {
      if (!row_.Text(column).empty()) {
        row_.Fail(column, "is followed by a second value for its key");
      }
      row_.Set(column, field.value);
      if (field.is_list_or_object) {
        row_.Fail(column, "is a list or an object, not one value; a member is named as a.b");
      }
    }
  }
  for (const JsonRecord::Field& field : json_.fields()) {
    if (MayBeTotalLabel(field.value)) CheckForTotal(field.value);
  }
}

// A key that the start of the file did not show counts as if it had.
const std::vector<int>& ChunkParser::ColumnsOfKey(std::string_view key) {
  if (const std::vector<int>* known = FindOrNull(columns_of_key_, key)) return *known;
  std::vector<int>& columns = columns_of_key_[key];
  const std::string spelling = ColumnKey(key);
  if (std::ranges::count(WantedNames(schema_, options_.columns), spelling, ColumnKey) == 0) {
    return columns;
  }
  std::vector<std::string> names = layout_.names;
  names.resize(layout_.field_count);
  if (std::ranges::count(names, spelling, ColumnKey) == 0) names.emplace_back(key);
  const Columns matched = MatchColumns(std::move(names), {}, schema_, options_.columns);
  for (int column = 0; column < std::ssize(matched.positions); ++column) {
    const auto position = static_cast<size_t>(matched.positions[column]);
    if (position < matched.field_count && ColumnKey(matched.names[position]) == spelling) {
      columns.push_back(column);
    }
  }
  return columns;
}

std::vector<std::pair<int, std::string>> ChunkParser::KeysRead() const {
  std::vector<std::pair<int, std::string>> keys;
  for (const auto& [key, columns] : columns_of_key_) {
    for (const int column : columns) keys.emplace_back(column, key);
  }
  return keys;
}

}  // namespace adrank
