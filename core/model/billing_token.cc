#include "core/model/billing_token.h"

#include <absl/strings/str_split.h>
#include <sodium.h>

#include <algorithm>
#include <array>
#include <span>
#include <tuple>

#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/model/limits.h"

namespace adrank {
namespace {

constexpr size_t kTagBytes = 12;
constexpr size_t kMinKeyLength = 32;
// Room for a 64-character version, the numbers and the tag.
constexpr size_t kMaxTokenBytes = 128;
constexpr int kBase64Url = sodium_base64_VARIANT_URLSAFE_NO_PADDING;

using Tag = std::array<uint8_t, kTagBytes>;

const uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

Tag TagOf(std::string_view key, std::span<const uint8_t> terms, std::string_view app_id) {
  Tag tag;
  if (key.empty()) {
    XXH128_canonical_t checksum;
    XXH128_canonicalFromHash(&checksum,
                             XXH3_128bits_withSeed(terms.data(), terms.size(), StableHash(app_id)));
    std::copy_n(checksum.digest, kTagBytes, tag.begin());
    return tag;
  }
  // The length comes first so that no byte can move between the terms and the app id.
  const auto length = static_cast<uint8_t>(terms.size());
  std::array<uint8_t, crypto_auth_hmacsha256_BYTES> mac;
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, BytesOf(key), key.size());
  crypto_auth_hmacsha256_update(&state, &length, 1);
  crypto_auth_hmacsha256_update(&state, terms.data(), terms.size());
  crypto_auth_hmacsha256_update(&state, BytesOf(app_id), app_id.size());
  crypto_auth_hmacsha256_final(&state, mac.data());
  std::copy_n(mac.begin(), kTagBytes, tag.begin());
  return tag;
}

bool Understood(const v1::BillingTerms& terms) {
  return v1::BillingTerms::GetReflection()->GetUnknownFields(terms).empty() &&
         terms.rule() != v1::BILLING_RULE_UNSPECIFIED && v1::BillingRule_IsValid(terms.rule()) &&
         terms.threshold_ms() >= 0 && terms.threshold_ms() <= kMaxDwellMs &&
         terms.factor_millionths() >= 0 && terms.factor_millionths() <= kMillion &&
         terms.dwell_resolution_ms() >= 0 && terms.dwell_resolution_ms() <= 1000;
}

}  // namespace

bool IsSameToken(std::string_view given, std::string_view ours) {
  // In blocks, the last of which overlaps. sodium_memcmp goes by the byte, and takes as long as all
  // the rest of billing a click.
  constexpr size_t kBlock = crypto_verify_16_BYTES;
  if (given.size() != ours.size() || ours.size() < kBlock) return false;
  int differs = 0;
  for (size_t next = 0; next < ours.size(); next += kBlock) {
    const size_t at = std::min(next, ours.size() - kBlock);
    differs |= crypto_verify_16(BytesOf(given) + at, BytesOf(ours) + at);
  }
  return differs == 0;
}

absl::StatusOr<TokenCodec> TokenCodec::FromKeys(std::string_view lines) {
  if (sodium_init() < 0) return absl::InternalError("libsodium did not start");
  TokenCodec codec;
  codec.keys_.clear();
  const std::vector<std::string> split = absl::StrSplit(std::string(Trim(lines)), '\n');
  for (size_t i = 0; i < split.size(); ++i) {
    const std::string_view key = Trim(split[i]);
    if (key.empty() && i > 0) continue;
    if (key.size() < kMinKeyLength) {
      return Invalid("key {} is shorter than {} characters; make one with `openssl rand -hex 32`",
                     codec.keys_.size() + 1, kMinKeyLength);
    }
    codec.keys_.emplace_back(key);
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
  std::array<uint8_t, kMaxTokenBytes> bytes;
  const size_t size = terms.ByteSizeLong();
  std::ignore = terms.SerializeWithCachedSizesToArray(bytes.data());
  std::ranges::copy(TagOf(keys_.front(), {bytes.data(), size}, app_id), bytes.begin() + size);
  std::array<char, sodium_base64_ENCODED_LEN(kMaxTokenBytes, kBase64Url)> text;
  token = sodium_bin2base64(text.data(), text.size(), bytes.data(), size + kTagBytes, kBase64Url);
}

absl::Status TokenCodec::Decode(std::string_view token, std::string_view app_id,
                                v1::BillingTerms& terms) const {
  std::array<uint8_t, kMaxTokenBytes> bytes;
  size_t size = 0;
  if (sodium_base642bin(bytes.data(), bytes.size(), token.data(), token.size(), nullptr, &size,
                        nullptr, kBase64Url) != 0 ||
      size <= kTagBytes) {
    return Invalid("billing_token is not a token; pass on the one from Rank unchanged");
  }
  size -= kTagBytes;
  const bool genuine = std::ranges::any_of(keys_, [&](const std::string& key) {
    return sodium_memcmp(TagOf(key, {bytes.data(), size}, app_id).data(), &bytes[size],
                         kTagBytes) == 0;
  });
  if (!genuine) {
    return Invalid(
        "billing_token is damaged, was made for another app than {}, or was made with "
        "another key",
        Quoted(app_id));
  }
  if (!terms.ParseFromArray(bytes.data(), static_cast<int>(size)) || !Understood(terms)) {
    return Invalid("billing_token holds terms that this release does not know; upgrade adrank");
  }
  return absl::OkStatus();
}

}  // namespace adrank
