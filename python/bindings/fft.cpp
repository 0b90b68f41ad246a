// Fourier transforms, which `lanewise.fft` exports.
#include "lanewise/fft/fft.hpp"

#include "bindings/define.hpp"

namespace lanewise::python {
namespace {

fft::Norm norm_named(const std::optional<std::string>& name) {
  if (!name || name == "backward") return fft::Norm::backward;
  if (name == "ortho") return fft::Norm::ortho;
  if (name == "forward") return fft::Norm::forward;
  throw ValueError("a Fourier transform is given the norm \"" + *name + "\".",
                   R"(give "backward", "ortho" or "forward".)");
}

template <auto Transform>
Tensor along_one(Tensor x, std::optional<std::int64_t> n, int axis, std::optional<std::string> norm,
                 bool portable) {
  return Transform(x, {n, axis, norm_named(norm), portable});
}

template <auto Transform>
Tensor along_several(Tensor x, std::optional<Shape> s, Axes axes, std::optional<std::string> norm,
                     bool portable) {
  return Transform(x, {s, std::move(axes), norm_named(norm), portable});
}

template <auto Frequencies>
Tensor frequencies(std::int64_t n, double d, std::optional<DType> type, Device device) {
  return Frequencies(n, {d, type.value_or(float32), device});
}

}  // namespace

void bind_fft(nb::module_& module) {
  const auto norm = "norm"_a.none() = "backward";
  const auto portable = "portable"_a = false;
  const auto one = [&](const char* name, auto function, const char* doc) {
    define(module, name, function, "x"_a, "n"_a = nb::none(), "axis"_a = -1, norm, nb::kw_only(),
           portable, doc);
  };
  const auto several = [&](const char* name, auto function, const char* doc) {
    define(module, name, function, "x"_a, "s"_a = nb::none(), "axes"_a = nb::none(), norm,
           nb::kw_only(), portable, doc);
  };
  one("fft", along_one<fft::fft>,
      "The discrete Fourier transform, of `x` cut or padded with zeros to `n` points.");
  one("ifft", along_one<fft::ifft>, "The inverse of `fft`.");
  one("rfft", along_one<fft::rfft>, "The first `n // 2 + 1` terms of a real signal's transform.");
  one("irfft", along_one<fft::irfft>,
      "The inverse of `rfft`. By default, `m` terms give `2 * (m - 1)` points.");
  one("hfft", along_one<fft::hfft>,
      "The real transform of a Hermitian signal, from its first half.");
  one("ihfft", along_one<fft::ihfft>, "The inverse of `hfft`.");
  several("fftn", along_several<fft::fftn>,
          "The transform over several axes, by default all. `s` has their lengths.");
  several("ifftn", along_several<fft::ifftn>, "The inverse of `fftn`.");
  several("rfftn", along_several<fft::rfftn>,
          "As `fftn` of a real signal, with the last of the axes halved.");
  several("irfftn", along_several<fft::irfftn>, "The inverse of `rfftn`.");
  several("fft2", along_several<fft::fft2>, "As `fftn`, by default over the last two axes.");
  several("ifft2", along_several<fft::ifft2>, "The inverse of `fft2`.");
  several("rfft2", along_several<fft::rfft2>, "As `rfftn`, by default over the last two axes.");
  several("irfft2", along_several<fft::irfft2>, "The inverse of `rfft2`.");
  const auto of_terms = [&](const char* name, auto function, const char* doc) {
    define(module, name, function, "n"_a, "d"_a = 1.0, nb::kw_only(), "dtype"_a = nb::none(),
           "device"_a = nb::none(), doc);
  };
  of_terms("fftfreq", frequencies<fft::fftfreq>,
           "The frequency of each term of `fft`, for `n` samples that are `d` apart.");
  of_terms("rfftfreq", frequencies<fft::rfftfreq>, "`fftfreq` for the terms of `rfft`.");
  define(module, "fftshift", fft::fftshift, "x"_a, "axes"_a = nb::none(),
         "Moves the frequency 0 to the middle of each axis.");
  define(module, "ifftshift", fft::ifftshift, "x"_a, "axes"_a = nb::none(),
         "The inverse of `fftshift`.");
}

}  // namespace lanewise::python
