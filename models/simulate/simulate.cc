#include "models/simulate/simulate.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/base/file.h"
#include "core/base/text.h"
#include "models/simulate/demand_world.h"

namespace adrank {
namespace {

constexpr std::chrono::sys_days kFirstDay = std::chrono::year(2026) / 1 / 5;
constexpr int kDays = 21;
constexpr int kAdsPerAdvertiser = 5;

// Ids are numbers, so that they serve as either kind in a request.
size_t AdId(size_t ad) { return 1001 + ad; }

class CsvWriter {
 public:
  explicit CsvWriter(AtomicFile& file) : file_(file) {}
  ~CsvWriter() { file_.Write({buffer_.data(), buffer_.size()}); }

  template <typename Format, typename... Values>
  void Row(const Format& format, const Values&... values) {
    fmt::format_to(fmt::appender(buffer_), format, values...);
    buffer_.push_back('\n');
    ++lines_;
    if (buffer_.size() < (1 << 16)) return;
    file_.Write({buffer_.data(), buffer_.size()});
    buffer_.clear();
  }

  int64_t lines() const { return lines_; }

 private:
  AtomicFile& file_;
  int64_t lines_ = 0;
  fmt::memory_buffer buffer_;
};

std::string OrEmpty(std::optional<int64_t> value) { return value ? std::to_string(*value) : ""; }

std::discrete_distribution<size_t> ByTraffic(const std::vector<PlantedApp>& apps) {
  std::vector<double> weights;
  weights.reserve(apps.size());
  for (const PlantedApp& app : apps) weights.push_back(app.traffic);
  return {weights.begin(), weights.end()};
}

std::vector<PlantedApp> AppsOf(const SimulateOptions& options, Random& random) {
  std::vector<PlantedApp> apps = PlantApps(options.apps, random);
  std::ranges::copy_if(MessyApps(), std::back_inserter(apps), [&](const PlantedApp& app) {
    return std::ranges::any_of(options.messes, [&](const std::string& name) {
      return name == "all" || name == app.app_id;
    });
  });
  return apps;
}

class Simulator {
 public:
  explicit Simulator(const SimulateOptions& options)
      : options_(options),
        random_(options.seed),
        hides_(options.hides, random_),
        apps_(AppsOf(options, random_)) {
    pick_app_ = ByTraffic(apps_);
    std::vector<double> weights;
    for (int ad = 0; ad < options.hides.ads; ++ad) {
      ads_.push_back({PlantedPage::Draw(random_),
                      std::exp(Normal(std::log(500'000.0), 0.3, random_)),
                      std::exp(Normal(std::log(0.02), 0.3, random_))});
      weights.push_back(1.0 / (ad + 20));  // A few ads have most of the clicks.
    }
    pick_ad_ = {weights.begin(), weights.end()};
    if (options.hides.app_spread > 0) hides_.SpreadOverApps(apps_, random_);
    for (size_t ad = 0; options.mixed_demand && ad < ads_.size(); ++ad)
      demand_.push_back(PlantedDemand::Draw(random_));
  }

  void Reseed(uint64_t stream) {
    std::seed_seq seeds = {options_.seed, options_.seed >> 32, stream};
    random_.seed(seeds);
  }

  void Clicks(CsvWriter& out) {
    out.Row(FMT_COMPILE("click_id,date,app_id,ad_id,advertiser,dwell_ms,cpc_micros,converted"));
    int day = -1;
    std::string date;
    std::vector<PlantedApp> apps;
    std::discrete_distribution<size_t> pick_app;
    for (int64_t i = 0; i < options_.clicks; ++i) {
      if (const int today = static_cast<int>(i * kDays / options_.clicks);
          std::exchange(day, today) != today) {
        date = FormatIsoDate(kFirstDay + std::chrono::days(day));
        apps.clear();
        for (const PlantedApp& app : apps_) apps.push_back(app.OnDay(day));
        pick_app = ByTraffic(apps);
      }
      const PlantedApp& app = apps[pick_app(random_)];
      const size_t ad = pick_ad_(random_);
      const SimulatedClick click =
          DrawClick(app, ads_[ad].page, Happens(app.accidental_share, random_), random_);
      out.Row(FMT_COMPILE("c{},{},{},{},adv{},{},{},{:d}"), i + 1, date, app.app_id, AdId(ad),
              ad / kAdsPerAdvertiser + 1, OrEmpty(click.dwell_ms),
              std::llround(ads_[ad].bid_micros * std::uniform_real_distribution(0.6, 1.0)(random_)),
              click.converted);
    }
  }

  // Accidents depend on the app and on where the ad sits, and never on the ad.
  void Impressions(CsvWriter& out) {
    out.Row(FMT_COMPILE("app_id,placement,ad_id,clicked,dwell_ms"));
    for (int64_t i = 0; i < options_.impressions; ++i) {
      const PlantedApp& app = apps_[pick_app_(random_)];
      const size_t ad = pick_ad_(random_);
      const bool near_button = Happens(0.25, random_);
      const double accident_rate =
          0.02 * app.accidental_share / (1 - app.accidental_share) * (near_button ? 2.5 : 0.5);
      const bool meant = Happens(ads_[ad].click_rate, random_);
      const bool clicked = meant || Happens(accident_rate, random_);
      out.Row(FMT_COMPILE("{},{},{},{:d},{}"), app.app_id, near_button ? "near_button" : "in_feed",
              AdId(ad), clicked,
              clicked ? OrEmpty(DrawClick(app, ads_[ad].page, !meant, random_).dwell_ms) : "");
    }
  }

  void Feedback(CsvWriter& out) {
    const bool dated = options_.feedback_days > 0;
    const bool by_app = options_.hides.app_spread > 0;
    out.Row(FMT_COMPILE("{}ad_id,{}{},impressions,hides"), dated ? "date," : "",
            by_app ? "app_id," : "", HideWorld::kUserColumns);
    const int days = std::max(options_.feedback_days, 1);
    for (int day = 0; day < days; ++day) {
      const std::string date = dated ? FormatIsoDate(kFirstDay + std::chrono::days(day)) + "," : "";
      hides_.DrawFeedback(1.0 / days, random_,
                          [&](size_t ad, size_t kind, int64_t impressions, int64_t hides) {
                            const HideWorld::UserKind& user = hides_.users()[kind];
                            out.Row(FMT_COMPILE("{}{},{}{}{},{},{}"), date, AdId(ad), user.app_id,
                                    by_app ? "," : "", user.values, impressions, hides);
                          });
    }
  }

  void Ads(CsvWriter& out) {
    out.Row(FMT_COMPILE("ad_id,{}"), HideWorld::kAdColumns);
    for (size_t ad = 0; ad < ads_.size(); ++ad)
      out.Row(FMT_COMPILE("{},{}"), AdId(ad), hides_.ads()[ad].values);
  }

  void Auctions(CsvWriter& out) {
    out.Row(FMT_COMPILE("auction_id,app_id,{},ad_id,bid_micros,p_click{}{}"),
            HideWorld::kUserColumns, demand_.empty() ? "" : ",",
            demand_.empty() ? "" : PlantedDemand::kColumns);
    DrawAuctions([&](int64_t auction, const std::string& app_id, const HideWorld::UserKind& user,
                     size_t ad, double p_click) {
      const double bid = ads_[ad].bid_micros;
      out.Row(FMT_COMPILE("{},{},{},{},{}"), auction, app_id, user.values, AdId(ad),
              demand_.empty() ? fmt::format(FMT_COMPILE("{},{:.6f}"), std::llround(bid), p_click)
                              : demand_[ad].Cells(bid, p_click));
    });
  }

  void AuctionTruth(CsvWriter& out) {
    out.Row(FMT_COMPILE("auction_id,ad_id,hide_rate"));
    DrawAuctions([&](int64_t auction, const std::string&, const HideWorld::UserKind& user,
                     size_t ad, double) {
      out.Row(FMT_COMPILE("{},{},{:.6g}"), auction, AdId(ad),
              hides_.RateOf(hides_.ads()[ad], user));
    });
  }

  void AppTruth(CsvWriter& out) {
    out.Row(
        FMT_COMPILE("app_id,threshold_ms,accidental_share,unmeasured_share,dwell_resolution_ms"));
    for (const PlantedApp& app : apps_) {
      out.Row(FMT_COMPILE("{},{},{:.4f},{:.4f},{}"), app.app_id, app.threshold_ms + app.overhead_ms,
              app.accidental_share, app.unmeasured_share, app.step_ms);
    }
  }

  void AdTruth(CsvWriter& out) {
    out.Row(FMT_COMPILE("ad_id,hide_rate,intended_click_rate"));
    for (size_t ad = 0; ad < ads_.size(); ++ad) {
      out.Row(FMT_COMPILE("{},{:.6g},{:.6g}"), AdId(ad), hides_.ads()[ad].hide_rate,
              ads_[ad].click_rate);
    }
  }

 private:
  // Bids and click rates are independent of hide rates, and candidates of the user.
  template <typename Emit>
  void DrawAuctions(Emit emit) {
    std::vector<double> shares;
    for (const HideWorld::UserKind& user : hides_.users()) shares.push_back(user.share);
    std::discrete_distribution<size_t> pick_user(shares.begin(), shares.end());
    std::vector<size_t> order(ads_.size());
    std::iota(order.begin(), order.end(), 0);
    for (int64_t auction = 1; auction <= options_.auctions; ++auction) {
      const std::string& any_app = apps_[pick_app_(random_)].app_id;
      const HideWorld::UserKind& user = hides_.users()[pick_user(random_)];
      for (size_t i = 0; i < std::min<size_t>(options_.candidates, order.size()); ++i) {
        std::swap(order[i], order[i + random_() % (order.size() - i)]);
        emit(auction, user.app_id.empty() ? any_app : user.app_id, user, order[i],
             ads_[order[i]].click_rate * std::exp(Normal(0, 0.3, random_)));
      }
    }
  }

  struct Ad {
    PlantedPage page;
    double bid_micros;
    double click_rate;  // Of clicks that are meant.
  };

  const SimulateOptions& options_;
  Random random_;
  HideWorld hides_;
  const std::vector<PlantedApp> apps_;
  std::vector<Ad> ads_;
  std::vector<PlantedDemand> demand_;  // By ad, or empty.
  std::discrete_distribution<size_t> pick_app_;
  std::discrete_distribution<size_t> pick_ad_;
};

}  // namespace

absl::StatusOr<v1::SimulateResult> Simulate(const SimulateOptions& options,
                                            const std::filesystem::path& folder) {
  std::error_code ignored;  // Writing the first file tells.
  std::filesystem::create_directories(folder, ignored);
  // Real logs have these names too.
  if (!exists(folder / "truth_apps.csv", ignored) && !is_empty(folder, ignored) && !ignored) {
    return Invalid("{} holds other files than a simulation's; name an empty folder",
                   folder.string());
  }
  Simulator simulator(options);
  v1::SimulateResult result;
  result.set_folder(folder.string());
  result.set_user_features(std::string(HideWorld::kUserFeatures));
  result.set_ad_features(std::string(HideWorld::kAdFeatures));
  uint64_t stream = 0;
  for (const auto& [name, write] : {std::pair("truth_apps.csv", &Simulator::AppTruth),
                                    {"truth_ads.csv", &Simulator::AdTruth},
                                    {"ads.csv", &Simulator::Ads},
                                    {"clicks.csv", &Simulator::Clicks},
                                    {"impressions.csv", &Simulator::Impressions},
                                    {"feedback.csv", &Simulator::Feedback},
                                    {"auctions.csv", &Simulator::Auctions},
                                    {"truth_auctions.csv", &Simulator::AuctionTruth}}) {
    ADRANK_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(folder / name));
    // The auctions are drawn once more for their true rates.
    simulator.Reseed(write == &Simulator::AuctionTruth ? stream : ++stream);
    {
      CsvWriter writer(file);
      (simulator.*write)(writer);
      v1::SimulateResult::File& written = *result.add_files();
      written.set_name(name);
      written.set_rows(writer.lines() - 1);
    }
    ADRANK_RETURN_IF_ERROR(file.Commit());
  }
  return result;
}

}  // namespace adrank
