#include "models/logs/column_binding.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace adrank {
namespace {

// The positions of `wanted` among `names`. Its own spelling outranks the others.
std::vector<int> PositionsOf(const std::string& wanted, std::span<const std::string> names) {
  std::vector<int> positions;
  for (const auto spelling : {NormalColumnName, ColumnKey}) {
    const std::string key = spelling(wanted);
    for (int i = 0; i < std::ssize(names); ++i) {
      if (spelling(names[i]) == key) positions.push_back(i);
    }
    if (!positions.empty()) break;
  }
  return positions;
}

// Where a file has one of our columns: under the user's name for it, and else under ours.
struct Found {
  Found(const std::string& ours, std::span<const std::string> names, const ColumnMap& map) {
    if (const std::string* theirs = map.Find(ours)) {
      if (!theirs->empty()) positions = PositionsOf(*theirs, names);
      mapped = theirs->empty() || !positions.empty();
    }
    if (!mapped) positions = PositionsOf(ours, names);
  }

  std::vector<int> positions;
  bool mapped = false;
};

// Whether two keys differ by an ending ("click" and "clicked"), or by a letter that was dropped or
// swapped with the next. A changed letter does not count, since cpc_micros is not cpm_micros.
bool IsMisspelling(std::string_view a, std::string_view b) {
  // Shorter words are often a letter apart by chance.
  constexpr size_t kMinLettersForTypo = 7;
  if (a.size() > b.size()) std::swap(a, b);
  const auto same = static_cast<size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  const bool long_enough = b.size() >= kMinLettersForTypo;
  a.remove_prefix(same);
  b.remove_prefix(same);
  if (a.empty() && (b == "s" || b == "ed")) return true;
  if (!long_enough || b.empty()) return false;
  return a == b.substr(1) ||
         (a.size() > 1 && a[0] == b[1] && a[1] == b[0] && a.substr(2) == b.substr(2));
}

// A name's key without the parts that say only what kind of value it has.
std::string Stem(const std::string& name) {
  std::string stem = ColumnKey(name);
  if (NormalColumnName(name).starts_with("is_")) stem.erase(0, 2);
  for (const std::string_view ending : {"micros", "name", "id", "ed", "s"}) {
    if (stem.ends_with(ending)) return stem.substr(0, stem.size() - ending.size());
  }
  return stem;
}

// Whether two names may well mean the same: segment_id and segment, token and billing_token.
bool IsSimilar(const std::string& theirs, const std::string& ours) {
  const std::string a = NormalColumnName(theirs);
  const std::string b = NormalColumnName(ours);
  return Stem(theirs) == Stem(ours) || a.ends_with("_" + b) ||
         ColumnKey(a).ends_with("." + ColumnKey(b)) || (b.ends_with("_" + a) && !Stem(a).empty());
}

bool IsRequired(int column, const Schema& schema) {
  return std::ranges::any_of(schema.required, [&](const std::vector<int>& choices) {
    return std::ranges::count(choices, column) > 0;
  });
}

// Without this, an optional column under another name would change the result without a word.
absl::Status CheckUnreadNames(Columns& columns, const Schema& schema, const ColumnMap& map) {
  for (int column = 0; column < std::ssize(schema.columns); ++column) {
    const std::string& ours = schema.columns[column];
    if (columns.positions[column] != kAbsent || map.Find(ours) != nullptr ||
        IsRequired(column, schema) || column == schema.source_rows ||
        column == schema.merged_rows) {
      continue;
    }
    for (int position = 0; position < std::ssize(columns.names); ++position) {
      if (std::ranges::count(columns.positions, position) > 0) continue;
      const std::string theirs(Trim(columns.names[position]));
      if (IsMisspelling(ColumnKey(theirs), ColumnKey(ours))) {
        return Invalid(
            "the {0} has no column {1}, but has {2}. To read that as {1}, give --column {1}={3}; "
            "if it is something else, give --column {1}=",
            schema.what, Printable(ours), Quoted(theirs), Printable(theirs));
      }
      if (IsSimilar(theirs, ours)) columns.similar[theirs] = ours;
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::string ColumnKey(std::string_view name) {
  std::string key = NormalColumnName(name);
  std::erase(key, '_');
  return key;
}

Columns MatchColumns(std::vector<std::string> names, const Partitions& partitions,
                     const Schema& schema, const ColumnMap& map) {
  Columns columns;
  columns.field_count = names.size();
  columns.names = std::move(names);
  const auto give = [&](const std::string& name, const std::string& value) {
    columns.names.push_back(name);
    columns.given_values.push_back(value);
    return static_cast<int>(columns.names.size()) - 1;
  };
  for (const auto& [name, value] : partitions) {
    if (PositionsOf(name, columns.names).empty()) give(name, value);
  }
  std::vector<bool> mapped;
  for (const std::string& ours : schema.columns) {
    const Found found(ours, columns.names, map);
    const std::string* constant = map.FindConstant(ours);
    mapped.push_back(found.mapped);
    columns.positions.push_back(!found.positions.empty() ? found.positions.front()
                                : constant != nullptr    ? give(ours, *constant)
                                                         : kAbsent);
  }
  const auto has = [&](int column) { return columns.positions[column] != kAbsent; };
  for (const std::vector<int>& choices : schema.required) {
    const int chosen = *std::ranges::max_element(choices, {}, [&](int column) {
      return std::pair<bool, bool>(has(column), mapped[column]);
    });
    for (const int column : choices) {
      if (column != chosen) columns.positions[column] = kAbsent;
    }
    const auto waiver = schema.waived_by.find(chosen);
    if (!has(chosen) && (waiver == schema.waived_by.end() || !has(waiver->second))) {
      columns.missing.push_back(choices);
    }
  }
  return columns;
}

absl::Status AcceptColumns(Columns& columns, const Schema& schema, const ColumnMap& map) {
  if (columns.field_count > kMaxColumns) {
    return Invalid("there are more than {} columns", kMaxColumns);
  }
  for (size_t column = 0; column < schema.columns.size(); ++column) {
    const std::string& ours = schema.columns[column];
    const Found found(ours, columns.names, map);
    if (found.mapped) map.NoteFound(ours);
    const int position = columns.positions[column];
    if (position >= static_cast<int>(columns.field_count)) {
      const std::string* constant = map.FindConstant(ours);
      if (constant != nullptr &&
          *constant == columns.given_values[position - columns.field_count]) {
        map.NoteConstantUsed(ours);
      }
    } else if (found.positions.size() > 1) {
      return Invalid("two columns are called {}; rename or remove one",
                     Quoted(Trim(columns.names[found.positions.front()])));
    }
  }
  return CheckUnreadNames(columns, schema, map);
}

absl::Status MissingColumn(std::span<const int> choices, const Columns& columns,
                           const Schema& schema, const ColumnMap& map) {
  constexpr size_t kShown = 30;
  std::vector<std::string> wanted;
  for (const int column : choices) {
    const std::string* theirs = map.Find(schema.columns[column]);
    wanted.push_back(theirs != nullptr && !theirs->empty() ? Quoted(*theirs)
                                                           : Printable(schema.columns[column]));
  }
  std::vector<std::string> found;
  const std::span<const std::string> names = columns.names;
  for (const std::string& name : names.first(std::min(names.size(), kShown))) {
    found.push_back(Quoted(name));
  }
  if (names.size() > kShown) found.push_back(fmt::format("and {} more", names.size() - kShown));
  return Invalid(
      "the {0} has no column {1}; found {2}. Name yours with --column {3}=NAME, give every row one "
      "value with --set {3}=VALUE, or name the columns of a file without a header with --header",
      schema.what, fmt::join(wanted, " or "), fmt::join(found, ", "),
      Printable(schema.columns[choices.front()]));
}

}  // namespace adrank
