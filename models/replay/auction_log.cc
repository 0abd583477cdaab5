#include "models/replay/auction_log.h"

#include <tbb/parallel_sort.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/model/limits.h"
#include "models/hide/ad_features.h"

namespace adrank {
namespace {

struct AuctionColumns {
  explicit AuctionColumns(std::span<const Feature> user_features) : users(user_features, schema) {
    schema.required.resize(schema.required.size() - user_features.size());
  }

  Schema schema = {.what = "auction log"};
  int auction = schema.Require("auction_id");
  int ad = schema.Require("ad_id");
  int bid = schema.Require("bid_micros");
  int probability = schema.Require("p_click");
  int app = schema.Add("app_id");
  int advertiser = schema.Add("advertiser_id");
  int floor = schema.Add("floor_micros");
  int request = schema.Add("request_id");
  int date = schema.Add("date");
  FeatureColumns users;
};

struct Candidate {
  uint32_t auction;
  uint32_t ad;
  int64_t bid_micros;
  double probability;
  uint64_t advertiser;
};

// The rows of one auction that follow each other share one of these.
struct Header {
  std::string auction_id;
  std::string request_id;
  std::string user_key;
  int64_t floor_micros;
  uint64_t app_hash;
  std::string where;
};

// What the sinks share.
struct Job {
  const AuctionColumns columns;
  StringMap<uint32_t> auction_numbers = {};
  StringMap<uint32_t> ad_numbers = {};
  StringMap<uint32_t> user_numbers = {};
  std::vector<AuctionLog::Entry> auctions = {};
  std::vector<uint64_t> app_hashes = {};
  std::vector<Candidate> candidates = {};
  bool has_users = true;
};

uint32_t NumberOf(StringMap<uint32_t>& numbers, std::string_view key) {
  return numbers.try_emplace(key, numbers.size()).first->second;
}

std::vector<std::string> ByNumber(const StringMap<uint32_t>& numbers) {
  std::vector<std::string> keys(numbers.size());
  for (const auto& [key, number] : numbers) keys[number] = key;
  return keys;
}

class AuctionSink final : public RowSink {
 public:
  explicit AuctionSink(Job& job) : job_(job) {}

  void Add(Row& row) override {
    const AuctionColumns& columns = job_.columns;
    row.ApplyWindow(columns.date);
    const std::string_view auction_id = row.Id(columns.auction);
    const std::string_view ad_id = row.Id(columns.ad);
    const int64_t bid = row.Whole(columns.bid, kMaxMoneyMicros);
    if (bid == 0) row.Fail(columns.bid, "must be at least 1 micro");
    const double probability = row.Number(columns.probability).value_or(0);
    if (probability <= 0 || probability > 1)
      row.Fail(columns.probability, "must be above 0 and at most 1");
    const std::string_view advertiser = row.OptionalId(columns.advertiser);
    const uint64_t app_hash = StableHash(row.OptionalId(columns.app));
    if (row.ok() && (headers_.empty() || headers_.back().auction_id != auction_id ||
                     headers_.back().app_hash != app_hash)) {
      Header header = {
          std::string(auction_id),
          std::string(row.Text(columns.request)),
          "",
          row.Text(columns.floor).empty() ? 0 : row.Whole(columns.floor, kMaxMoneyMicros),
          app_hash,
          row.Where()};
      columns.users.Read(row, header.user_key);
      for (const int column : columns.users.columns()) has_users_ &= row.Has(column);
      if (row.ok()) headers_.push_back(std::move(header));
    }
    if (!row.ok()) return;
    candidates_.push_back({static_cast<uint32_t>(headers_.size() - 1), NumberOf(ad_numbers_, ad_id),
                           bid, probability,
                           advertiser.empty() ? StableHash(ad_id, 1) : StableHash(advertiser)});
  }

  absl::Status Commit() override {
    std::vector<uint32_t> auctions;
    for (const Header& header : headers_) {
      const uint32_t number =
          auctions.emplace_back(NumberOf(job_.auction_numbers, header.auction_id));
      if (number == job_.auctions.size()) {
        job_.auctions.push_back({header.request_id.empty() ? header.auction_id : header.request_id,
                                 header.floor_micros,
                                 NumberOf(job_.user_numbers, header.user_key)});
        job_.app_hashes.push_back(header.app_hash);
      } else if (job_.app_hashes[number] != header.app_hash) {
        return Invalid(
            "{}: column auction_id: {} is also an auction of another app; ids must be unique in "
            "the whole log",
            header.where, Quoted(header.auction_id));
      }
    }
    std::vector<uint32_t> ads;
    for (const std::string& ad_id : ByNumber(ad_numbers_))
      ads.push_back(NumberOf(job_.ad_numbers, ad_id));
    for (Candidate candidate : candidates_) {
      candidate.auction = auctions[candidate.auction];
      candidate.ad = ads[candidate.ad];
      if (++job_.auctions[candidate.auction].count > kMaxCandidates) {
        return Invalid("auction {} has more than {} candidates, which is the limit",
                       Quoted(job_.auctions[candidate.auction].tie_seed), kMaxCandidates);
      }
      job_.candidates.push_back(candidate);
    }
    job_.has_users &= has_users_;
    return absl::OkStatus();
  }

 private:
  Job& job_;
  std::vector<Header> headers_;
  StringMap<uint32_t> ad_numbers_;
  std::vector<Candidate> candidates_;
  bool has_users_ = true;
};

}  // namespace

Candidates AuctionLog::CandidatesOf(const Entry& auction) const {
  const auto part = [&](const auto& array) {
    return std::span(array).subspan(auction.first, auction.count);
  };
  return {
      part(ad_id_pointers), {}, part(bids_micros), part(click_probabilities), part(advertisers)};
}

absl::StatusOr<AuctionLog> ReadAuctionLog(std::span<const std::string> paths,
                                          const LogOptions& options,
                                          std::span<const Feature> user_features, size_t top) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles(paths));
  Job job = {AuctionColumns(user_features)};
  AuctionLog log;
  ADRANK_ASSIGN_OR_RETURN(log.rows, ReadLog(files, job.columns.schema, options, [&](const Layout&) {
                            return std::make_unique<AuctionSink>(job);
                          }));
  log.ad_ids = ByNumber(job.ad_numbers);
  if (job.has_users) log.user_keys = ByNumber(job.user_numbers);

  std::vector<uint64_t> places(job.auctions.size());
  for (const auto& [auction_id, number] : job.auction_numbers)
    places[number] = StableHash(auction_id);
  const auto order = [&](const Candidate& candidate) {
    return std::tuple(places[candidate.auction], candidate.auction,
                      -static_cast<double>(candidate.bid_micros) * candidate.probability,
                      candidate.advertiser);
  };
  tbb::parallel_sort(job.candidates,
                     [&](const Candidate& a, const Candidate& b) { return order(a) < order(b); });
  for (size_t start = 0; start < job.candidates.size();) {
    AuctionLog::Entry& auction =
        log.auctions.emplace_back(std::move(job.auctions[job.candidates[start].auction]));
    const std::span<const Candidate> all = std::span(job.candidates).subspan(start, auction.count);
    start += all.size();
    auction.first = log.ads.size();
    auction.count = top == 0 ? all.size() : std::min(top, all.size());
    for (const Candidate& candidate : all.first(auction.count)) {
      log.ads.push_back(candidate.ad);
      log.ad_id_pointers.push_back(&log.ad_ids[candidate.ad]);
      log.bids_micros.push_back(candidate.bid_micros);
      log.click_probabilities.push_back(candidate.probability);
      log.advertisers.push_back(candidate.advertiser);
    }
  }
  return log;
}

}  // namespace adrank
