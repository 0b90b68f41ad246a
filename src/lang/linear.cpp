// Records the functions of small vectors and matrices. `length`, `normalize`, `determinant` and
// `inverse` each have a plain form for ordinary numbers, and a slower one, under a branch, for
// those whose products would leave the type's range.
#include "lang/linear.hpp"

#include <bit>
#include <cmath>
#include <map>

#include "ir/slope_marks.hpp"
#include "lanewise/lang/products.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail {
namespace {

using ir::Expr;
using Exprs = std::vector<Expr>;

Expr two_to(int exponent, Expr like) { return like.like(std::ldexp(1.0, exponent)); }

/// The selects are neighbours, so that they share one branch.
Exprs select_rarely(Expr condition, const Exprs& if_true, Exprs if_false) {
  for (std::size_t k = 0; k < if_true.size(); ++k)
    if_false[k] = condition.builder->select_rarely(condition, if_true[k], if_false[k]);
  return if_false;
}

Expr sum_of_squares(const Exprs& a) {
  const auto component = [&](int k) { return a[k]; };
  return sum_of_products(static_cast<int>(a.size()), component, component);
}

/// A length whose slopes neither overflow nor underflow, and are 0 at 0.
Expr careful_length(const Exprs& a) {
  Expr length = a[0].builder->apply(Op::abs, {a[0]});
  for (std::size_t k = 1; k < a.size(); ++k)
    length = length.builder->apply(Op::hypot, {k == 1 ? a[0] : length, a[k]});
  return length;
}

Exprs measure(Linear function, const Exprs& a) {
  const bool is_double = a[0].type() == float64;
  const Expr plain = sum_of_squares(a);
  const Expr is_small = plain < two_to(is_double ? -900 : -80, plain);
  const Expr is_extreme = is_small | (plain > two_to(is_double ? 1022 : 126, plain));
  // Powers of two scale exactly. These bring all such vectors into range, subnormal ones too.
  const int up = is_double ? 600 : 96;
  const int down = is_double ? 600 : 72;
  const Expr scale = select(is_small, two_to(up, plain), two_to(-down, plain));
  Exprs scaled;
  for (const Expr component : a) scaled.push_back(component * scale);
  const Expr safe = sum_of_squares(scaled);
  const auto root = [](Expr x) { return x.builder->apply(Op::sqrt, {x}); };
  const auto ordinary_root = [](Expr x) {
    return x.builder->emit({.op = Op::sqrt, .type = x.type(), .args = {x}, .bits = 1});
  };
  if (function == Linear::length) {
    const Expr back = select(is_small, two_to(-up, plain), two_to(down, plain));
    const Expr exact = root(safe) * back;
    const Expr slow = with_slope_of(exact, careful_length(a));
    return select_rarely(is_extreme, {slow}, {ordinary_root(plain)});
  }
  Exprs given = a;
  given.push_back(ordinary_root(plain));
  const Expr exact = root(safe);
  scaled.push_back(with_slope_of(exact, careful_length(scaled)));
  Exprs parts = select_rarely(is_extreme, scaled, given);
  const Expr length = parts.back();
  parts.pop_back();
  for (Expr& part : parts) part = part / length;
  return parts;
}

struct Format {
  explicit Format(DType type)
      : fraction_bits(type == float64 ? 52 : 23), bias(type == float64 ? 1023 : 127) {}
  int fraction_bits;
  int bias;
};

/// `fraction * 2^exponent`: a float whose exponent cannot run out.
struct Unbounded {
  Expr fraction;
  Expr exponent;  // An int32. That of zero is far below any other.
};

/// For an exponent that a normal number can have.
Expr power_of_two(Expr exponent, DType type) {
  const Format format(type);
  return ((exponent + format.bias).cast(unsigned_of_size(size_of(type))) << format.fraction_bits)
      .bit_cast(type);
}

/// `x * 2^exponent`, with a fraction from 1 to 2, unless it is zero or not finite.
Unbounded split(Expr x, Expr exponent) {
  const Format format(x.type());
  const int all_ones = 2 * format.bias + 1;
  const auto field_of = [&](Expr y) {
    return (as_unsigned(y) >> format.fraction_bits).cast(int32) & all_ones;
  };
  const Expr is_subnormal = field_of(x) == 0;
  const Expr normal = select(is_subnormal, x * two_to(64, x), x);
  const Expr field = field_of(normal);
  const Expr bits = as_unsigned(normal);
  const Expr fraction =
      (bits & ~(bits.like(all_ones) << format.fraction_bits)) | as_unsigned(x.like(1));
  const Expr shift = field - format.bias - select(is_subnormal, field.like(64), field.like(0));
  return {select((field == 0) | (field == all_ones), x, fraction.bit_cast(x.type())),
          select(field == 0, field.like(-(1 << 20)), exponent + shift)};
}

Expr rounded(const Unbounded& x) {
  const int most = 2 * (Format(x.fraction.type()).bias - 1);
  const Expr exponent = max(min(x.exponent, x.exponent.like(most)), x.exponent.like(-most));
  const Expr half = exponent >> 1;
  const Expr partly = x.fraction * power_of_two(half, x.fraction.type());
  return partly * power_of_two(exponent - half, x.fraction.type());
}

Unbounded operator-(const Unbounded& a) { return {-a.fraction, a.exponent}; }
Unbounded operator*(const Unbounded& a, const Unbounded& b) {
  return {a.fraction * b.fraction, a.exponent + b.exponent};
}
Unbounded operator/(const Unbounded& a, const Unbounded& b) {
  return {a.fraction / b.fraction, a.exponent - b.exponent};
}
Unbounded operator+(const Unbounded& a, const Unbounded& b) {
  const Expr exponent = max(a.exponent, b.exponent);
  const auto aligned = [&](const Unbounded& x) {
    // A term this much smaller than the other changes nothing.
    return x.fraction *
           power_of_two(max(x.exponent - exponent, exponent.like(-120)), x.fraction.type());
  };
  const Expr first = aligned(a);
  return split(first + aligned(b), exponent);
}

/// Expands by cofactors, and shares the minors.
template <class Number>
class Cofactors {
 public:
  Cofactors(std::vector<Number> entries, Number one)
      : entries_(std::move(entries)),
        size_(static_cast<int>(std::lround(std::sqrt(entries_.size())))),
        minors_{{{0, 0}, one}} {}

  std::vector<Number> apply(Linear function) {
    const unsigned all = (1U << size_) - 1;
    const Number determinant = minor_of(all, all);
    if (function == Linear::determinant) return {determinant};
    std::vector<Number> inverse;
    for (int row = 0; row < size_; ++row) {
      for (int column = 0; column < size_; ++column) {
        const Number minor = minor_of(all ^ 1U << column, all ^ 1U << row);
        inverse.push_back(((row + column) % 2 == 0 ? minor : -minor) / determinant);
      }
    }
    return inverse;
  }

 private:
  /// The determinant of the rows and columns whose bits are set.
  Number minor_of(unsigned rows, unsigned columns) {
    if (const auto found = minors_.find({rows, columns}); found != minors_.end())
      return found->second;
    const int row = std::countr_zero(rows);
    if (std::has_single_bit(rows)) return entries_[row * size_ + std::countr_zero(columns)];
    std::vector<Number> sums;
    for (int column = 0; column < size_; ++column) {
      if ((columns >> column & 1) == 0) continue;
      const Number minor = minor_of(rows ^ 1U << row, columns ^ 1U << column);
      const Number term = entries_[row * size_ + column] * (sums.size() % 2 == 0 ? minor : -minor);
      sums.push_back(sums.empty() ? term : term + sums.back());
    }
    return minors_[{rows, columns}] = sums.back();
  }

  std::vector<Number> entries_;
  int size_;
  std::map<std::pair<unsigned, unsigned>, Number> minors_;
};

/// Whether a product of `factors` of these could come near either end of the type's range.
Expr has_extreme(const Exprs& entries, int factors) {
  const int most = (entries[0].type() == float64 ? 960 : 100) / factors;
  const auto magnitude = [](Expr x) { return as_unsigned(x) << 1; };
  Expr largest = magnitude(entries[0]).like(0);
  Expr below_least = ~largest;  // Taking 1 off makes a zero the largest of all.
  for (const Expr entry : entries) {
    largest = max(largest, magnitude(entry));
    below_least = min(below_least, magnitude(entry) - 1);
  }
  const Expr is_large = largest > magnitude(two_to(most, entries[0]));
  return is_large | (below_least < magnitude(two_to(-most, entries[0])));
}

/// The same results without the bit patterns, for their slopes. An inverse is that of the matrix
/// scaled to entries of at most 1, scaled again.
Exprs smooth_form(Linear function, Exprs entries) {
  const Expr one = entries[0].like(1);
  if (function == Linear::determinant) return Cofactors(entries, one).apply(function);
  Expr largest = one.like(0);
  for (const Expr entry : entries) largest = max(largest, one.builder->apply(Op::abs, {entry}));
  largest = without_slope(largest);
  for (Expr& entry : entries) entry = entry / largest;
  Exprs inverse = Cofactors(entries, one).apply(function);
  for (Expr& entry : inverse) entry = entry / largest;
  return inverse;
}

Exprs expand(Linear function, const Exprs& entries) {
  const Expr one = entries[0].like(1);
  Exprs plain = Cofactors(entries, one).apply(function);
  if (!is_float(one.type()) || entries.size() == 1) return plain;
  const Expr is_extreme =
      has_extreme(entries, static_cast<int>(std::lround(std::sqrt(entries.size()))));
  const Expr zero = one.builder->constant(int32, 0);
  std::vector<Unbounded> unbounded;
  for (const Expr entry : entries) unbounded.push_back(split(entry, zero));
  Exprs slow;
  for (const Unbounded& result : Cofactors(unbounded, {one, zero}).apply(function))
    slow.push_back(rounded(result));
  const Exprs smooth = smooth_form(function, entries);
  for (std::size_t k = 0; k < slow.size(); ++k) slow[k] = with_slope_of(slow[k], smooth[k]);
  return select_rarely(is_extreme, slow, plain);
}

Exprs read_all(std::span<const Operand> operands, DType type) {
  Exprs values;
  for (const Operand& operand : operands) values.push_back(Recorder::current().read(operand, type));
  return values;
}

}  // namespace

std::vector<Handle> matrix_product(DType type, std::span<const Operand> a,
                                   std::span<const Operand> b, int inner) {
  const Exprs left = read_all(a, type);
  const Exprs right = read_all(b, type);
  const int rows = static_cast<int>(a.size()) / inner;
  const int columns = static_cast<int>(b.size()) / inner;
  const auto first = [&](int row, int k) { return left[row * inner + k]; };
  const auto second = [&](int k, int column) { return right[k * columns + column]; };
  std::vector<Handle> entries;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column)
      entries.push_back(Recorder::current().hold(product_entry(row, column, inner, first, second)));
  }
  return entries;
}

std::vector<Handle> cross_product(DType type, std::span<const Operand> a,
                                  std::span<const Operand> b) {
  const Exprs left = read_all(a, type);
  const Exprs right = read_all(b, type);
  std::vector<Handle> components;
  for (const int axis : {0, 1, 2})
    components.push_back(Recorder::current().hold(cross_component(axis, left, right)));
  return components;
}

void apply_linear(Linear function, DType type, const Operand* components, int count,
                  Handle* results) {
  Recorder& recorder = Recorder::current();
  const Exprs values = read_all({components, components + count}, is_half(type) ? float32 : type);
  const bool measures = function == Linear::length || function == Linear::normalize;
  for (const Expr result : measures ? measure(function, values) : expand(function, values))
    *results++ = recorder.hold(result.cast(type));
}

namespace {

std::vector<Value> measured(Linear function, const std::vector<Value>& vector, std::size_t count) {
  const DType type = vector[0].dtype();
  std::vector<Operand> operands;
  for (const Value& component : vector) operands.push_back(component.operand());
  std::vector<Handle> handles(count);
  apply_linear(function, type, operands.data(), static_cast<int>(vector.size()), handles.data());
  std::vector<Value> results;
  results.reserve(count);
  for (const Handle handle : handles) results.emplace_back(handle, type);
  return results;
}

}  // namespace

Value length_of(const std::vector<Value>& vector) { return measured(Linear::length, vector, 1)[0]; }

std::vector<Value> unit(const std::vector<Value>& vector) {
  return measured(Linear::normalize, vector, vector.size());
}

}  // namespace lanewise::detail
