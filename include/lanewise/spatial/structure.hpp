// What `PointGrid`, `Bvh` and `Mesh` share: arrays on a device that are one argument of a launch.
#pragma once

#include <functional>
#include <memory>

#include "lanewise/compute/signature.hpp"
#include "lanewise/lang/any_array.hpp"
#include "lanewise/tensor/creation.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail::spatial {

enum class Kind : std::uint8_t { point_grid, bvh, mesh };

/// All that the code of a query depends on.
struct Form {
  Kind kind;
  DType type;
  int axes;
};

/// One of a structure's arrays. Each has one axis. The last is one integer, which is 1 if the
/// others cannot be trusted.
struct Part {
  const char* name;
  const ElementType* element;
};
std::vector<Part> parts_of(const Form& form);

/// Rows of coordinates: a tensor, or a buffer of vectors.
struct Rows {
  Rows(Tensor given) : tensor(std::move(given)) {}
  Rows(const BufferBase& buffer) : tensor(asarray(buffer)) {}

  Tensor tensor;
};

/// A handle, whose copies share the arrays.
class Structure {
 public:
  /// The type of the coordinates, and how many a position has.
  DType dtype() const { return form_.type; }
  int axes() const { return form_.axes; }
  /// The device that holds it.
  Device device() const;
  /// The number of points, boxes or triangles.
  std::int64_t size() const;

  // Internal.
  std::vector<ArrayRef> arrays() const;

 protected:
  Structure(Kind kind, const Tensor& coordinates);

  /// Throws unless they have the type, axes and device of those that it was made from.
  void require_like(const Tensor& coordinates) const;
  /// Has `build` fill the arrays, of which all but the last have these lengths. They keep their
  /// memory while the size stays the same, so a graph may both update and query them. If `build`
  /// throws, launches refuse them until another succeeds.
  void rebuild(std::int64_t size, std::initializer_list<std::int64_t> lengths,
               const std::function<void(const std::vector<ArrayRef>&)>& build) const;

  template <std::size_t Count>
  auto first_arrays() const {
    return [all = arrays()]<std::size_t... K>(std::index_sequence<K...>) {
      return std::tuple(all[K]...);
    }(std::make_index_sequence<Count>());
  }

 private:
  struct State;

  Form form_;
  std::shared_ptr<State> state_;
};

/// A structure among the parameters of the kernel that is being recorded.
struct Parameters {
  AnyArray part(int k) const { return {parameter_array(first + k), int32}; }

  /// Makes it a fault to query one that was built from bad data, or that has moved.
  void require_sound(Location where) const;

  Form form;
  int first;
};

/// The base of the kernels' parameter type `Self`.
template <class Self, Kind Which, class T, int Axes>
class Searched {
  static_assert((std::is_same_v<T, float> || std::is_same_v<T, double>) && (Axes == 2 || Axes == 3),
                "lanewise: coordinates are 2 or 3 floats or doubles. Fix: write In<float, 3>.");
  static constexpr Form form{Which, dtype_of<T>, Axes};

 public:
  // Internal.
  explicit Searched(int first) : parameters_{form, first} {}

  friend auto lanewise_bundle_parts(const Self* /*tag*/) {
    const auto describe = [] {
      ParameterList list;
      for (const Part& part : parts_of(form))
        list.add(Parameter{Role::in, part.element, 1}, std::string(".") + part.name);
      return list;
    };
    return BundleParts{describe, [](auto first) { return Self(first); }};
  }

 protected:
  using Vector = Vec<Var<T>, Axes>;

  static std::vector<Value> untyped(const Vector& vector) {
    std::vector<Value> values(Axes);
    for (int k = 0; k < Axes; ++k) values[k] = Value(vector[k]);
    return values;
  }
  /// From the values that start at `first`.
  static Vector typed(const std::vector<Value>& values, int first = 0) {
    return make_vec<Axes>([&](int k) { return Var<T>(values[first + k].handle()); });
  }

  Parameters parameters_;
};

}  // namespace lanewise::detail::spatial
LANEWISE_EXPORT_END
