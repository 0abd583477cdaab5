// Fits of simulated clicks, one after another and without files, for the accuracy study and for
// tests.
//
//   SimulatedClicks world(seed);
//   for (int day = 1; day <= 30; ++day) world.Add(app, 10'000, day).Refit();
//   world.App("news").discount_factor();
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>

#include "core/model/model_check.h"
#include "models/dwell/click_fit.h"
#include "models/simulate/dwell_world.h"

namespace adrank {

class SimulatedClicks {
 public:
  struct World {
    int ads = 60;
    double short_median_seconds = 12;
    AdDetail ad_detail = AdDetail::kNone;
  };

  explicit SimulatedClicks(uint64_t seed) : SimulatedClicks(seed, World()) {}
  SimulatedClicks(uint64_t seed, const World& world) : random_(seed), ad_detail_(world.ad_detail) {
    for (int ad = 0; ad < world.ads; ++ad) {
      pages_.push_back(PlantedPage::Draw(random_, world.short_median_seconds));
      ad_ids_.push_back(std::to_string(ad));
    }
  }

  static std::chrono::sys_days DateOf(int day) {
    return std::chrono::sys_days(std::chrono::year(2026) / 1 / 4) + std::chrono::days(day);
  }

  // One click, which is not added. Its app_id is valid until the next is drawn.
  ClickRow Draw(const PlantedApp& app) {
    const size_t ad = random_() % pages_.size();
    const bool accidental = Happens(app.accidental_share, random_);
    return {app_id_ = app.app_id, ad_ids_[ad],
            DrawClick(app, pages_[ad], accidental, random_).dwell_ms};
  }

  // Day 1 is a Monday. With day 0, the clicks have no date.
  SimulatedClicks& Add(const PlantedApp& app, int clicks, int day = 0,
                       std::string_view segment = {}) {
    for (int i = 0; i < clicks; ++i) {
      ClickRow row = Draw(app);
      row.segment = segment;
      if (day > 0) row.date = DateOf(day);
      Add(row);
    }
    return *this;
  }

  // The first row after a fit starts a new log.
  SimulatedClicks& Add(const ClickRow& row) {
    constexpr int kRowsInABatch = 4096;
    if (!log_) log_ = std::make_unique<Log>(ad_detail_);
    log_->batch.Add(row);
    if (++log_->rows % kRowsInABatch == 0) log_->batch.Flush();
    if (watcher) watcher(row);
    return *this;
  }

  // Fits the latest log, carrying on from the last fit.
  absl::Status TryRefit(const ClickFitOptions& options = {}) {
    if (log_) {
      log_->batch.Flush();
      ADRANK_ASSIGN_OR_RETURN(counts_, log_->counter.Finish());
      log_.reset();
    }
    v1::Model next;
    next.set_version("simulated");
    next.set_default_hide_rate(0);
    warnings.Clear();
    ADRANK_ASSIGN_OR_RETURN(result, FitClicks(counts_, options, model, history, next, warnings));
    model = std::move(next);
    return CheckModel(model);
  }

  SimulatedClicks& Refit(const ClickFitOptions& options = {}) {
    if (const absl::Status status = TryRefit(options); !status.ok())
      throw std::runtime_error(MessageOf(status));
    return *this;
  }

  // Fits the latest log by itself.
  SimulatedClicks& Fit(const ClickFitOptions& options = {}) {
    model.Clear();
    history.Clear();
    return Refit(options);
  }

  const v1::App& App(std::string_view app_id) const {
    const auto found = std::ranges::find(model.apps(), app_id, &v1::App::app_id);
    if (found == model.apps().end()) throw std::runtime_error("no such app");
    return *found;
  }

  double Factor(std::string_view app_id) const { return App(app_id).discount_factor(); }
  double TrueNacr(const PlantedApp& app) const { return PlantedNacr(app, pages_); }

  std::function<void(const ClickRow&)> watcher;
  v1::Model model;
  v1::ClickHistory history;
  v1::ClickFitResult result;
  Warnings warnings;

 private:
  struct Log {
    explicit Log(AdDetail ad_detail) : counter(ad_detail) {}

    ClickCounter counter;
    ClickCounter::Batch batch{counter};
    int64_t rows = 0;
  };

  Random random_;
  AdDetail ad_detail_;
  std::vector<PlantedPage> pages_;
  std::vector<std::string> ad_ids_;
  std::string app_id_;
  std::unique_ptr<Log> log_;
  ClickCounts counts_;
};

}  // namespace adrank
