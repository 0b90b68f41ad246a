// `Shader`: code in a device's own language, run over the same buffers and streams as kernels.
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lanewise/compute/buffer.hpp"
#include "lanewise/core/sampler.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

class ShaderState;
class TextureState;

/// What an `Xyz` holds.
struct Workgroups {
  std::array<std::int64_t, 3> counts = {1, 1, 1};
  std::optional<ArrayRef> on_device = {};
};

/// A binding in group 0, `{group, binding}`, or a variable's name.
struct BindingKey {
  int group = 0;
  int binding = 0;
  std::string name = {};

  template <Integer T>
  BindingKey(T number) : binding(static_cast<int>(number)) {}
  BindingKey(int its_group, int number) : group(its_group), binding(number) {}
  BindingKey(const char* its_name) : BindingKey(std::string(its_name)) {}
  BindingKey(std::string its_name) : group(-1), binding(-1), name(std::move(its_name)) {}
  bool operator==(const BindingKey& other) const = default;
};

/// A copy of a small struct, for which nothing need be allocated.
struct SmallValue {
  std::array<std::byte, 120> bytes;
  std::size_t size;
};

/// What is bound: an array on a device, a texture, a sampler, a number, or else bytes on the host.
struct BoundData {
  std::optional<ArrayRef> array = {};  // With any strides.
  std::shared_ptr<TextureState> texture = {};
  std::optional<Sampler> sampler = {};
  std::optional<Number> number = {};
  std::span<const std::byte> borrowed = {};
  std::vector<std::byte> owned = {};
  std::optional<DType> type = {};   // Of a number, or of the host's elements if they are scalars.
  std::optional<Shape> shape = {};  // Of a `HostView`.
  std::optional<SmallValue> small = {};
  const ElementType* record = nullptr;  // Of the host's elements, if they have known fields.
  bool is_null = false;                 // For a pointer in CUDA.

  std::span<const std::byte> bytes() const {
    if (number) return std::as_bytes(std::span(&number->bits, 1)).first(size_of(number->type));
    if (small) return std::span(small->bytes).first(small->size);
    return owned.empty() ? borrowed : owned;
  }
};

template <class T>
struct Innermost : std::type_identity<std::remove_all_extents_t<T>> {};
template <class T, std::size_t N>
struct Innermost<std::array<T, N>> : Innermost<T> {};

template <class T>
BoundData borrow(const T* elements, std::size_t count) {
  static_assert(
      std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
      "lanewise: a shader cannot take this. Fix: bind a Buffer, a container or a plain struct.");
  BoundData data{.borrowed = std::as_bytes(std::span(elements, count))};
  using Part = typename Innermost<T>::type;
  if constexpr (Scalar<Part>) data.type = dtype_of<Part>;
  if constexpr (Record<Part>) data.record = &element_of<Part>();
  return data;
}

template <class T>
BoundData bound_data(const HostView<T>& view) {
  BoundData data = borrow(view.origin(), view.shape().size());
  data.shape = view.shape();
  return data;
}

template <class T>
BoundData bound_data(const T& value) {
  if constexpr (std::is_base_of_v<BufferBase, T>) {
    return {.array = value.array()};
  } else if constexpr (requires { value.evaluated().allocation; }) {
    return {.array = value.evaluated()};
  } else if constexpr (requires { value.texture_state(); }) {
    return {.texture = value.texture_state()};
  } else if constexpr (std::is_same_v<T, Sampler>) {
    return {.sampler = value};
  } else if constexpr (Scalar<T>) {
    return {.number = value, .type = dtype_of<T>};
  } else if constexpr (std::is_enum_v<T> && !std::is_same_v<T, std::byte>) {
    return bound_data(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_null_pointer_v<T>) {
    return {.is_null = true};
  } else if constexpr (HostRange<const T>) {
    return borrow(value.data(), value.size());
  } else if constexpr (sizeof(T) <= sizeof(SmallValue::bytes)) {
    BoundData data = borrow(&value, 1);
    data.small.emplace().size = sizeof(T);
    std::memcpy(data.small->bytes.data(), std::exchange(data.borrowed, {}).data(), sizeof(T));
    return data;
  } else {
    const BoundData data = borrow(&value, 1);
    return {.owned = {data.borrowed.begin(), data.borrowed.end()}, .record = data.record};
  }
}

/// `{binding, buffer}` or `{binding, number}` within one call, for which nothing is copied.
struct PlainArgument {
  template <Integer Position>
  PlainArgument(Position position, const BufferBase& buffer)
      : binding(static_cast<int>(position)), array(&buffer.array()) {}
  template <Integer Position, Scalar T>
  PlainArgument(Position position, T value) : binding(static_cast<int>(position)), number(value) {}

  int binding;
  const ArrayRef* array = nullptr;
  Number number;
};

}  // namespace detail

/// The number of workgroups in x, y and z.
class Xyz {
 public:
  template <detail::Integer T>
  Xyz(T x) : groups_{.counts = {detail::Extent(x).value, 1, 1}} {}
  Xyz(detail::Extent x, detail::Extent y, detail::Extent z = 1)
      : groups_{.counts = {x.value, y.value, z.value}} {}
  /// Three counts, read from the device when the launch runs.
  explicit Xyz(const Buffer<std::uint32_t>& counts) : groups_{.on_device = counts.array()} {}

  // Internal.
  const detail::Workgroups& groups() const { return groups_; }

 private:
  detail::Workgroups groups_;
};

/// `{binding, data}`, `{{group, binding}, data}` or `{"name", data}`. The data is a `Buffer`, a
/// `Tensor`, a `Texture` or a `Sampler`; or for what is only read, a host value or container. A
/// container must outlive the call that takes it. A pointer in CUDA also takes `nullptr`.
class ShaderArgument {
 public:
  template <class T>
  ShaderArgument(detail::BindingKey key, const T& data)
      : key_(std::move(key)), data_(detail::bound_data(data)) {}
  /// A texture with its sampler, for GLSL's `sampler2D` and its like.
  template <class T>
  ShaderArgument(detail::BindingKey key, const T& texture, const Sampler& sampler)
      : key_(std::move(key)), data_{.texture = texture.texture_state(), .sampler = sampler} {}

  // Internal.
  ShaderArgument(detail::BindingKey key, detail::BoundData data)
      : key_(std::move(key)), data_(std::move(data)) {}
  const detail::BindingKey& key() const { return key_; }
  const detail::BoundData& data() const { return data_; }

 private:
  detail::BindingKey key_;
  detail::BoundData data_;
};

/// `{"NAME", value}` or `{id, value}`: an override in WGSL, a specialisation constant in SPIR-V and
/// GLSL, or a macro in CUDA.
struct ShaderConstant {
  template <detail::Scalar T>
  ShaderConstant(std::string name, T number) : key(std::move(name)), value(number) {}
  template <class T>
  ShaderConstant(int id, T number) : ShaderConstant(std::to_string(id), number) {}
  // Internal.
  ShaderConstant(std::string name, detail::Number number) : key(std::move(name)), value(number) {}

  std::string key;
  detail::Number value;
};

/// How a shader's source is compiled.
struct ShaderOptions {
  /// Without it: the only entry point, or else "main".
  std::string entry = {};
  std::vector<ShaderConstant> constants = {};
  /// The threads of a CUDA block, one unless given. The other languages state it in the source.
  std::optional<Xyz> block = {};
  /// The folders in which CUDA's and GLSL's `#include` looks, in order.
  std::vector<std::string> include = {};
  /// Macros for CUDA and GLSL, each as a name and its text.
  std::vector<std::pair<std::string, std::string>> defines = {};
  /// The size of CUDA's `extern __shared__` memory.
  std::int64_t shared_bytes = 0;
};

/// A handle to a shader, usable from any thread. Its declarations are read at once, and it compiles
/// at the first launch on each device. Lanewise's checks and numeric rules do not reach inside it.
class Shader {
 public:
  /// These three run on `webgpu` devices.
  static Shader wgsl(std::string_view source, const ShaderOptions& options = {});
  static Shader spirv(std::span<const std::uint32_t> words, const ShaderOptions& options = {});
  static Shader glsl(std::string_view source, const ShaderOptions& options = {});
  /// It runs on `cuda` and `hip` devices. The positions of the entry point's parameters are the
  /// bindings. Pointers and references to `const` are only read.
  static Shader cuda(std::string_view source, const ShaderOptions& options = {});

  /// Adds a launch to this thread's stream on the buffers' device, and returns without waiting.
  void launch(const Xyz& groups, const std::vector<ShaderArgument>& arguments) const;
  void launch(const Xyz& groups, std::initializer_list<detail::PlainArgument> arguments) const;
  template <class = void>  // So that the one above is chosen where both would do.
  void launch(const Xyz& groups, std::initializer_list<ShaderArgument> arguments) const {
    launch_with(groups, arguments);
  }

  // A handle is never empty, so it is copied even when moved.
  Shader(const Shader&) = default;
  Shader& operator=(const Shader&) = default;
  ~Shader() = default;

  // Internal.
  detail::ShaderState& state() const { return *state_; }

 private:
  explicit Shader(std::shared_ptr<detail::ShaderState> state) : state_(std::move(state)) {}
  void launch_with(const Xyz& groups, std::span<const ShaderArgument> arguments) const;

  std::shared_ptr<detail::ShaderState> state_;
};

}  // namespace lanewise
LANEWISE_EXPORT_END
