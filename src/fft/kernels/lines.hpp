// The lines of a pass, as every strategy reads and writes them. This has all that surrounds the
// transform itself: positions, folds, weights, the twiddles between passes, and the scale.
#pragma once

#include "fft/kernels/form.hpp"
#include "fft/kernels/twiddles.hpp"
#include "tensor/emit/end_evaluator.hpp"

namespace lanewise::detail::fourier {

/// Its members have the index type.
struct Line {
  Value before, part, after;
};

/// One side's elements: those of an end of the tensors' plan, or else a plain array.
struct Elements {
  std::optional<tensor::EndEvaluator>& end;
  const std::vector<AnyArray>& arrays;
};

class Lines {
 public:
  Lines(const PassForm& its_form, const std::vector<Value>& its_numbers, const Elements& source,
        const Elements& target, const AnyArray& weights, const AnyArray& real_roots)
      : form(its_form),
        numbers(its_numbers),
        source_(source),
        target_(target),
        weights_(weights),
        real_roots_(real_roots) {}

  /// From its row-major number, or from the indices of a launch that follows `lane_axis`.
  Line numbered(const Value& number) const;
  Line placed(const std::vector<Value>& indices) const;

  /// Elements of a line, from `first` on and `step` apart.
  Complexes read(const Line& line, const Value& first, int step, int count);
  /// If the pass unpacks, these are the terms that `unpack` gave.
  void write(const Line& line, const Value& first, int step, const Complexes& values);

  /// For a pass that unpacks: the packed term k, from what the transform gave.
  Complex packed_term(const Complex& value, const Value& k) const;
  /// Terms k and h - k, doubled, from the packed ones. `root` is `real_root(k)`.
  static std::array<Complex, 2> unpack(const Complex& low, const Complex& high,
                                       const Complex& root);
  /// Roots of unity for the real signal's length.
  Complexes real_roots(const Value& first, const Value& step, int count) const;
  Complex real_root(const Value& k) const { return real_roots(k, k, 1)[0]; }
  /// The length of the packed spectrum, as an int32.
  Value packed_length() const { return cast(numbers[number::real_length], int32) >> 1; }

  Value index(const Value& value) const { return cast(value, numbers[0].dtype()); }

  const PassForm& form;
  const std::vector<Value>& numbers;

 private:
  /// `count` positions along the middle axis.
  struct Run {
    std::vector<Value> all() const;

    Value first, step;
    int count;
  };

  /// For a position: a condition, and where to read if it holds and if it does not.
  using Choice = std::function<std::array<Value, 3>(const Value&)>;

  Value position(const Line& line, const Value& along, int extent) const;
  Complexes gather(const Line& line, const Run& run, const std::vector<Value>& along);
  Complexes fetch(const Line& line, const std::vector<Value>& along);
  Complexes fetch_either(const Line& line, const std::vector<Value>& along, const Choice& choice);
  Complexes unfold(const Line& line, const Run& run, const std::vector<Value>& along);
  void put(const Line& line, std::span<const Value> along, std::span<const Complex> values);
  void put_mirrored(const Line& line, const Value& k, const Complex& z, bool takes_branch);

  Elements source_, target_;
  const AnyArray &weights_, &real_roots_;
};

}  // namespace lanewise::detail::fourier
