// Billing tokens, which carry the terms of a charge from Rank to Bill. An app token holds an app's
// terms, and is the same for all of its impressions. A winner token adds one ad, its price and a
// time.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "adrank/v1/billing_token.pb.h"
#include "core/base/seal.h"
#include "core/base/status.h"

namespace adrank {

// No app token starts with this letter, because of how Protobuf and base64 write its first field.
inline constexpr char kWinnerTokenMark = 'W';
inline bool IsWinnerToken(std::string_view token) { return token.starts_with(kWinnerTokenMark); }

// Makes and checks tokens. Without keys it catches damage and mix-ups, and with keys forgery too.
// Any thread may use a const one. Encoding does not allocate once a thread has seen its longest
// token.
class TokenCodec {
 public:
  TokenCodec() = default;

  // One key a line, of at least 32 characters. The first signs; all of them verify, so that a key
  // can be replaced while its tokens are still about. The line "unsigned" stands for no key.
  static absl::StatusOr<TokenCodec> FromKeys(std::string_view lines);
  // An empty path gives the codec without keys.
  static absl::StatusOr<TokenCodec> FromKeyFile(const std::filesystem::path& path);

  // An app token, which is good only for `app_id`.
  void Encode(const v1::BillingTerms& terms, std::string_view app_id, std::string& token) const;
  absl::Status Decode(std::string_view token, std::string_view app_id,
                      v1::BillingTerms& terms) const;

  // A winner token. Its ids are at most kMaxTokenIdBytes long.
  void Encode(const v1::WinnerTerms& winner, std::string& token) const;
  absl::Status Decode(std::string_view token, v1::WinnerTerms& winner) const;

 private:
  bool Accepts(std::string_view text, std::string_view bytes, std::string_view context) const;

  std::vector<Seal> seals_ = {Seal()};
};

}  // namespace adrank
