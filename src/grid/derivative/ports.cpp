#include "grid/derivative/ports.hpp"

#include "core/report.hpp"
#include "grid/ranks.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "tensor/graph/storage.hpp"

namespace lanewise::detail::grid {
namespace {

/// The type as which a value's memory is followed: that of its floats, if it has any.
DType followed_type(const ElementType& element) {
  const auto found =
      std::ranges::find_if(element.fields, [](const Field& field) { return is_float(field.type); });
  if (found != element.fields.end()) return found->type;
  return element.is_scalar() ? element.fields[0].type : uint8;
}

}  // namespace

SlotPorts::SlotPorts(const Recipe& recipe, std::span<const Slot> slots, const Contents& contents)
    : recipe_(&recipe), comm_(geometry_of(slots).comm) {
  int count = 0;
  for (const std::shared_ptr<Slab>& slab : contents) ports_.push_back(slab ? count++ : -1);
}

const ElementType& SlotPorts::element_of(int slot) const {
  return slot < parameter_count() ? recipe_->program.arrays[slot].element
                                  : scalar_element(recipe_->results[slot - parameter_count()]);
}

std::vector<gradient::Operand> SlotPorts::operands(const Contents& contents,
                                                   std::span<const int> written) const {
  std::vector<gradient::Operand> all;
  for (int slot = 0; slot < std::ssize(contents); ++slot) {
    if (contents[slot] == nullptr) continue;
    all.push_back({gradient::as_scalars(contents[slot]->array, followed_type(element_of(slot))),
                   std::ranges::count(written, slot) != 0});
  }
  return all;
}

Contents SlotPorts::contents(std::span<const gradient::Operand> operands) const {
  Contents all;
  for (int slot = 0; slot < std::ssize(ports_); ++slot)
    all.push_back(ports_[slot] < 0 ? nullptr : slab(slot, operands[ports_[slot]].view));
  return all;
}

std::shared_ptr<Slab> SlotPorts::slab(int slot, const Tensor& whole) const {
  const ElementType& element = element_of(slot);
  const bool is_packed = whole.layout().is_contiguous() &&
                         whole.layout().offset * size_of(whole.dtype()) % element.size == 0;
  return borrow(gradient::from_scalars(is_packed ? whole : lanewise::copy_of(whole), element));
}

std::shared_ptr<Slab> SlotPorts::tangent(int slot, gradient::Forward& step) const {
  const std::optional<gradient::Change> change = step.tangent(ports_[slot]);
  return slab(slot, change ? change->values : zeros_like(step.operands()[ports_[slot]].view));
}

gradient::Ports SlotPorts::flags(const std::function<bool(int)>& test) const {
  gradient::Ports all;
  for (const int port : ports_) {
    if (port >= 0) all.push_back(test(port));
  }
  return all;
}

std::vector<bool> SlotPorts::agreed(const gradient::Ports& active) const {
  const std::size_t count = ports_.size();
  std::vector<bool> flags(2 * count);
  for (std::size_t slot = 0; slot < count; ++slot) {
    flags[slot] = ports_[slot] >= 0 && active[ports_[slot]];
    flags[count + slot] = ports_[slot] < 0;
  }
  flags = on_any_rank(comm_, std::move(flags));
  for (int slot = 0; slot < parameter_count(); ++slot) {
    if (!flags[slot]) continue;
    if (flags[count + slot]) {
      throw NotDifferentiable(
          fmt::format("{}: argument {} carries a derivative on one rank, and is a host number on "
                      "another.",
                      recipe_->describe(), slot + 1),
          "pass a one-element tensor on every rank.");
    }
    const ElementType& element = element_of(slot);
    const auto is_other = [&](const Field& field) {
      return is_float(field.type) && field.type != followed_type(element);
    };
    if (std::ranges::any_of(element.fields, is_other)) {
      throw NotDifferentiable(
          fmt::format("{}: argument {} carries a derivative, and has floats of several types.",
                      recipe_->describe(), slot + 1),
          "keep one float type in each struct.");
    }
  }
  flags.resize(count);
  return flags;
}

std::vector<bool> on_any_rank(const Communicator& comm, std::vector<bool> flags) {
  if (comm.size() == 1) return flags;
  const std::vector<char> own(flags.begin(), flags.end());
  std::vector<char> all(own.size() * comm.size());
  comm.ranks()->all_gather(std::as_bytes(std::span(own)), std::as_writable_bytes(std::span(all)));
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (all[k] != 0) flags[k % own.size()] = true;
  }
  return flags;
}

Tensor part_of(const Tensor& whole, const GridLayout& grid, const Box& box) {
  const auto along = [&](int axis) {
    return Slice{box.begin[axis] + grid.margin[axis], box.end[axis] + grid.margin[axis]};
  };
  return whole(along(z), along(y), along(x));
}

Tensor part_of(const ArrayRef& whole, const GridLayout& grid, const Box& box) {
  return Storage::wrap(grid.part(whole, box));
}

GridLayout without_constants(GridLayout grid) {
  for (Boundaries::Sides& sides : grid.edges) {
    for (Boundary* side : {&sides.before, &sides.after}) {
      if (rule_of(*side).kind == BoundaryRule::Kind::constant)
        *side = Boundary::constant({grid.type, 0});
    }
  }
  return grid;
}

}  // namespace lanewise::detail::grid
