// A sample of auctions, written off the request path as CSV that `adrank replay` reads.
#pragma once

#include <atomic>
#include <boost/lockfree/spsc_queue.hpp>
#include <chrono>
#include <cstdint>
#include <deque>
#include <random>
#include <string>
#include <thread>

#include "adrank/v1/ad_service.pb.h"
#include "core/base/status.h"
#include "core/service/ad_service.h"
#include "server/process/options.h"
#include "server/telemetry/decision_files.h"

namespace adrank {

// One worker's end: a ring of fixed size, without locks.
class DecisionSampler final : public AuctionObserver {
 public:
  explicit DecisionSampler(double sample);

  // Returns false, at once, if the auction is in the sample and the ring is full.
  bool Observe(const v1::RankRequest& request, const v1::RankResponse& response,
               const Settings& settings) override;

 private:
  friend class DecisionLog;

  struct Header {
    uint32_t request_bytes;
    uint32_t response_bytes;
    AuctionSettings settings;
  };

  int64_t DrawGap() {
    return sample_ < 1 ? std::geometric_distribution<int64_t>(sample_)(random_) : 0;
  }

  const double sample_;
  std::mt19937_64 random_;
  int64_t until_next_;
  std::string record_;
  boost::lockfree::spsc_queue<char> ring_;
};

// Turns what the samplers hold into rows, on a thread of its own.
class DecisionLog {
 public:
  explicit DecisionLog(DecisionLogOptions options);

  // Before Start. The sampler lives as long as the log.
  DecisionSampler* NewSampler() { return &samplers_.emplace_back(options_.sample); }

  absl::Status Start();

  // Auctions written, and auctions lost to a failing disk.
  int64_t written() const { return written_; }
  int64_t lost() const { return lost_; }

 private:
  void Drain(DecisionSampler& sampler);
  void AppendRows(const v1::RankRequest& request, const v1::RankResponse& response,
                  const AuctionSettings& settings, std::string& rows);
  // Logs at most one line a minute.
  void ReportLoss(const absl::Status& status);

  const DecisionLogOptions options_;
  const std::string process_name_;  // Keeps auction ids and file names of replicas apart.
  std::deque<DecisionSampler> samplers_;
  DecisionFiles files_;
  std::chrono::steady_clock::time_point next_report_;
  int64_t auction_count_ = 0;
  std::atomic<int64_t> written_ = 0;
  std::atomic<int64_t> lost_ = 0;
  std::jthread thread_;
};

}  // namespace adrank
