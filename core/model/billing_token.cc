#include "core/model/billing_token.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <tuple>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/model/limits.h"
#include "core/model/values.h"

namespace adrank {
namespace {

// As many characters of hexadecimal are 128 bits.
constexpr size_t kMinKeyLength = 32;
constexpr std::string_view kUnsignedLine = "unsigned";
// An app token has room for a version of 64 characters and the numbers; a winner token adds three
// ids. The first must stay under 255 bytes, from which a seal no longer covers the length.
constexpr size_t kMaxAppTokenLength = 172;
constexpr size_t kMaxWinnerTokenLength = 2 * (kMaxAppTokenLength + 3 * kMaxTokenIdBytes);

// The bytes of the token that this thread is making or reading.
std::string& Scratch() {
  thread_local std::string bytes;
  return bytes;
}

// A field that we do not know might change the charge.
template <typename Message>
bool HasUnknownFields(const Message& message) {
  return !Message::GetReflection()->GetUnknownFields(message).empty();
}

bool Understood(const v1::BillingTerms& terms) {
  return !HasUnknownFields(terms) && terms.rule() != v1::BILLING_RULE_UNSPECIFIED &&
         v1::BillingRule_IsValid(terms.rule()) && terms.threshold_ms() >= 0 &&
         terms.threshold_ms() <= kMaxDwellMs && terms.factor_millionths() >= 0 &&
         terms.factor_millionths() <= kMillion && terms.dwell_resolution_ms() >= 0 &&
         terms.dwell_resolution_ms() <= 1000;
}

bool Understood(const v1::WinnerTerms& winner) {
  return !HasUnknownFields(winner) && Understood(winner.terms()) &&
         winner.bid_type() != v1::BID_TYPE_UNSPECIFIED && v1::BidType_IsValid(winner.bid_type()) &&
         winner.price_micros() >= 0 && winner.price_micros() <= kMaxMoneyMicros;
}

absl::Status NotAToken() {
  return Invalid("billing_token is not a token; pass on the one from Rank unchanged");
}

template <typename Message>
absl::Status Parse(const std::string& bytes, Message& message) {
  if (message.ParseFromString(bytes) && Understood(message)) return absl::OkStatus();
  return Invalid("billing_token holds terms that this release does not know; upgrade adrank");
}

}  // namespace

absl::StatusOr<TokenCodec> TokenCodec::FromKeys(std::string_view lines) {
  TokenCodec codec;
  codec.seals_.clear();
  const std::vector<std::string> split = absl::StrSplit(std::string(Trim(lines)), '\n');
  for (size_t i = 0; i < split.size(); ++i) {
    const std::string_view key = Trim(split[i]);
    if (key.empty() && i > 0) continue;
    if (key.size() < kMinKeyLength && key != kUnsignedLine) {
      return Invalid("key {} is shorter than {} characters; make one with `openssl rand -hex 32`",
                     codec.seals_.size() + 1, kMinKeyLength);
    }
    codec.seals_.emplace_back(key == kUnsignedLine ? "" : key);
  }
  return codec;
}

absl::StatusOr<TokenCodec> TokenCodec::FromKeyFile(const std::filesystem::path& path) {
  if (path.empty()) return TokenCodec();
  ADRANK_ASSIGN_OR_RETURN(const std::string lines, ReadFile(path));
  absl::StatusOr<TokenCodec> codec = FromKeys(lines);
  if (!codec.ok()) return At(path.string(), codec.status());
  return codec;
}

void TokenCodec::Encode(const v1::BillingTerms& terms, std::string_view app_id,
                        std::string& token) const {
  std::ignore = terms.SerializeToString(&Scratch());
  token.clear();
  seals_.front().Append(Scratch(), app_id, token);
}

void TokenCodec::Encode(const v1::WinnerTerms& winner, std::string& token) const {
  std::ignore = winner.SerializeToString(&Scratch());
  token = kWinnerTokenMark;
  seals_.front().Append(Scratch(), "", token);
}

absl::Status TokenCodec::Decode(std::string_view token, std::string_view app_id,
                                v1::BillingTerms& terms) const {
  std::string& bytes = Scratch();
  if (token.size() > kMaxAppTokenLength || !Seal::Peek(token, bytes)) return NotAToken();
  if (!Accepts(token, bytes, app_id) && !Accepts(token, bytes, CanonicalId(app_id))) {
    return Invalid(
        "billing_token is damaged, was made for another app than {}, or was made with "
        "another key",
        Quoted(app_id));
  }
  return Parse(bytes, terms);
}

absl::Status TokenCodec::Decode(std::string_view token, v1::WinnerTerms& winner) const {
  std::string& bytes = Scratch();
  if (!IsWinnerToken(token) || token.size() > kMaxWinnerTokenLength ||
      !Seal::Peek(token.substr(1), bytes)) {
    return NotAToken();
  }
  if (!Accepts(token.substr(1), bytes, "")) {
    return Invalid("billing_token is damaged, or was made with another key");
  }
  return Parse(bytes, winner);
}

bool TokenCodec::Accepts(std::string_view text, std::string_view bytes,
                         std::string_view context) const {
  return std::ranges::any_of(seals_,
                             [&](const Seal& seal) { return seal.Matches(text, bytes, context); });
}

}  // namespace adrank
