#include "lanewise/spatial/structure.hpp"

#include <mutex>

#include "core/report.hpp"

namespace lanewise::detail::spatial {
namespace {

/// So that no sum of two or three positions overflows int32.
constexpr std::int64_t most_items = 1 << 29;

const char* name_of(Kind kind) {
  return kind == Kind::point_grid ? "PointGrid" : kind == Kind::bvh ? "Bvh" : "Mesh";
}

struct Storage {
  const char* name;
  const ElementType* element;
  ArrayRef (*allocate)(const Device&, std::int64_t);
};

template <class Element>
Storage storage(const char* name) {
  return {name, &element_of<Element>(), [](const Device& device, std::int64_t length) {
            return Buffer<Element>(device, length, uninitialized).array();
          }};
}

/// The first array's element tells the type and the axes, so a launch refuses another form. Others
/// are padded to multiples of 16 bytes, which a GPU loads at once.
template <class T, int Axes>
std::vector<Storage> storage_of(Kind kind) {
  if (kind == Kind::point_grid) {
    return {storage<Vec<T, Axes>>("frame"), storage<Vec<std::uint32_t, 4>>("hash"),
            storage<int>("starts"), storage<Vec<T, 4>>("points"), storage<int>("order")};
  }
  std::vector<Storage> tree{storage<Vec<T, 4 * Axes>>("boxes"), storage<Vec<int, 4>>("links")};
  if (kind == Kind::mesh) tree.push_back(storage<Vec<T, 12>>("corners"));
  return tree;
}

std::vector<Storage> storage_of(const Form& form) {
  if (form.type == float32)
    return form.axes == 2 ? storage_of<float, 2>(form.kind) : storage_of<float, 3>(form.kind);
  return form.axes == 2 ? storage_of<double, 2>(form.kind) : storage_of<double, 3>(form.kind);
}

Form form_of(Kind kind, const Tensor& coordinates) {
  const DType type = coordinates.dtype();
  if (type != float32 && type != float64) {
    throw TypeError(fmt::format("{} is given coordinates of {}.", name_of(kind), to_string(type)),
                    "convert them to float32 or float64, with astype.");
  }
  const std::int64_t axes = coordinates.rank() == 2 ? coordinates.shape()[1] : 0;
  if (axes != 3 && (axes != 2 || kind == Kind::mesh)) {
    throw ValueError(fmt::format("{} is given coordinates of the shape {}.", name_of(kind),
                                 to_string(coordinates.shape())),
                     fmt::format("give a row of {}3 for each.", kind == Kind::mesh ? "" : "2 or "));
  }
  return {kind, type, static_cast<int>(axes)};
}

}  // namespace

std::vector<Part> parts_of(const Form& form) {
  std::vector<Part> parts;
  for (const Storage& each : storage_of(form)) parts.push_back({each.name, each.element});
  return parts;
}

struct Structure::State {
  explicit State(Device its_device) : device(std::move(its_device)) {}

  const Device device;
  std::mutex mutex;
  std::int64_t size = -1;
  std::vector<ArrayRef> arrays;
};

Structure::Structure(Kind kind, const Tensor& coordinates)
    : form_(form_of(kind, coordinates)), state_(std::make_shared<State>(coordinates.device())) {}

Device Structure::device() const { return state_->device; }

std::int64_t Structure::size() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->size;
}

std::vector<ArrayRef> Structure::arrays() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->arrays;
}

void Structure::require_like(const Tensor& coordinates) const {
  const Form given = form_of(form_.kind, coordinates);
  if (given.type == form_.type && given.axes == form_.axes && coordinates.device() == device())
    return;
  throw ValueError(
      fmt::format("a {} with {} axes of {} on {} is given {} axes of {} on {}.",
                  name_of(form_.kind), form_.axes, to_string(form_.type), device().name(),
                  given.axes, to_string(given.type), coordinates.device().name()),
      "convert the coordinates, or make a new one.");
}

std::vector<ArrayRef> Structure::resized(std::int64_t size,
                                         std::initializer_list<std::int64_t> lengths) const {
  if (size > most_items) {
    throw ValueError(fmt::format("{} is given {} items, and the limit is {}.", name_of(form_.kind),
                                 size, most_items),
                     "split them over several.");
  }
  if (size == this->size()) return arrays();
  std::vector<ArrayRef> made;
  for (const Storage& each : storage_of(form_))
    made.push_back(each.allocate(device(), lengths.begin()[made.size()]));
  const std::scoped_lock lock(state_->mutex);
  state_->size = size;
  return state_->arrays = std::move(made);
}

}  // namespace lanewise::detail::spatial
