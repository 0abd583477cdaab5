#include "server/telemetry/metrics.h"

#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <limits>

#include "core/base/text.h"

namespace adrank {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using Clock = std::chrono::system_clock;

constexpr std::array<const char*, kRpcCount> kRpcNames = {"Rank", "RankBatch", "Bill"};
constexpr std::array<const char*, kRpcResultCount> kResultNames = {"OK", "INVALID_ARGUMENT",
                                                                   "DEADLINE_EXCEEDED"};

double Seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

// One scrape. Samples go to the family begun last.
class Page {
 public:
  explicit Page(const std::deque<WorkerStats>& stats) : stats_(stats) {}

  // A name that ends in _total is a counter.
  Page& Family(std::string name, std::string help) {
    const auto type =
        name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    families_.push_back({std::move(name), std::move(help), type, {}});
    return *this;
  }

  void Add(double value, Labels labels = {}) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = value;
  }

  void AddHistogram(prometheus::ClientMetric::Histogram histogram, Labels labels) {
    Add(0, std::move(labels));
    families_.back().type = prometheus::MetricType::Histogram;
    families_.back().metric.back().histogram = std::move(histogram);
  }

  // The sum over all threads of the counter that `pick` points to.
  template <typename Pick>
  double Sum(Pick pick) const {
    double sum = 0;
    for (const WorkerStats& stats : stats_) sum += pick(stats)->value();
    return sum;
  }

  std::vector<prometheus::MetricFamily> Finish() && {
    std::erase_if(families_, [](const auto& family) { return family.metric.empty(); });
    return std::move(families_);
  }

 private:
  const std::deque<WorkerStats>& stats_;
  std::vector<prometheus::MetricFamily> families_;
};

void AddRequests(Page& page) {
  page.Family("adrank_requests_total", "Calls handled, by method and gRPC status code.");
  for (size_t rpc = 0; rpc < kRpcCount; ++rpc) {
    for (size_t result = 0; result < kRpcResultCount; ++result) {
      page.Add(page.Sum([&](auto& stats) { return &stats.rpcs[rpc].results[result]; }),
               {{"rpc", kRpcNames[rpc]}, {"code", kResultNames[result]}});
    }
  }
  page.Family("adrank_request_duration_seconds",
              "Time to parse, answer and serialize a call. Waiting and the network are not in it.");
  for (size_t rpc = 0; rpc < kRpcCount; ++rpc) {
    prometheus::ClientMetric::Histogram histogram;
    for (size_t i = 0; i <= kLatencyBoundsNs.size(); ++i) {
      histogram.sample_count += static_cast<uint64_t>(
          page.Sum([&](auto& stats) { return &stats.rpcs[rpc].latency_buckets[i]; }));
      histogram.bucket.push_back(
          {histogram.sample_count, i < kLatencyBoundsNs.size()
                                       ? static_cast<double>(kLatencyBoundsNs[i]) / 1e9
                                       : std::numeric_limits<double>::infinity()});
    }
    histogram.sample_sum = page.Sum([&](auto& stats) { return &stats.rpcs[rpc].latency_ns; }) / 1e9;
    page.AddHistogram(std::move(histogram), {{"rpc", kRpcNames[rpc]}});
  }
  const auto by_rpc = [&](const char* name, Counter RpcStats::* counter, const char* help) {
    page.Family(name, help);
    for (size_t rpc = 0; rpc < kRpcCount; ++rpc) {
      page.Add(page.Sum([&](auto& stats) { return &(stats.rpcs[rpc].*counter); }),
               {{"rpc", kRpcNames[rpc]}});
    }
  };
  by_rpc("adrank_item_errors_total", &RpcStats::item_errors,
         "Auctions of a batch, and clicks, that failed alone in a call that succeeded.");
  by_rpc("adrank_unknown_apps_total", &RpcStats::unknown_apps,
         "Auctions and clicks whose app is not in the model.");
}

void AddAuctions(Page& page, const std::vector<std::string>& policies) {
  const auto by_policy = [&](const char* name, Counter PolicyStats::* counter, const char* help) {
    page.Family(name, help);
    for (size_t i = 0; i < policies.size(); ++i) {
      page.Add(page.Sum([&](auto& stats) { return &(stats.policies[i].*counter); }),
               {{"policy", policies[i]}});
    }
  };
  by_policy("adrank_auctions_total", &PolicyStats::auctions, "Auctions run.");
  by_policy("adrank_unfilled_auctions_total", &PolicyStats::unfilled_auctions,
            "Auctions with no eligible candidate.");
  by_policy("adrank_slots_total", &PolicyStats::slots, "Slots filled.");
  by_policy("adrank_changed_slots_total", &PolicyStats::changed_slots,
            "Slots that did not go to the ad with the top eCPI.");
  by_policy("adrank_top_ecpi_micros_total", &PolicyStats::top_ecpi_micros,
            "The top eCPI, summed over slots.");
  by_policy("adrank_ecpi_given_up_micros_total", &PolicyStats::ecpi_given_up_micros,
            "The top eCPI less the winner's, summed over slots.");
  by_policy("adrank_top_hides_total", &PolicyStats::top_hides,
            "The hides that the model expects for the ads with the top eCPI.");
  by_policy("adrank_hides_avoided_total", &PolicyStats::hides_avoided,
            "Those hides less the ones that the model expects for the winners.");

  page.Family("adrank_rejected_candidates_total", "Candidates that took no part in their auction.");
  for (int reason = 1; reason < v1::RejectReason_ARRAYSIZE; ++reason) {
    page.Add(page.Sum([&](auto& stats) { return &stats.rejected[reason]; }),
             {{"reason", v1::RejectReason_Name(reason)}});
  }
  page.Family("adrank_ad_lookups_total",
              "Hide rates needed for candidates near the top, by whether the model had the ad.");
  page.Add(page.Sum([](auto& stats) { return &stats.known_ads; }), {{"result", "known"}});
  page.Add(page.Sum([](auto& stats) { return &stats.unknown_ads; }), {{"result", "unknown"}});
}

void AddClicks(Page& page, const std::vector<std::string>& apps) {
  page.Family("adrank_clicks_total", "Clicks billed. A click that is billed again counts again.");
  for (size_t i = 0; i < apps.size(); ++i) {
    for (const v1::Verdict verdict : {v1::VALID, v1::ACCIDENTAL, v1::UNMEASURED}) {
      page.Add(page.Sum([&](auto& stats) { return &stats.apps[i].clicks[verdict]; }),
               {{"app_id", apps[i]}, {"verdict", v1::Verdict_Name(verdict)}});
    }
  }
  const auto by_app = [&](const char* name, Counter AppStats::* counter, const char* help) {
    page.Family(name, help);
    for (size_t i = 0; i < apps.size(); ++i) {
      page.Add(page.Sum([&](auto& stats) { return &(stats.apps[i].*counter); }),
               {{"app_id", apps[i]}});
    }
  };
  by_app("adrank_charged_micros_total", &AppStats::charged_micros, "Money charged for clicks.");
  by_app("adrank_discounted_micros_total", &AppStats::discounted_micros, "Money taken off clicks.");
}

void AddModel(Page& page, const Refresher::State& state) {
  const LoadedModel& model = *state.model;
  page.Family("adrank_model_info", "The versions being served; always 1.")
      .Add(1, {{"version", model.index->version},
               {"policy_version", state.policies->version()},
               {"trial_version", state.trial_model ? state.trial_model->index->version : ""}});
  page.Family("adrank_model_age_seconds",
              "Time since the end (UTC) of the last day in the model's logs, if they had dates.");
  if (const auto day = ParseIsoDate(model.newest_data_date)) {
    page.Add(std::max(0.0, static_cast<double>(std::time(nullptr)) -
                               86400.0 * static_cast<double>(day->time_since_epoch().count() + 1)));
  }
  page.Family("adrank_model_loaded_timestamp_seconds", "When this process took up the model.")
      .Add(Seconds(state.model_loaded_at.time_since_epoch()));
  page.Family("adrank_model_apps", "Apps in the model.")
      .Add(static_cast<double>(model.index->apps.size()));
  page.Family("adrank_model_ads", "Ads in the model.")
      .Add(static_cast<double>(model.index->hide_rates.size()));
  page.Family("adrank_model_rolled_back", "1 while a rollback is in force.")
      .Add(state.rolled_back ? 1 : 0);
  page.Family("adrank_fitted_accidental_ratio",
              "Accidental over measured clicks in the fitted log.");
  for (const auto& app : model.fitted_shares) page.Add(app.accidental, {{"app_id", app.app_id}});
  page.Family("adrank_fitted_unmeasured_ratio", "Unmeasured over all clicks in the fitted log.");
  for (const auto& app : model.fitted_shares) page.Add(app.unmeasured, {{"app_id", app.app_id}});

  page.Family("adrank_reloads_total", "Loads of a file, the first included.");
  for (const SourceStatus& source : state.sources) {
    page.Add(static_cast<double>(source.loads), {{"file", source.name}, {"result", "success"}});
    page.Add(static_cast<double>(source.failures), {{"file", source.name}, {"result", "failure"}});
  }
  page.Family("adrank_file_usable", "0 while a file is refused and its predecessor is in use.");
  for (const SourceStatus& source : state.sources) {
    page.Add(source.error.empty() ? 1 : 0, {{"file", source.name}});
  }
}

// Under the names that Prometheus's own clients use.
void AddProcess(Page& page, Clock::time_point started) {
  timespec cpu = {};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  page.Family("process_cpu_seconds_total", "User and system CPU time.")
      .Add(static_cast<double>(cpu.tv_sec) + 1e-9 * static_cast<double>(cpu.tv_nsec));
  double virtual_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  page.Family("process_resident_memory_bytes", "Resident memory.")
      .Add(resident_pages * getpagesize());
  page.Family("process_virtual_memory_bytes", "Virtual memory.").Add(virtual_pages * getpagesize());
  std::error_code ignored;
  page.Family("process_open_fds", "Open file descriptors.")
      .Add(static_cast<double>(
          std::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored), {})));
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  page.Family("process_max_fds", "The limit on them.").Add(static_cast<double>(limit.rlim_cur));
  page.Family("process_start_time_seconds", "When the process started.")
      .Add(Seconds(started.time_since_epoch()));
  page.Family("adrank_build_info", "The releases of adrank and gRPC; always 1.")
      .Add(1, {{"version", ADRANK_VERSION}, {"grpc_version", grpc::Version()}});
}

}  // namespace

std::vector<prometheus::MetricFamily> Metrics::Collect() const {
  Page page(sources_.stats);
  AddRequests(page);
  AddAuctions(page, sources_.policy_names.names());
  AddClicks(page, sources_.app_names.names());
  AddModel(page, sources_.refresher.state());

  page.Family("adrank_worker_busy_seconds_total",
              "A worker's CPU time, gRPC and kernel included. At a rate of 1 it is saturated.");
  int worker = 0;
  for (const double seconds : sources_.transport.BusySeconds()) {
    page.Add(seconds, {{"worker", std::to_string(worker++)}});
  }
  page.Family("adrank_certificate_expiry_timestamp_seconds",
              "When the certificates in use run out.");
  for (const Tls::Expiry& expiry : sources_.tls.Expiries()) {
    page.Add(static_cast<double>(expiry.unix_seconds), {{"file", expiry.certificate}});
  }
  page.Family("adrank_logged_auctions_total", "Auctions sampled for the decision log.");
  page.Add(static_cast<double>(sources_.decision_log.written()), {{"result", "written"}});
  page.Add(static_cast<double>(sources_.decision_log.lost()) +
               page.Sum([](auto& stats) { return &stats.decisions_dropped; }),
           {{"result", "dropped"}});
  AddProcess(page, started_);
  return std::move(page).Finish();
}

}  // namespace adrank
