#include "models/replay/auction_log.h"

#include <tbb/parallel_sort.h>

#include <algorithm>
#include <numeric>

#include "core/base/text.h"
#include "core/model/feature_json.h"
#include "core/model/limits.h"
#include "core/rank/ecpi_scan.h"
#include "models/hide/features.h"
#include "models/replay/auction_columns.h"

namespace adrank {
namespace {

// Numbers keys from 0, in the order in which they come.
class Numbering {
 public:
  uint32_t Of(std::string_view key) {
    return numbers_.try_emplace(key, numbers_.size()).first->second;
  }

  std::vector<std::string_view> Keys() const {
    std::vector<std::string_view> keys(numbers_.size());
    for (const auto& [key, number] : numbers_) keys[number] = key;
    return keys;
  }

 private:
  StringMap<uint32_t> numbers_;
};

struct Candidate {
  uint32_t auction;
  uint32_t ad;
  uint32_t demand;  // In Rows::demands.
  int64_t bid_micros;
  double click_probability;
  uint64_t advertiser;
  int64_t floor_micros;
};

// The rows of a chunk, or of the whole log.
struct Rows {
  Numbering ads;  // A key is the ad's id and its features; see AppendLevel.
  std::vector<Demand> demands = {Demand()};  // The first is that of a plain CPC bid.
  std::vector<Candidate> candidates;
};

// What the sinks share.
struct Job {
  const AuctionColumns columns;
  Numbering auctions = {};
  std::vector<std::string> shared = {};  // By auction: what AuctionColumns::ReadAuction gives.
  Rows rows = {};
};

class AuctionSink final : public RowSink {
 public:
  explicit AuctionSink(Job& job) : job_(job) {}

  void Add(Row& row) override {
    const std::string_view auction_id = job_.columns.ReadAuctionId(row);
    job_.columns.ReadAuction(row, key_);
    const CandidateRow read = job_.columns.ReadCandidate(row);
    if (!row.ok()) return;
    if (runs_.empty() || runs_.back().auction_id != auction_id || runs_.back().shared != key_)
      runs_.push_back({std::string(auction_id), key_, row.Where()});
    const bool plain = read.demand == Demand();
    if (!plain) rows_.demands.push_back(read.demand);
    key_.clear();
    AppendLevel(read.ad_id, key_);
    key_ += read.ad_features;
    rows_.candidates.push_back({static_cast<uint32_t>(runs_.size() - 1), rows_.ads.Of(key_),
                                plain ? 0 : static_cast<uint32_t>(rows_.demands.size() - 1),
                                read.bid_micros, read.click_probability, read.advertiser,
                                read.floor_micros});
  }

  absl::Status Commit() override {
    std::vector<uint32_t> auctions;
    for (Run& run : runs_) {
      const uint32_t number = auctions.emplace_back(job_.auctions.Of(run.auction_id));
      if (number == job_.shared.size()) {
        job_.shared.push_back(std::move(run.shared));
      } else {
        ADRANK_RETURN_IF_ERROR(Merge(run, job_.shared[number]));
      }
    }
    std::vector<uint32_t> ads;
    for (const std::string_view key : rows_.ads.Keys()) ads.push_back(job_.rows.ads.Of(key));
    for (Candidate candidate : rows_.candidates) {
      candidate.auction = auctions[candidate.auction];
      candidate.ad = ads[candidate.ad];
      if (candidate.demand != 0) {
        job_.rows.demands.push_back(rows_.demands[candidate.demand]);
        candidate.demand = job_.rows.demands.size() - 1;
      }
      job_.rows.candidates.push_back(candidate);
    }
    return absl::OkStatus();
  }

 private:
  // Rows that follow each other and say the same of their auction.
  struct Run {
    std::string auction_id;
    std::string shared;
    std::string where;
  };

  // Any row may give a value of the whole auction, but no two may give different ones.
  absl::Status Merge(const Run& run, std::string& shared) const {
    const std::vector<std::string_view> before = SplitLevels(shared);
    const std::vector<std::string_view> now = SplitLevels(run.shared);
    const auto is_stated = [](std::string_view value) {
      return !value.empty() && value != kUnknownLevel;
    };
    std::string merged;
    for (size_t i = 0; i < now.size(); ++i) {
      if (is_stated(before[i]) && is_stated(now[i]) && before[i] != now[i]) {
        return Invalid(
            "{}: column {}: auction {} has {} here but {} in another row; auction ids must be "
            "unique "
            "in the whole log",
            run.where, Printable(job_.columns.NameOfShared(i)), Quoted(run.auction_id),
            Quoted(now[i]), Quoted(before[i]));
      }
      AppendLevel(is_stated(before[i]) || now[i].empty() ? before[i] : now[i], merged);
    }
    shared = std::move(merged);
    return absl::OkStatus();
  }

  Job& job_;
  std::vector<Run> runs_;
  Rows rows_;
  std::string key_;
};

AuctionLog::Entry EntryOf(std::string_view id, std::string_view shared) {
  const std::vector<std::string_view> values = SplitLevels(shared);
  AuctionLog::Entry auction = {std::string(id), std::string(values[AuctionColumns::kRequest]),
                               std::string(values[AuctionColumns::kApp])};
  for (const std::string_view value : std::span(values).subspan(AuctionColumns::kFirstUserFeature))
    AppendLevel(value, auction.user);
  auction.hide_propensity = ParseNumber(values[AuctionColumns::kPropensity]).value_or(1);
  auction.floor_cpm_micros =
      std::llround(ParseNumber(values[AuctionColumns::kFloorCpm]).value_or(0));
  return auction;
}

// Puts each auction's candidates in the log's arrays.
class LogBuilder {
 public:
  LogBuilder(const Rows& rows, size_t top, AuctionLog& log) : rows_(rows), top_(top), log_(log) {}

  void Add(AuctionLog::Entry auction, std::span<const Candidate> candidates) {
    // The lowest floor is the auction's, and a row with a higher one has that as its own.
    auction.floor_micros = std::ranges::min(candidates, {}, &Candidate::floor_micros).floor_micros;
    for (const Candidate& candidate : candidates)
      auction.tiered |= rows_.demands[candidate.demand].priority.has_value();
    auction.first = log_.ad_of.size();
    Place(candidates, auction);

    const Candidates arrays = log_.CandidatesOf(auction);
    ecpi_.resize(candidates.size());
    ComputeEcpi(arrays, auction.With({}), ecpi_.data());
    for (size_t i = 0; i < ecpi_.size(); ++i)
      log_.invalid_candidates +=
          ecpi_[i] == kNoEcpi && WhyOut(arrays, i) != v1::BELOW_FLOOR ? 1 : 0;
    if (top_ > 0 && top_ < candidates.size()) Place(Best(candidates, arrays), auction);
    log_.auctions.push_back(std::move(auction));
  }

 private:
  std::vector<Candidate> Best(std::span<const Candidate> candidates,
                              const Candidates& arrays) const {
    std::vector<size_t> order(candidates.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](size_t i) {
      return std::tuple(ecpi_[i] != kNoEcpi, arrays.priority(i), ecpi_[i],
                        StableHash(*arrays.ad_ids[i]));
    });
    std::vector<Candidate> best;
    for (const size_t i : std::span(order).first(top_)) best.push_back(candidates[i]);
    return best;
  }

  // Makes `candidates` those of the last auction, in place of any that it had.
  void Place(std::span<const Candidate> candidates, AuctionLog::Entry& auction) {
    auction.count = candidates.size();
    const auto fill = [&](auto& array, auto value_of) {
      array.resize(auction.first);
      for (const Candidate& candidate : candidates)
        array.push_back(std::invoke(value_of, candidate));
    };
    fill(log_.ad_of, &Candidate::ad);
    fill(log_.ad_ids, [&](const Candidate& candidate) { return &log_.ads[candidate.ad].id; });
    fill(log_.bids_micros, &Candidate::bid_micros);
    fill(log_.click_probabilities, &Candidate::click_probability);
    fill(log_.advertisers, &Candidate::advertiser);

    const auto demand = [&](const Candidate& candidate) -> const Demand& {
      return rows_.demands[candidate.demand];
    };
    const auto own_floor = [&](const Candidate& candidate) {
      const bool raised =
          demand(candidate).bid_type == v1::CPC && candidate.floor_micros > auction.floor_micros;
      return std::max(demand(candidate).floor_micros, raised ? candidate.floor_micros : 0);
    };
    if (!log_.candidate_floors_micros.empty() || std::ranges::any_of(candidates, own_floor))
      fill(log_.candidate_floors_micros, own_floor);
    if (rows_.demands.size() == 1) return;
    fill(log_.bid_types, [&](auto& candidate) { return demand(candidate).bid_type; });
    fill(log_.conversion_probabilities,
         [&](auto& candidate) { return demand(candidate).conversion_probability; });
    fill(log_.first_price, [&](auto& candidate) { return demand(candidate).first_price; });
    fill(log_.priorities, [&](auto& candidate) { return demand(candidate).priority.value_or(0); });
    fill(log_.exclusion_groups, [&](auto& candidate) { return demand(candidate).exclusion_group; });
  }

  const Rows& rows_;
  const size_t top_;
  AuctionLog& log_;
  std::vector<double> ecpi_;
};

}  // namespace

Candidates AuctionLog::CandidatesOf(const Entry& auction) const {
  const auto part = [&](const auto& array) {
    const std::span all(array.data(), array.size());
    return all.empty() ? all : all.subspan(auction.first, auction.count);
  };
  return {.ad_ids = part(ad_ids),
          .bids_micros = part(bids_micros),
          .click_probabilities = part(click_probabilities),
          .advertiser_ids = part(advertisers),
          .bid_types = part(bid_types),
          .conversion_probabilities = part(conversion_probabilities),
          .candidate_floors_micros = part(candidate_floors_micros),
          .first_price = part(first_price),
          .priorities = auction.tiered ? part(priorities) : std::span<const int32_t>(),
          .exclusion_groups = part(exclusion_groups)};
}

absl::StatusOr<AuctionLog> ReadAuctionLog(std::span<const std::string> paths,
                                          const LogOptions& options,
                                          std::vector<std::string> user_features, size_t top) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles(paths));
  Job job = {AuctionColumns(user_features)};
  AuctionLog log;
  log.user_features = std::move(user_features);
  ADRANK_ASSIGN_OR_RETURN(
      log.rows, ReadLog(files, job.columns.schema(), options,
                        [&](const Layout&) { return std::make_unique<AuctionSink>(job); }));
  for (const std::string_view key : job.rows.ads.Keys()) {
    AuctionLog::Ad& ad = log.ads.emplace_back();
    ad.id = key.substr(0, key.find('\0'));
    if (const std::string_view json = key.substr(ad.id.size() + 1); !json.empty())
      ADRANK_RETURN_IF_ERROR(ParseFeaturesJson(json, *ad.described.mutable_features()));
  }

  const std::vector<std::string_view> ids = job.auctions.Keys();
  std::vector<uint64_t> places(ids.size());
  std::ranges::transform(ids, places.begin(), [](std::string_view id) { return StableHash(id); });
  const auto order = [&](const Candidate& candidate) {
    return std::tuple(places[candidate.auction], candidate.auction, candidate.advertiser,
                      candidate.bid_micros);
  };
  tbb::parallel_sort(job.rows.candidates,
                     [&](const Candidate& a, const Candidate& b) { return order(a) < order(b); });
  LogBuilder builder(job.rows, top, log);
  for (std::span<const Candidate> rest = job.rows.candidates; !rest.empty();) {
    const uint32_t auction = rest.front().auction;
    const size_t count =
        std::ranges::find_if(rest, [&](const Candidate& next) { return next.auction != auction; }) -
        rest.begin();
    if (count > kMaxCandidates)
      return Invalid("auction {} has more than {} candidates, which is the limit",
                     Quoted(ids[auction]), kMaxCandidates);
    builder.Add(EntryOf(ids[auction], job.shared[auction]), rest.first(count));
    rest = rest.subspan(count);
  }
  if (log.invalid_candidates == std::ssize(job.rows.candidates))
    return Invalid(
        "no candidate of the auction log is valid: bid_micros must be 1 or more, and p_click above "
        "0 and at most 1");
  return log;
}

}  // namespace adrank
