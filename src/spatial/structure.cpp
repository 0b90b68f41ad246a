#include "lanewise/spatial/structure.hpp"

#include <mutex>

#include "core/report.hpp"
#include "lanewise/lang/language.hpp"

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
            storage<int>("starts"),         storage<Vec<T, 4>>("points"),
            storage<int>("order"),          storage<int>("flaw")};
  }
  std::vector<Storage> tree{storage<Vec<T, 4 * Axes>>("boxes"), storage<Vec<int, 4>>("links")};
  if (kind == Kind::mesh) tree.push_back(storage<Vec<T, 12>>("corners"));
  tree.push_back(storage<int>("flaw"));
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

void Parameters::require_sound(Location where) const {
  check(part(static_cast<int>(parts_of(form).size()) - 1)[0] == 0,
        fmt::format("this {} was last built from bad data; or its size has changed, or an update "
                    "has failed, since this graph was recorded",
                    name_of(form.kind)),
        where);
}

struct Structure::State {
  explicit State(const Device& its_device) : device(its_device) {}

  const Device device;
  std::mutex mutex;
  std::int64_t size = -1;
  std::vector<ArrayRef> arrays;
  bool is_whole = false;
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
  if (state_->is_whole) return state_->arrays;
  throw ValueError(fmt::format("a {} is used, but its latest update has failed or has not ended.",
                               name_of(form_.kind)),
                   "update it again, before any thread uses it.");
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

void Structure::rebuild(std::int64_t size, std::initializer_list<std::int64_t> lengths,
                        const std::function<void(const std::vector<ArrayRef>&)>& build) const {
  if (size > most_items) {
    throw ValueError(fmt::format("{} is given {} items, and the limit is {}.", name_of(form_.kind),
                                 size, most_items),
                     "split them over several.");
  }
  std::unique_lock lock(state_->mutex);
  std::vector<ArrayRef> parts = state_->arrays;
  // After a fault, the arrays would throw it again through whatever reads them.
  const bool moves = size != state_->size || !state_->is_whole;
  lock.unlock();
  const std::vector<ArrayRef> old = moves ? std::exchange(parts, {}) : std::vector<ArrayRef>();
  const std::vector<Storage> all = storage_of(form_);
  for (std::size_t k = parts.size(); k < all.size(); ++k)
    parts.push_back(all[k].allocate(device(), k < lengths.size() ? lengths.begin()[k] : 1));
  const auto note = [&](bool is_whole) {
    const std::scoped_lock again(state_->mutex);
    state_->size = size;
    state_->arrays = parts;
    state_->is_whole = is_whole;
  };
  note(false);
  if (!old.empty()) tensor_from_buffer(old.back(), 1).assign(1);  // A graph may still use them.
  tensor_from_buffer(parts.back(), 1).assign(0);
  build(parts);
  note(true);
}

}  // namespace lanewise::detail::spatial
