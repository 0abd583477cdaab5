// TLS credentials that follow their files without a restart, and survive a bad rotation.
#pragma once

#include <grpcpp/security/server_credentials.h>
#include <openssl/ssl.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/process/options.h"
#include "server/reload/file_source.h"

namespace adrank {

// gRPC's file watcher takes whatever it finds, and a bad certificate then fails every handshake.
// So it watches in-memory copies, which are replaced only by content that has been checked. The
// native data port has an OpenSSL context instead, which is made afresh from the same content.
class Tls {
 public:
  struct Expiry {
    std::string certificate;
    int64_t unix_seconds;
  };

  explicit Tls(SecurityOptions options);

  // For the refresher, which must load them before credentials are made, and not outlive this.
  std::vector<FileSource> Sources();

  // Plaintext without a certificate, and mutual TLS with that port's client CA.
  std::shared_ptr<grpc::ServerCredentials> DataCredentials() const;
  std::shared_ptr<grpc::ServerCredentials> AdminCredentials() const;

  // The same for a connection that the native data port takes now, or null for plaintext.
  // Thread-safe.
  std::shared_ptr<SSL_CTX> DataContext() const;

  // When each file's certificates stop being of use. Thread-safe.
  std::vector<Expiry> Expiries() const;

 private:
  // A file in memory with a fixed path, so that no key reaches a disk.
  class CheckedCopy {
   public:
    CheckedCopy() = default;
    CheckedCopy(const CheckedCopy&) = delete;
    CheckedCopy& operator=(const CheckedCopy&) = delete;
    ~CheckedCopy();

    absl::Status Replace(const std::string& pem, int64_t expiry);
    bool filled() const { return expiry_ != 0; }
    std::string path() const;
    int64_t expiry() const { return expiry_; }

   private:
    int file_ = -1;
    int64_t generation_ = 0;
    std::atomic<int64_t> expiry_ = 0;
  };

  std::shared_ptr<grpc::ServerCredentials> Credentials(const CheckedCopy& client_ca) const;
  absl::Status UpdateDataContext(std::string& part, const std::string& pem);

  const SecurityOptions options_;
  CheckedCopy identity_;  // The chain and its key in one file, so that they change together.
  CheckedCopy client_ca_;
  CheckedCopy admin_client_ca_;

  std::mutex update_mutex_;  // Guards the next two. Each source may load on a thread of its own.
  std::string identity_pem_;
  std::string client_ca_pem_;
  mutable std::mutex context_mutex_;  // Workers take this one, so it is never held for long.
  std::shared_ptr<SSL_CTX> data_context_;
};

}  // namespace adrank
