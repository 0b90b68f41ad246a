// The formulas of quaternions, each written once for the host's doubles and a kernel's values.
//
// Angles come from `atan2`, which is accurate near 0 and pi, where `acos` and `asin` are not. What
// is smooth at the identity but has a 0 / 0 there takes a series, which also gives its slopes.
#include "lanewise/lang/quat.hpp"

#include <cmath>

#include "lanewise/core/error.hpp"
#include "lanewise/lang/products.hpp"
#include "lanewise/lang/value_functions.hpp"
#include "lang/linear.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail {
namespace {

constexpr const char* not_a_rotation = "from_matrix is given a matrix that is not a rotation";

struct OnHost {
  using Real = double;
  using Reals = std::vector<double>;

  static double like(double /*x*/, double number) { return number; }
  static double choose(bool test, double a, double b) { return test ? a : b; }
  static double length(const Reals& v) {
    double found = 0;
    for (const double x : v) found = std::hypot(found, x);
    return found;
  }
  static Reals unit(Reals v) {
    const double whole = length(v);
    for (double& x : v) x /= whole;
    return v;
  }
  static double required(double x, bool is_wrong) {
    if (!is_wrong) return x;
    throw ValueError(std::string(not_a_rotation) + ".",
                     "take the nearest rotation first, with lw.polar.");
  }
};

struct InKernel {
  using Real = Value;
  using Reals = std::vector<Value>;

  static Value like(const Value& x, double number) { return x.like(number); }
  static Value choose(const Value& test, const Value& a, const Value& b) {
    return choose_value(test.operand(), a, b);
  }
  static Value length(const Reals& v) { return length_of(v); }
  static Reals unit(const Reals& v) { return detail::unit(v); }
  Value required(const Value& x, const Value& is_wrong) const {
    Recorder& recorder = Recorder::current();
    const ir::Expr value = recorder.read(x.handle()), holds = recorder.read((!is_wrong).handle());
    const ir::Site site{.file = where.file, .line = where.line, .text = not_a_rotation};
    return {recorder.hold(recorder.builder.require(value, holds, site)), x.dtype()};
  }

  Location where;
};

/// Below this square of an angle or a sine, four terms of a series are exact in float64.
constexpr double series_limit = 1e-4;

template <class Place>
class Formulas : Place {
  using Real = typename Place::Real;
  using Reals = typename Place::Reals;
  using Place::choose;
  using Place::length;
  using Place::like;
  using Place::unit;

 public:
  explicit Formulas(const Place& place) : Place(place) {}

  Reals apply(QuatFunction function, const Reals& in) const {
    switch (function) {
      case QuatFunction::product: return product(part(in, 0, 4), part(in, 4, 4));
      case QuatFunction::conjugate: return conjugate(in);
      case QuatFunction::length: return {length(in)};
      case QuatFunction::normalize: return unit(in);
      case QuatFunction::inverse: return inverse(in);
      case QuatFunction::rotate: return rotate(unit(part(in, 0, 4)), part(in, 4, 3));
      case QuatFunction::slerp: return slerp(unit(part(in, 0, 4)), unit(part(in, 4, 4)), in[8]);
      case QuatFunction::to_matrix: return to_matrix(unit(in));
      case QuatFunction::from_matrix: return from_matrix(in);
      case QuatFunction::to_axis_angle: return to_axis_angle(upper(unit(in)));
      case QuatFunction::from_axis_angle: return from_axis_angle(unit(part(in, 0, 3)), in[3]);
      case QuatFunction::to_rotation_vector: return to_rotation_vector(upper(unit(in)));
      case QuatFunction::from_rotation_vector: break;
    }
    return from_rotation_vector(in);
  }

 private:
  template <class Item>
  static Reals make(int count, const Item& item) {
    Reals all;
    all.reserve(count);
    for (int k = 0; k < count; ++k) all.push_back(item(k));
    return all;
  }
  static Reals part(const Reals& v, int first, int count) {
    return make(count, [&](int k) { return v[first + k]; });
  }
  /// Of the first three components.
  static Real dot3(const Reals& a, const Reals& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  }
  static Reals cross3(const Reals& a, const Reals& b) {
    return make(3, [&](int k) { return cross_component(k, a, b); });
  }
  static Real series(const Real& x, const std::array<double, 4>& terms) {
    return ((x * terms[3] + terms[2]) * x + terms[1]) * x + terms[0];
  }
  /// Of `q` and `-q`, the one that turns by at most pi.
  static Reals upper(const Reals& q) {
    return make(4, [&](int k) { return choose(q[3] < 0, -q[k], q[k]); });
  }

  static Reals conjugate(const Reals& q) { return {-q[0], -q[1], -q[2], q[3]}; }

  // It divides twice by the length, whose square may be out of range.
  static Reals inverse(const Reals& q) {
    const Reals turned = conjugate(unit(q));
    const Real size = length(q);
    return make(4, [&](int k) { return turned[k] / size; });
  }

  static Reals product(const Reals& a, const Reals& b) {
    const Reals across = cross3(a, b);
    Reals result = make(3, [&](int k) { return a[3] * b[k] + b[3] * a[k] + across[k]; });
    result.push_back(a[3] * b[3] - dot3(a, b));
    return result;
  }

  static Reals rotate(const Reals& q, const Reals& v) {
    const Reals once = cross3(q, v), twice = cross3(q, once);
    return make(3, [&](int k) { return v[k] + (q[3] * once[k] + twice[k]) * 2; });
  }

  static Reals slerp(const Reals& a, const Reals& b, const Real& t) {
    const Reals way = to_rotation_vector(upper(product(conjugate(a), b)));
    return product(a, from_rotation_vector(make(3, [&](int k) { return way[k] * t; })));
  }

  static Reals to_matrix(const Reals& q) {
    return make(9, [&](int k) -> Real {
      const int i = k / 3, j = k % 3, next = (i + 1) % 3, last = (i + 2) % 3;
      if (i == j) return 1 - (q[next] * q[next] + q[last] * q[last]) * 2;
      const Real shared = q[i] * q[j], spin = q[3] * q[3 - i - j];
      return (j == next ? shared - spin : shared + spin) * 2;
    });
  }

  /// The tolerance passes a rotation that has drifted, or that was rounded to 16 bits.
  static auto is_no_rotation(const Reals& m) {
    const Reals rows[] = {part(m, 0, 3), part(m, 3, 3), part(m, 6, 3)};
    const Reals defects =
        make(9, [&](int k) { return dot3(rows[k / 3], rows[k % 3]) - (k / 3 == k % 3 ? 1 : 0); });
    return (length(defects) > 0.05) | (dot3(rows[0], cross3(rows[1], rows[2])) < 0);
  }

  // Shepperd's method: the entries give 4 q q^T, and its row with the largest diagonal is the
  // multiple of `q` that cancels least.
  Reals from_matrix(const Reals& m) const {
    const Real trace = m[0] + m[4] + m[8];
    const auto row = [&](int i) {
      return make(4, [&](int j) -> Real {
        if (i == j) return i == 3 ? trace + 1 : m[4 * i] * 2 - trace + 1;
        if (i < 3 && j < 3) return m[3 * i + j] + m[3 * j + i];
        const int next = (std::min(i, j) + 1) % 3, last = (next + 1) % 3;
        return m[3 * last + next] - m[3 * next + last];
      });
    };
    Reals best = row(3);
    Real largest = best[3];
    for (int i = 0; i < 3; ++i) {
      const Reals other = row(i);
      const auto is_larger = other[i] > largest;
      best = make(4, [&](int k) { return choose(is_larger, other[k], best[k]); });
      largest = choose(is_larger, other[i], largest);
    }
    const Reals q = upper(unit(best));
    const auto is_wrong = is_no_rotation(m);
    return make(4, [&](int k) { return this->required(q[k], is_wrong); });
  }

  static Reals to_axis_angle(const Reals& q) {
    using std::atan2;
    const Real sine = length(part(q, 0, 3));
    Reals result =
        unit(make(3, [&](int k) { return choose(sine == 0, like(sine, k == 0), q[k]); }));
    result.push_back(atan2(sine, q[3]) * 2);
    return result;
  }

  static Reals from_axis_angle(const Reals& axis, const Real& angle) {
    using std::cos;
    using std::sin;
    const Real sine = sin(angle * 0.5);
    return make(4, [&](int k) -> Real { return k < 3 ? axis[k] * sine : cos(angle * 0.5); });
  }

  static Reals to_rotation_vector(const Reals& q) {
    using std::atan2;
    using std::sqrt;
    const Real square = dot3(q, q);
    const auto is_small = square < series_limit;
    const Real sine = sqrt(choose(is_small, like(square, 1), square));
    const Real near = series(square, {2, 1.0 / 3, 3.0 / 20, 5.0 / 56});
    const Real factor = choose(is_small, near, atan2(sine, q[3]) * 2 / sine);
    return make(3, [&](int k) { return q[k] * factor; });
  }

  static Reals from_rotation_vector(const Reals& v) {
    using std::cos;
    using std::sin;
    const Real square = dot3(v, v);
    const auto is_small = square < series_limit;
    const Real angle = choose(is_small, like(square, 1), length(v));
    const Real near = series(square, {0.5, -1.0 / 48, 1.0 / 3840, -1.0 / 645120});
    const Real factor = choose(is_small, near, sin(angle * 0.5) / angle);
    Reals result = make(3, [&](int k) { return v[k] * factor; });
    const Real near_cosine = series(square, {1, -1.0 / 8, 1.0 / 384, -1.0 / 46080});
    result.push_back(choose(is_small, near_cosine, cos(angle * 0.5)));
    return result;
  }
};

}  // namespace

std::vector<double> compute_quat(QuatFunction function, const std::vector<double>& numbers) {
  return Formulas(OnHost{}).apply(function, numbers);
}

std::vector<Handle> record_quat(QuatFunction function, DType type,
                                const std::vector<Operand>& numbers, Location where) {
  const DType wide = promote(type, float32);
  std::vector<Value> values;
  values.reserve(numbers.size());
  for (const Operand& number : numbers) values.emplace_back(make_variable(number, wide), wide);
  std::vector<Handle> results;
  for (const Value& result : Formulas(InKernel{where}).apply(function, values))
    results.push_back(convert_to(Op::cast, type, result.operand()));
  return results;
}

}  // namespace lanewise::detail
