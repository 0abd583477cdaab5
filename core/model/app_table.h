// The click half of a model: each app's billing terms, with their tokens made in advance.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adrank/v1/billing_token.pb.h"
#include "adrank/v1/model.pb.h"
#include "core/base/hash.h"
#include "core/model/billing_token.h"
#include "core/model/dwell_mixture.h"

namespace adrank {

inline constexpr int kUnknownApp = -1;

// What the mixture says about a click, where there is one. It never changes a charge.
struct DwellAdvice {
  std::optional<double> accidental_probability;
  std::optional<bool> long_click;
};

// What applies to the clicks of one app, or of one segment of it.
struct AppTerms {
  const v1::BillingTerms& under(v1::BillingRule rule) const { return terms[rule - 1]; }
  DwellAdvice Advise(int64_t dwell_ms) const;

  int app_index = kUnknownApp;  // The app's position in the model.
  std::array<v1::BillingTerms, v1::BillingRule_MAX> terms;
  std::array<std::string, v1::BillingRule_MAX> tokens;  // Empty for an unknown app.
  std::optional<AccidentalPosterior> posterior;
  std::optional<int32_t> long_click_ms;
};

// Immutable, so any thread may use it. Look-ups do not allocate.
class AppTable {
 public:
  // `model` has passed CheckModel.
  AppTable(const v1::Model& model, TokenCodec codec);

  // The segment's terms if it has any, else the app's, else those of an unknown app.
  const AppTerms& Find(std::string_view app_id, std::string_view segment) const;

  // Sets `token` to the token for `terms`, which Find gave for `app_id`.
  void Token(const AppTerms& terms, v1::BillingRule rule, std::string_view app_id,
             std::string& token) const;

  const TokenCodec& codec() const { return codec_; }
  size_t size() const { return apps_.size(); }

 private:
  struct App {
    AppTerms terms;
    StringMap<AppTerms> segments;
  };

  TokenCodec codec_;
  StringMap<uint32_t> positions_;
  std::vector<App> apps_;
  AppTerms unknown_;
};

}  // namespace adrank
