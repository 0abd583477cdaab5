#include "server/transport/tls.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <span>

#include "core/base/text.h"
#include "server/transport/owned.h"

namespace adrank {
namespace {

using Bio = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Context = Owned<SSL_CTX, SSL_CTX_free>;

Bio BioOf(const std::string& pem) {
  return Bio(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

// OpenSSL would otherwise ask on the terminal.
int NoPassphrase(char*, int, int, void*) { return -1; }

int64_t ExpiryOf(const Certificate& certificate) {
  std::tm time = {};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &time);
  return timegm(&time);
}

std::string DayOf(int64_t unix_seconds) {
  return FormatIsoDate(
      std::chrono::floor<std::chrono::days>(std::chrono::system_clock::from_time_t(unix_seconds)));
}

absl::StatusOr<std::vector<Certificate>> ReadCertificates(const std::string& pem) {
  ERR_clear_error();
  const Bio input = BioOf(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(input.get(), nullptr, NoPassphrase, nullptr)) {
    certificates.emplace_back(next);
  }
  if (certificates.empty() || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return Invalid("not a PEM certificate, or a truncated one");
  }
  return certificates;
}

struct Checked {
  std::string pem;
  int64_t expiry;
};

absl::StatusOr<Checked> CheckIdentity(const std::string& chain_pem, const std::string& key_pem) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<Certificate> chain, ReadCertificates(chain_pem));
  const Key key(PEM_read_bio_PrivateKey(BioOf(key_pem).get(), nullptr, NoPassphrase, nullptr));
  if (key == nullptr) return Invalid("its key file is not a PEM private key without a passphrase");
  const Context context(SSL_CTX_new(TLS_server_method()));
  if (SSL_CTX_use_certificate(context.get(), chain.front().get()) != 1) {
    return Invalid("OpenSSL refuses the certificate; its key or signature may be too weak");
  }
  if (X509_check_private_key(chain.front().get(), key.get()) != 1) {
    return Invalid("the certificate does not match the key");
  }
  if (X509_cmp_current_time(X509_get0_notBefore(chain.front().get())) > 0) {
    return Invalid("the certificate is not valid yet");
  }
  const int64_t expiry = ExpiryOf(*std::ranges::min_element(chain, {}, ExpiryOf));
  if (expiry < std::time(nullptr)) return Invalid("the certificate expired on {}", DayOf(expiry));

  // Written afresh, so that the copy holds what was checked and nothing else from either file.
  const Bio output(BIO_new(BIO_s_mem()));
  for (const Certificate& certificate : chain) PEM_write_bio_X509(output.get(), certificate.get());
  PEM_write_bio_PrivateKey(output.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(output.get(), &text);
  return Checked{{text, size}, expiry};
}

// A bundle often keeps an old authority beside its successor, so the last one to run out counts.
absl::StatusOr<Checked> CheckAuthorities(const std::string& pem) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<Certificate> bundle, ReadCertificates(pem));
  const int64_t expiry = ExpiryOf(*std::ranges::max_element(bundle, {}, ExpiryOf));
  if (expiry < std::time(nullptr)) return Invalid("the authority expired on {}", DayOf(expiry));
  return Checked{pem, expiry};
}

int ChooseHttp2(SSL*, const unsigned char** chosen, unsigned char* chosen_size,
                const unsigned char* offered, unsigned offered_size, void*) {
  static constexpr std::array<unsigned char, 3> kOurs = {2, 'h', '2'};
  return SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size, kOurs.data(),
                               kOurs.size(), offered, offered_size) == OPENSSL_NPN_NEGOTIATED
             ? SSL_TLSEXT_ERR_OK
             : SSL_TLSEXT_ERR_ALERT_FATAL;
}

// `identity_pem` is a checked chain and its key. With authorities, a client needs a certificate.
absl::StatusOr<Context> NewContext(const std::string& identity_pem,
                                   const std::string& authorities_pem) {
  Context owner(SSL_CTX_new(TLS_server_method()));
  SSL_CTX* context = owner.get();
  ADRANK_ASSIGN_OR_RETURN(const std::vector<Certificate> chain, ReadCertificates(identity_pem));
  const Key key(PEM_read_bio_PrivateKey(BioOf(identity_pem).get(), nullptr, NoPassphrase, nullptr));
  bool ok = SSL_CTX_use_certificate(context, chain.front().get()) == 1 &&
            SSL_CTX_use_PrivateKey(context, key.get()) == 1;
  for (const Certificate& link : std::span(chain).subspan(1)) {
    ok = ok && SSL_CTX_add1_chain_cert(context, link.get()) == 1;
  }
  if (!authorities_pem.empty()) {
    ADRANK_ASSIGN_OR_RETURN(const std::vector<Certificate> bundle,
                            ReadCertificates(authorities_pem));
    for (const Certificate& authority : bundle) {
      ok = ok && X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()) == 1 &&
           SSL_CTX_add_client_CA(context, authority.get()) == 1;
    }
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  // What HTTP/2 requires of TLS (RFC 9113, section 9.2).
  ok = ok && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1 &&
       SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") == 1;
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION | SSL_OP_NO_TICKET);
  SSL_CTX_set_alpn_select_cb(context, ChooseHttp2, nullptr);
  // No session is resumed, so each connection's certificate is checked when it starts.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  if (!ok) return Invalid("OpenSSL refuses a certificate; its key or signature may be too weak");
  return owner;
}

}  // namespace

Tls::CheckedCopy::~CheckedCopy() {
  if (file_ >= 0) close(file_);
}

absl::Status Tls::CheckedCopy::Replace(const std::string& pem, int64_t expiry) {
  const int next = memfd_create("adrank-tls", MFD_CLOEXEC);
  const absl::Cleanup closer = [next] { close(next); };
  // The watcher tells a change between two of its reads by the mtime, in whole seconds.
  const timespec mtime = {++generation_, 0};
  const std::array<timespec, 2> times = {mtime, mtime};
  if (file_ < 0) file_ = fcntl(next, F_DUPFD_CLOEXEC, 0);
  if (write(next, pem.data(), pem.size()) != std::ssize(pem) || futimens(next, times.data()) != 0 ||
      dup3(next, file_, O_CLOEXEC) < 0) {
    return absl::InternalError("cannot keep a copy in memory");
  }
  expiry_ = expiry;
  return absl::OkStatus();
}

std::string Tls::CheckedCopy::path() const { return fmt::format("/proc/self/fd/{}", file_); }

Tls::Tls(SecurityOptions options) : options_(std::move(options)) {}

std::vector<FileSource> Tls::Sources() {
  std::vector<FileSource> sources;
  const auto watch = [&](const char* name, const std::vector<std::string>& paths, CheckedCopy& copy,
                         std::string* data_part) {
    if (paths.front().empty()) return;
    sources.emplace_back(
        name, paths,
        [this, &copy, data_part](const FileContents& contents,
                                 bool validate_only) -> absl::StatusOr<std::string> {
          const std::vector<std::string>& pems = contents.texts;
          ADRANK_ASSIGN_OR_RETURN(const Checked checked, pems.size() == 2
                                                             ? CheckIdentity(pems[0], pems[1])
                                                             : CheckAuthorities(pems[0]));
          if (!validate_only) {
            if (data_part != nullptr)
              ADRANK_RETURN_IF_ERROR(UpdateDataContext(*data_part, checked.pem));
            ADRANK_RETURN_IF_ERROR(copy.Replace(checked.pem, checked.expiry));
          }
          return "valid until " + DayOf(checked.expiry);
        });
  };
  watch("certificate", {options_.certificate, options_.key}, identity_, &identity_pem_);
  watch("client_ca", {options_.client_ca}, client_ca_, &client_ca_pem_);
  watch("admin_client_ca", {options_.admin_client_ca}, admin_client_ca_, nullptr);
  return sources;
}

// `part` is one of the two members that the context is made from.
absl::Status Tls::UpdateDataContext(std::string& part, const std::string& pem) {
  const std::lock_guard lock(update_mutex_);
  std::string old = std::exchange(part, pem);
  if (identity_pem_.empty()) return absl::OkStatus();
  absl::StatusOr<Context> context = NewContext(identity_pem_, client_ca_pem_);
  if (!context.ok()) {
    part = std::move(old);
    return context.status();
  }
  const std::lock_guard swap_lock(context_mutex_);
  data_context_ = *std::move(context);
  return absl::OkStatus();
}

std::shared_ptr<SSL_CTX> Tls::DataContext() const {
  const std::lock_guard lock(context_mutex_);
  return data_context_;
}

std::shared_ptr<grpc::ServerCredentials> Tls::Credentials(const CheckedCopy& client_ca) const {
  if (!identity_.filled()) return grpc::InsecureServerCredentials();
  constexpr unsigned kWatchSeconds = 1;
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          identity_.path(), identity_.path(), client_ca.filled() ? client_ca.path() : "",
          kWatchSeconds));
  options.watch_identity_key_cert_pairs();
  if (client_ca.filled()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

std::shared_ptr<grpc::ServerCredentials> Tls::DataCredentials() const {
  return Credentials(client_ca_);
}

std::shared_ptr<grpc::ServerCredentials> Tls::AdminCredentials() const {
  return Credentials(admin_client_ca_);
}

std::vector<Tls::Expiry> Tls::Expiries() const {
  std::vector<Expiry> expiries = {{"certificate", identity_.expiry()},
                                  {"client_ca", client_ca_.expiry()},
                                  {"admin_client_ca", admin_client_ca_.expiry()}};
  std::erase_if(expiries, [](const Expiry& expiry) { return expiry.unix_seconds == 0; });
  return expiries;
}

}  // namespace adrank
