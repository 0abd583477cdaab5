// Billing tokens: an app's billing terms, carried by the caller from Rank to Bill.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "adrank/v1/billing_token.pb.h"
#include "core/base/status.h"

namespace adrank {

// In a time that does not tell where they differ.
bool IsSameToken(std::string_view given, std::string_view ours);

// Makes and checks tokens. Without keys the tag is a checksum, which catches damage and mix-ups;
// with keys it is HMAC-SHA-256, which also catches forgery. Any thread may use a const one.
class TokenCodec {
 public:
  TokenCodec() = default;

  // One key a line, of at least 32 characters. The first signs; all of them verify, so that a key
  // can be replaced while its tokens are still about.
  static absl::StatusOr<TokenCodec> FromKeys(std::string_view lines);
  // An empty path gives the codec without keys.
  static absl::StatusOr<TokenCodec> FromKeyFile(const std::filesystem::path& path);

  // Does not allocate once `token` has the capacity.
  void Encode(const v1::BillingTerms& terms, std::string_view app_id, std::string& token) const;

  absl::Status Decode(std::string_view token, std::string_view app_id,
                      v1::BillingTerms& terms) const;

 private:
  std::vector<std::string> keys_ = {""};  // The empty key stands for the checksum.
};

}  // namespace adrank
