#include "server/transport/ad_handler.h"

#include <gtest/gtest.h>

#include <random>

#include "bench/workload.h"
#include "core/model/limits.h"
#include "server/transport/library_server.h"
#include "tests/support/served_model.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

// Sizes on both sides of the one from which a message is parsed in pieces.
std::string SomeRequest(Rpc rpc, std::mt19937_64& random) {
  const int size = std::array{0, 3, 100, 4000}[random() % 4];
  const Workload workload = {
      .ads = 50, .apps = 3, .size = size, .new_ads = size / 4, .string_ids = random() % 2 == 0};
  if (rpc == kRank) {
    v1::RankRequest auction = workload.Rank(random);
    // Ids of every length, and some that are not ASCII.
    for (std::string& id : *auction.mutable_ad_ids()) {
      id.resize(random() % (random() % 50 == 0 ? 200 : 20), static_cast<char>('a' + random() % 26));
      if (random() % 200 == 0) id.insert(random() % (id.size() + 1), "é");
    }
    return auction.SerializeAsString();
  }
  if (rpc == kBill) {
    v1::BillRequest bill = workload.Bill(random);
    if (random() % 2 == 0) bill.set_policy("unknown");
    if (size > 0 && random() % 2 == 0) bill.mutable_clicks(size - 1)->clear_billing_token();
    return bill.SerializeAsString();
  }
  v1::RankBatchRequest batch;
  for (int i = 0; i < 2; ++i) *batch.add_requests() = workload.Rank(random);
  return batch.SerializeAsString();
}

void Damage(std::string& bytes, std::mt19937_64& random) {
  using namespace std::string_view_literals;
  // Unknown fields of each wire type, groups whole and not, and tags and lengths that are too long.
  constexpr std::array kOddFields = {"\xf8\7\1"sv,
                                     "\xf9\7........"sv,
                                     "\xfd\7...."sv,
                                     "\xfb\7\x08\1\xfc\7"sv,
                                     "\xfb\7"sv,
                                     "\xfc\7"sv,
                                     "\x08\1"sv,
                                     "\0\0"sv,
                                     "\x8a\x80\0\x80\0"sv,
                                     "\x8a\x80\x80\x80\x80\0\0"sv,
                                     "\x0a\x80\x80\x80\x80\x80\0"sv};
  const size_t at = random() % (bytes.size() + 1);
  switch (random() % 5) {
    case 0:
      return bytes.resize(at);
    case 1:
      bytes.replace(at, 1, 1, static_cast<char>(random()));
      return;
    case 2:
    case 3:
      bytes.insert(random() % 2 == 0 ? 0 : bytes.size(), kOddFields[random() % kOddFields.size()]);
      return;
    default:
      return;
  }
}

TEST(AdHandler, AnswersAsIfItHadParsedTheWholeRequest) {
  InitGrpc();
  ServedModel model;
  const std::unique_ptr<Handler> handler = model.handlers()(0);
  std::mt19937_64 random(1);
  int answered = 0;
  constexpr int kRequests = 600;
  for (int i = 0; i < kRequests; ++i) {
    const auto rpc = static_cast<Rpc>(i % kRpcCount);
    std::string request = SomeRequest(rpc, random);
    Damage(request, random);
    std::string reply;
    const bool ok = handler->Handle(rpc, request, reply, kNeverGiveWay).ok();
    ASSERT_TRUE((ok ? std::optional(reply) : std::nullopt) == model.AnswerWhole(rpc, request)) << i;
    answered += ok ? 1 : 0;
  }
  EXPECT_GT(answered, kRequests / 4);
  EXPECT_LT(answered, 3 * kRequests / 4);
}

TEST(ReadPlainStrings, AndMergingTheRemainderGivesWhatProtobufParses) {
  std::mt19937_64 random(2);
  google::protobuf::RepeatedPtrField<std::string> reused;
  for (int i = 0; i < 300; ++i) {
    const std::string bytes = SomeRequest(kRank, random) + SomeRequest(kRank, random);
    const Remainder rest = ReadPlainStrings(bytes, v1::RankRequest::kAdIdsFieldNumber, 90, reused);
    v1::RankRequest ours;
    *ours.mutable_ad_ids() = reused;
    ASSERT_EQ(Outcome(MergeInPieces(rest.before, ours, kNeverGiveWay)), "OK");
    ASSERT_EQ(Outcome(MergeInPieces(rest.after, ours, kNeverGiveWay)), "OK");
    v1::RankRequest theirs;
    ASSERT_TRUE(theirs.ParseFromString(bytes));
    ASSERT_TRUE(std::ranges::equal(ours.ad_ids(), theirs.ad_ids()));
    ASSERT_EQ(ours.ByteSizeLong(), theirs.ByteSizeLong());
  }
}

TEST(AdHandler, GivesWayThroughoutALargeCallAndStopsWhenToldTo) {
  ServedModel model;
  const std::unique_ptr<Handler> handler = model.handlers()(0);
  std::mt19937_64 random(1);
  const Workload workload = {.size = 10'000, .new_ads = 10'000};
  v1::RankBatchRequest batch;
  for (int i = 0; i < 500; ++i) *batch.add_requests() = Workload().Rank(random);
  for (const auto& [rpc, request] : {std::pair(kRank, workload.Rank(random).SerializeAsString()),
                                     {kBill, workload.Bill(random).SerializeAsString()},
                                     {kRankBatch, batch.SerializeAsString()}}) {
    std::string reply;
    size_t turns = 0;
    const auto count = [&] { return ++turns, absl::OkStatus(); };
    EXPECT_EQ(Outcome(handler->Handle(rpc, request, reply, count)), "OK");
    EXPECT_GT(turns, request.size() / (16 << 10));
    const auto cancel = [] { return absl::CancelledError("gone"); };
    EXPECT_EQ(Outcome(handler->Handle(rpc, request, reply, cancel)), "gone");
  }
}

TEST(AdHandler, GivesWayInsideOneLargeAuction) {
  ServedModel model;
  std::mt19937_64 random(1);
  const auto count_turns = [&](bool explain) {
    v1::RankRequest auction = Workload{.size = 10'000}.Rank(random);
    auction.set_explain(explain);
    std::string reply;
    int turns = 0;
    const auto count = [&] { return ++turns, absl::OkStatus(); };
    EXPECT_TRUE(model.handlers()(0)->Handle(kRank, auction.SerializeAsString(), reply, count).ok());
    return turns;
  };
  EXPECT_GT(count_turns(true), count_turns(false) + 50);
}

TEST(AdHandler, NeverRepliesWithMoreThanAClientTakes) {
  ServedModel model;
  const std::unique_ptr<Handler> handler = model.handlers()(0);
  // The first charge takes nearly all the room, so that the errors of the rest only just fit.
  for (size_t id_bytes = 3'470'000; id_bytes < 3'480'000; id_bytes += 1000) {
    v1::BillRequest bill;
    for (int i = 0; i < kMaxClicks; ++i) bill.add_clicks();
    bill.mutable_clicks(0)->mutable_click_id()->assign(id_bytes, 'x');
    bill.mutable_clicks(1)->mutable_click_id()->assign(100'000, 'x');
    std::string reply;
    ASSERT_EQ(Outcome(handler->Handle(kBill, bill.SerializeAsString(), reply, kNeverGiveWay)),
              "OK");
    EXPECT_LE(reply.size(), kMaxMessageBytes);
    v1::BillResponse response;
    ASSERT_TRUE(response.ParseFromString(reply));
    EXPECT_EQ(response.charges_size(), kMaxClicks);
  }
}

}  // namespace
}  // namespace adrank
