#include "server/transport/ad_handler.h"

#include <absl/cleanup/cleanup.h>

#include "core/base/text.h"
#include "core/model/limits.h"

namespace adrank {
namespace {

// A click takes about as long as looking at the clock does five times.
constexpr size_t kClicksPerTurn = 32;
// With an item this large, each of parsing, answering, serializing and clearing can take a turn.
constexpr size_t kLargeItemBytes = 128 << 10;

absl::Status TooManyEntries() {
  return Invalid(
      "the request has far more entries than it may: at most {} in one auction, and {} in one new "
      "ad",
      WithCommas(kMaxEntries), WithCommas(kMaxNestedEntries));
}

absl::Status NoRoomInReply() {
  return absl::ResourceExhaustedError("the reply would pass 4 MiB; send this in a smaller call");
}
// That error as an item takes less than this.
constexpr size_t kNoRoomBytes = 72;

// Replaces the content of `message`, or returns false if `bytes` has too many entries.
template <typename Message>
absl::StatusOr<bool> ParseIfWithinLimits(std::string_view bytes, Message& message,
                                         GiveWay give_way) {
  Remainder rest = {{}, bytes};
  if constexpr (std::is_same_v<Message, v1::RankRequest>) {
    google::protobuf::RepeatedPtrField<std::string> ids;
    ids.Swap(message.mutable_ad_ids());
    message.Clear();
    rest = ReadPlainStrings(bytes, Message::kAdIdsFieldNumber, kMaxCandidates, ids);
    ids.Swap(message.mutable_ad_ids());
  } else {
    message.Clear();
  }
  static const google::protobuf::Descriptor& type = *Message::descriptor();
  for (const std::string_view fields : {rest.before, rest.after}) {
    if (fields.empty()) continue;
    ADRANK_ASSIGN_OR_RETURN(const bool fits, IsWithinEntryLimits(fields, type, give_way));
    if (!fits) return false;
    ADRANK_RETURN_IF_ERROR(MergeInPieces(fields, message, give_way));
  }
  return true;
}

template <typename Message>
absl::Status Parse(std::string_view bytes, Message& message, GiveWay give_way) {
  ADRANK_ASSIGN_OR_RETURN(const bool fits, ParseIfWithinLimits(bytes, message, give_way));
  return fits ? absl::OkStatus() : TooManyEntries();
}

}  // namespace

AdHandler::AdHandler(ServingCell& cell, size_t reader, WorkerStats& stats,
                     AuctionObserver* observer)
    : cell_(cell), reader_(reader), stats_(stats), service_(stats, observer) {
  // An auction that has begun is finished. If nobody waits for it, a later turn will say so again.
  service_.set_pause([this] { (*give_way_)().IgnoreError(); });
}

absl::Status AdHandler::Handle(Rpc rpc, std::string_view request, std::string& reply,
                               GiveWay give_way) {
  give_way_ = &give_way;
  const auto answer = rpc == kRank   ? &AdHandler::Rank
                      : rpc == kBill ? &AdHandler::Bill
                                     : &AdHandler::RankBatch;
  absl::Status status = (this->*answer)(*cell_.Read(reader_), request, reply, give_way);
  // A message keeps the largest allocation of each of its fields. Starting afresh now and then
  // bounds what callers can make them keep, and costs an allocation in a thousand usual calls.
  bytes_through_messages_ += request.size();
  if (bytes_through_messages_ > kMaxMessageBytes / 2) {
    bytes_through_messages_ = 0;
    messages_ = std::make_unique<Messages>();
  }
  return status;
}

absl::Status AdHandler::Rank(const Serving& serving, std::string_view request, std::string& reply,
                             GiveWay give_way) {
  v1::RankRequest& auction = messages_->auction;
  v1::RankResponse& result = messages_->result;
  const absl::Cleanup release = [&] {
    if (request.size() > kLargeItemBytes) ReleaseInPieces(auction, give_way);
  };
  ADRANK_RETURN_IF_ERROR(Parse(request, auction, give_way));
  result.Clear();
  ADRANK_RETURN_IF_ERROR(service_.Rank(serving, auction, result));
  const size_t start = reply.size();
  AppendMessage(result, reply);
  return reply.size() - start <= kMaxMessageBytes ? absl::OkStatus() : NoRoomInReply();
}

absl::Status AdHandler::RankBatch(const Serving& serving, std::string_view request,
                                  std::string& reply, GiveWay give_way) {
  Messages& messages = *messages_;
  ADRANK_RETURN_IF_ERROR(Split(request, "requests", kMaxBatchRequests, give_way));
  ADRANK_RETURN_IF_ERROR(Parse(messages.list.other_fields, messages.batch, give_way));
  return AnswerItems(kRankBatch, messages.auction, messages.result, reply, give_way,
                     [&] { service_.RankItem(serving, messages.auction, messages.result); });
}

absl::Status AdHandler::Bill(const Serving& serving, std::string_view request, std::string& reply,
                             GiveWay give_way) {
  Messages& messages = *messages_;
  v1::BillRequest& bill = messages.bill;
  ADRANK_RETURN_IF_ERROR(Split(request, "clicks", kMaxClicks, give_way));
  ADRANK_RETURN_IF_ERROR(Parse(messages.list.other_fields, bill, give_way));
  // Whether an unknown policy fails the call depends on its clicks, and none may be counted before
  // that is settled.
  if (!serving.snapshot.policies->Resolve("", bill.policy()).ok()) {
    v1::Click& click = *bill.add_clicks();
    for (const std::string_view bytes : messages.list.items) {
      ADRANK_RETURN_IF_ERROR(Parse(bytes, click, give_way));
      ADRANK_RETURN_IF_ERROR(Biller::Check(serving.snapshot, bill));
      ADRANK_RETURN_IF_ERROR(give_way());
    }
  }
  return AnswerItems(kBill, messages.click, messages.charge, reply, give_way, [&] {
    service_.BillItem(serving, bill.policy(), messages.click, messages.charge);
  });
}

absl::Status AdHandler::Split(std::string_view request, std::string_view items_name,
                              size_t most_items, GiveWay give_way) {
  ItemList& list = messages_->list;
  ADRANK_RETURN_IF_ERROR(list.Split(request, most_items, give_way));
  if (list.count > most_items) {
    return Invalid("{} has {} entries; the limit is {}", items_name, list.count, most_items);
  }
  return absl::OkStatus();
}

// `answer()` fills `result` from `item`. An item with too many entries fails alone, and so does
// each from the first whose result would leave no room for the errors of the rest.
template <typename Item, typename Result, typename Answer>
absl::Status AdHandler::AnswerItems(Rpc rpc, Item& item, Result& result, std::string& reply,
                                    GiveWay give_way, Answer answer) {
  const auto fail_item = [&](const absl::Status& status) {
    result.Clear();
    SetError(status, *result.mutable_error());
    stats_.rpcs[rpc].item_errors.Add();
  };
  const size_t limit = reply.size() + kMaxMessageBytes;
  size_t left = messages_->list.items.size();
  for (const std::string_view bytes : messages_->list.items) {
    const bool is_large = bytes.size() > kLargeItemBytes;
    const absl::Cleanup release = [&] {
      if (is_large) ReleaseInPieces(item, give_way);
    };
    if (rpc != kBill || left % kClicksPerTurn == 0) ADRANK_RETURN_IF_ERROR(give_way());
    ADRANK_ASSIGN_OR_RETURN(const bool fits, ParseIfWithinLimits(bytes, item, give_way));
    if (fits) {
      result.Clear();
      if (is_large) ADRANK_RETURN_IF_ERROR(give_way());
      answer();
      if (is_large) ADRANK_RETURN_IF_ERROR(give_way());
    } else {
      fail_item(TooManyEntries());
    }
    const size_t start = reply.size();
    AppendItem(result, reply);
    if (reply.size() + (left - 1) * kNoRoomBytes > limit) {
      reply.resize(start);
      break;
    }
    --left;
  }
  for (; left > 0; --left) {
    if (left % kClicksPerTurn == 0) ADRANK_RETURN_IF_ERROR(give_way());
    fail_item(NoRoomInReply());
    AppendItem(result, reply);
  }
  return absl::OkStatus();
}

}  // namespace adrank
