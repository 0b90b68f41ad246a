#include "linalg/derivatives/refinement.hpp"

#include <cmath>

#include "ir/slope_marks.hpp"
#include "lanewise/derive/in_kernels.hpp"
#include "lanewise/lang/products.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail::dense {
namespace {

/// A real matrix whose entries never change.
class Table {
 public:
  template <class Make>
  Table(int rows, int columns, const Make& make) : rows_(rows), columns_(columns) {
    for (int k = 0; k < rows * columns; ++k) entries_.push_back(make(k / columns, k % columns));
  }
  explicit Table(const Matrix& x)
      : Table(x.rows.most(), x.columns.most(), [&](int i, int j) { return x(i, j).re; }) {}

  const Value& operator()(int i, int j) const { return entries_[i * columns_ + j]; }
  int rows() const { return rows_; }
  int columns() const { return columns_; }

  Table transposed() const {
    return {columns_, rows_, [&](int i, int j) { return (*this)(j, i); }};
  }
  Table operator*(const Table& other) const {
    const auto entry = [&](int i, int j) { return product_entry(i, j, columns_, *this, other); };
    return {rows_, other.columns_, entry};
  }
  /// I - X^T X.
  Table defect() const {
    const Table gram = transposed() * *this;
    return {columns_, columns_, [&](int i, int j) { return (i == j ? 1 : 0) - gram(i, j); }};
  }
  /// X + X E.
  template <class Make>
  Table corrected(const Make& correction) const {
    const Table change = *this * Table(columns_, columns_, correction);
    return {rows_, columns_, [&](int i, int j) { return (*this)(i, j) + change(i, j); }};
  }

 private:
  int rows_, columns_;
  std::vector<Value> entries_;
};

/// Each is in no simple ratio to the others, so that a sum with these weights does not cancel.
double weight_of(int position) { return std::sqrt(2.1 + position); }

/// What the models know of the constant results.
class Model {
 public:
  Model(const Table& a, const Table& values, bool minds_ties = true) : values_(values) {
    Value largest = values(0, 0).like(0);
    for (int k = 0; k < count(); ++k) largest = max(largest, abs(values(0, k)));
    scale_ = unit_scale(largest);
    resolution_ = largest * (4 * finfo(largest.dtype()).eps);
    step_ = largest.like(0);
    for (int k = 0; k < a.rows() * a.columns(); ++k) {
      const Value& entry = a(k / a.columns(), k % a.columns());
      step_ += (entry - stop_gradient(entry)) * weight_of(k);
    }
    Value has_ties(bool_, false);
    for (int k = 0; k < count() && minds_ties; ++k) has_ties = has_ties | is_repeated(k);
    // The terms that ties leave out slow the other vectors' convergence.
    order_ = select(has_ties, largest.like(2), largest.like(3));
  }

  int count() const { return values_.columns(); }
  Table scaled(const Table& a) const {
    return {a.rows(), a.columns(), [&](int i, int j) { return a(i, j) * scale_; }};
  }

  Value are_tied(int i, int j) const { return abs(values_(0, i) - values_(0, j)) <= resolution_; }
  Value are_opposite(int i, int j) const {
    return values_(0, i) + values_(0, j) <= resolution_ * 2;
  }
  Value is_zero(int k) const { return abs(values_(0, k)) <= resolution_; }
  Value is_repeated(int k) const {
    Value found(bool_, false);
    for (int other = 0; other < count(); ++other) {
      if (other != k) found = found | are_tied(k, other);
    }
    return found;
  }

  void give_values(const Matrix& target, const Table& scaled_model,
                   const std::vector<Value>& is_rough) const {
    for (int k = 0; k < count(); ++k)
      give(target, 0, k, scaled_model(0, k) / scale_ + beyond(is_rough[k], 1) * weight_of(k));
  }
  void give_column(const Matrix& target, int k, const Table& model,
                   const Value& is_undefined) const {
    const Value limit = beyond(is_undefined, 0);
    for (int i = 0; i < model.rows(); ++i)
      give(target, i, k, model(i, k) + limit * weight_of(i * model.columns() + k));
  }

 private:
  /// Zero, with derivatives of zero up to the model's order, and infinite ones after that.
  Value beyond(const Value& is_special, int its_order) const {
    return pow(step_, select(is_special, order_.like(its_order), order_) + 0.5);
  }

  static void give(const Matrix& target, int i, int j, const Value& model) {
    Recorder& recorder = Recorder::current();
    const Value value = target(i, j).re;
    const ir::Expr marked =
        ir::with_slope_of(recorder.read(value.handle()), recorder.read(model.handle()));
    target.set(i, j, {Value(recorder.hold(marked), value.dtype())});
  }

  Table values_;
  Value scale_, resolution_;
  Value step_;  // It is 0, and has a slope by every entry of the matrix.
  Value order_;
};

/// `above / below`, or `otherwise` where `is_left_out`.
Value quotient(const Value& is_left_out, const Value& otherwise, const Value& above,
               const Value& below) {
  return select(is_left_out, otherwise, above / select(is_left_out, below.like(1), below));
}

}  // namespace

void give_eigh_slopes(const Matrix& a, const Matrix& values, const Matrix& vectors) {
  const int n = a.rows.most();
  const Table whole(n, n, [&](int i, int j) { return a(std::max(i, j), std::min(i, j)).re; });
  Table w(values), v(vectors);
  const Model model(whole, w);
  const Table scaled = model.scaled(whole);
  for (int step = 0; step < 2; ++step) {
    const Table r = v.defect(), s = v.transposed() * (scaled * v);
    w = Table(1, n, [&](int /*row*/, int k) { return s(k, k) / (1 - r(k, k)); });
    v = v.corrected([&](int i, int j) {
      if (i == j) return r(i, i) * 0.5;
      return quotient(model.are_tied(i, j), r(i, j) * 0.5, s(i, j) + w(0, j) * r(i, j),
                      w(0, j) - w(0, i));
    });
  }
  std::vector<Value> is_repeated;
  for (int k = 0; k < n; ++k) {
    is_repeated.push_back(model.is_repeated(k));
    model.give_column(vectors, k, v, is_repeated.back());
  }
  model.give_values(values, w, is_repeated);
}

void give_svd_slopes(const Matrix& a, const Matrix& u_matrix, const Matrix& values,
                     const Matrix& v_matrix) {
  const int m = a.rows.most(), n = a.columns.most();
  Table u(u_matrix), w(values), v(v_matrix);
  const Model model(Table(a), w);
  const Table scaled = model.scaled(Table(a));
  for (int step = 0; step < 2; ++step) {
    const Table r = u.defect(), s = v.defect(), t = u.transposed() * (scaled * v);
    w = Table(1, n, [&](int /*row*/, int k) { return t(k, k) / (1 - (r(k, k) + s(k, k)) * 0.5); });
    const auto inside = [&](const Table& defect, int i, int j, bool is_left) -> Value {
      if (i == j) return defect(i, i) * 0.5;
      const Value alpha = t(i, j) + w(0, j) * r(i, j), beta = t(j, i) + w(0, j) * s(i, j);
      const Value above = alpha * w(0, is_left ? j : i) + beta * w(0, is_left ? i : j);
      return quotient(model.are_tied(i, j), defect(i, j) * 0.5, above,
                      (w(0, j) - w(0, i)) * (w(0, j) + w(0, i)));
    };
    const auto beside = [&](int i, int j) {
      return quotient(model.is_zero(i), r(i, j) * 0.5, -t(j, i), w(0, i));
    };
    u = u.corrected([&](int i, int j) -> Value {
      if (i >= n && j >= n) return r(i, j) * 0.5;
      return j >= n ? beside(i, j) : i >= n ? r(i, j) - beside(j, i) : inside(r, i, j, true);
    });
    v = v.corrected([&](int i, int j) { return inside(s, i, j, false); });
  }
  std::vector<Value> is_rough;
  for (int k = 0; k < n; ++k) {
    is_rough.push_back(model.is_repeated(k) | (model.is_zero(k) & (m > n)));
    model.give_column(v_matrix, k, v, model.is_repeated(k));
  }
  for (int k = 0; k < m; ++k)
    model.give_column(u_matrix, k, u, k < n ? is_rough[k] : Value(bool_, true));
  // A singular value has a corner at 0, as `abs` has.
  const Table cornered(1, n,
                       [&](int /*row*/, int k) { return select(values(0, k).re > 0, w(0, k), 0); });
  model.give_values(values, cornered, is_rough);
}

// In the bases of `u` and `v` the rotation is a Q near the identity, with Q^T Q = I and a symmetric
// Q^T B. Each step solves those as they are linearised at the result, and gains one order.
void give_polar_slopes(const Matrix& a, const Matrix& u_matrix, const Matrix& values,
                       const Matrix& v_matrix, const Matrix& rotation, const Matrix& stretch) {
  const int n = a.rows.most();
  const Table u(u_matrix), v(v_matrix);
  const Model model(Table(a), Table(values), false);
  const Table w = model.scaled(Table(values)), b = u.transposed() * (model.scaled(Table(a)) * v);
  Table q(n, n, [&](int i, int j) { return w(0, 0).like(i == j ? 1 : 0); });
  for (int step = 0; step < 3; ++step) {
    const Table r = q.defect(), t = q.transposed() * b;
    q = Table(n, n, [&](int i, int j) -> Value {
      if (i == j) return q(i, i) + r(i, i) * 0.5;
      return q(i, j) + quotient(model.are_opposite(i, j), r(i, j) * 0.5,
                                t(i, j) - t(j, i) + w(0, j) * r(i, j), w(0, i) + w(0, j));
    });
  }
  const Table refined = u * (q * v.transposed());
  const Table inner = refined.transposed() * Table(a);
  const Table mean(n, n, [&](int i, int j) { return inner(i, j) * 0.5 + inner(j, i) * 0.5; });
  const Value is_undefined = n > 1 ? model.are_opposite(n - 2, n - 1) : Value(bool_, false);
  for (int k = 0; k < n; ++k) {
    model.give_column(rotation, k, refined, is_undefined);
    model.give_column(stretch, k, mean, is_undefined);
  }
}

}  // namespace lanewise::detail::dense
