#include "server/transport/tls_filter.h"

#include <openssl/err.h>

namespace adrank {

// How OpenSSL reads `input_` and writes `output_`.
const BIO_METHOD* TlsFilter::Method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "adrank");
    BIO_meth_set_read_ex(made, [](BIO* bio, char* buffer, size_t room, size_t* size) {
      std::string_view& input = static_cast<TlsFilter*>(BIO_get_data(bio))->input_;
      *size = input.copy(buffer, room);
      input.remove_prefix(*size);
      BIO_clear_retry_flags(bio);
      if (*size == 0) BIO_set_retry_read(bio);
      return *size > 0 ? 1 : 0;
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* bytes, size_t size, size_t* written) {
      static_cast<TlsFilter*>(BIO_get_data(bio))->output_->append(bytes, size);
      *written = size;
      return 1;
    });
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return made;
  }();
  return method;
}

TlsFilter::TlsFilter(SSL_CTX& context) : ssl_(SSL_new(&context)) {
  BIO* bio = ssl_ != nullptr ? BIO_new(Method()) : nullptr;
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_.get(), bio, bio);
  SSL_set_accept_state(ssl_.get());
}

TlsFilter::Decrypted TlsFilter::Decrypt(std::string_view input, std::span<char> room,
                                        std::string& output) {
  input_ = input;
  output_ = &output;
  size_t size = 0;
  // There is always room for a whole record, so none is left behind inside OpenSSL.
  for (size_t read = 0; !input_.empty(); size += read) {
    if (SSL_read_ex(ssl_.get(), room.data() + size, room.size() - size, &read) == 1) continue;
    const int error = SSL_get_error(ssl_.get(), 0);
    if (error == SSL_ERROR_WANT_READ) break;
    // Errors left in the thread's queue would be taken for those of the next connection.
    ERR_clear_error();
    return {{room.data(), size}, error == SSL_ERROR_ZERO_RETURN ? State::kClosed : State::kFailed};
  }
  return {{room.data(), size}, State::kOpen};
}

bool TlsFilter::Encrypt(std::string_view text, std::string& output) {
  output_ = &output;
  size_t written = 0;
  if (text.empty() || SSL_write_ex(ssl_.get(), text.data(), text.size(), &written) == 1)
    return true;
  ERR_clear_error();
  return false;
}

}  // namespace adrank
