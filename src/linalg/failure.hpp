// Why a matrix is a fault.
#pragma once

#include <cstdint>

namespace lanewise::detail::dense {

enum class Failure : std::uint8_t {
  singular,
  not_definite,
  not_finite,
  not_converged,
  // These are of derivatives.
  singular_slope,
  defective,
  vector_slope,
  truncated_slope,
  rotation_slope,
};

/// `problem` follows a subject such as "the matrix".
struct Wording {
  const char* problem;
  const char* fix;
};

constexpr Wording wording_of(Failure failure) {
  switch (failure) {
    case Failure::singular:
      return {"is singular, or holds NaN, an infinity, or numbers that overflow.",
              "correct the matrix, or use lstsq or pinv, which take singular ones."};
    case Failure::not_definite:
      return {"is not positive definite, or holds NaN or an infinity.",
              "add a small multiple of the identity to it, or use solve or eigh."};
    case Failure::not_finite:
      return {"holds NaN or an infinity.", "replace those, as with lw.where and lw.isfinite."};
    case Failure::not_converged:
      return {"could not be decomposed: the iteration did not converge.",
              "try float64, or the other setting of portable."};
    case Failure::singular_slope:
      return {"has dependent columns, and there this function has no derivative.",
              "add a small multiple of the identity to it, or use stop_gradient."};
    case Failure::defective:
      return {"has too few eigenvectors, and there eig has no derivative.",
              "use eigh for a Hermitian matrix, or svd, or stop_gradient."};
    case Failure::vector_slope:
      return {
          "has vectors that are not unique, and so have no derivative: those of repeated "
          "values, of a singular value of 0, or beyond the reduced form.",
          "use only the values or the other vectors, ask for the reduced form, or use "
          "stop_gradient."};
    case Failure::truncated_slope:
      return {
          "loses singular values above rounding error to the tolerance, and the derivative of "
          "that is not supported.",
          "use the default tolerance, or truncate the result of svd yourself."};
    case Failure::rotation_slope:
      return {
          "has no single nearest rotation, and there polar has no derivative: its two least "
          "singular values are 0, or it reflects and they are equal.",
          "add a small multiple of the identity to it, or use stop_gradient."};
  }
  return {};
}

}  // namespace lanewise::detail::dense
