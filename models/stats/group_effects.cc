// An item's effect is m = Z g + e: a common shift and one effect of each of its groups, which are
// the columns of Z, and an effect e of its own. All but the shift are normal, with a ridge (an
// inverse variance) for each grouping and r for e.
//
// Each round replaces an item's binomial likelihood by a normal one with its weight w, and
// integrates e out. That leaves the item the weight r t, where t = w / (w + r), and the equations
//
//   A g = Z' (r t z),   A = Z' diag(r t) Z + diag(ridges),
//
// where z is the effect that the item's data alone would give it. A is sparse, and conjugate
// gradients solve it in a time that is linear in the number of items.
#include "models/stats/group_effects.h"

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCore>
#include <algorithm>
#include <random>

#include "models/stats/past.h"
#include "models/stats/ridge_search.h"

namespace adrank {
namespace {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::VectorXd;
using Matrix = Eigen::SparseMatrix<double>;

// The variances settle in 10 to 30 rounds.
constexpr int kMaxRounds = 60;
// Newton's step overshoots where a group has far more successes than expected. In log odds.
constexpr double kMaxStep = 1;
// The regression has already found the common level, so the shift is small. This keeps it finite.
constexpr double kShiftRidge = 1;
// The relative residual of a solution. The next round starts from it, and so refines it.
constexpr double kSolverTolerance = 1e-5;

class GroupFitter {
 public:
  GroupFitter(const BinomialTable& table, const Regression& fit,
              std::span<const Grouping> groupings)
      : groupings_(groupings),
        count_(static_cast<Index>(table.item_count())),
        trials_(count_),
        successes_(count_),
        offsets_(count_),
        effects_(Eigen::Map<const ArrayXd>(fit.item_effects.data(), count_)),
        doubts_(ArrayXd::Zero(count_)) {
    const std::vector<Totals> evidence = ItemEvidence(table, fit);
    for (Index item = 0; item < count_; ++item) {
      trials_[item] = evidence[item].trials;
      successes_[item] = evidence[item].successes;
      offsets_[item] = fit.ItemScore(table, item) - effects_[item];
    }
    convexity_ = Convexity(successes_.sum() / trials_.sum());
    MakeMemberships();
    // The variance of the items starts out shared equally.
    const auto parts = static_cast<double>(groupings.size() + 1);
    ridges_.assign(groupings.size() + 1, RidgeNear(fit.item_deviation / std::sqrt(parts)));
    searches_.resize(ridges_.size());
    solution_.setZero(memberships_.cols());
    solver_.setTolerance(kSolverTolerance);
  }

  GroupEffects Run() {
    bool settled = false;
    for (int round = 0; round < kMaxRounds && !settled; ++round) {
      const double step = Step();
      settled = std::max(step, UpdateRidges()) < kDeviationTolerance;
    }
    Step();
    return Result();
  }

 private:
  // Column 0 is the shift. An item that is in no group of a grouping gets a group of its own.
  void MakeMemberships() {
    std::vector<Eigen::Triplet<double>> ones;
    ones.reserve(count_ * (groupings_.size() + 1));
    for (int item = 0; item < count_; ++item) ones.emplace_back(item, 0, 1);
    starts_ = {1};
    for (const Grouping& grouping : groupings_) {
      int next = starts_.back() + static_cast<int>(grouping.groups.size());
      for (int item = 0; item < count_; ++item) {
        const uint32_t group = grouping.group_of[item];
        ones.emplace_back(
            item, group == Grouping::kNoGroup ? next++ : starts_.back() + static_cast<int>(group),
            1);
      }
      starts_.push_back(next);
    }
    memberships_.resize(count_, starts_.back());
    memberships_.setFromTriplets(ones.begin(), ones.end());
  }

  Index SizeOf(size_t grouping) const { return starts_[grouping + 1] - starts_[grouping]; }
  double own_ridge() const { return ridges_.back(); }

  // Returns the root mean square of the change of the items' effects.
  double Step() {
    const ArrayXd rates = (offsets_ + effects_ + convexity_ * doubts_).logistic();
    const ArrayXd weights = trials_ * rates * (1 - rates);
    const ArrayXd pulls = weights * effects_ + successes_ - trials_ * rates;  // w z.
    trusts_ = weights / (weights + own_ridge());

    const Matrix weighted = (own_ridge() * trusts_).matrix().asDiagonal() * memberships_;
    equations_ = memberships_.transpose() * weighted;
    equations_.coeffRef(0, 0) += kShiftRidge;
    for (size_t g = 0; g < groupings_.size(); ++g) {
      for (Index j = starts_[g]; j < starts_[g + 1]; ++j) equations_.coeffRef(j, j) += ridges_[g];
    }
    solver_.compute(equations_);
    const VectorXd right = memberships_.transpose() * (pulls * (1 - trusts_)).matrix();
    solution_ = VectorXd(solver_.solveWithGuess(right, solution_));

    const ArrayXd inherited = memberships_ * solution_;
    own_effects_ = (pulls - weights * inherited) / (weights + own_ridge());
    const ArrayXd step =
        (inherited + own_effects_ - effects_).cwiseMax(-kMaxStep).cwiseMin(kMaxStep);
    effects_ += step;
    // Each group's variance is taken with the others held fixed. It only serves the convexity.
    group_doubts_ = VectorXd(equations_.diagonal()).cwiseInverse();
    doubts_ = 1 / (weights + own_ridge()) +
              (1 - trusts_).square() * (memberships_ * group_doubts_).array();
    return std::sqrt(step.square().mean());
  }

  // The trace of B' A^-1 B, for a B of `size` columns that `times(v)` multiplies by. Hutchinson's
  // estimate is v' B' A^-1 B v for random signs v, and its relative error falls with `size`. A
  // small B has its columns dealt among several such probes, down to one each, which is exact.
  template <typename Times>
  double Trace(Index size, Times times) const {
    constexpr Index kSizeForOneProbe = 500;
    const Index probes = std::clamp<Index>(kSizeForOneProbe / size, 1, size);
    std::mt19937_64 random(1);  // The same signs in each round, so that the rounds can settle.
    double trace = 0;
    for (Index probe = 0; probe < probes; ++probe) {
      VectorXd signs = VectorXd::Zero(size);
      for (Index i = probe; i < size; i += probes) signs[i] = random() % 2 == 0 ? 1 : -1;
      const VectorXd right = times(signs);
      trace += right.dot(VectorXd(solver_.solve(right)));
    }
    return trace;
  }

  // By MacKay's rule, as in the regression. Returns the largest change of a standard deviation.
  double UpdateRidges() {
    std::vector<double> wanted;
    for (size_t g = 0; g < groupings_.size(); ++g) {
      const double variances = Trace(SizeOf(g), [&](const VectorXd& signs) {
        VectorXd all = VectorXd::Zero(solution_.size());
        all.segment(starts_[g], SizeOf(g)) = signs;
        return all;
      });
      wanted.push_back(WantedRidge(static_cast<double>(SizeOf(g)) - ridges_[g] * variances,
                                   solution_.segment(starts_[g], SizeOf(g)).squaredNorm()));
    }
    const double taken_by_groups =
        own_ridge() * Trace(count_, [&](const VectorXd& signs) {
          return VectorXd(memberships_.transpose() * (trusts_ * signs.array()).matrix());
        });
    wanted.push_back(WantedRidge(trusts_.sum() - taken_by_groups, own_effects_.square().sum()));

    double change = 0;
    for (size_t i = 0; i < ridges_.size(); ++i) {
      const double next = searches_[i].Limit(ridges_[i], wanted[i]);
      change = std::max(change, searches_[i].Moved(std::exchange(ridges_[i], next), next));
    }
    return change;
  }

  GroupEffects Result() const {
    const VectorXd expected = solution_ + convexity_ * group_doubts_;
    const ArrayXd item_effects = effects_ + convexity_ * doubts_;
    GroupEffects result = {.groupings = {},
                           .new_item_effect = expected[0] + convexity_ / own_ridge(),
                           .item_effects = {item_effects.begin(), item_effects.end()},
                           .item_deviation = 1 / std::sqrt(own_ridge())};
    for (size_t g = 0; g < groupings_.size(); ++g) {
      const double* first = expected.data() + starts_[g];
      result.groupings.push_back({{first, first + groupings_[g].groups.size()},
                                  convexity_ / ridges_[g],
                                  1 / std::sqrt(ridges_[g])});
    }
    return result;
  }

  const std::span<const Grouping> groupings_;
  const Index count_;
  double convexity_ = 0;

  // By item. The offset is the score of the regression's terms, and the doubt is m's variance.
  ArrayXd trials_;
  ArrayXd successes_;
  ArrayXd offsets_;
  ArrayXd effects_;
  ArrayXd doubts_;
  ArrayXd own_effects_;
  ArrayXd trusts_;

  Matrix memberships_;       // Z.
  std::vector<int> starts_;  // Of each grouping's columns, and their end.
  Matrix equations_;         // A.
  Eigen::ConjugateGradient<Matrix, Eigen::Lower | Eigen::Upper> solver_;
  VectorXd solution_;  // g.
  VectorXd group_doubts_;

  std::vector<double> ridges_;  // By grouping, and then r.
  std::vector<RidgeSearch> searches_;
};

}  // namespace

GroupEffects FitGroupEffects(const BinomialTable& table, const Regression& fit,
                             std::span<const Grouping> groupings) {
  if (groupings.empty()) return {{}, fit.new_item_effect, fit.item_effects, fit.item_deviation};
  return GroupFitter(table, fit, groupings).Run();
}

}  // namespace adrank
