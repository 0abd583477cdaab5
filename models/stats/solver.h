// Solving with a symmetric positive semi-definite matrix of counts.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Core>

namespace adrank {

// Cholesky's factor of the matrix scaled to a unit diagonal, as counts differ by many powers of
// ten.
class Solver {
 public:
  // Reads the lower triangle.
  explicit Solver(const Eigen::MatrixXd& matrix);

  Eigen::MatrixXd Solve(const Eigen::MatrixXd& right) const;
  Eigen::ArrayXd InverseDiagonal() const;
  double LogDeterminant() const;

  // Whether the columns before it determine this one, or it is empty.
  bool IsAliased(int column) const {
    return factor_.matrixLLT()(column, column) < 1e-4 || scales_[column] > 1e99;
  }

 private:
  Eigen::VectorXd scales_;
  Eigen::LLT<Eigen::MatrixXd> factor_;
};

}  // namespace adrank
