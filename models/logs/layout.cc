#include "models/logs/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "models/logs/json_record.h"

namespace adrank {
namespace {

// Where each wanted column is among some names, before the choice between alternatives.
struct Match {
  Match(std::span<const std::string> names, const Schema& schema, const ColumnMap& map) {
    std::vector<std::string> normal(names.size());
    std::ranges::transform(names, normal.begin(), NormalColumnName);
    const auto find = [&](const std::string& name) {
      const std::string wanted = NormalColumnName(name);
      if (std::ranges::count(normal, wanted) > 1) repeated = name;
      const auto found = std::ranges::find(normal, wanted);
      return found == normal.end() ? kAbsent : static_cast<int>(found - normal.begin());
    };
    for (const std::string& column : schema.columns) {
      const std::string* theirs = map.Find(column);
      const int position = theirs != nullptr ? find(*theirs) : kAbsent;
      mapped.push_back(position != kAbsent);
      positions.push_back(position != kAbsent ? position : find(column));
    }
    for (const std::vector<int>& choices : schema.required) {
      if (std::ranges::all_of(choices, [&](int i) { return positions[i] == kAbsent; })) {
        missing.push_back(&choices);
      }
    }
  }

  std::vector<int> positions;
  std::vector<bool> mapped;
  std::vector<const std::vector<int>*> missing;
  std::string repeated;
};

absl::Status MissingColumn(std::span<const std::string> names, const Schema& schema,
                           const ColumnMap& map, const std::vector<int>& choices) {
  constexpr size_t kShown = 30;
  std::vector<std::string> wanted;
  for (const int i : choices) {
    const std::string* theirs = map.Find(schema.columns[i]);
    wanted.push_back(theirs != nullptr ? Quoted(*theirs) : Printable(schema.columns[i]));
  }
  std::vector<std::string> found;
  for (const std::string& name : names.first(std::min(names.size(), kShown))) {
    found.push_back(Quoted(name));
  }
  if (names.size() > kShown) found.push_back(fmt::format("and {} more", names.size() - kShown));
  return Invalid(
      "the {} has no column {}; found {}. Name yours with --column {}=NAME, or add a "
      "header row",
      schema.what, fmt::join(wanted, " or "), fmt::join(found, ", "),
      Printable(schema.columns[choices.front()]));
}

absl::Status CheckIsText(std::string_view head) {
  if (head.starts_with("PK\x03\x04") || head.starts_with("\xD0\xCF\x11\xE0")) {
    return Invalid("this is a workbook or a zip file; save or unpack it as CSV");
  }
  if (head.starts_with("PAR1")) return Invalid("Parquet cannot come through a pipe; name the file");
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF") ||
      head.substr(0, 256).find('\0') != std::string_view::npos) {
    return Invalid(
        "this is UTF-16 or binary, not UTF-8 text; save it as \"CSV UTF-8\", or "
        "convert it with `iconv -f UTF-16 -t UTF-8`. Archives must be gzip or zstd");
  }
  return absl::OkStatus();
}

absl::Status NotJsonLines(const LogFile& file) {
  return Invalid(
      "{}: this is not JSON Lines, which has one whole object a line; convert it with `jq -c`",
      file.name);
}

// Writers leave out null values, so one line does not show all the keys.
std::vector<std::string> KeysIn(std::string_view head, const Dialect& dialect) {
  std::vector<std::string> keys;
  std::set<std::string> seen;
  JsonRecord json;
  for (RecordScanner scanner(head, dialect); !scanner.done() && keys.size() <= kMaxColumns;) {
    json.Parse(scanner.Next().text);
    for (const auto& [key, value] : json.fields()) {
      if (seen.insert(NormalColumnName(key)).second) keys.emplace_back(key);
    }
  }
  return keys;
}

void AddPartitions(const LogFile& file, Layout& layout) {
  for (const auto& [key, value] : file.partitions) {
    const std::string normal = NormalColumnName(key);
    if (std::ranges::count(layout.names, normal, NormalColumnName) > 0) continue;
    layout.names.push_back(key);
    layout.partition_values.push_back(value);
  }
}

// The record that is most like the header: by required columns, then by its number of fields.
Layout FindHeader(std::string_view head, const Dialect& dialect, const LogFile& file,
                  const Schema& schema, const ColumnMap& map) {
  Layout best;
  std::pair<int, size_t> best_score = {INT32_MIN, 0};
  std::vector<std::string_view> fields;
  size_t start = 0;
  for (int line = 0; line <= kMaxLinesAboveHeader && start < head.size() && best_score.first < 0;
       ++line) {
    for (const char separator : {',', ';', '\t', '|'}) {
      Layout layout;
      layout.dialect = {false, separator, dialect.newline};
      RecordScanner scanner(head.substr(start), layout.dialect);
      const Record record = scanner.Next();
      FieldSplitter splitter(separator);
      if (!splitter.Split(record, fields)) continue;
      while (!fields.empty() && Trim(fields.back()).empty()) fields.pop_back();
      layout.field_count = fields.size();
      fields.resize(std::min(fields.size(), kMaxColumns + 1));
      layout.names.assign(fields.begin(), fields.end());
      AddPartitions(file, layout);
      const std::pair score(-static_cast<int>(Match(layout.names, schema, map).missing.size()),
                            fields.size());
      if (score <= best_score) continue;
      best_score = score;
      layout.header = record.text;
      layout.header_bytes = start + scanner.offset();
      layout.header_lines = line + record.lines;
      best = std::move(layout);
    }
    start = std::min(head.find(dialect.newline, start), head.size()) + 1;
  }
  return best;
}

}  // namespace

absl::StatusOr<std::vector<int>> BindColumns(std::span<const std::string> names,
                                             const Schema& schema, const ColumnMap& map) {
  if (names.size() > kMaxColumns) return Invalid("there are more than {} columns", kMaxColumns);
  Match match(names, schema, map);
  if (!match.missing.empty()) return MissingColumn(names, schema, map, *match.missing.front());
  if (!match.repeated.empty()) {
    return Invalid("two columns are called {}; rename or remove one", Quoted(match.repeated));
  }
  for (const std::vector<int>& choices : schema.required) {
    const int chosen = *std::ranges::max_element(choices, {}, [&](int i) {
      return std::pair<bool, bool>(match.mapped[i], match.positions[i] != kAbsent);
    });
    for (const int i : choices) {
      if (i != chosen) match.positions[i] = kAbsent;
    }
  }
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    if (match.mapped[i]) map.NoteFound(schema.columns[i]);
  }
  return match.positions;
}

absl::StatusOr<Layout> DetectLayout(std::string_view head, const LogFile& file,
                                    const Schema& schema, const ColumnMap& map) {
  ADRANK_RETURN_IF_ERROR(At(file.name, CheckIsText(head)));
  const size_t mark = head.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  head.remove_prefix(mark);
  if (Trim(head).empty()) return Invalid("{}: the file is empty", file.name);
  Dialect dialect;
  const size_t line_end = head.find_first_of("\r\n");
  const size_t after = head.find_first_not_of('\r', line_end);
  if (line_end != std::string_view::npos &&
      (after == std::string_view::npos || head[after] != '\n')) {
    dialect.newline = '\r';
  }

  Layout layout;
  const std::string_view start = Trim(head);
  const std::string_view inner = Trim(start.substr(1));
  if (start.starts_with('[') && inner.starts_with('{')) return NotJsonLines(file);
  if (start.starts_with('{') && inner.starts_with('"')) {
    layout.dialect = {true, ',', dialect.newline};
    layout.names = KeysIn(head, layout.dialect);
    if (layout.names.empty()) return NotJsonLines(file);
    layout.field_count = layout.names.size();
    AddPartitions(file, layout);
  } else {
    layout = FindHeader(head, dialect, file, schema, map);
  }
  layout.file_name = file.name;
  layout.header_bytes += mark;
  absl::StatusOr<std::vector<int>> positions = BindColumns(layout.names, schema, map);
  if (!positions.ok()) {
    return At(fmt::format("{}:{}", file.name, std::max<int64_t>(layout.header_lines, 1)),
              positions.status());
  }
  layout.positions = *std::move(positions);
  return layout;
}

}  // namespace adrank
