#include "cli/connection.h"

#include "core/base/text.h"
#include "server/endpoint/address.h"
#include "server/endpoint/admin_token.h"

namespace adrank {

void Connection::AddTo(Command command, bool admin) {
  servers = {admin ? "127.0.0.1:50052" : "127.0.0.1:50051"};
  command.Group("Connection");
  if (admin) {
    command.Add("--server", servers, "Admin ports. Every address behind a name is called")
        .Shown("HOST:PORT");
    command.Add("--token-file", token_file, "The file with the admin token").Shown("FILE");
  } else {
    command.Add("--server", servers.front(), "The data port").Shown("HOST:PORT");
  }
  command.Add("--timeout-seconds", timeout_seconds, "The deadline").Range(0.001, 86400);
  command.Add("--tls-ca", ca, "Use TLS, and trust this authority").Shown("FILE");
  command.Add("--tls-cert", certificate, "The client certificate").Shown("FILE").Needs("--tls-ca");
  command.Add("--tls-key", key, "Its key").Shown("FILE").Needs("--tls-cert");
  command
      .Add("--tls-server-name", server_name,
           "The name in the server's certificate (default: its host)")
      .Needs("--tls-ca");
}

absl::StatusOr<std::vector<Connection::Replica>> Connection::Open(bool every_address) const {
  grpc::SslCredentialsOptions pems;
  for (const auto& [path, pem] : {std::pair(&ca, &pems.pem_root_certs),
                                  {&certificate, &pems.pem_cert_chain},
                                  {&key, &pems.pem_private_key}}) {
    if (path->empty()) continue;
    ADRANK_ASSIGN_OR_RETURN(*pem, ReadFile(*path));
    if (pem->empty()) return Invalid("{} is empty", *path);
  }
  if (certificate.empty() != key.empty()) return Invalid("--tls-cert and --tls-key go together");
  const auto credentials =
      ca.empty() ? grpc::InsecureChannelCredentials() : grpc::SslCredentials(pems);

  std::vector<Replica> replicas;
  for (const std::string& server : servers) {
    ADRANK_ASSIGN_OR_RETURN(const Address name, Address::Parse(server));
    std::vector<Address> addresses = {name};
    // localhost is one machine, though it has an address in each family.
    if (every_address && name.host != "localhost") {
      ADRANK_ASSIGN_OR_RETURN(addresses, name.Resolve());
    }
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // A proxy for the web must not see the token.
    arguments.SetMaxReceiveMessageSize(-1);
    const std::string host = name.is_unix() ? "localhost" : name.host;
    if (!ca.empty()) arguments.SetSslTargetNameOverride(server_name.empty() ? host : server_name);
    for (const Address& address : addresses) {
      const std::string target = (address.is_unix() ? "" : "dns:///") + address.ToString();
      replicas.push_back(
          {address.ToString(), grpc::CreateCustomChannel(target, credentials, arguments)});
    }
  }
  return replicas;
}

absl::Status Connection::Prepare(grpc::ClientContext& context) const {
  context.set_deadline(std::chrono::system_clock::now() +
                       std::chrono::milliseconds(static_cast<int64_t>(1000 * timeout_seconds)));
  if (token_file.empty()) return absl::OkStatus();
  ADRANK_ASSIGN_OR_RETURN(const std::string token, ReadAdminToken(token_file));
  context.AddMetadata("authorization", "Bearer " + token);
  return absl::OkStatus();
}

absl::Status FromGrpc(const std::string& address, const grpc::Status& status) {
  if (status.ok()) return absl::OkStatus();
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  return CallFailure(code, fmt::format("{}: {}: {}", address, absl::StatusCodeToString(code),
                                       Printable(status.error_message())));
}

}  // namespace adrank
