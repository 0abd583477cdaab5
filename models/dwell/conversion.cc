#include "models/dwell/conversion.h"

#include <Eigen/Dense>
#include <cmath>

#include "models/dwell/dwell_bins.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

using Eigen::ArrayXd;

struct Data {
  Eigen::MatrixX2d design;  // 1 and x, by bin.
  ArrayXd converted;
  ArrayXd clicks;
};

Eigen::Matrix2d InverseInformation(const Data& data, const ArrayXd& weights) {
  return (data.design.transpose() * weights.matrix().asDiagonal() * data.design).inverse();
}

double BernoulliAic(const Data& data, const ArrayXd& rate) {
  const ArrayXd p = rate.max(1e-9).min(1 - 1e-9);
  return 4 - 2 * (data.converted * p.log() + (data.clicks - data.converted) * (1 - p).log()).sum();
}

void FitLines(const Data& data, ConversionCheck& check) {
  const double total = data.clicks.sum();
  Eigen::Matrix2d inverse = InverseInformation(data, data.clicks);
  Eigen::Vector2d line = inverse * data.design.transpose() * data.converted.matrix();
  ArrayXd rate = data.design * line;
  const double squares =
      (data.converted * (1 - rate).square() + (data.clicks - data.converted) * rate.square()).sum();
  check.linear = {line[0], line[1], std::sqrt(inverse(1, 1) * squares / (total - 2)),
                  BernoulliAic(data, rate)};

  line.setZero();
  for (int step = 0; step < 30; ++step) {
    rate = 1 / (1 + (-(data.design * line).array()).exp());
    inverse = InverseInformation(data, data.clicks * (rate * (1 - rate) + 1e-12));
    line += inverse * data.design.transpose() * (data.converted - data.clicks * rate).matrix();
  }
  check.logit = {line[0], line[1], std::sqrt(inverse(1, 1)), BernoulliAic(data, rate)};
}

}  // namespace

std::optional<ConversionCheck> CheckConversions(std::span<const AppClicks> apps) {
  const Eigen::Index bins = std::ssize(DwellEdgesMs());
  const ArrayXd x =
      ArrayXd::NullaryExpr(bins, [](Eigen::Index bin) { return LogSecondsOfBin(bin); });
  std::array<ArrayXd, 2> counts = {ArrayXd::Zero(bins), ArrayXd::Zero(bins)};
  ConversionCheck check;
  std::array<double, 2> variances = {};  // Of the two means.
  for (size_t kind = 0; kind < 2; ++kind) {
    for (const AppClicks& app : apps) {
      for (const auto& [name, segment] : app.segments) {
        segment.by_conversion[kind].ForEach([&](uint32_t bin, int64_t clicks) {
          if (bin > 0) counts[kind][bin] += static_cast<double>(clicks);
        });
      }
    }
    ConversionCheck::Sample& sample = check.samples[kind];
    sample.clicks = counts[kind].sum();
    if ((counts[kind] > 0).count() < 2) return std::nullopt;
    sample.mean = (counts[kind] * x).sum() / sample.clicks;
    sample.deviation =
        std::sqrt((counts[kind] * (x - sample.mean).square()).sum() / (sample.clicks - 1));
    variances[kind] = sample.deviation * sample.deviation / sample.clicks;
  }
  const double variance = variances[0] + variances[1];
  check.t = (check.samples[1].mean - check.samples[0].mean) / std::sqrt(variance);
  const double degrees = variance * variance /
                         (variances[0] * variances[0] / (check.samples[0].clicks - 1) +
                          variances[1] * variances[1] / (check.samples[1].clicks - 1));
  check.p = 2 * StudentTail(std::abs(check.t), degrees);

  Data data = {Eigen::MatrixX2d::Ones(bins, 2), counts[1], counts[0] + counts[1]};
  data.design.col(1) = x;
  FitLines(data, check);
  return check;
}

}  // namespace adrank
