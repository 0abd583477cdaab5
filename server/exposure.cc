#include "server/exposure.h"

#include <algorithm>

#include "server/endpoint/address.h"

namespace adrank {
namespace {

absl::StatusOr<bool> IsLoopback(std::string_view flag, const std::string& text) {
  const absl::StatusOr<Address> address = Address::Parse(text);
  if (!address.ok()) return At(flag, address.status());
  const auto numeric = address->Resolve();
  if (!numeric.ok()) return At(flag, numeric.status());
  return std::ranges::all_of(*numeric, &Address::IsLoopback);
}

}  // namespace

absl::Status CheckExposure(const ServerOptions& options) {
  const SecurityOptions& security = options.security;
  if (security.certificate.empty() != security.key.empty()) {
    return Invalid("--tls-cert and --tls-key go together");
  }
  if (security.certificate.empty() &&
      !(security.client_ca.empty() && security.admin_client_ca.empty())) {
    return Invalid("client certificates need TLS: give --tls-cert and --tls-key");
  }
  ADRANK_ASSIGN_OR_RETURN(const bool data_is_local,
                          IsLoopback("--listen", options.transport.listen));
  if (!data_is_local && security.client_ca.empty() && !security.trusted_network) {
    return Invalid(
        "--listen {} is open to the network: give --tls-cert, --tls-key and "
        "--tls-client-ca or, where a service mesh checks callers, --trusted-network",
        options.transport.listen);
  }
  ADRANK_ASSIGN_OR_RETURN(const bool admin_is_local,
                          IsLoopback("--admin-listen", options.admin_listen));
  if (!admin_is_local && security.admin_client_ca.empty() && security.admin_token_file.empty()) {
    return Invalid(
        "--admin-listen {} is open to the network: give --admin-client-ca or "
        "--admin-token-file",
        options.admin_listen);
  }
  if (options.metrics_listen.starts_with("unix:")) {
    return Invalid(
        "--metrics-listen must be host:port, since Prometheus cannot scrape a socket file");
  }
  return IsLoopback("--metrics-listen", options.metrics_listen).status();
}

}  // namespace adrank
