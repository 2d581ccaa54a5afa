#pragma once

namespace headroom {

// A least-squares line, from points that need not be kept.
class LineFit {
 public:
  void Add(double x, double y) {
    count_ += 1;
    const double off_x = x - mean_x_;
    const double off_y = y - mean_y_;
    mean_x_ += off_x / count_;
    mean_y_ += off_y / count_;
    spread_x_ += off_x * (x - mean_x_);
    spread_y_ += off_y * (y - mean_y_);
    together_ += off_x * (y - mean_y_);
  }

  [[nodiscard]] double count() const { return count_; }
  [[nodiscard]] double mean_x() const { return mean_x_; }
  [[nodiscard]] double mean_y() const { return mean_y_; }
  [[nodiscard]] double spread_x() const { return spread_x_; }
  [[nodiscard]] double Slope() const { return spread_x_ > 0 ? together_ / spread_x_ : 0; }
  [[nodiscard]] double At(double x) const { return mean_y_ + Slope() * (x - mean_x_); }
  // The share of the variation that the line explains.
  [[nodiscard]] double RSquared() const {
    return spread_y_ > 0 ? Slope() * together_ / spread_y_ : 0;
  }

 private:
  double count_ = 0;
  double mean_x_ = 0;
  double mean_y_ = 0;
  double spread_x_ = 0;
  double spread_y_ = 0;
  double together_ = 0;
};

// The least R squared of a steady rise. A single step in the middle of a series already has 0.75.
inline constexpr double kSteadyRiseRSquared = 0.85;

// Student's t for a two-sided 95% interval; within 2% from three degrees of freedom.
inline double StudentT(double freedom) {
  return 1.96 + (2.37 / freedom) + (3.9 / (freedom * freedom));
}

}  // namespace headroom
