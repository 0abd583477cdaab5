// All parsing of logs that is our own: the header, records, fields and values.
#include <array>

#include "models/logs/chunk_parser.h"
#include "models/logs/dwell_column.h"

namespace adrank {
namespace {

struct Sink final : RowSink {
  void Add(Row& row) override {
    row.Id(id);
    row.UserId(other);
    row.VisitColumns([](std::string_view, std::string_view) {});
    row.Date(other);
    row.Count(other);
    row.Flag(other);
    if (dwell.Read(row).value_or(0) < 0) std::abort();
  }

  Schema schema;
  int id = schema.Require("ad_id");
  int other = schema.Add("date");
  DwellColumn dwell{schema};
};

}  // namespace
}  // namespace adrank

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace adrank;
  std::string_view text(reinterpret_cast<const char*>(data), size);
  Sink sink;
  LogOptions options;
  options.max_bad_rows = INT64_MAX;
  // The size picks the options, so that any file is a seed.
  options.quotes = size % 8 < 4 ? static_cast<Quotes>(size % 8) : Quotes::kUnknown;
  options.total_rows = static_cast<TotalRows>(size % 3);
  if (size % 5 == 0) options.headers = {{"ad_id", "date", "dwell_ms"}};
  if (size % 7 == 0) options.columns = *ColumnMap::Parse(std::array<std::string, 1>{"ad_id=a.b"});
  const absl::StatusOr<Layout> layout = DetectLayout(text, {}, sink.schema, options);
  if (!layout.ok()) return 0;
  text.remove_prefix(layout->header_bytes);

  // Wherever the text is cut into chunks, the rows must be the same.
  const auto count = [&](std::string_view chunk) {
    return ChunkParser(*layout, sink.schema, options).Parse(chunk, 1, sink);
  };
  const size_t cut = RecordReader::SettledLength(text.substr(0, size / 2), layout->dialect);
  const RowCounts whole = count(text);
  RowCounts parts = count(text.substr(0, cut));
  parts.Add(count(text.substr(cut)));
  if (whole.rows != parts.rows || whole.used != parts.used ||
      whole.rows != whole.used + whole.empty + whole.repeated_headers + whole.totals + whole.bad)
    std::abort();
  return 0;
}
