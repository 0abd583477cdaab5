// The rows of an impression or click log, each with what a model says about its click.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/app_table.h"
#include "models/hide/features.h"
#include "models/logs/click_columns.h"
#include "models/logs/log_reader.h"

namespace adrank {

struct LabelInput {
  std::vector<std::string> paths;
  LogOptions logs;
  std::string context;  // Columns that say where an ad was shown, besides app_id.
};

struct LoggedImpression {
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;  // That, where there was no click.
  DwellAdvice advice;
  std::string context_key;  // The app's level, and then the context's.
};

class ImpressionLog {
 public:
  enum class Needs : uint8_t { kClicks, kImpressions, kImpressionsAndAds };

  // `apps` and `input` outlive it. Beyond kClicks, the log may be read more than once.
  static absl::StatusOr<std::unique_ptr<ImpressionLog>> Open(const AppTable& apps,
                                                             const LabelInput& input, Needs needs);

  // Takes the rows of one chunk.
  class Sink : public RowSink {
   public:
    Sink(ImpressionLog& log, const Layout& layout) : log_(log), layout_(layout) {}
    void Add(Row& row) final;
    absl::Status Commit() override;

   protected:
    virtual void AddImpression(Row& row, const LoggedImpression& impression) = 0;

    ImpressionLog& log_;
    const Layout& layout_;

   private:
    LoggedImpression impression_;
    DwellSizes sizes_;
  };

  absl::StatusOr<RowCounts> Read(const SinkFactory& make_sink);

  const std::vector<Feature>& context_features() const { return features_; }
  int ad_column() const { return columns_.ad; }

  ImpressionLog(const AppTable& apps, const LabelInput& input, Needs needs,
                std::vector<Feature> features, std::vector<LogFile> files);

 private:
  const AppTable& apps_;
  const LabelInput& input_;
  const std::vector<Feature> features_;
  const std::vector<LogFile> files_;
  ClickColumns columns_{ClickColumns::Use::kLabel};
  const FeatureColumns context_{features_, columns_.schema};
  DwellUnitCheck units_;
};

}  // namespace adrank
