#include "compute/cuda/probe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace lanewise::detail::cuda_source {

// A set of scalars has a bit for each `DType`, and bit 13 for a type that cannot be seen into.
// Plain char counts as such, because it is how C says "bytes". The scalars of a struct are found by
// initialising it from values that convert only to some of them.
const char* const probe_templates = R"(
#ifndef __HIPCC_RTC__
struct __half; struct __half2; struct __nv_bfloat16; struct __nv_bfloat162;
#endif
namespace __lanewise {
typedef unsigned long long Word;
constexpr Word opaque = 1 << 13, any = 2 * opaque - 1;
template <Word N> struct Is { static constexpr Word value = N; };
template <bool> struct If {};
template <> struct If<true> { typedef int type; };
template <class T> struct Bare : Is<0> { typedef T type; };
template <class T> struct Bare<const T> : Is<1> { typedef T type; };
template <class T> struct Bare<volatile T> : Is<0> { typedef T type; };
template <class T> struct Bare<const volatile T> : Is<1> { typedef T type; };
template <class T, class = int> struct Size : Is<0> { static constexpr Word alignment = 1; };
template <class T> struct Size<T, typename If<sizeof(T) != 0>::type> : Is<sizeof(T)> {
  static constexpr Word alignment = alignof(T);
};

template <class T, bool = __is_enum(T)> struct Scalar : Is<0> {};
template <class T> struct Scalar<T, true> : Scalar<__underlying_type(T)> {};
template <> struct Scalar<bool> : Is<1> {};
template <> struct Scalar<float> : Is<1 << 11> {};
template <> struct Scalar<double> : Is<1 << 12> {};
template <> struct Scalar<__half> : Is<1 << 9> {};
template <class T> struct Integer
    : Is<(T(-1) < T(0) ? 2 : 32) * sizeof(T)> {};
#define __LANEWISE_INTEGER(T) template <> struct Scalar<T> : Integer<T> {};
__LANEWISE_INTEGER(char) __LANEWISE_INTEGER(signed char) __LANEWISE_INTEGER(unsigned char)
__LANEWISE_INTEGER(short) __LANEWISE_INTEGER(unsigned short) __LANEWISE_INTEGER(int)
__LANEWISE_INTEGER(unsigned) __LANEWISE_INTEGER(long) __LANEWISE_INTEGER(unsigned long)
__LANEWISE_INTEGER(long long) __LANEWISE_INTEGER(unsigned long long) __LANEWISE_INTEGER(wchar_t)
__LANEWISE_INTEGER(char16_t) __LANEWISE_INTEGER(char32_t)

template <class T, bool = __is_class(T)> struct Open : Is<0> {};
template <class T> struct Open<T, true> : Is<__is_aggregate(T) && !__is_empty(T)> {};
template <class T> struct Leaf : Is<Scalar<T>::value != 0 ? Scalar<T>::value : opaque> {};
template <class T> struct Leaf<T*> : Is<1 << 8> {};
template <> struct Leaf<char> : Is<opaque> {};
template <> struct Leaf<__half2> : Scalar<__half> {};
#ifdef __HIPCC_RTC__
template <> struct Scalar<hip_bfloat16> : Is<1 << 10> {};
template <class T, unsigned N> struct Leaf<HIP_vector_type<T, N>> : Leaf<T> {};
#else
template <> struct Scalar<__nv_bfloat16> : Is<1 << 10> {};
template <> struct Leaf<__nv_bfloat162> : Scalar<__nv_bfloat16> {};
#endif
template <Word Allowed, int> struct Value {
  template <class T, typename If<!Open<T>::value && (Leaf<T>::value & ~Allowed) == 0>::type = 0>
  __host__ __device__ operator T() const;
};
template <int... K> struct List {};
template <int N, int... K> struct Count : Count<N - 1, N - 1, K...> {};
template <int... K> struct Count<0, K...> { typedef List<K...> type; };
template <class T, Word Allowed, class L, class = int> struct Made : Is<0> {};
template <class T, Word Allowed, int... K>
struct Made<T, Allowed, List<K...>,
            typename If<sizeof(decltype(T{Value<Allowed, K>()...})) != 0>::type> : Is<1> {};
template <class T, Word Allowed, int N> using Takes = Made<T, Allowed, typename Count<N>::type>;
template <class T, int N = 0, int Step = 64>
struct Fields : Fields<T, N + Step * Takes<T, any, N + Step>::value, Step / 2> {};
template <class T, int N> struct Fields<T, N, 0> : Is<N> {};
template <class T, int N, Word Bit = opaque>
struct Needs : Is<(Takes<T, any - Bit, N>::value ? 0 : Bit) | Needs<T, N, Bit / 2>::value> {};
template <class T, int N> struct Needs<T, N, 0> : Is<N == 0 || N == 127 ? opaque : 0> {};
template <class T, bool = Open<T>::value> struct Inside : Leaf<T> {};
template <class T> struct Inside<T, true> : Needs<T, Fields<T>::value> {};

template <class T> struct Element { typedef T type; };
template <class T, size_t N> struct Element<T[N]> : Element<T> {};
template <class T> struct Element<T[]> : Element<T> {};
template <class T, bool = Size<T>::value != 0> struct Holds : Is<opaque> {};
template <class T> struct Holds<T, true> : Inside<T> {};
template <Word Kind, class T> struct Facts {
  typedef Bare<typename Element<T>::type> Qualified;
  typedef typename Qualified::type E;
  static constexpr Word kind = Kind | Qualified::value << 2, size = Size<T>::value,
      alignment = Size<E>::alignment, scalars = Kind == 0 ? Scalar<E>::value : Holds<E>::value,
      record = __is_class(E) && Scalar<E>::value == 0 ? Size<E>::value : 0;
};
template <class T> struct Parameter : Facts<Scalar<T>::value == 0, T> {};
template <class T> struct Parameter<T*> : Facts<2, T> {};
template <class T> struct Parameter<T* __restrict__> : Facts<2, T> {};
template <class T> struct Parameter<T&> : Facts<3, T> {};
template <class T> struct Parameter<T& __restrict__> : Facts<3, T> {};
template <class T> struct Parameter<T&&> : Facts<3, T> {};
template <class F> struct Signature;
template <class... P> struct Signature<void (*)(P...)> {
  Word words[1 + 5 * sizeof...(P)] = {1, Parameter<P>::kind..., Parameter<P>::size...,
      Parameter<P>::alignment..., Parameter<P>::scalars..., Parameter<P>::record...};
};
template <class... P> struct Signature<void (*)(P...) noexcept> : Signature<void (*)(P...)> {};
}
template <auto Kernel> __global__ void __lanewise_entry() {}
template <class Pointer> __global__ void __lanewise_types() {}
)";

namespace {

constexpr std::size_t facts_of_a_type = 5;

std::string probe_types(const std::string& pointer) {
  return fmt::format(
      "template __global__ void __lanewise_types<{0}>();\n"
      "__device__ __lanewise::Signature<{0}> __lanewise_facts = {{}};\n",
      pointer);
}

std::string_view marker(const Symbols& symbols, std::string_view name) {
  const auto found = std::ranges::find_if(symbols.kernels, [&](std::string_view kernel) {
    return kernel.find(name) != std::string_view::npos;
  });
  return found != symbols.kernels.end() ? *found : std::string_view();
}

std::vector<std::string> spellings(const Symbols& symbols) {
  const std::string text = readable(marker(symbols, "__lanewise_types"));
  const std::string list = FunctionName::parse(text.substr(0, text.rfind('>'))).parameters;
  return split_list(list.empty() ? list : list.substr(1, list.size() - 2));
}

}  // namespace

std::string probe_kernel(const FunctionName& kernel) {
  const std::string address =
      kernel.parameters.empty()
          ? fmt::format("(&{})", kernel.name)
          : fmt::format("static_cast<void (*){}>(&{})", kernel.parameters, kernel.name);
  return fmt::format("template __global__ void __lanewise_entry<{}>();\n", address) +
         probe_types(fmt::format("decltype({})", address));
}

std::string probe_variables(std::span<const std::string> names) {
  std::string list;
  for (const std::string& name : names)
    list += fmt::format("{}decltype(::{})&", list.empty() ? "" : ", ", name);
  return probe_types(fmt::format("void (*)({})", list));
}

std::vector<Type> probed_types(const Symbols& symbols) {
  const auto facts = std::ranges::find(symbols.variables, "__lanewise_facts", &Symbol::name);
  if (facts == symbols.variables.end() || facts->contents.size() % (8 * facts_of_a_type) != 8)
    refuse_binary("it does not hold the kernel's signature");
  const std::size_t count = facts->contents.size() / (8 * facts_of_a_type);
  const std::vector<std::string> spelled = spellings(symbols);
  std::vector<Type> types;
  for (std::size_t k = 0; k < count; ++k) {
    std::uint64_t words[facts_of_a_type];
    for (std::size_t fact = 0; fact < facts_of_a_type; ++fact)
      std::memcpy(&words[fact], &facts->contents[8 * (1 + fact * count + k)], 8);
    const auto [kind, size, alignment, scalars, record_size] = words;
    Type type{static_cast<Type::Kind>(kind & 3), (kind & 4) != 0, size, alignment, {}, record_size};
    for (int bit = 0; bit < scalar_count && scalars >> scalar_count == 0; ++bit) {
      if ((scalars >> bit & 1) != 0) type.scalars |= static_cast<DType>(bit);
    }
    const std::optional<DType> only = type.scalars.only();
    if (!std::has_single_bit(alignment) ||
        (type.kind == Type::Kind::number && (!only || std::cmp_not_equal(size_of(*only), size))))
      refuse_binary("it gives a parameter an impossible type");
    if (spelled.size() == count) type.spelling = spelled[k];
    types.push_back(std::move(type));
  }
  return types;
}

std::string probed_kernel(const Symbols& symbols) {
  return std::string(kernel_in(marker(symbols, "__lanewise_entry"), symbols.kernels));
}

std::string probe_declarations(const std::string& name) {
  return fmt::format(
      "#define __LANEWISE_QUOTE(...) \"%\" \"<\" #__VA_ARGS__ \">\" \"%\"\n"
      "#define {0}(...) {0}(__VA_ARGS__); static_assert(false, __LANEWISE_QUOTE(__VA_ARGS__)); "
      "__device__ void __lanewise_rest(__VA_ARGS__)\n",
      name);
}

std::vector<std::string> probed_declarations(std::string_view log, std::size_t count) {
  std::vector<std::string> found;
  for (std::size_t start = 0; (start = log.find("%<", start)) != std::string_view::npos;) {
    const std::size_t end = log.find(">%", start += 2);
    if (end == std::string_view::npos) break;
    std::vector<std::string> list = split_list(log.substr(start, end - start));
    if (list.size() == count) found = std::move(list);
    start = end;
  }
  return found;
}

std::string probe_namespace(const std::string& name) {
  return fmt::format(
      "#define {0}(...) {0}(__VA_ARGS__); extern \"C++\" __global__ void "
      "__lanewise_here(__lanewise::Is<__LINE__>) {{}} "
      "extern \"C\" __global__ void {0}(__VA_ARGS__)\n",
      name);
}

std::string probed_namespace(const Symbols& symbols) {
  const std::string name = readable(marker(symbols, "__lanewise_here"));
  return name.substr(0, name.find("__lanewise_here"));
}

}  // namespace lanewise::detail::cuda_source
