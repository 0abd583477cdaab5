// The fit maximises
//
//   ln posterior = sum_b n_b ln(m_b / M) - penalties,   M = sum_b m_b,
//   m_b = exp(a) Normal(bin b) + p Visit_1(bin b) + (1 - p) Visit_2(bin b) + stray(bin b)
//
// by Fisher scoring with Levenberg and Marquardt's damping. Dividing by M makes it the likelihood
// given that a value fell inside the histogram. EM would need hundreds of steps where the bump and
// the visits overlap; this needs about ten.
#include "models/stats/bump_mixture.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/model/dwell_mixture.h"
#include "models/stats/exp_log.h"
#include "models/stats/inference.h"
#include "models/stats/normal_cdf.h"
#include "models/stats/regression.h"

namespace adrank {
namespace {

using Parameters = BumpFit::Parameters;
using Matrix = Eigen::Matrix<double, BumpFit::kParameters, BumpFit::kParameters>;

// Positions in Parameters. A visit has a location, ln(scale) and a shape, in that order.
constexpr int kBumpLogOdds = 0;  // a, above.
constexpr int kBumpLocation = 1;
constexpr int kBumpLogScale = 2;
constexpr int kVisitLogOdds = 3;  // ln(p / (1 - p)).
constexpr int kShortVisit = 4;
constexpr int kLongVisit = 7;
constexpr int kBumpParameters = 3;

Parameters MakeParameters(const std::array<double, BumpFit::kParameters>& values) {
  return Parameters(values.data());
}

// The bump has a median of 0.5 to 10 s and a sigma of 0.04 to 0.8. Visits are located from 3.5 s,
// and a scale of 0.3 is the narrowest that the nodes integrate well. With a shape under -0.8 a
// visit has so steep a left side that it can trade places with the bump.
const Parameters& Lowest() {
  static const Parameters lowest = MakeParameters({-9, std::log(0.5), std::log(0.04), -6,  //
                                                   std::log(3.5), std::log(0.3), -0.8,     //
                                                   std::log(3.5), std::log(0.3), -0.8});
  return lowest;
}

const Parameters& Highest() {
  static const Parameters highest = MakeParameters({4, std::log(10), std::log(0.8), 6,  //
                                                    std::log(1000), std::log(3), 1.5,   //
                                                    std::log(1000), std::log(3), 1.5});
  return highest;
}

// A component's width in seconds is exp(location) * scale. At 1.8 s a bump has an interquartile
// range of 2.5 s; anything wider is visits. Anything under the least is a timer, and not people.
constexpr double kLeastBumpSeconds = 0.2;
constexpr double kMostBumpSeconds = 1.8;
constexpr double kLeastVisitSeconds = 1.9;
// How far, in ln(width), those limits give before they cost half a unit of ln(posterior).
constexpr double kLimitGive = 0.03;

// A start, and the center of a vague prior: 15% accidents, and nearly log-normal visits of 12 s and
// of 70 s.
const Parameters& Typical() {
  static const Parameters typical = MakeParameters({-1.7, 0, 0, 0,                     //
                                                    std::log(12), std::log(0.8), 0.1,  //
                                                    std::log(70), std::log(0.8), 0.1});
  return typical;
}
constexpr double kLogOddsSpread = 1.5;
constexpr std::array kVisitSpreads = {1.0, 0.4, 0.4};
constexpr double kPriorDegreesOfFreedom = 4;

// Each unit of x is expected to hold this share of the values, and this many more, that fit no
// component. That limits what one odd value can do to the fit.
constexpr double kStrayShare = 1e-4;
constexpr double kStrayCount = 1;
// On nodes this wide, the midpoint rule is within 1% for a visit of an ordinary scale.
constexpr double kWidestNode = 0.3;
// A step that promises less in ln(posterior) moves the fit by under a tenth of a standard error.
constexpr double kTolerance = 0.004;
// Along a flat valley, steps that promise nothing may each still gain this much.
constexpr double kSlowGain = 0.5;
constexpr int kMaxSteps = 80;

template <typename Array>
Array Exp(Array values) {
  ExpInPlace({values.data(), static_cast<size_t>(values.size())});
  return values;
}

// A generalised gamma density at `x`. With z = (x - location) / scale and q = shape it is
//
//   exp(g) / (scale sqrt(2 pi)),   g = (q z - exp(q z) + 1) / q^2,
//
// which lacks a factor near 1 that depends only on q. The weights take that up.
template <typename Array>
struct Visit {
  Visit(const Parameters& parameters, int first, double weight, const Array& x)
      : scale(std::exp(parameters[first + 1])),
        shape(std::copysign(std::max(std::abs(parameters[first + 2]), kLeastShape),
                            parameters[first + 2])),
        z((x - parameters[first]) * (1 / scale)),
        g_by_z((1 - Exp<Array>(shape * z)) * (1 / shape)),
        g((z + g_by_z) * (1 / shape)),
        density(Exp<Array>(g.max(kLeastExponent)) *
                (weight / scale * std::numbers::inv_sqrtpi / std::numbers::sqrt2)) {}

  static constexpr double kLeastShape = 1e-3;  // Nearer to 0, g loses its digits.
  static constexpr double kLeastExponent =
      -80;  // Keeps clear of subnormal numbers, which are slow.

  double scale;
  double shape;
  Array z;
  Array g_by_z;
  Array g;
  Array density;
};

double VisitWeight(const Parameters& parameters, int first) {
  return Logistic(first == kShortVisit ? parameters[kVisitLogOdds] : -parameters[kVisitLogOdds]);
}

// The objective at one point, with its gradient and Fisher's information.
struct Point {
  // Adds a penalty on parameters[first], or on the sum of that and the next one.
  void Penalize(int first, int count, double penalty, double slope, double curvature) {
    value -= penalty;
    gradient.segment(first, count).array() -= slope;
    information.block(first, first, count, count).array() += curvature;
  }

  double Sum(int first, int count) const { return parameters.segment(first, count).sum(); }

  void AddNormal(int first, int count, double center, double spread) {
    const double z = (Sum(first, count) - center) / spread;
    Penalize(first, count, z * z / 2, z / spread, 1 / (spread * spread));
  }

  void AddStudent(int first, int count, const BumpPrior::Belief& belief) {
    const double z = (Sum(first, count) - belief.center) / belief.spread;
    const double weight = (kPriorDegreesOfFreedom + 1) / (kPriorDegreesOfFreedom + z * z);
    Penalize(first, count,
             (kPriorDegreesOfFreedom + 1) / 2 * std::log1p(z * z / kPriorDegreesOfFreedom),
             weight * z / belief.spread, weight / (belief.spread * belief.spread));
  }

  void LimitWidth(int location, double least_seconds, double most_seconds) {
    const double log_width = Sum(location, 2);
    const double allowed = std::clamp(log_width, std::log(least_seconds), std::log(most_seconds));
    if (allowed != log_width) AddNormal(location, 2, allowed, kLimitGive);
  }

  // Poisson's penalty for expecting more than was seen. `log_slope` is the gradient of
  // ln(expected).
  void LimitCount(double expected, const Parameters& log_slope, double seen) {
    seen += 1;  // A count of 0 would leave no room at all.
    if (expected <= seen) return;
    value -= expected - seen - seen * std::log(expected / seen);
    gradient -= (expected - seen) * log_slope;
    information += expected * log_slope * log_slope.transpose();
  }

  Parameters parameters;
  double value = 0;
  Parameters gradient;
  Matrix information;
};

}  // namespace

// The climb from one start to the nearest optimum, with or without the bump.
class BumpFitter::Climb {
 public:
  Climb(const BumpFitter& fitter, bool with_bump)
      : fitter_(fitter),
        first_(with_bump ? 0 : kBumpParameters),
        bins_(std::ssize(fitter.histogram_.counts)),
        counts_(fitter.histogram_.counts.data(), bins_),
        total_(counts_.sum()),
        masses_(bins_ + 1),
        slopes_(Slopes::Zero(bins_ + 1, BumpFit::kParameters)) {}

  // It stops early at a value of `enough`, or once it is plain that it will not reach `useless`.
  Point From(const Parameters& start, double useless = -INFINITY, double enough = INFINITY) {
    // All steps to come seldom gain more than this many times what the next one promises.
    constexpr double kPromisesLeft = 8;
    constexpr double kFirstDamping = 0.01;
    constexpr double kLeastDamping = 1e-5;
    Point best = At(start.cwiseMax(Lowest()).cwiseMin(Highest()));
    double damping = kFirstDamping;
    for (int step = 0; step < kMaxSteps && best.value < enough; ++step) {
      const Parameters move = Move(best, damping);
      const double promise = move.dot(best.gradient) / 2;
      if (promise < kTolerance || best.value + kPromisesLeft * (promise + kSlowGain) < useless)
        break;
      const Point next = At((best.parameters + move).cwiseMax(Lowest()).cwiseMin(Highest()));
      if (next.value > best.value) {
        best = next;
        damping = std::max(damping / 5, kLeastDamping);
      } else {
        damping = std::max(damping * 8, kFirstDamping / 10);
      }
    }
    return best;
  }

  // The standard errors are by the delta method, from the inverse of the information.
  BumpFit Describe(const Point& optimum) {
    SetMasses(optimum.parameters);
    BumpFit fit = {optimum.parameters, optimum.value, masses_.head(bins_).sum()};
    fit.shares.resize(bins_);
    Eigen::Map<Eigen::ArrayXd>(fit.shares.data(), bins_) = masses_.head(bins_) / fit.inside;

    const std::vector<double>& edges = fitter_.histogram_.edges;
    Parameters slope = Parameters::Zero();  // Of the share under the median.
    double under = 0;
    for (int bin = 0; bin < bins_ && edges[bin] < fit.log_median(); ++bin) {
      const double width = edges[bin + 1] - edges[bin];
      const double part = std::min(1.0, (fit.log_median() - edges[bin]) / width);
      under += part * fit.shares[bin];
      slope += part * slopes_.row(bin).transpose();
      if (part < 1) {
        // The median moves too. The bump's own half stays under it wherever it goes.
        slope[kBumpLocation] =
            fit.inside * fit.BackgroundBetween(edges[bin], edges[bin + 1]) / width;
        slope[kBumpLogScale] = 0;
      }
    }
    slope = (slope - under * slopes_.topRows(bins_).colwise().sum().transpose()) / fit.inside;
    const Eigen::LLT<Matrix> factor(optimum.information);
    fit.share_under_error = std::sqrt(slope.dot(factor.solve(slope)));
    fit.log_median_error = std::sqrt(factor.solve(Parameters::Unit(kBumpLocation))[kBumpLocation]);
    return fit;
  }

 private:
  using Slopes = Eigen::Matrix<double, Eigen::Dynamic, BumpFit::kParameters, 0, kMaxNodes>;

  // The damped Newton step. A parameter that presses against its bound stays there.
  Parameters Move(const Point& from, double damping) const {
    constexpr double kLongestMove = 1.5;  // Further than this, the quadratic says nothing.
    Matrix information = from.information;
    Parameters gradient = from.gradient;
    information.diagonal() *= 1 + damping;
    for (int i = 0; i < BumpFit::kParameters; ++i) {
      const double bound = gradient[i] > 0 ? Highest()[i] : Lowest()[i];
      if (i >= first_ && from.parameters[i] != bound) continue;
      information.row(i).setZero();
      information.col(i).setZero();
      information(i, i) = 1;
      gradient[i] = 0;
    }
    const Parameters move = information.llt().solve(gradient);
    return move / std::max(1.0, move.cwiseAbs().maxCoeff() / kLongestMove);
  }

  // Sets m_b and its derivatives.
  void SetMasses(const Parameters& parameters) {
    const Nodes& widths = fitter_.node_widths_;
    const auto add_up = [&](const auto& by_node, double* by_bin) {
      Eigen::Map<Eigen::ArrayXd>(by_bin, bins_ + 1) = by_node.head(bins_ + 1);
      for (int node = bins_ + 1; node < by_node.size(); ++node)
        by_bin[fitter_.node_bins_[node]] += by_node[node];
    };
    const double short_weight = VisitWeight(parameters, kShortVisit);
    const Nodes stray = (kStrayShare + kStrayCount / total_) * widths;
    Nodes mass = stray;
    Nodes by_log_odds = Nodes::Zero(widths.size());
    for (const int first : {kShortVisit, kLongVisit}) {
      const double weight = first == kShortVisit ? short_weight : 1 - short_weight;
      const Visit<Nodes> visit(parameters, first, weight, fitter_.node_positions_);
      const Nodes own = visit.density * widths;
      mass += own;
      by_log_odds += own * (first == kShortVisit ? 1 - weight : weight - 1);
      add_up(own * visit.g_by_z * (-1 / visit.scale), &slopes_(0, first));
      add_up(-own * (visit.z * visit.g_by_z + 1), &slopes_(0, first + 1));
      add_up(own * (visit.z * visit.g_by_z - 2 * visit.g) * (1 / visit.shape),
             &slopes_(0, first + 2));
    }
    add_up(mass, masses_.data());
    add_up(by_log_odds, &slopes_(0, kVisitLogOdds));
    if (first_ > 0) return;

    // The bump may be narrower than a bin, so it is integrated exactly.
    Eigen::Matrix<double, kMaxBumpBins + 1, kBumpParameters> at_edges;
    NormalCdf(fitter_.edges_.data(), fitter_.edges_.size(), parameters[kBumpLocation],
              std::exp(parameters[kBumpLogScale]), &at_edges(0, kBumpLogOdds),
              &at_edges(0, kBumpLocation), &at_edges(0, kBumpLogScale));
    auto bump = slopes_.leftCols<kBumpParameters>();
    bump.topRows(bins_) = at_edges.middleRows(1, bins_) - at_edges.topRows(bins_);
    bump.row(bins_) = at_edges.row(0);
    // The strays keep their share whatever the bump's, or the bump would gain by crowding them out.
    for (int node = 0; node < stray.size(); ++node)
      bump(fitter_.node_bins_[node], kBumpLogOdds) += stray[node];
    bump *= std::exp(parameters[kBumpLogOdds]);
    masses_ += slopes_.col(kBumpLogOdds).array();
  }

  // With J_b the gradient of m_b and J their sum, the likelihood has
  //
  //   gradient = sum_b (n_b / m_b - N / M) J_b,
  //   information = N / M (sum_b J_b J_b' / m_b - J J' / M).
  Point At(const Parameters& parameters) {
    SetMasses(parameters);
    const auto masses = masses_.head(bins_);
    const auto slopes = slopes_.topRows(bins_);
    const double inside = masses.sum();
    Nodes log_masses = masses;
    LogInPlace({log_masses.data(), static_cast<size_t>(bins_)});
    Point point = {parameters, (counts_ * log_masses).sum() - total_ * std::log(inside),
                   Parameters::Zero(), Matrix::Zero()};
    const Nodes reciprocals = masses.inverse();
    const Nodes residuals = counts_ * reciprocals - total_ / inside;
    const Parameters sums = slopes.colwise().sum();
    for (int i = first_; i < BumpFit::kParameters; ++i) {
      point.gradient[i] = slopes.col(i).dot(residuals.matrix());
      const Nodes weighted = slopes.col(i).array() * reciprocals;
      for (int j = first_; j <= i; ++j) {
        point.information(i, j) = point.information(j, i) =
            total_ / inside * (slopes.col(j).dot(weighted.matrix()) - sums[i] * sums[j] / inside);
      }
    }
    if (fitter_.most_below_) {
      point.LimitCount(total_ * masses_[bins_] / inside,
                       slopes_.row(bins_).transpose() / masses_[bins_] - sums / inside,
                       *fitter_.most_below_);
    }
    AddPrior(point);
    return point;
  }

  void AddPrior(Point& point) const {
    point.AddNormal(kVisitLogOdds, 1, Typical()[kVisitLogOdds], kLogOddsSpread);
    for (const int first : {kShortVisit, kLongVisit}) {
      for (int i = 0; i < std::ssize(kVisitSpreads); ++i)
        point.AddNormal(first + i, 1, Typical()[first + i], kVisitSpreads[i]);
      point.LimitWidth(first, kLeastVisitSeconds, INFINITY);
    }
    if (first_ > 0) return;
    point.AddNormal(kBumpLogOdds, 1, Typical()[kBumpLogOdds], kLogOddsSpread);
    point.AddStudent(kBumpLocation, 1, fitter_.prior_.log_median);
    point.AddStudent(kBumpLocation, 2, fitter_.prior_.log_width);
    point.LimitWidth(kBumpLocation, kLeastBumpSeconds, kMostBumpSeconds);
  }

  const BumpFitter& fitter_;
  const int first_;  // The first parameter that is fitted.
  const int bins_;
  const Eigen::Map<const Eigen::ArrayXd> counts_;
  const double total_;
  Nodes masses_;   // By bin.
  Slopes slopes_;  // By bin and parameter.
};

double BumpFit::log_median() const { return parameters[kBumpLocation]; }

double BumpFit::log_width() const { return log_median() + parameters[kBumpLogScale]; }

double BumpFit::BumpBetween(double from, double to) const {
  const auto tail = [&](double x) {
    return NormalTail((x - log_median()) / std::exp(parameters[kBumpLogScale]));
  };
  return std::exp(parameters[kBumpLogOdds]) * (tail(from) - tail(to)) / inside;
}

double BumpFit::BackgroundBetween(double from, double to) const {
  constexpr int kSteps = 12;
  using Steps = Eigen::Array<double, kSteps, 1>;
  const double width = (to - from) / kSteps;
  const Steps x = Steps::LinSpaced(from + width / 2, to - width / 2);
  double mass = 0;
  for (const int first : {kShortVisit, kLongVisit})
    mass +=
        Visit<Steps>(parameters, first, VisitWeight(parameters, first), x).density.sum() * width;
  return mass / inside;
}

v1::DwellMixture BumpFit::ToProto() const {
  v1::DwellMixture mixture;
  mixture.set_family(v1::GENERALIZED_GAMMA);
  double total = 0;
  const auto add = [&](double weight, int location, double shape) {
    v1::DwellMixture::Component& component = *mixture.add_components();
    component.set_weight(weight);
    component.set_location(parameters[location]);
    component.set_scale(std::exp(parameters[location + 1]));
    component.set_shape(shape);
    total += weight;
  };
  add(std::exp(parameters[kBumpLogOdds]), kBumpLocation, 0);
  const bool in_order = parameters[kShortVisit] <= parameters[kLongVisit];
  for (const int first :
       {in_order ? kShortVisit : kLongVisit, in_order ? kLongVisit : kShortVisit}) {
    // The ratio of the two densities at the mode is the factor that Visit lacks.
    const double shape = parameters[first + 2];
    const double log_ratio = ComponentDensity(v1::LOG_NORMAL, 1, 0, 1).LogAt(0) -
                             ComponentDensity(v1::GENERALIZED_GAMMA, 1, 0, 1, shape).LogAt(0);
    add(VisitWeight(parameters, first) * std::exp(log_ratio), first, shape);
  }
  for (v1::DwellMixture::Component& component : *mixture.mutable_components())
    component.set_weight(component.weight() / total);
  return mixture;
}

BumpFitter::BumpFitter(const Histogram& histogram, const BumpPrior& prior,
                       std::optional<double> most_below)
    : histogram_(histogram),
      prior_(prior),
      most_below_(most_below),
      edges_(histogram.edges),
      node_positions_(kMaxNodes),
      node_widths_(kMaxNodes) {
  node_bins_.reserve(kMaxNodes);
  const int bins = static_cast<int>(histogram.counts.size());
  node_bins_.resize(bins + 1);
  const auto add_nodes = [&](int bin, double from, double to) {
    const int count = std::max(1, static_cast<int>(std::ceil((to - from) / kWidestNode)));
    for (int i = 0; i < count; ++i) {
      const int node = i == 0 ? bin : static_cast<int>(node_bins_.size());
      if (i > 0) node_bins_.emplace_back();
      node_bins_[node] = bin;
      node_positions_[node] = std::lerp(from, to, (i + 0.5) / count);
      node_widths_[node] = (to - from) / count;
    }
  };
  for (int bin = 0; bin < bins; ++bin) add_nodes(bin, edges_[bin], edges_[bin + 1]);
  add_nodes(bins, edges_.front() - (most_below ? BumpFit::kFarBelow : 0), edges_.front());
  node_positions_.conservativeResize(std::ssize(node_bins_));
  node_widths_.conservativeResize(std::ssize(node_bins_));
  edges_.resize((edges_.size() + kSimdDoubles - 1) / kSimdDoubles * kSimdDoubles, edges_.back());
}

// The middle of the stretch, as wide as a typical bump, that holds the most values.
double BumpFitter::DensestLogMedian() const {
  constexpr double kStretchSeconds = 1;
  const std::vector<double>& counts = histogram_.counts;
  std::pair<double, double> best = {0, prior_.log_median.center};  // A density and its place.
  for (size_t first = 0; edges_[first] < Highest()[kBumpLocation] && first < counts.size();
       ++first) {
    const double from = std::exp(edges_[first]);
    const double least_end = std::log(from + kStretchSeconds * 0.99);
    double count = 0;
    double sum = 0;
    size_t end = first;
    for (; end < counts.size() && edges_[end] < least_end; ++end) {
      count += counts[end];
      sum += counts[end] * (edges_[end] + edges_[end + 1]) / 2;
    }
    if (count > 0) best = std::max(best, {count / (std::exp(edges_[end]) - from), sum / count});
  }
  return best.second;
}

BumpFit BumpFitter::Fit() const {
  // Two starts this near to each other, in x, lead to the same optimum.
  constexpr double kSameBump = 0.3;
  Climb climb(*this, /*with_bump=*/true);
  const auto from = [&](double log_median) {
    Parameters start = Typical();
    start[kBumpLocation] = log_median;
    start[kBumpLogScale] = prior_.log_width.center - log_median;
    return climb.From(start);
  };
  Point best = from(prior_.log_median.center);
  if (const double densest = DensestLogMedian();
      std::abs(densest - prior_.log_median.center) > kSameBump) {
    const Point other = from(densest);
    if (other.value > best.value) best = other;
  }
  // With few values the prior leaves the visits one optimum. With more they can have a second: the
  // short ones close by the bump, and the long ones spread over all the rest.
  constexpr double kValuesForTwoOptima = 1000;
  if (histogram_.total() > kValuesForTwoOptima) {
    Parameters spread = best.parameters;
    spread.tail<BumpFit::kParameters - kVisitLogOdds>() << 0,
        std::max(std::log(4), best.parameters[kBumpLocation] + 0.5), std::log(0.6), 0, std::log(25),
        std::log(1.25), 0.8;
    const Point other = climb.From(spread);
    if (other.value > best.value) best = other;
  }
  return climb.Describe(best);
}

double BumpFitter::Evidence(const BumpFit& fit, double least, double most) const {
  Climb climb(*this, /*with_bump=*/false);
  const double enough = fit.log_posterior - least;
  // The background can do without the bump, or can send its short visits to take the bump's place.
  Parameters covering = Typical();
  covering[kVisitLogOdds] = fit.parameters[kBumpLogOdds];
  covering[kShortVisit] = std::max(fit.log_median(), Lowest()[kShortVisit]);
  covering[kLongVisit] = std::lerp(fit.parameters[kLongVisit], fit.parameters[kShortVisit],
                                   VisitWeight(fit.parameters, kShortVisit));
  covering[kLongVisit + 1] = 0;
  std::vector<Parameters> starts = {fit.parameters, covering};
  // A wide bump may also be nothing but the long left tail of a Weibull.
  constexpr double kWideSigma = 0.45;
  if (fit.parameters[kBumpLogScale] > std::log(kWideSigma)) {
    Parameters& weibull = starts.emplace_back(Typical());
    for (const int first : {kShortVisit, kLongVisit}) weibull.segment<2>(first + 1) << 0.3, 1;
  }
  double best = -std::numeric_limits<double>::infinity();
  for (const Parameters& start : starts) {
    if (best < enough)
      best = std::max(best, climb.From(start, fit.log_posterior - most, enough).value);
  }
  return fit.log_posterior - best;
}

}  // namespace adrank
