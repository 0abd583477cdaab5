#include "models/logs/log_options.h"

#include <absl/strings/ascii.h>

#include "core/base/text.h"

namespace adrank {

std::string NormalColumnName(std::string_view name) {
  if (name.starts_with("\xEF\xBB\xBF")) name.remove_prefix(3);
  std::string normal(Trim(name));
  for (char& c : normal) c = c == ' ' || c == '-' ? '_' : absl::ascii_tolower(c);
  return normal;
}

absl::StatusOr<ColumnMap> ColumnMap::Parse(std::span<const std::string> pairs) {
  ColumnMap map;
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == pair.size()) {
      return Invalid("--column {} is not ours=yours, such as ad_id=creative", Quoted(pair));
    }
    if (!map.names_.emplace(NormalColumnName(pair.substr(0, equals)), pair.substr(equals + 1))
             .second) {
      return Invalid("--column maps {} twice", Quoted(pair.substr(0, equals)));
    }
  }
  return map;
}

const std::string* ColumnMap::Find(const std::string& ours) const {
  const auto found = names_.find(NormalColumnName(ours));
  return found == names_.end() ? nullptr : &found->second;
}

absl::Status ColumnMap::CheckAllFound() const {
  for (const auto& [ours, theirs] : names_) {
    if (found_->contains(ours)) continue;
    return Invalid(
        "--column {}={} matched nothing: no file has the column {}, or this command "
        "does not read {}",
        Printable(ours), Printable(theirs), Quoted(theirs), Quoted(ours));
  }
  return absl::OkStatus();
}

}  // namespace adrank
