// Rank, RankBatch and Bill from bytes to bytes, for either transport.
#pragma once

#include "core/service/ad_service.h"
#include "server/transport/handler.h"
#include "server/transport/wire_message.h"

namespace adrank {

// A batch or a Bill never exists as one object. Each of its items is parsed, answered and
// serialized in turn, through messages that are reused, so that they stay in the cache and a call
// takes little more memory than its bytes. No reply is larger than kMaxMessageBytes.
class AdHandler final : public Handler {
 public:
  // `reader` is this handler's index in `cell`. `observer` may be null.
  AdHandler(ServingCell& cell, size_t reader, WorkerStats& stats, AuctionObserver* observer);

  absl::Status Handle(Rpc rpc, std::string_view request, std::string& reply,
                      GiveWay give_way) override;

 private:
  struct Messages {
    ItemList list;
    v1::RankRequest auction;
    v1::RankResponse result;
    v1::RankBatchRequest batch;  // The fields beside the auctions.
    v1::BillRequest bill;        // The fields beside the clicks.
    v1::Click click;
    v1::Charge charge;
  };

  absl::Status Rank(const Serving& serving, std::string_view request, std::string& reply,
                    GiveWay give_way);
  absl::Status RankBatch(const Serving& serving, std::string_view request, std::string& reply,
                         GiveWay give_way);
  absl::Status Bill(const Serving& serving, std::string_view request, std::string& reply,
                    GiveWay give_way);
  absl::Status Split(std::string_view request, std::string_view items_name, size_t most_items,
                     GiveWay give_way);
  template <typename Item, typename Result, typename Answer>
  absl::Status AnswerItems(Rpc rpc, Item& item, Result& result, std::string& reply,
                           GiveWay give_way, Answer answer);

  ServingCell& cell_;
  const size_t reader_;
  WorkerStats& stats_;
  AdService service_;
  const GiveWay* give_way_ = nullptr;  // That of the call in hand.
  std::unique_ptr<Messages> messages_ = std::make_unique<Messages>();
  size_t bytes_through_messages_ = 0;
};

}  // namespace adrank
