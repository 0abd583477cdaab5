#include "core/base/seal.h"

// OpenSSL 3's own HMAC allocates on every use. Its SHA-256 functions of 1.1.1 do not.
#define OPENSSL_API_COMPAT 10101
#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "core/base/hash.h"

namespace adrank {
namespace {

// 96 bits cannot be guessed one request at a time, and keep a token short.
constexpr size_t kTagBytes = 12;

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

}  // namespace

// RFC 2104, with the key's two blocks hashed in advance:
//
//   HMAC(key, message) = H(key ^ 0x5C.. , H(key ^ 0x36.. , message))
struct Seal::Hmac {
  explicit Hmac(std::string_view key) {
    std::array<unsigned char, SHA256_CBLOCK> block = {};
    if (key.size() > block.size()) {
      SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), block.data());
    } else {
      std::ranges::copy(key, block.begin());
    }
    for (const auto& [state, mask] : {std::pair(&inner, 0x36), {&outer, 0x5C}}) {
      auto masked = block;
      for (unsigned char& byte : masked) byte ^= mask;
      SHA256_Init(state);
      SHA256_Update(state, masked.data(), masked.size());
    }
  }

  // The length comes first, so that no byte can move between `bytes` and `context`. Bytes too long
  // for that one byte all share its highest value, and so must have a context of fixed length.
  Digest Of(std::string_view bytes, std::string_view context) const {
    const auto length = static_cast<unsigned char>(std::min<size_t>(bytes.size(), 255));
    Digest digest;
    SHA256_CTX state = inner;
    SHA256_Update(&state, &length, 1);
    SHA256_Update(&state, bytes.data(), bytes.size());
    SHA256_Update(&state, context.data(), context.size());
    SHA256_Final(digest.data(), &state);
    state = outer;
    SHA256_Update(&state, digest.data(), digest.size());
    SHA256_Final(digest.data(), &state);
    return digest;
  }

  SHA256_CTX inner;
  SHA256_CTX outer;
};

Seal::Seal(std::string_view key) : hmac_(key.empty() ? nullptr : std::make_shared<Hmac>(key)) {}

void Seal::Append(std::string_view bytes, std::string_view context, std::string& text) const {
  thread_local std::string tagged;
  thread_local std::string encoded;
  tagged = bytes;
  if (hmac_ != nullptr) {
    tagged.append(reinterpret_cast<const char*>(hmac_->Of(bytes, context).data()), kTagBytes);
  } else {
    XXH128_canonical_t checksum;
    XXH128_canonicalFromHash(
        &checksum, XXH3_128bits_withSeed(bytes.data(), bytes.size(), StableHash(context)));
    tagged.append(reinterpret_cast<const char*>(checksum.digest), kTagBytes);
  }
  absl::WebSafeBase64Escape(tagged, &encoded);
  text += encoded;
}

bool Seal::Peek(std::string_view text, std::string& bytes) {
  if (!absl::WebSafeBase64Unescape({text.data(), text.size()}, &bytes) ||
      bytes.size() <= kTagBytes) {
    return false;
  }
  bytes.resize(bytes.size() - kTagBytes);
  return true;
}

// Sealing again, where comparing tags would do, also refuses base64's other spellings of the bytes.
bool Seal::Matches(std::string_view text, std::string_view bytes, std::string_view context) const {
  thread_local std::string ours;
  ours.clear();
  Append(bytes, context, ours);
  return IsSameSecret(text, ours);
}

bool IsSameSecret(std::string_view given, std::string_view ours) {
  // OpenSSL compares 16 bytes in one step and other lengths by the byte, which would take as long
  // as all the rest of billing a click. The last block overlaps the one before.
  constexpr size_t kBlock = 16;
  if (given.size() != ours.size() || ours.size() < kBlock) return false;
  int differs = 0;
  for (size_t next = 0; next < ours.size(); next += kBlock) {
    const size_t at = std::min(next, ours.size() - kBlock);
    differs |= CRYPTO_memcmp(given.data() + at, ours.data() + at, kBlock);
  }
  return differs == 0;
}

}  // namespace adrank
