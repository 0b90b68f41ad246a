// Computes one end of a Fourier transform, at the elements that the transform's kernel asks for.
#pragma once

#include "tensor/emit/sweep.hpp"
#include "tensor/schedule/transforms.hpp"

namespace lanewise::detail::tensor {

class EndEvaluator {
 public:
  /// Some elements of one line: `width` neighbours, from `width` times each of `along` on.
  struct Elements {
    const Value& before;
    std::span<const Value> along;
    const Value& after;
    int width;
  };

  /// The arguments are those of the end's `Launch`, and outlive it.
  EndEvaluator(const EndForm& form, const std::vector<AnyArray>& read,
               const std::vector<AnyArray>& written, const std::vector<Value>& sizes,
               const std::vector<Value>& numbers)
      : form_(form),
        evaluator_(form.form, {read, written, no_sources_}, sizes, numbers, Sweep::alone) {}

  /// Both have the parts of each element, one after another.
  std::vector<Value> load(const Elements& elements);
  void store(const Elements& elements, std::span<const Value> parts);

 private:
  std::vector<Point> points_of(const Elements& elements);

  const EndForm& form_;
  const std::vector<AnyArray> no_sources_;
  Evaluator evaluator_;
};

}  // namespace lanewise::detail::tensor
