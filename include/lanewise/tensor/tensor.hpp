// `Tensor`: an array on a device, with NumPy's rules.
#pragma once

#include <array>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "lanewise/compute/buffer.hpp"
#include "lanewise/lang/function_list.hpp"
#include "lanewise/tensor/host_array.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

class Tensor;

/// `start:stop:step`, as in Python: negative positions count from the end, and `{}` leaves one out.
struct Slice {
  std::optional<detail::Extent> start = {};
  std::optional<detail::Extent> stop = {};
  detail::Extent step = 1;
};

namespace detail {
struct NewAxis {};
struct Ellipsis {};
}  // namespace detail

/// In an index, a new axis of size 1, and as many whole axes as it takes.
inline constexpr detail::NewAxis newaxis;
inline constexpr detail::Ellipsis ellipsis;

namespace detail {

class Storage;
class TensorOperand;
struct All;

struct Subscript {
  enum class Kind : std::uint8_t { position, slice, new_axis, ellipsis };

  template <Integer T>
  Subscript(T at) : kind(Kind::position), slice{at} {}
  Subscript(const Slice& part) : kind(Kind::slice), slice(part) {}
  Subscript(const All& /*whole*/) : kind(Kind::slice) {}
  Subscript(NewAxis /*tag*/) : kind(Kind::new_axis) {}
  Subscript(Ellipsis /*tag*/) : kind(Kind::ellipsis) {}

  Kind kind;
  Slice slice;
};

Tensor apply_function(Function function, TensorOperand a);
Tensor apply_function(Function function, TensorOperand a, TensorOperand b);
void update_in_place(const Tensor& target, Function function, TensorOperand source);
/// For a temporary that is written. Throws if nothing else could ever read its elements.
void require_lasting(const Tensor& temporary);
void require_dtype(DType has, DType wanted, const char* action);

}  // namespace detail

/// The result of `Tensor::read_async(host)`. The host array must live until `get` is called.
class PendingCopy {
 public:
  /// Whether `get` would return without waiting.
  bool ready() const { return download_.ready(); }
  /// Waits, and fills the host array.
  void get() const;

  // Internal.
  PendingCopy(const detail::ArrayRef& source, const detail::HostArray& target)
      : download_(source), target_(target) {}

 private:
  detail::Download download_;
  detail::HostArray target_;
};

/// A handle to a strided view of elements on a device. Copies and views share the elements.
/// Its work is deferred and fused, and behaves as if it ran at once.
class Tensor {
 public:
  /// A handle to nothing, as is one that was moved from. It can only be assigned to.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  ~Tensor() = default;
  /// These rebind the handle. To copy into a view, use `assign`.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  /// The size of each axis.
  const Shape& shape() const { return layout().shape; }
  /// The step along each axis, in elements.
  const Shape& strides() const { return layout().strides; }
  /// The number of axes, and of elements.
  int rank() const { return shape().rank(); }
  std::int64_t size() const { return shape().size(); }
  /// The type of the elements, and the device that holds them.
  DType dtype() const;
  Device device() const;
  /// False for a view that refuses writes, such as one that repeats elements.
  bool is_writable() const { return writable_; }

  /// A view, by NumPy's basic indexing: integers, `Slice`, `all`, `newaxis` and `ellipsis`.
  template <class... Parts>
  Tensor operator()(const Parts&... parts) const {
    return subscript(std::initializer_list<detail::Subscript>{detail::Subscript(parts)...});
  }
  /// A view with the axes in reverse order.
  Tensor T() const;
  /// A copy on another device, or this tensor if it is there already.
  Tensor to(const Device& device) const;

  /// Copies `source`, a tensor or a number, into this view. It is broadcast, and may overlap.
  /// A number that an integer type cannot hold is refused; a tensor is converted as by `astype`.
  void assign(detail::TensorOperand source) const&;
  void assign(detail::TensorOperand source) const&&;

  /// Replaces the elements by those of a host array of the same shape and type, in any order or
  /// stride. A plain container is taken in row-major order. It may overlap the tensor.
  template <detail::AnyHostArray R>
  void write(R&& host) const {
    write_host(detail::host_array(host));
  }
  /// The reverse. It waits.
  template <detail::WritableHostArray R>
  void read_into(R&& host) const {
    read_host(detail::host_array(host));
  }
  /// The elements in row-major order. `U` must be their type.
  template <detail::Numeric U>
  std::vector<U> to_vector() const {
    return Buffer<U>(packed(dtype_of<U>)).read();
  }
  /// The only element. It is rounded or truncated to `U`, and refused if it is beyond its range.
  template <detail::Scalar U>
  U item() const {
    U value{};
    detail::store_bits(&value, dtype_of<U>, only_element(dtype_of<U>));
    return value;
  }
  template <detail::HostComplex U>
  U item() const {
    return {part(0).item<typename U::value_type>(), part(1).item<typename U::value_type>()};
  }
  /// These do not wait. They get the elements as they are now.
  template <detail::Numeric U>
  PendingRead<U> read_async() const {
    return PendingRead<U>(packed(dtype_of<U>));
  }
  template <detail::WritableHostArray R>
  PendingCopy read_async(R& host) const {
    const detail::HostArray target = detail::host_array(host).as(shape());
    return {packed(target.type), target};
  }

  /// The same memory as a buffer. The tensor must be contiguous.
  template <detail::Numeric U>
  Buffer<U> buffer() const {
    return Buffer<U>(as_buffer(dtype_of<U>));
  }

  // Internal.
  /// Storage holds real numbers. A complex tensor's layout counts pairs of them.
  Tensor(std::shared_ptr<detail::Storage> storage, const detail::Layout& layout, bool writable,
         bool is_complex = false);
  /// Another view of the same storage, with the same type.
  Tensor viewed(const detail::Layout& layout, bool writable) const {
    return {storage(), layout, writable, is_complex_};
  }
  const std::shared_ptr<detail::Storage>& storage() const;
  const detail::Layout& layout() const;
  /// Queues any deferred work, and gives the view of the memory.
  detail::ArrayRef evaluated() const;
  Tensor subscript(std::span<const detail::Subscript> parts) const;
  void write_host(const detail::HostArray& host) const;
  void read_host(const detail::HostArray& host) const;

 private:
  detail::ArrayRef packed(DType wanted) const;
  detail::ArrayRef as_buffer(DType wanted) const;
  detail::Bits only_element(DType wanted) const;
  Tensor part(int which) const;

  std::shared_ptr<detail::Storage> storage_;
  detail::Layout layout_;
  bool writable_ = true;
  bool is_complex_ = false;
};

namespace detail {

enum class NumberKind : std::uint8_t {
  weak,          // It takes the type of the tensor that it meets, where it can.
  typed,         // It promotes as a tensor of its type does, like NumPy's scalars.
  huge_integer,  // It is weak and past 64 bits, and is held as the nearest float64.
};

/// A tensor, or a host number.
class TensorOperand {
 public:
  TensorOperand(Tensor value) : tensor(std::move(value)), is_number(false) {}
  template <Scalar T>
  TensorOperand(T value) : number(value) {}
  template <HostComplex T>
  TensorOperand(T value) : number(value.real()), imaginary(value.imag()) {}
  explicit TensorOperand(Number value, NumberKind its_kind = NumberKind::weak)
      : number(value), kind(its_kind) {}

  bool is_weak() const { return is_number && kind != NumberKind::typed; }

  Tensor tensor;
  Number number;
  std::optional<Number> imaginary;  // Of a complex number, whose real part is `number`.
  bool is_number = true;
  NumberKind kind = NumberKind::weak;
};

template <class T>
concept IsTensor = std::is_same_v<std::remove_cvref_t<T>, Tensor>;

/// Tensors and numbers, of which at least one is a tensor.
template <class... Ts>
concept TensorOperands =
    (IsTensor<Ts> || ...) && ((IsTensor<Ts> || Numeric<std::remove_cvref_t<Ts>>) && ...);

}  // namespace detail

/// Queues the work behind tensors, which is scheduled together, and gives them back. It does not
/// wait.
Tensor eval(Tensor x);
std::vector<Tensor> eval(std::vector<Tensor> tensors);
template <std::convertible_to<Tensor>... More>
std::array<Tensor, 2 + sizeof...(More)> eval(const Tensor& first, const Tensor& second,
                                             const More&... more) {
  eval(std::vector<Tensor>{first, second, more...});
  return {first, second, more...};
}

/// What `eval` would do, without doing it: a line for each kernel, with the bytes that it moves.
std::string explain(const std::vector<Tensor>& tensors);
template <std::convertible_to<Tensor>... More>
std::string explain(const Tensor& first, const More&... more) {
  return explain(std::vector<Tensor>{first, more...});
}

/// The text that NumPy's `str` gives. It waits.
std::string to_string(const Tensor& x);
std::ostream& operator<<(std::ostream& stream, const Tensor& x);

}  // namespace lanewise
LANEWISE_EXPORT_END
