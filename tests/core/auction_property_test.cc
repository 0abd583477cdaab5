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
  double EcpiAt(int64_t micros) const {
    const auto amount = static_cast<double>(micros);
    return type == v1::CPM ? amount / 1000 : type == v1::CPA ? amount * p * conversion : amount * p;
  }
  double ecpi() const { return EcpiAt(bid); }
  bool operator==(const Bidder&) const = default;

  uint64_t ad = 0;
  int64_t bid = 0;
  double p = 1;
  double hide_rate = 0;
  uint64_t advertiser = 0;
  v1::BidType type = v1::CPC;
  double conversion = 1;
  int64_t floor = 0;
  bool first_price = false;
  int32_t priority = 0;
  uint64_t group = 0;
};

// The optional arrays of a request.
enum Field { kAdvertisers, kTypes, kFloors, kFirstPrice, kPriorities, kGroups, kFieldCount };

struct Case {
  bool Has(Field field) const { return (fields >> field & 1) != 0; }

  std::vector<Bidder> bidders;
  AuctionSettings settings = {};
  std::string request_id = {};
  unsigned fields = 0;
};

struct Sale {
  // Two entries for one ad may differ in what does not count, such as the probability of a CPM bid.
  auto Key() const { return std::tuple(winner.ad, winner.bid, winner.ecpi(), price); }
  bool operator==(const Sale& other) const { return Key() == other.Key(); }
  double paid() const { return winner.EcpiAt(price); }

  Bidder winner;
  int64_t price;
};

bool HasBand(const Case& c) {
  return c.settings.rule == v1::BOUNDED_LOSS || c.settings.rule == v1::HIDE_PRICED;
}

bool PassesFloors(const Case& c, const Bidder& b, int64_t bid) {
  return bid >= 1 && bid >= b.floor && (b.type != v1::CPC || bid >= c.settings.floor_micros) &&
         b.EcpiAt(bid) >= static_cast<double>(c.settings.floor_cpm_micros) / 1000;
}

double Score(const Case& c, const Bidder& b) {
  if (c.settings.rule == v1::BOUNDED_LOSS) return -b.hide_rate;
  if (c.settings.rule == v1::MAX_REVENUE) return b.ecpi();
  if (c.settings.rule == v1::QUALITY_DISCOUNTED) return b.ecpi() * (1 - b.hide_rate);
  return b.ecpi() - static_cast<double>(c.settings.hide_price_micros) * b.hide_rate;
}

Bidder NaiveWinner(const Case& c, std::vector<Bidder> bidders) {
  const int32_t tier = std::ranges::max(bidders, {}, &Bidder::priority).priority;
  std::erase_if(bidders, [&](const Bidder& b) { return b.priority < tier; });
  const double highest = std::ranges::max(bidders, {}, &Bidder::ecpi).ecpi();
  std::erase_if(bidders, [&](const Bidder& b) {
    return HasBand(c) && b.ecpi() < (1 - c.settings.tau) * highest;
  });
  return std::ranges::max(bidders, {}, [&](const Bidder& b) {
    return std::tuple(Score(c, b), b.ecpi(),
                      StableHash(std::to_string(b.ad), StableHash(c.request_id)),
                      b.EcpiAt(std::min<int64_t>(b.bid, 1)), b.bid, b.advertiser, b.type, b.floor,
                      b.first_price, b.group);
  });
}

// Tries every bid where they are few. Otherwise it halves, which rests on winning being monotone.
int64_t NaivePrice(const Case& c, const Bidder& winner, const std::vector<Bidder>& rivals) {
  const bool opposed = std::ranges::count(rivals, winner.priority, &Bidder::priority) > 0;
  const bool has_floor = winner.floor > 0 || c.settings.floor_cpm_micros > 0 ||
                         (winner.type == v1::CPC && c.settings.floor_micros > 0);
  if (winner.bid == 0 || winner.first_price || (!opposed && !has_floor)) return winner.bid;
  const auto wins = [&](int64_t bid) {
    std::vector<Bidder> all = rivals;
    all.emplace_back(winner).bid = bid;
    return PassesFloors(c, winner, bid) && NaiveWinner(c, all).ad == winner.ad;
  };
  int64_t low = 1;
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
  std::erase_if(left, [&](const Bidder& b) {
    const bool house_ad = c.Has(kPriorities) && b.bid == 0 && b.floor == 0;
    return !house_ad && !PassesFloors(c, b, b.bid);
  });
  std::vector<Sale> sales;
  while (!left.empty() && sales.size() < c.settings.slot_count) {
    const Bidder winner = NaiveWinner(c, left);
    std::erase_if(left, [&](const Bidder& b) {
      return b.ad == winner.ad || (c.Has(kAdvertisers) && b.advertiser == winner.advertiser);
    });
    sales.push_back({winner, NaivePrice(c, winner, left)});
    std::erase_if(left, [&](const Bidder& b) { return b.group != 0 && b.group == winner.group; });
  }
  return sales;
}

v1::RankRequest RequestOf(const Case& c, bool string_ids) {
  v1::RankRequest request;
  for (const Bidder& b : c.bidders) {
    if (string_ids) {
      request.add_ad_ids(std::to_string(b.ad));
    } else {
      request.add_numeric_ad_ids(b.ad);
    }
    request.add_bids_micros(b.bid);
    // What a bid does not need must not matter.
    request.add_click_probabilities(b.type == v1::CPM || b.bid == 0 ? NAN : b.p);
    if (c.Has(kAdvertisers)) request.add_advertiser_ids(b.advertiser);
    if (c.Has(kTypes)) request.add_bid_types(b.type);
    if (c.Has(kTypes)) request.add_conversion_probabilities(b.type == v1::CPA ? b.conversion : NAN);
    if (c.Has(kFloors)) request.add_candidate_floors_micros(b.floor);
    if (c.Has(kFirstPrice)) request.add_first_price(b.first_price);
    if (c.Has(kPriorities)) request.add_priorities(b.priority);
    if (c.Has(kGroups)) request.add_exclusion_groups(b.group);
  }
  return request;
}

std::vector<Sale> RealAuction(Auction& auction, const Case& c, bool string_ids = false) {
  const v1::RankRequest request = RequestOf(c, string_ids);
  auction.Start(CandidatesOf(request), c.settings, c.request_id);
  auction.Run([&](std::span<const uint32_t> positions, HideRate* rates) {
    for (const uint32_t i : positions) rates[i].rate = c.bidders[i].hide_rate;
  });
  std::vector<Sale> sales;
  for (const Auction::Slot& slot : auction.slots()) {
    const Sale& sale = sales.emplace_back(c.bidders[slot.winner], slot.price_micros);
    EXPECT_LE(sale.price, sale.winner.bid);
    EXPECT_TRUE(sale.winner.bid == 0 || PassesFloors(c, sale.winner, sale.price));
    EXPECT_EQ(slot.paid_micros, sale.paid());
    EXPECT_EQ(c.bidders[slot.top].priority, sale.winner.priority);
    EXPECT_TRUE(!HasBand(c) ||
                sale.winner.ecpi() >= (1 - c.settings.tau) * c.bidders[slot.top].ecpi());
  }
  return sales;
}

// Two thirds of the cases have few and round values, so that ties and exact band edges are common.
Case RandomCase(v1::RankRule rule, unsigned fields, std::mt19937_64& random, int size = 0) {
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
  const auto probability = [&] {
    return style == 2 ? unit() * pick({1, 1, 1, 1e-12, 1e-300}) : pick({0.001, 0.01, 0.02, 0.5, 1});
  };
  Case c = {
      {}, {rule, pick({0, 0.05, 0.1, 0.3, 0.5, 0.99})}, std::to_string(random() % 50), fields};
  c.settings.hide_price_micros =
      static_cast<int64_t>(pick({0, 1, 10, 1000}) * static_cast<double>(bid()));
  c.settings.floor_micros = random() % 4 == 0 ? bid() : 0;
  c.settings.floor_cpm_micros = random() % 4 == 0 ? bid() : 0;
  c.settings.slot_count = 1 + random() % (size > 0 ? 30 : 4);
  std::vector<double> rates(std::max(20, size));
  for (double& rate : rates)
    rate = style == 2 ? unit() / 100 : pick({0, 0.001, 0.001, 0.002, 0.5, 1});
  c.bidders.resize(size > 0 ? size : static_cast<int>(pick({0, 1, 1, 2, 3, 5, 9, 21})));
  for (Bidder& b : c.bidders) {
    b = {random() % rates.size(), bid(), probability()};
    b.hide_rate = rates[b.ad];
    if (c.Has(kAdvertisers)) b.advertiser = random() % (6 + size / 8);
    if (c.Has(kTypes)) b.type = static_cast<v1::BidType>(1 + random() % 3);
    if (c.Has(kTypes)) b.conversion = probability();
    if (c.Has(kFloors) && random() % 3 == 0) b.floor = bid();
    if (c.Has(kFirstPrice)) b.first_price = random() % 3 == 0;
    if (c.Has(kPriorities)) b.priority = static_cast<int32_t>(pick({INT32_MIN, 0, 0, 0, 7, 7}));
    if (c.Has(kPriorities) && random() % 8 == 0) b.bid = 0;
    if (c.Has(kGroups)) b.group = random() % (4 + size / 8);
  }
  return c;
}

class AuctionProperties : public testing::TestWithParam<v1::RankRule> {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  // Returns the number of slots that were filled.
  size_t CompareWithTheReference(Case c, std::mt19937_64& random) {
    const std::vector<Sale> expected = NaiveAuction(c);
    EXPECT_TRUE(RealAuction(auction_, c) == expected) << ToJson(RequestOf(c, false));
    std::ranges::shuffle(c.bidders, random);
    EXPECT_TRUE(RealAuction(auction_, c, true) == expected) << ToJson(RequestOf(c, true));
    return expected.size();
  }

  Auction auction_;
};

TEST_P(AuctionProperties, MatchTheReferenceForEveryMixOfFieldsInAnyOrderOnEverySimdTarget) {
  size_t sales = 0;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    std::mt19937_64 random(target);
    for (unsigned round = 0; round < 40 << kFieldCount && !HasFailure(); ++round) {
      sales += CompareWithTheReference(RandomCase(GetParam(), round % (1 << kFieldCount), random),
                                       random);
    }
  }
  EXPECT_GT(sales, 3000);
}

TEST_P(AuctionProperties, MatchTheReferenceWithManyCandidatesAndSlots) {
  std::mt19937_64 random(1);
  size_t sales = 0;
  for (unsigned round = 0; round < 2 << kFieldCount && !HasFailure(); ++round) {
    sales += CompareWithTheReference(
        RandomCase(GetParam(), round % (1 << kFieldCount), random, 150), random);
  }
  EXPECT_GT(sales, 1000);
}

TEST_P(AuctionProperties, ACpcBidAndTheCpmBidOfEqualValueFareAlike) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 2000; ++round) {
    Case by_click = RandomCase(GetParam(), 1 << kTypes | 1 << kAdvertisers, random);
    by_click.settings.floor_micros = 0;
    for (size_t i = 0; i < by_click.bidders.size(); ++i) {
      Bidder& b = by_click.bidders[i];
      b = {i, 1 + b.bid % 1'000'000, 0.125, b.hide_rate, b.advertiser};
    }
    Case mixed = by_click;
    for (Bidder& b : mixed.bidders) {
      if (random() % 2 == 0) b = {b.ad, 125 * b.bid, 1, b.hide_rate, b.advertiser, v1::CPM};
    }
    const std::vector<Sale> before = RealAuction(auction_, by_click);
    const std::vector<Sale> after = RealAuction(auction_, mixed);
    ASSERT_EQ(before.size(), after.size());
    for (size_t i = 0; i < before.size(); ++i) {
      ASSERT_EQ(before[i].winner.ad, after[i].winner.ad);
      // A CPM price has finer steps, and rounds up to the price per click.
      const int64_t step = after[i].winner.type == v1::CPM ? 125 : 1;
      ASSERT_EQ(before[i].price, (after[i].price + step - 1) / step);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(EveryRule, AuctionProperties,
                         testing::Values(v1::BOUNDED_LOSS, v1::MAX_REVENUE, v1::QUALITY_DISCOUNTED,
                                         v1::HIDE_PRICED));

// docs/api.md states this bound and its conditions.
TEST(Auction, TauBoundsWhatTheFirstSlotLosesInPaidRevenue) {
  Auction auction;
  std::mt19937_64 random(3);
  int lower = 0;
  for (unsigned round = 0; round < 40'000; ++round) {
    Case c = RandomCase(round % 3 == 0 ? v1::HIDE_PRICED : v1::BOUNDED_LOSS, random(), random);
    const std::vector<Sale> banded = RealAuction(auction, c);
    c.settings.rule = v1::MAX_REVENUE;
    const std::vector<Sale> greedy = RealAuction(auction, c);
    if (greedy.empty()) continue;
    const Bidder& winner = banded[0].winner;
    const Bidder& top = greedy[0].winner;
    const bool related =
        winner.ad == top.ad || (c.Has(kAdvertisers) && winner.advertiser == top.advertiser);
    if (related && winner != top) continue;
    const double rounding = top.EcpiAt(1) + 1e-15 * greedy[0].paid();
    ASSERT_GE(banded[0].paid(), (1 - c.settings.tau) * greedy[0].paid() - rounding) << round;
    lower += banded[0].paid() < greedy[0].paid() ? 1 : 0;
  }
  EXPECT_GT(lower, 500);
}

TEST(Auction, TiesFallEvenlyOverRequests) {
  Auction auction;
  Case c = {{{1, 10}, {2, 10}, {3, 10}}};
  std::map<uint64_t, int> wins;
  for (int request = 0; request < 3000; ++request) {
    c.request_id = std::to_string(request);
    ++wins[RealAuction(auction, c)[0].winner.ad];
  }
  for (const uint64_t ad : {1, 2, 3}) EXPECT_NEAR(wins[ad], 1000, 100);
}

}  // namespace
}  // namespace adrank
