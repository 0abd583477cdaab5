#include "models/invoice/charge_lines.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/base/text.h"

namespace adrank {
namespace {

struct ChargeColumn {
  std::string_view name;
  bool is_number;
  bool is_from_log;  // Whether it carries the log's column of that name.
};

constexpr std::array<ChargeColumn, 11> kColumns = {{{"click_id", false, true},
                                                    {"app_id", false, true},
                                                    {"model_version", false, false},
                                                    {"clicks", true, true},
                                                    {"verdict", false, false},
                                                    {"cpc_micros", true, true},
                                                    {"charge_micros", true, false},
                                                    {"discount_micros", true, false},
                                                    {"threshold_ms", true, false},
                                                    {"reason", false, false},
                                                    {"billing_token", false, true}}};

// Whether the log's column `name` is read as one that the file of charges has already.
bool IsCarried(std::string_view name, const Row& row) {
  return std::ranges::any_of(kColumns, [&](const ChargeColumn& column) {
    return column.is_from_log && row.IsReadAs(name, column.name);
  });
}

}  // namespace

std::span<const std::string_view> OtherColumns::Read(const Row& row) {
  values_.assign(names_.size(), "");
  filled_.assign(names_.size(), false);
  row.VisitColumns([&](std::string_view name, std::string_view value) {
    auto [known, is_new] = carried_.try_emplace(name);
    if (is_new) known->second = IsCarried(name, row);
    if (known->second) return;
    size_t place = PlaceOf(name, 0);
    for (size_t occurrence = 1; place < filled_.size() && filled_[place]; ++occurrence) {
      place = PlaceOf(name, occurrence);
    }
    values_.resize(names_.size());
    filled_.resize(names_.size());
    values_[place] = value;
    filled_[place] = true;
  });
  return values_;
}

void OtherColumns::Add(const OtherColumns& other) {
  StringMap<size_t> occurrences;
  for (const std::string& name : other.names_) PlaceOf(name, occurrences[name]++);
}

size_t OtherColumns::PlaceOf(std::string_view name, size_t occurrence) {
  std::vector<size_t>& places = places_[Trim(name)];
  if (occurrence == places.size()) {
    places.push_back(names_.size());
    names_.emplace_back(Trim(name));
  }
  return places[occurrence];
}

absl::StatusOr<LogWriter> CreateChargesFile(const std::string& path,
                                            std::span<const std::string> other_names) {
  LogWriter::ColumnTypes types;
  std::set<std::string> taken;
  std::string header;
  for (const ChargeColumn& column : kColumns) {
    if (column.is_number) types.emplace(column.name, "BIGINT");
    taken.emplace(column.name);
    header.append(column.name).push_back(',');
  }
  for (std::string name : other_names) {
    while (!taken.insert(NormalColumnName(name)).second) name.insert(0, "input_");
    AppendCsvField(name, header);
    header += ',';
  }
  header.back() = '\n';
  ADRANK_ASSIGN_OR_RETURN(LogWriter file, LogWriter::CreateCsv(path, types));
  file.Write(header);
  return file;
}

void AppendChargeLine(const v1::Charge& charge, std::string_view app_id, int64_t count,
                      std::span<const std::string_view> other_values, std::string& lines) {
  for (const std::string_view text :
       {std::string_view(charge.click_id()), app_id, std::string_view(charge.model_version())}) {
    AppendCsvField(text, lines);
    lines += ',';
  }
  fmt::format_to(std::back_inserter(lines), FMT_COMPILE("{},{},{},{},{},{},{},{}"), count,
                 v1::Verdict_Name(charge.verdict()),
                 charge.charge_micros() + charge.discount_micros(), charge.charge_micros(),
                 charge.discount_micros(), charge.threshold_ms(),
                 charge.reason() == v1::FULL_PRICE_REASON_UNSPECIFIED
                     ? std::string_view("")
                     : v1::FullPriceReason_Name(charge.reason()),
                 charge.billing_token());
  for (const std::string_view value : other_values) {
    lines += ',';
    AppendCsvField(value, lines);
  }
  lines += '\n';
}

}  // namespace adrank
