// Sealing bytes into URL-safe text that shows any change to them.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace adrank {

// A seal is the bytes and a 12-byte tag, in base64url. The tag also covers a context, which the
// text does not carry. With a key the tag is HMAC-SHA-256, which catches forgery; without one it is
// a checksum, which catches damage. Any thread may use a const one.
class Seal {
 public:
  // An empty key gives the checksum.
  explicit Seal(std::string_view key = "");

  // Appends the seal to `text`. Does not allocate once `text` and this thread have seen as much.
  void Append(std::string_view bytes, std::string_view context, std::string& text) const;

  // Sets `bytes` to what `text` claims to hold, or returns false if it has not the form of a seal.
  static bool Peek(std::string_view text, std::string& bytes);

  // Whether `text` is exactly this seal of `bytes`.
  bool Matches(std::string_view text, std::string_view bytes, std::string_view context) const;

 private:
  struct Hmac;
  std::shared_ptr<const Hmac> hmac_;
};

// Compares two texts in a time that does not tell where they differ. Under 16 bytes, they differ.
bool IsSameSecret(std::string_view given, std::string_view ours);

}  // namespace adrank
