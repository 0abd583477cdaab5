// What the studies of the hide half share: simulated logs in a folder that goes when they are done.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "models/hide/feedback_log.h"
#include "models/replay/judge.h"
#include "models/simulate/simulate.h"

namespace adrank {

class SimulatedLogs {
 public:
  SimulatedLogs() = default;
  SimulatedLogs(const SimulatedLogs&) = delete;
  SimulatedLogs& operator=(const SimulatedLogs&) = delete;
  ~SimulatedLogs() { std::filesystem::remove_all(folder_); }

  // Writes no clicks.
  absl::Status Write(SimulateOptions options) const {
    options.clicks = options.impressions = 0;
    return Simulate(options, folder_).status();
  }

  std::string Path(const std::string& name) const { return folder_ / name; }

  FeedbackInput Input(const std::string& name = "feedback.csv") const {
    return {{Path(name)}, {Path("ads.csv")}, HideWorld::kUserFeatures, HideWorld::kAdFeatures};
  }

  absl::StatusOr<AuctionLog> Auctions(const std::string& name = "auctions.csv") const {
    return ReadAuctionLog(std::vector{Path(name)}, {}, {"age", "interest", "ad_clicks"});
  }

  // Deals a log's rows to the files that `name_of(first cell)` names. Returns those names, sorted.
  template <typename NameOf>
  std::vector<std::string> Split(const std::string& name, NameOf name_of) const {
    std::ifstream log(Path(name));
    std::string header;
    std::getline(log, header);
    std::map<std::string, std::ofstream> parts;
    for (std::string line; std::getline(log, line);) {
      const std::string part = name_of(line.substr(0, line.find(',')));
      if (!parts.contains(part)) parts.emplace(part, Path(part)).first->second << header << '\n';
      parts[part] << line << '\n';
    }
    std::vector<std::string> names;
    names.reserve(parts.size());
    for (const auto& [part, file] : parts) names.push_back(part);
    return names;
  }

 private:
  const std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / fmt::format("adrank-hide-study-{}", getpid());
};

// The mean and the variance of ln(estimate / truth) over ads or candidates.
inline std::pair<double, double> LogErrors(std::span<const double> rates,
                                           std::span<const double> truth) {
  double sum = 0;
  double squares = 0;
  for (size_t i = 0; i < rates.size(); ++i) {
    sum += std::log(rates[i] / truth[i]);
    squares += std::pow(std::log(rates[i] / truth[i]), 2);
  }
  const auto count = static_cast<double>(rates.size());
  return {sum / count, squares / count - std::pow(sum / count, 2)};
}

// Each prints one table of docs/hide-rates.md or docs/replay.md.
absl::Status StudyAccuracy(int seeds);
absl::Status StudyContext(int seeds);
absl::Status StudyPromises(int seeds);
absl::Status StudyRefits(int seeds);

}  // namespace adrank
