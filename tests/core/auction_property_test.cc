// Random auctions against a reference that follows the definitions and nothing else.
#include <hwy/highway.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "core/base/hash.h"
#include "core/model/limits.h"
#include "core/rank/auction.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

struct Bidder {
  double ecpi() const { return static_cast<double>(bid) * p; }
  auto operator<=>(const Bidder&) const = default;

  uint64_t ad;
  uint64_t advertiser;
  int64_t bid;
  double p;
  double hide_rate;
};

struct Case {
  std::vector<Bidder> bidders;
  AuctionSettings settings;
  std::string request_id;
  bool with_advertisers;
};

struct Sale {
  auto operator<=>(const Sale&) const = default;

  Bidder winner;
  int64_t price;
};

bool HasBand(const Case& c) {
  return c.settings.rule == v1::BOUNDED_LOSS || c.settings.rule == v1::HIDE_PRICED;
}

Bidder NaiveWinner(const Case& c, std::vector<Bidder> bidders) {
  const double highest = std::ranges::max(bidders, {}, &Bidder::ecpi).ecpi();
  if (HasBand(c))
    std::erase_if(bidders,
                  [&](const Bidder& b) { return b.ecpi() < (1 - c.settings.tau) * highest; });
  return std::ranges::max(bidders, {}, [&](const Bidder& b) {
    const std::map<v1::RankRule, double> scores = {
        {v1::BOUNDED_LOSS, -b.hide_rate},
        {v1::MAX_REVENUE, b.ecpi()},
        {v1::QUALITY_DISCOUNTED, b.ecpi() * (1 - b.hide_rate)},
        {v1::HIDE_PRICED,
         b.ecpi() - static_cast<double>(c.settings.hide_price_micros) * b.hide_rate}};
    return std::tuple(scores.at(c.settings.rule), b.ecpi(),
                      StableHash(std::to_string(b.ad), StableHash(c.request_id)), b.p, b.bid,
                      c.with_advertisers ? b.advertiser : 0);
  });
}

// Tries every bid where they are few. Otherwise it halves, which rests on winning being monotone.
int64_t NaivePrice(const Case& c, const Bidder& winner, const std::vector<Bidder>& rivals) {
  if (rivals.empty() && c.settings.floor_micros == 0) return winner.bid;
  const auto wins = [&](int64_t bid) {
    std::vector<Bidder> all = rivals;
    all.emplace_back(winner).bid = bid;
    return NaiveWinner(c, all).ad == winner.ad;
  };
  int64_t low = std::max<int64_t>(1, c.settings.floor_micros);
  for (int64_t high = winner.bid; low < high;) {
    const int64_t tried = winner.bid <= 40 ? low : std::midpoint(low, high);
    if (wins(tried)) {
      high = tried;
    } else {
      low = tried + 1;
    }
  }
  return low;
}

std::vector<Sale> NaiveAuction(const Case& c) {
  std::vector<Bidder> left = c.bidders;
  std::erase_if(left, [&](const Bidder& b) { return b.bid < c.settings.floor_micros; });
  std::vector<Sale> sales;
  while (!left.empty() && sales.size() < c.settings.slot_count) {
    const Bidder winner = NaiveWinner(c, left);
    std::erase_if(left, [&](const Bidder& b) {
      return b.ad == winner.ad || (c.with_advertisers && b.advertiser == winner.advertiser);
    });
    sales.push_back({winner, NaivePrice(c, winner, left)});
  }
  return sales;
}

std::vector<Sale> RealAuction(Auction& auction, const Case& c, bool string_ids) {
  std::vector<uint64_t> ads;
  std::vector<uint64_t> advertisers;
  std::vector<int64_t> bids;
  std::vector<double> probabilities;
  std::vector<std::string> names;
  for (const Bidder& b : c.bidders) {
    ads.push_back(b.ad);
    names.push_back(std::to_string(b.ad));
    if (c.with_advertisers) advertisers.push_back(b.advertiser);
    bids.push_back(b.bid);
    probabilities.push_back(b.p);
  }
  std::vector<const std::string*> pointers(string_ids ? names.size() : 0);
  for (size_t i = 0; i < pointers.size(); ++i) pointers[i] = &names[i];
  if (string_ids) ads.clear();
  auction.Start({pointers, ads, bids, probabilities, advertisers}, c.settings, c.request_id);
  auction.Run([&](std::span<const uint32_t> positions, HideRate* rates) {
    for (const uint32_t i : positions) rates[i].rate = c.bidders[i].hide_rate;
  });
  std::vector<Sale> sales;
  for (const Auction::Slot& slot : auction.slots()) {
    const Bidder& winner = c.bidders[slot.winner];
    sales.push_back({winner, slot.price_micros});
    EXPECT_LE(slot.price_micros, winner.bid);
    EXPECT_GE(slot.price_micros, std::max<int64_t>(1, c.settings.floor_micros));
    EXPECT_TRUE(!HasBand(c) || winner.ecpi() >= (1 - c.settings.tau) * slot.max_ecpi_micros);
  }
  return sales;
}

// A third of the cases have few and round values, so that ties and exact band edges are common.
Case RandomCase(v1::RankRule rule, std::mt19937_64& random) {
  const auto pick = [&](std::initializer_list<double> values) {
    return values.begin()[random() % values.size()];
  };
  const auto unit = [&] { return std::uniform_real_distribution(1e-9, 1.0)(random); };
  const int style = static_cast<int>(random() % 3);
  const auto bid = [&] {
    return static_cast<int64_t>(style == 0   ? pick({1, 9, 10, 18, 19, 20, 40})
                                : style == 1 ? 1e5 * pick({5, 7, 9, 9.5, 10})
                                             : std::ceil(kMaxMoneyMicros * unit()));
  };
  Case c = {{},
            {rule, pick({0, 0.05, 0.1, 0.3, 0.5, 0.99})},
            std::to_string(random() % 50),
            random() % 2 == 0};
  c.settings.hide_price_micros =
      static_cast<int64_t>(pick({0, 1, 10, 1000}) * static_cast<double>(bid()));
  c.settings.floor_micros = random() % 3 == 0 ? bid() : 0;
  c.settings.slot_count = 1 + random() % 4;
  std::vector<double> rates(20);
  for (double& rate : rates)
    rate = style == 2 ? unit() / 100 : pick({0, 0.001, 0.001, 0.002, 0.5, 1});
  for (auto count = static_cast<int>(pick({0, 1, 1, 2, 3, 5, 9, 21})); count > 0; --count) {
    const uint64_t ad = random() % rates.size();
    c.bidders.push_back(
        {ad, c.with_advertisers ? random() % 6 : 0, bid(),
         style == 2 ? unit() * pick({1, 1, 1e-12, 1e-300}) : pick({0.01, 0.02, 0.5, 1}),
         rates[ad]});
  }
  return c;
}

class AuctionProperties : public testing::TestWithParam<v1::RankRule> {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(AuctionProperties, MatchTheReferenceInAnyOrderWithEitherKindOfIdOnEverySimdTarget) {
  Auction auction;
  size_t sales = 0;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    std::mt19937_64 random(target);
    for (int round = 0; round < 1500; ++round) {
      Case c = RandomCase(GetParam(), random);
      const std::vector<Sale> expected = NaiveAuction(c);
      ASSERT_TRUE(RealAuction(auction, c, false) == expected)
          << hwy::TargetName(target) << " round " << round;
      std::ranges::shuffle(c.bidders, random);
      ASSERT_TRUE(RealAuction(auction, c, true) == expected)
          << hwy::TargetName(target) << " shuffled, round " << round;
      sales += expected.size();
    }
  }
  EXPECT_GT(sales, 2000);
}

INSTANTIATE_TEST_SUITE_P(EveryRule, AuctionProperties,
                         testing::Values(v1::BOUNDED_LOSS, v1::MAX_REVENUE, v1::QUALITY_DISCOUNTED,
                                         v1::HIDE_PRICED));

TEST(Auction, TiesFallEvenlyOverRequests) {
  Auction auction;
  Case c = {{{1, 0, 10, 0.5, 0}, {2, 0, 10, 0.5, 0}, {3, 0, 10, 0.5, 0}}, {}, "", false};
  std::map<uint64_t, int> wins;
  for (int request = 0; request < 3000; ++request) {
    c.request_id = std::to_string(request);
    ++wins[RealAuction(auction, c, false)[0].winner.ad];
  }
  for (const uint64_t ad : {1, 2, 3}) EXPECT_NEAR(wins[ad], 1000, 100);
}

}  // namespace
}  // namespace adrank
