#include "models/logs/layout.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/base/text.h"
#include "models/logs/json_record.h"

namespace adrank {
namespace {

constexpr std::array kSeparators = {',', ';', '\t', '|'};

absl::Status CheckIsText(std::string_view head) {
  if (head.starts_with("PK\x03\x04") || head.starts_with("\xD0\xCF\x11\xE0")) {
    return Invalid("this is a workbook or a zip file; save or unpack it as CSV");
  }
  if (head.starts_with("PAR1")) {
    return Invalid("Parquet cannot come through a pipe or an archive; name the file itself");
  }
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF") ||
      head.substr(0, 256).find('\0') != std::string_view::npos) {
    return Invalid(
        "this is UTF-16 or binary, not UTF-8 text; save it as \"CSV UTF-8\", or "
        "convert it with `iconv -f UTF-16 -t UTF-8`. Archives must be gzip or zstd");
  }
  return absl::OkStatus();
}

char NewlineOf(std::string_view head) {
  const size_t line_end = head.find_first_of("\r\n");
  if (line_end == std::string_view::npos) return '\n';
  const size_t after = head.find_first_not_of('\r', line_end);
  return after != std::string_view::npos && head[after] == '\n' ? '\n' : '\r';
}

// Tries the ways in which a file could be written.
class LayoutFinder {
 public:
  LayoutFinder(std::string_view head, const LogFile& file, const Schema& schema,
               const LogOptions& options)
      : head_(head), file_(file), schema_(schema), options_(options), newline_(NewlineOf(head)) {}

  // Writers leave out null values, so one line does not show all the keys.
  std::optional<Layout> AsJsonLines() const {
    const Dialect dialect = {.json = true, .newline = newline_};
    std::vector<std::string> keys;
    std::set<std::string> seen;
    bool any_object = false;
    JsonRecord json(/*nested=*/true);
    for (RecordReader reader(head_, dialect); !reader.done() && keys.size() < kMaxColumns;) {
      any_object |= json.Parse(reader.Next().text);
      for (const JsonRecord::Field& field : json.fields()) {
        if (keys.size() < kMaxColumns && seen.insert(ColumnKey(field.key)).second) {
          keys.emplace_back(field.key);
        }
      }
    }
    if (!any_object) return std::nullopt;
    Layout layout = Named(std::move(keys), dialect);
    layout.typed_numbers = true;
    return layout;
  }

  // The record that is most like the header: by required columns, then by its number of fields.
  Layout WithHeader() const {
    std::optional<Layout> best;
    const auto score = [](const Layout& layout) {
      return std::pair(-std::ssize(layout.missing), layout.field_count);
    };
    size_t start = 0;
    for (int line = 0;
         line <= kMaxLinesAboveHeader && start < head_.size() && !(best && best->missing.empty());
         ++line) {
      for (const char separator : kSeparators) {
        RecordReader reader(head_.substr(start), CsvWith(separator, 0));
        const Record& record = reader.Next();
        if (record.fault != Record::Fault::kNone) continue;
        std::span<const std::string_view> names = record.fields;
        while (!names.empty() && Trim(names.back()).empty()) names = names.first(names.size() - 1);
        names = names.first(std::min(names.size(), kMaxColumns + 1));
        Layout layout = Named({names.begin(), names.end()}, CsvWith(separator, names.size()));
        if (best && score(layout) <= score(*best)) continue;
        layout.header = record.text;
        layout.header_bytes = start + reader.offset();
        layout.header_lines = line + record.lines;
        // A program that quotes its header quotes its rows.
        layout.dialect.may_be_unquoted &= layout.header.find('"') == std::string::npos;
        best = std::move(layout);
      }
      start = std::min(head_.find(newline_, start), head_.size()) + 1;
    }
    return best ? *std::move(best) : Named({}, CsvWith(',', 0));
  }

  // By the first --header that has the required columns, and as many names as the first row has
  // fields.
  absl::StatusOr<Layout> WithoutHeader() const {
    const Layout first = Named(options_.headers.front(), {});
    absl::Status error = first.missing.empty() ? absl::OkStatus()
                                               : MissingColumn(first.missing.front(), first,
                                                               schema_, options_.columns);
    for (const std::vector<std::string>& names : options_.headers) {
      for (const char separator : kSeparators) {
        Layout layout = Named(names, CsvWith(separator, names.size()));
        if (!layout.missing.empty()) break;
        RecordReader reader(head_.substr(head_.find_first_not_of("\r\n")), layout.dialect);
        if (reader.Next().HasFields(names.size())) return layout;
        error = Invalid("--header has {} names, and the first row has another number of fields",
                        names.size());
      }
    }
    return error;
  }

 private:
  Dialect CsvWith(char separator, size_t field_count) const {
    return {.separator = separator,
            .newline = newline_,
            .quotes = options_.quotes,
            .field_count = field_count,
            .may_be_unquoted = separator == '\t' || separator == '|'};
  }

  Layout Named(std::vector<std::string> names, const Dialect& dialect) const {
    return {MatchColumns(std::move(names), file_.partitions, schema_, options_.columns), file_.name,
            dialect, ""};
  }

  std::string_view head_;
  const LogFile& file_;
  const Schema& schema_;
  const LogOptions& options_;
  char newline_;
};

}  // namespace

absl::StatusOr<Layout> DetectLayout(std::string_view head, const LogFile& file,
                                    const Schema& schema, const LogOptions& options) {
  ADRANK_RETURN_IF_ERROR(At(file.name, CheckIsText(head)));
  const std::string_view start = Trim(head.substr(head.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  if (start.empty()) return Invalid("{}: the file is empty", file.name);
  const std::string_view inner = Trim(start.substr(1));
  const LayoutFinder finder(head, file, schema, options);

  std::optional<Layout> layout;
  if (start.starts_with('{') && (inner.starts_with('"') || inner.starts_with('}'))) {
    layout = finder.AsJsonLines();
  } else if (!(start.starts_with('[') && inner.starts_with('{'))) {
    layout = finder.WithHeader();
  }
  if (!layout) {
    return Invalid(
        "{}: this is not JSON Lines, which has one whole object a line; convert it with `jq -c`",
        file.name);
  }
  const std::string where =
      fmt::format("{}:{}", file.name, std::max<int64_t>(layout->header_lines, 1));
  if (!layout->dialect.json && !layout->missing.empty()) {
    if (head.find("\n{\"") != std::string_view::npos) {
      return Invalid("{}:1: this is JSON Lines with other text above; remove that", file.name);
    }
    if (options.headers.empty()) {
      return At(where, MissingColumn(layout->missing.front(), *layout, schema, options.columns));
    }
    const absl::StatusOr<Layout> named = finder.WithoutHeader();
    ADRANK_RETURN_IF_ERROR(At(file.name, named.status()));
    layout = *named;
  }
  ADRANK_RETURN_IF_ERROR(At(where, AcceptColumns(*layout, schema, options.columns)));
  return *std::move(layout);
}

}  // namespace adrank
