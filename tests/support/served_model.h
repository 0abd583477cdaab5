// A model and the handlers that answer from it, for the tests and fuzzers of the transport.
#pragma once

#include <optional>

#include "core/base/file.h"
#include "server/reload/load_model.h"
#include "server/transport/ad_handler.h"

namespace adrank {

class ServedModel {
 public:
  explicit ServedModel(size_t workers = 1) : cell_(Load(), kHandlersPerWorker * workers + 1) {
    for (size_t i = 0; i < workers; ++i) stats_.emplace_back(1, app_names_.capacity());
  }

  HandlerFactory handlers() {
    return [this](size_t index) {
      return std::make_unique<AdHandler>(cell_, index, stats_[index / kHandlersPerWorker], nullptr);
    };
  }

  void Reload() { cell_.Publish(Load()); }

  // The reference for AdHandler: Protobuf parses the whole request, and AdService answers it.
  // Returns nothing if either refuses.
  std::optional<std::string> AnswerWhole(Rpc rpc, const std::string& request) {
    return rpc == kRank   ? AnswerWhole(&AdService::Rank, request)
           : rpc == kBill ? AnswerWhole(&AdService::Bill, request)
                          : AnswerWhole(&AdService::RankBatch, request);
  }

 private:
  std::unique_ptr<Serving> Load() {
    FileContents file;
    file.texts = {*ReadFile(ADRANK_SOURCE_DIR "/tests/data/model-v1.bin")};
    auto serving = std::make_unique<Serving>();
    serving->model = *LoadModel(file, TokenCodec(), app_names_, {});
    serving->snapshot.model = serving->model->index;
    return serving;
  }

  template <typename Request, typename Response>
  std::optional<std::string> AnswerWhole(absl::Status (AdService::*answer)(const Serving&,
                                                                           const Request&,
                                                                           Response&),
                                         const std::string& bytes) {
    Request request;
    Response response;
    const ServingCell::Pin serving = cell_.Read(kHandlersPerWorker * stats_.size());
    if (!request.ParseFromString(bytes) ||
        !(AdService(stats_.front(), nullptr).*answer)(*serving, request, response).ok()) {
      return std::nullopt;
    }
    return response.SerializeAsString();
  }

  SeriesNames app_names_{"", 10};
  ServingCell cell_;
  std::deque<WorkerStats> stats_;
};

}  // namespace adrank
