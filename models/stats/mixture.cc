#include "models/stats/mixture.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/stats/normal_cdf.h"

namespace adrank {
namespace {

constexpr double kMaxScale = 2.5;
constexpr double kMinWeight = 1e-6;
// Below this, the difference of two distribution functions is rounding.
constexpr double kMinProbability = 1e-13;
// A gain in ln L that is far below anything that AIC would notice.
constexpr double kTolerance = 2e-3;
constexpr int kScoutingCycles = 2;
constexpr int kMaxCycles = 200;

// ln(weight), location and ln(scale) of each component: the space in which EM is extrapolated.
using Vector = Eigen::Matrix<double, 3 * kMaxComponents, 1>;

class Em {
 public:
  Em(const Histogram& histogram, v1::DwellFamily family)
      : family_(family),
        bins_(std::ssize(histogram.counts)),
        total_(histogram.total()),
        min_scale_(histogram.min_scale),
        counts_(Eigen::Map<const Eigen::ArrayXd>(histogram.counts.data(), bins_)),
        edges_(histogram.edges) {
    edges_.resize((edges_.size() + kSimdDoubles - 1) / kSimdDoubles * kSimdDoubles, edges_.back());
    values_.resize(std::ssize(edges_), 3 * kMaxComponents);
    cdf_.resize(bins_ + 1);
    probabilities_.resize(bins_);
    ratios_.resize(bins_ + 2);
    jumps_.resize(bins_ + 1);
  }

  // Up to `cycles` cycles of SQUAREM (Varadhan and Roland, 2008): two EM steps, a jump along them,
  // and a third step. Plain EM needs hundreds of steps where components overlap.
  Mixture Run(Mixture current, int cycles) {
    Constrain(current);
    Mixture first = Step(current, true);
    for (double longest = 4; cycles > 0; --cycles) {
      Mixture second = Step(first, false);
      const Vector origin = ToVector(current);
      const Vector change = ToVector(first) - origin;
      const Vector bend = ToVector(second) - origin - 2 * change;
      const double stride = std::clamp(change.norm() / (bend.norm() + 1e-300), 1.0, longest);
      Mixture next =
          FromVector(origin + 2 * stride * change + stride * stride * bend, current.size);
      next = Step(next, false);
      first = Step(next, true);
      const bool jumped = next.log_likelihood >= current.log_likelihood;
      if (!jumped) {
        next = second;
        first = Step(next, true);
      }
      longest = !jumped ? std::max(2.0, stride / 2) : stride == longest ? 4 * longest : longest;
      const double gain = next.log_likelihood - current.log_likelihood;
      if (gain > 0) current = next;
      if (!(gain > (jumped ? kTolerance : kTolerance / 10))) break;
    }
    return current;
  }

  // Returns the next estimate and, if asked, sets the likelihood of `mixture`.
  //
  // Each sum that the M step needs has the form sum_b (n_b / p_b) (G(e_{b+1}) - G(e_b)), which is a
  // dot product of G at the edges with the jumps of n / p. What fell outside the histogram counts
  // as two more bins, with their expected numbers.
  Mixture Step(Mixture& mixture, bool with_likelihood) {
    Evaluate(mixture);
    const double inside = std::max(cdf_[bins_] - cdf_[0], kMinProbability);
    if (with_likelihood) {
      mixture.log_likelihood = (counts_ * probabilities_.log()).sum() - total_ * std::log(inside);
    }
    const double outside_ratio = total_ / inside;
    ratios_[0] = ratios_[bins_ + 1] = outside_ratio;
    ratios_.segment(1, bins_) = counts_ / probabilities_;
    jumps_ = ratios_.head(bins_ + 1) - ratios_.tail(bins_ + 1);

    Mixture next = mixture;
    for (int k = 0; k < mixture.size; ++k) {
      const auto sum = [&](int column) { return (Column(3 * k + column) * jumps_).sum(); };
      const double mass = std::max(sum(0) + outside_ratio, 1e-9 * total_);
      next.parts[k].weight *= mass;
      Maximize(family_, sum(1) / mass, sum(2) / mass, next.parts[k]);
    }
    Constrain(next);
    return next;
  }

  std::array<double, kMaxComponents> Counts(const Mixture& mixture) {
    Evaluate(mixture);
    std::array<double, kMaxComponents> counts = {};
    for (int k = 0; k < mixture.size; ++k) {
      const auto cdf = Column(3 * k);
      counts[k] = mixture.parts[k].weight *
                  (counts_ * (cdf.tail(bins_) - cdf.head(bins_)) / probabilities_).sum();
    }
    return counts;
  }

 private:
  Eigen::Map<const Eigen::ArrayXd> Column(int index) const {
    return {values_.col(index).data(), bins_ + 1};
  }

  void Evaluate(const Mixture& mixture) {
    cdf_.setZero();
    for (int k = 0; k < mixture.size; ++k) {
      EvaluateCdf(family_, mixture.parts[k], edges_, &values_(0, 3 * k), &values_(0, 3 * k + 1),
                  &values_(0, 3 * k + 2));
      cdf_ += mixture.parts[k].weight * Column(3 * k);
    }
    probabilities_ = (cdf_.tail(bins_) - cdf_.head(bins_)).max(kMinProbability);
  }

  // A component far outside the histogram could take any weight at no cost, so it is kept near.
  void Constrain(Mixture& mixture) const {
    double total = 0;
    for (int k = 0; k < mixture.size; ++k) total += mixture.parts[k].weight;
    for (Component& part : std::span(mixture.parts).first(mixture.size)) {
      part.weight = std::max(part.weight / total, kMinWeight);
      part.location = std::clamp(part.location, edges_.front() - 0.5, edges_.back() + 0.5);
      part.scale = std::clamp(part.scale, min_scale_, kMaxScale);
    }
  }

  static Vector ToVector(const Mixture& mixture) {
    Vector vector = Vector::Zero();
    for (int k = 0; k < mixture.size; ++k) {
      const Component& part = mixture.parts[k];
      vector.segment<3>(3 * k) << std::log(part.weight), part.location, std::log(part.scale);
    }
    return vector;
  }

  Mixture FromVector(const Vector& vector, int size) const {
    Mixture mixture = {family_, size};
    const auto bounded_exp = [](double x) { return std::exp(std::clamp(x, -30.0, 30.0)); };
    for (int k = 0; k < size; ++k) {
      mixture.parts[k] = {bounded_exp(vector[3 * k]), vector[3 * k + 1],
                          bounded_exp(vector[3 * k + 2])};
    }
    Constrain(mixture);
    return mixture;
  }

  const v1::DwellFamily family_;
  const Eigen::Index bins_;
  const double total_;
  const double min_scale_;
  const Eigen::ArrayXd counts_;
  std::vector<double> edges_;  // Padded for SIMD.
  Eigen::ArrayXXd values_;     // By edge: each component's distribution function and derivatives.
  Eigen::ArrayXd cdf_;
  Eigen::ArrayXd probabilities_;
  Eigen::ArrayXd ratios_;
  Eigen::ArrayXd jumps_;
};

// The component with the moments of the values between two quantiles.
Component Slice(const Histogram& histogram, v1::DwellFamily family, double from, double to) {
  const double total = histogram.total();
  double below = 0;
  double sum = 0;
  double squares = 0;
  for (size_t b = 0; b < histogram.counts.size() && below < to; ++b) {
    const double share = histogram.counts[b] / total;
    const double taken = std::max(0.0, std::min(below + share, to) - std::max(below, from));
    const double middle = (histogram.edges[b] + histogram.edges[b + 1]) / 2;
    const double width = histogram.edges[b + 1] - histogram.edges[b];
    sum += taken * middle;
    squares += taken * (middle * middle + width * width / 12);
    below += share;
  }
  const double mean = sum / (to - from);
  const double variance = squares / (to - from) - mean * mean;
  return FromMoments(family, to - from, mean,
                     std::sqrt(std::max(variance, histogram.min_scale * histogram.min_scale)));
}

// One component for each stretch between the quantiles `cuts`.
Mixture Sliced(const Histogram& histogram, v1::DwellFamily family,
               std::initializer_list<double> cuts) {
  Mixture mixture = {family};
  double from = 0;
  for (const double to : cuts) {
    mixture.parts[mixture.size++] = Slice(histogram, family, std::exchange(from, to), to);
  }
  mixture.parts[mixture.size++] = Slice(histogram, family, from, 1);
  return mixture;
}

// A component on the narrowest stretch that holds a tenth of the values.
Component Densest(const Histogram& histogram, v1::DwellFamily family) {
  constexpr double kShare = 0.1;
  const double total = histogram.total();
  std::pair<double, double> best = {INFINITY, 0};  // Its width, and the share below it.
  double below = 0;
  double inside = 0;
  for (size_t first = 0, end = 0; end < histogram.counts.size();
       below += histogram.counts[first++]) {
    while (end < histogram.counts.size() && inside < kShare * total)
      inside += histogram.counts[end++];
    if (inside >= kShare * total)
      best = std::min(best, {histogram.edges[end] - histogram.edges[first], below / total});
    inside -= histogram.counts[first];
  }
  return Slice(histogram, family, best.second, best.second + kShare);
}

Mixture With(Mixture mixture, const Component& extra) {
  mixture.parts[mixture.size++] = extra;
  return mixture;
}

Mixture Split(Mixture mixture, int k) {
  Component& part = mixture.parts[k];
  const double step = part.scale * 0.6;
  part = {part.weight / 2, part.location - step, part.scale * 0.8};
  return With(mixture, {part.weight, part.location + 2 * step, part.scale});
}

Mixture Sorted(Mixture mixture) {
  std::ranges::stable_sort(std::span(mixture.parts).first(mixture.size), {},
                           [&](const Component& part) { return MedianOf(mixture.family, part); });
  return mixture;
}

Mixture BestOf(Em& em, std::vector<Mixture> starts, bool thorough) {
  constexpr size_t kFinalists = 2;
  const auto rank = [&] {
    std::ranges::stable_sort(starts, std::greater(), &Mixture::log_likelihood);
  };
  if (!thorough) {
    for (Mixture& start : starts) start = em.Run(start, kScoutingCycles);
    rank();
    starts.resize(std::min(starts.size(), kFinalists));
  }
  for (Mixture& start : starts) start = em.Run(start, kMaxCycles);
  rank();
  return Sorted(starts.front());
}

}  // namespace

double Histogram::total() const { return std::reduce(counts.begin(), counts.end()); }

double CriterionOf(const Mixture& mixture, Criterion criterion, double count) {
  const double penalty = criterion == Criterion::kAic ? 2 : std::log(count);
  return penalty * (3 * mixture.size - 1) - 2 * mixture.log_likelihood;
}

std::array<Mixture, kMaxComponents> FitMixtures(const Histogram& histogram, v1::DwellFamily family,
                                                bool thorough) {
  Em em(histogram, family);
  const auto sliced = [&](std::initializer_list<double> cuts) {
    return Sliced(histogram, family, cuts);
  };
  // Accidental clicks may be a few in a hundred, which no even split would find.
  const Component shortest = Slice(histogram, family, 0.002, 0.03);
  const Component densest = Densest(histogram, family);
  const Mixture one = em.Run(sliced({}), kMaxCycles);
  const Mixture two = BestOf(
      em, {With(one, shortest), With(one, densest), sliced({0.2}), sliced({0.5}), sliced({0.8})},
      thorough);
  const Mixture three = BestOf(
      em,
      {With(two, shortest), With(two, densest), With(two, Slice(histogram, family, 0.95, 1)),
       Split(two, 0), Split(two, 1), sliced({0.1, 0.5}), sliced({0.33, 0.67}), sliced({0.5, 0.85})},
      thorough);
  return {one, two, three};
}

const Mixture& ChooseMixture(std::span<const Mixture> fits, Criterion criterion, double count) {
  return *std::ranges::min_element(
      fits, {}, [&](const Mixture& fit) { return CriterionOf(fit, criterion, count); });
}

Mixture RefineMixture(const Histogram& histogram, const Mixture& start) {
  return Sorted(Em(histogram, start.family).Run(start, kMaxCycles));
}

std::array<double, kMaxComponents> ComponentCounts(const Histogram& histogram,
                                                   const Mixture& mixture) {
  return Em(histogram, mixture.family).Counts(mixture);
}

}  // namespace adrank
