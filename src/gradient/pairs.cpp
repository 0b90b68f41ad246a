#include "gradient/pairs.hpp"

#include "core/report.hpp"
#include "lanewise/tensor/complex.hpp"

namespace lanewise::detail::gradient {

Pairing::Pairing(const Tensors& tensors) {
  for (const Tensor& x : tensors) is_complex_.push_back(is_complex(x.dtype()));
}

Tensors Pairing::whole(Tensors pairs) const {
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    if (is_complex_[k]) pairs[k] = view_as_complex(pairs[k]);
  }
  return pairs;
}

void Pairing::require_like(const Tensors& changes, const char* what) const {
  for (std::size_t k = 0; k < std::min(changes.size(), is_complex_.size()); ++k) {
    if (is_complex(changes[k].dtype()) == is_complex_[k]) continue;
    throw ValueError(
        fmt::format("a {} of {} is given for a {} tensor.", what, to_string(changes[k].dtype()),
                    is_complex_[k] ? "complex" : "real"),
        "give it the same type, as lw::ones_like does.");
  }
}

Tensors in_pairs(Tensors tensors) {
  for (Tensor& x : tensors) {
    if (is_complex(x.dtype())) x = view_as_real(x);
  }
  return tensors;
}

Tensors conjugates(Tensors tensors) {
  for (Tensor& x : tensors) {
    if (is_complex(x.dtype())) x = conj(x);
  }
  return tensors;
}

TensorFunction on_pairs(const TensorFunction& function, const Pairing& arguments,
                        Pairing& results) {
  return [&](const Tensors& pairs) {
    Tensors outputs = function(arguments.whole(pairs));
    results = Pairing(outputs);
    return in_pairs(std::move(outputs));
  };
}

}  // namespace lanewise::detail::gradient
