#include "server/admin_service.h"

#include <grpcpp/resource_quota.h>
#include <openssl/crypto.h>
#include <spdlog/spdlog.h>

#include <ranges>

#include "server/endpoint/admin_token.h"
#include "server/transport/library_server.h"

namespace adrank {
namespace {

grpc::Status Unauthenticated() {
  return {grpc::StatusCode::UNAUTHENTICATED, "the admin token is missing or wrong"};
}

constexpr size_t kMaxListedApps = 100;

// A reload that cannot finish answers this long before its deadline, to say which file it waits
// for.
constexpr std::chrono::milliseconds kTimeToAnswer(200);

template <typename Response>
grpc::Status Reply(absl::StatusOr<Response> result, Response& response) {
  if (!result.ok()) {
    return {absl::IsDeadlineExceeded(result.status()) ? grpc::StatusCode::DEADLINE_EXCEEDED
                                                      : grpc::StatusCode::FAILED_PRECONDITION,
            MessageOf(result.status())};
  }
  response = *std::move(result);
  return grpc::Status::OK;
}

}  // namespace

AdminService::AdminService(Refresher& refresher, std::string token_file, int worker_count)
    : refresher_(refresher), token_file_(std::move(token_file)), worker_count_(worker_count) {}

AdminService::~AdminService() {
  if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now());
}

absl::StatusOr<int> AdminService::Start(const std::string& address,
                                        std::shared_ptr<grpc::ServerCredentials> credentials) {
  if (!token_file_.empty()) ADRANK_RETURN_IF_ERROR(ReadAdminToken(token_file_).status());
  grpc::ServerBuilder builder;
  builder.RegisterService(this);
  // Without these, each call would get a thread and 4 MiB before its token is looked at.
  constexpr int kMostThreads = 32;
  constexpr int kLargestRequestBytes = 64 << 10;
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMostThreads));
  builder.SetMaxReceiveMessageSize(kLargestRequestBytes);
  return Listen(builder, address, std::move(credentials), server_);
}

bool AdminService::Authorized(const grpc::ServerContext& context) const {
  if (token_file_.empty()) return true;
  const absl::StatusOr<std::string> token = ReadAdminToken(token_file_);
  if (!token.ok()) {
    spdlog::error("refusing admin calls: {}", MessageOf(token.status()));
    return false;
  }
  const std::string expected = "Bearer " + *token;
  const auto given = context.client_metadata().find("authorization");
  if (given != context.client_metadata().end() && given->second.size() == expected.size() &&
      CRYPTO_memcmp(given->second.data(), expected.data(), expected.size()) == 0) {
    return true;
  }
  spdlog::warn("refused an admin call from {}", context.peer());
  return false;
}

grpc::Status AdminService::ReloadModel(grpc::ServerContext* context,
                                       const v1::ReloadModelRequest* request,
                                       v1::ReloadModelResponse* response) {
  if (!Authorized(*context)) return Unauthenticated();
  const auto expired = [&] {
    return context->IsCancelled() ||
           std::chrono::system_clock::now() + kTimeToAnswer > context->deadline();
  };
  return Reply(refresher_.Reload(*request, expired), *response);
}

grpc::Status AdminService::RollbackModel(grpc::ServerContext* context,
                                         const v1::RollbackModelRequest* request,
                                         v1::RollbackModelResponse* response) {
  if (!Authorized(*context)) return Unauthenticated();
  const auto expired = [&] {
    const auto now = std::chrono::system_clock::now();
    const auto now_ms = std::chrono::floor<std::chrono::milliseconds>(now.time_since_epoch());
    return context->IsCancelled() || now > context->deadline() ||
           (request->expire_time_ms() != 0 && now_ms.count() > request->expire_time_ms());
  };
  return Reply(refresher_.Rollback(request->model_version(), expired), *response);
}

grpc::Status AdminService::GetStatus(grpc::ServerContext* context, const v1::GetStatusRequest*,
                                     v1::GetStatusResponse* response) {
  if (!Authorized(*context)) return Unauthenticated();
  const Refresher::State state = refresher_.state();
  response->set_model_version(state.model->index->version);
  response->set_policy_version(state.policies->version());
  if (state.previous_model)
    response->set_previous_model_version(state.previous_model->index->version);
  if (state.trial_model) response->set_trial_model_version(state.trial_model->index->version);
  response->set_rolled_back(state.rolled_back);
  for (const SourceStatus& source : refresher_.SourceStatuses()) {
    if (response->reload_error().empty()) response->set_reload_error(source.error);
  }
  response->set_from_archive(state.from_archive);
  for (const std::string& name : refresher_.StalledSources()) response->add_stalled_files(name);
  for (const std::string& app_id : state.unknown_policy_apps | std::views::take(kMaxListedApps)) {
    response->add_unknown_policy_apps(app_id);
  }
  response->set_app_count(state.model->index->apps.size());
  response->set_ad_count(state.model->index->hide_rates.size());
  response->set_newest_data_date(state.model->newest_data_date);
  response->set_worker_count(worker_count_);
  response->set_server_version(ADRANK_VERSION);
  return grpc::Status::OK;
}

}  // namespace adrank
