#include "models/stats/solver.h"

#include <tbb/parallel_for.h>

namespace adrank {

Solver::Solver(const Eigen::MatrixXd& matrix)
    : scales_(matrix.diagonal().array().max(1e-200).rsqrt()) {
  Eigen::MatrixXd scaled = scales_.asDiagonal() * matrix * scales_.asDiagonal();
  // Just enough to get past a column that is a sum of others, up to rounding.
  for (double jitter = 1e-12; jitter < 1e3; jitter *= 10) {
    scaled.diagonal().setConstant(1 + jitter);
    if (factor_.compute(scaled).info() == Eigen::Success) break;
  }
}

Eigen::MatrixXd Solver::Solve(const Eigen::MatrixXd& right) const {
  Eigen::MatrixXd solution = scales_.asDiagonal() * right;
  factor_.solveInPlace(solution);
  return scales_.asDiagonal() * solution;
}

Eigen::ArrayXd Solver::InverseDiagonal() const {
  constexpr Eigen::Index kWidth = 64;
  const Eigen::Index size = scales_.size();
  Eigen::ArrayXd diagonal(size);
  // The factor's inverse is triangular too, so a run of columns needs only what is below it.
  tbb::parallel_for(Eigen::Index{0}, size, kWidth, [&](Eigen::Index first) {
    const Eigen::Index rest = size - first;
    Eigen::MatrixXd columns = Eigen::MatrixXd::Identity(rest, std::min(kWidth, rest));
    factor_.matrixLLT()
        .bottomRightCorner(rest, rest)
        .triangularView<Eigen::Lower>()
        .solveInPlace(columns);
    diagonal.segment(first, columns.cols()) = columns.colwise().squaredNorm();
  });
  return diagonal * scales_.array().square();
}

double Solver::LogDeterminant() const {
  return 2 * (factor_.matrixLLT().diagonal().array() / scales_.array()).log().sum();
}

}  // namespace adrank
