// The server's end of one TLS connection, from bytes to bytes. It has no socket, so that a wake-up
// reads once and writes once however many records there are.
#pragma once

#include <openssl/ssl.h>

#include <span>
#include <string>
#include <string_view>

#include "server/transport/owned.h"

namespace adrank {

class TlsFilter {
 public:
  // The plain text of one Decrypt is at most this much longer than its input.
  static constexpr size_t kRecordBytes = SSL3_RT_MAX_PLAIN_LENGTH;

  explicit TlsFilter(SSL_CTX& context);
  TlsFilter(const TlsFilter&) = delete;
  TlsFilter& operator=(const TlsFilter&) = delete;

  enum class State : uint8_t { kOpen, kClosed, kFailed };
  struct Decrypted {
    std::string_view text;
    State state;
  };
  // Takes all of `input`, puts its plain text in `room`, and appends to `output` what the handshake
  // has to send.
  Decrypted Decrypt(std::string_view input, std::span<char> room, std::string& output);

  // Appends to `output`. Returns false on a failure.
  bool Encrypt(std::string_view text, std::string& output);

  bool established() const { return SSL_is_init_finished(ssl_.get()) == 1; }

 private:
  static const BIO_METHOD* Method();

  Owned<SSL, SSL_free> ssl_;
  std::string_view input_;
  std::string* output_ = nullptr;
};

}  // namespace adrank
