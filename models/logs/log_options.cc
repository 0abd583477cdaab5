#include "models/logs/log_options.h"

#include <absl/strings/ascii.h>

#include "core/base/hash.h"
#include "core/base/text.h"

namespace adrank {
namespace {

absl::Status ParsePairs(std::string_view option, std::string_view form,
                        std::span<const std::string> pairs,
                        std::map<std::string, std::string>& parsed) {
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return Invalid("{} {} is not {}", option, Quoted(pair), form);
    }
    if (!parsed.emplace(NormalColumnName(pair.substr(0, equals)), pair.substr(equals + 1)).second) {
      return Invalid("{} names {} twice", option, Quoted(pair.substr(0, equals)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::string NormalColumnName(std::string_view name) {
  std::string normal(Trim(name));
  for (char& c : normal) c = c == ' ' || c == '-' ? '_' : absl::ascii_tolower(c);
  return normal;
}

absl::StatusOr<ColumnMap> ColumnMap::Parse(std::span<const std::string> names,
                                           std::span<const std::string> constants) {
  ColumnMap map;
  ADRANK_RETURN_IF_ERROR(
      ParsePairs("--column", "ours=yours, such as ad_id=creative", names, map.names_));
  ADRANK_RETURN_IF_ERROR(
      ParsePairs("--set", "column=value, such as app_id=news", constants, map.constants_));
  return map;
}

const std::string* ColumnMap::Find(const std::string& ours) const {
  return FindOrNull(names_, NormalColumnName(ours));
}

const std::string* ColumnMap::FindConstant(const std::string& ours) const {
  return FindOrNull(constants_, NormalColumnName(ours));
}

void ColumnMap::NoteFound(const std::string& ours) const {
  uses_->names.insert(NormalColumnName(ours));
}

void ColumnMap::NoteConstantUsed(const std::string& ours) const {
  uses_->constants.insert(NormalColumnName(ours));
}

absl::Status ColumnMap::CheckAllFound() const {
  for (const auto& [ours, theirs] : names_) {
    if (uses_->names.contains(ours)) continue;
    return Invalid(
        "--column {}={} matched nothing: {}this command does not read {}", Printable(ours),
        Printable(theirs),
        theirs.empty() ? "" : fmt::format("no file has the column {}, or ", Quoted(theirs)),
        Quoted(ours));
  }
  for (const auto& [ours, value] : constants_) {
    if (uses_->constants.contains(ours)) continue;
    return Invalid(
        "--set {0}={1} had no effect: this command does not read {0}, or every file has that "
        "column. To pass over the files' own, add --column {0}=",
        Printable(ours), Printable(value));
  }
  return absl::OkStatus();
}

}  // namespace adrank
