#include "cli/request_flags.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "core/base/hash.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/base/written_number.h"

namespace adrank {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// A KEY of --ad, the array of the request that it fills, and what the other candidates get there.
struct CandidateKey {
  std::string_view key;
  const char* array;
  const char* otherwise;
};
constexpr std::array<CandidateKey, 7> kCandidateKeys = {{
    {"advertiser", "advertiser_ids", nullptr},
    {"type", "bid_types", "CPC"},
    {"p_conversion", "conversion_probabilities", "0"},
    {"floor", "candidate_floors_micros", "0"},
    {"first_price", "first_price", "false"},
    {"priority", "priorities", "0"},
    {"group", "exclusion_groups", "0"},
}};
constexpr std::string_view kFeaturePrefix = "feature.";

std::pair<std::string, std::string> SplitPair(const std::string& text) {
  return absl::StrSplit(text, absl::MaxSplits('=', 1));
}

// Sets a field, or appends to it, through Protobuf's JSON form, which takes any value as a string.
absl::Status Merge(const std::string& name, const std::string& value, Message& message) {
  const FieldDescriptor& field = *message.GetDescriptor()->FindFieldByName(name);
  std::string json = JsonString(value);
  if (field.is_map()) {
    const auto [key, entry] = SplitPair(value);
    if (key == value) return Invalid("{} is not NAME=VALUE", Quoted(value));
    json = fmt::format("{{{}:{}}}", JsonString(key), JsonString(entry));
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_BOOL) {
    if (value != "true" && value != "false")
      return Invalid("{} is not true or false", Quoted(value));
    json = value;
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
    const absl::StatusOr<double> number = ParseWrittenNumber(value, '.');
    if (!number.ok()) return Invalid("{} is not a number such as 0.05 or 5%", Quoted(value));
    json = fmt::format("{}", *number);
  }
  const std::unique_ptr<Message> one(message.New());
  ADRANK_RETURN_IF_ERROR(
      ParseJson(fmt::format(fmt::runtime(field.is_repeated() && !field.is_map() ? R"({{"{}":[{}]}})"
                                                                                : R"({{"{}":{}}})"),
                            name, json),
                *one));
  message.MergeFrom(*one);
  return absl::OkStatus();
}

absl::Status AddCandidate(const std::string& text, bool numeric_id,
                          const std::set<std::string>& keys_in_use, v1::RankRequest& request) {
  const std::vector<std::string> parts = absl::StrSplit(text, ',');
  if (parts.size() < 3) return Invalid("write it as ID,BID_MICROS,P_CLICK, such as a1,500000,0.02");
  v1::NewAd described;
  described.set_index(request.bids_micros_size());
  ADRANK_RETURN_IF_ERROR(Merge(numeric_id ? "numeric_ad_ids" : "ad_ids", parts[0], request));
  ADRANK_RETURN_IF_ERROR(Merge("bids_micros", parts[1], request));
  ADRANK_RETURN_IF_ERROR(Merge("click_probabilities", parts[2], request));
  std::map<std::string, std::string, std::less<>> given;
  for (const std::string& part : std::span(parts).subspan(3)) {
    const auto [key, value] = SplitPair(part);
    if (key.starts_with(kFeaturePrefix)) {
      (*described.mutable_features())[key.substr(kFeaturePrefix.size())] = value;
    } else if (std::ranges::count(kCandidateKeys, key, &CandidateKey::key) == 0) {
      return Invalid("there is no key {}. {}", Quoted(key), CandidateSyntax());
    }
    given[key] = value;
  }
  if (!described.features().empty()) *request.add_new_ads() = described;
  for (const auto& [key, array, otherwise] : kCandidateKeys) {
    if (!keys_in_use.contains(std::string(key))) continue;
    const std::string* value = FindOrNull(given, key);
    if (value == nullptr && otherwise == nullptr)
      return Invalid("give {}= for every ad, or for none", key);
    ADRANK_RETURN_IF_ERROR(Merge(array, value != nullptr ? *value : otherwise, request));
  }
  return absl::OkStatus();
}

}  // namespace

void AddFieldOptions(Command command, Message& message) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    if (field.is_repeated() && !field.is_map()) continue;
    const std::string name(field.name());
    const std::string option =
        (name == "app_id" ? "--app,--" : "--") + absl::StrReplaceAll(name, {{"_", "-"}});
    const std::string help = fmt::format("Sets {}.{}", std::string(type.name()), name);
    if (field.cpp_type() == FieldDescriptor::CPPTYPE_BOOL) {
      command.Flag(
          option, [&message, &field] { message.GetReflection()->SetBool(&message, &field, true); },
          help);
      continue;
    }
    Option added = command.Custom(
        option,
        [&message, name, list = field.is_map()](const std::string& text) {
          std::vector<std::string> values = {text};
          if (list) values = absl::StrSplit(text, ',');
          for (const std::string& value : values)
            ADRANK_RETURN_IF_ERROR(Merge(name, value, message));
          return absl::OkStatus();
        },
        help);
    added.Shown(field.is_map()                                        ? "NAME=VALUE,..."
                : field.enum_type() != nullptr                        ? "WORD"
                : field.cpp_type() == FieldDescriptor::CPPTYPE_STRING ? "TEXT"
                                                                      : "NUMBER");
  }
}

std::string CandidateSyntax() {
  std::vector<std::string_view> keys;
  std::ranges::transform(kCandidateKeys, std::back_inserter(keys), &CandidateKey::key);
  return fmt::format("After ID,BID_MICROS,P_CLICK may come KEY=VALUE for {} and {}NAME",
                     fmt::join(keys, ", "), kFeaturePrefix);
}

absl::Status AddCandidates(const std::vector<std::string>& texts, bool numeric_ids,
                           v1::RankRequest& request) {
  std::set<std::string> keys_in_use;
  for (const std::string& text : texts) {
    const std::vector<std::string> parts = absl::StrSplit(text, ',');
    for (size_t i = 3; i < parts.size(); ++i) keys_in_use.insert(SplitPair(parts[i]).first);
  }
  for (const std::string& text : texts) {
    ADRANK_RETURN_IF_ERROR(
        At("--ad " + Quoted(text), AddCandidate(text, numeric_ids, keys_in_use, request)));
  }
  return absl::OkStatus();
}

}  // namespace adrank
