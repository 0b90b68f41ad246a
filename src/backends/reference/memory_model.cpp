#include "backends/reference/memory_model.hpp"

#include <algorithm>
#include <utility>

#include "backends/reference/tracked_memory.hpp"
#include "core/report.hpp"
#include "ir/evaluate.hpp"
#include "runtime/reports/fault_queue.hpp"

namespace lanewise::detail {

namespace record = ir::fault_record;

MemoryModel::MemoryModel(GroupState& state) : state_(state), arrays_(state.program.arrays.size()) {
  for (std::size_t k = 0; k < arrays_.size(); ++k) {
    const ir::Array& array = state.program.arrays[k];
    Storage& storage = arrays_[k];
    if (!array.is_global()) {
      const std::int64_t bytes = array.bytes() * (array.role == Role::local ? state.size : 1);
      storage.owned.resize(2 * bytes);
      storage.data = storage.owned.data();
      storage.written = storage.data + bytes;
      storage.layout = Layout::contiguous(array.shape);
      storage.lane_bytes = array.role == Role::local ? array.bytes() : 0;
    } else if (array.binding >= 0) {
      const Binding& binding = state.dispatch.bindings[array.binding];
      storage.data = binding.place.memory->host + binding.place.offset;
      storage.written = written_flags(binding.place);
      storage.layout =
          binding.layout != nullptr
              ? *binding.layout
              : Layout::contiguous((binding.place.memory->bytes - binding.place.offset) / 4);
      storage.layout.offset = 0;
    }
  }
  if (state.program.is_tuned) find_copies();
}

void MemoryModel::find_copies() {
  const ir::Program& program = state_.program;
  std::vector<int> uses = program.count_uses();
  program.walk(program.body, [&](ir::Value, const ir::Instr& instr) {
    if (instr.op != Op::store || program[instr.args.back()].op != Op::load) return;
    if (--uses[instr.args.back()] == 0) copies_[instr.args.back()].resize(state_.size);
  });
}

void MemoryModel::start_group() {
  publish();
  for (Storage& storage : arrays_) {
    const std::size_t bytes = storage.owned.size() / 2;
    std::fill_n(storage.data, bytes, std::byte{poison_byte});
    std::fill_n(storage.written, bytes, std::byte{0});
  }
}

void MemoryModel::declare(const ir::Instr& instr, const Lanes& lanes) {
  const ir::Array& array = state_.program.arrays[instr.array];
  const Storage& storage = arrays_[instr.array];
  for (const int lane : lanes) {
    std::fill_n(storage.data + lane * storage.lane_bytes, array.bytes(),
                array.zeroed ? std::byte{0} : std::byte{poison_byte});
    std::fill_n(storage.written + lane * storage.lane_bytes, array.bytes(),
                array.zeroed ? std::byte{1} : std::byte{0});
    if (array.role == Role::shared) break;
  }
  if (array.role == Role::shared && array.zeroed) ++state_.phase;
}

void MemoryModel::access(ir::Value value, const ir::Instr& instr, const Lanes& lanes) {
  Bits* result = state_[value];
  for (const int lane : lanes) {
    if (ir::is_checked_access(instr.op)) {
      result[lane] = checked_access(value, instr, lane);
    } else if (instr.op == Op::extract) {
      const std::vector<Bits>& vector = vectors_[instr.args[0]];
      result[lane] = vector[lane * (vector.size() / state_.size) + instr.bits];
    } else if (instr.op == Op::read_vector) {
      const std::span<Bits> vector = vector_of(value, instr.bits).subspan(lane * instr.bits);
      const bool is_enabled = instr.args.size() == 1 || state_[instr.args[1]][lane] != 0;
      if (is_enabled) require_aligned(instr, lane, instr.bits);
      for (Bits k = 0; k < instr.bits; ++k)
        vector[k] = is_enabled ? lowered_access(instr, lane, static_cast<int>(k)) : 0;
    } else if (instr.op == Op::write_vector || instr.op == Op::update_vector) {
      const bool is_switched = instr.op == Op::update_vector;
      if (is_switched && state_[instr.args[1]][lane] == 0) continue;
      const int width = static_cast<int>(instr.args.size()) - (is_switched ? 2 : 1);
      require_aligned(instr, lane, width);
      for (int k = 0; k < width; ++k) lowered_access(instr, lane, k);
    } else {
      result[lane] = state_[instr.args[1]][lane] != 0 ? lowered_access(instr, lane, 0) : 0;
    }
  }
}

std::span<Bits> MemoryModel::vector_of(ir::Value value, std::size_t width) {
  vectors_[value].resize(width * state_.size);
  return vectors_[value];
}

Bits MemoryModel::element_or_zero(int array, const Shape& index) const {
  const Storage& storage = arrays_[array];
  const DType type = unsigned_of_size(state_.program.arrays[array].element.size);
  std::int64_t position = 0;
  for (int axis = 0; axis < index.rank(); ++axis) {
    if (index[axis] < 0 || index[axis] >= storage.layout.shape[axis]) return 0;
    position += index[axis] * storage.layout.strides[axis];
  }
  return load_bits(storage.data + position * size_of(type), type);
}

Bits MemoryModel::read_shared(int array, std::int64_t position, int lane) {
  require_no_race(array, position * state_.program.arrays[array].element.size, lane, false);
  return element_or_zero(array, position);
}

void MemoryModel::withhold(int array, std::int64_t position, int lane) {
  const std::int64_t byte = position * state_.program.arrays[array].element.size;
  require_no_race(array, byte, lane, true);
  arrays_[array].written[byte] = std::byte{0};
}

void MemoryModel::deliver(int array, std::int64_t position, Bits bits) {
  const DType type = state_.program.arrays[array].element.fields[0].type;
  const Storage& storage = arrays_[array];
  store_bits(storage.data + position * size_of(type), type, bits);
  storage.written[position * size_of(type)] = std::byte{1};
  races_.forget(storage.data + position * size_of(type), size_of(type));
}

/// Between the threads of one group, whose barriers `expand_tiles` has placed.
void MemoryModel::require_no_race(int array, std::int64_t byte, int lane, bool writes) {
  using Action = RaceDetector::Action;
  const ir::Array& own = state_.program.arrays[array];
  const Storage& storage = arrays_[array];
  if (!own.is_global() &&
      (byte >= own.bytes() || (!writes && storage.written[byte] == std::byte{0})))
    internal_error("a tile is taken from shared memory that does not hold one");
  const RaceDetector::Access other = races_.note(
      storage.data + byte, own.element.size, true, writes ? Action::write : Action::read,
      {static_cast<std::uint32_t>(state_.group), state_.phase, 0,
       static_cast<std::uint16_t>(lane)});
  if (other.phase != 0) internal_error("a barrier is missing between two accesses to a tile");
}

std::int64_t MemoryModel::byte_of(const ir::Instr& instr, int lane, std::int64_t position) const {
  const ElementType& element = state_.program.arrays[instr.array].element;
  return lane * arrays_[instr.array].lane_bytes + position * element.size +
         element.fields[instr.field].offset;
}

Bits MemoryModel::checked_access(ir::Value value, const ir::Instr& instr, int lane) {
  const auto copy = copies_.find(instr.op == Op::store ? instr.args.back() : value);
  const bool is_copied = copy != copies_.end() && instr.op == Op::load;
  if (is_copied) copy->second[lane] = false;
  const ir::Array& array = state_.program.arrays[instr.array];
  const Storage& storage = arrays_[instr.array];
  std::int64_t position = 0;
  for (int axis = 0; axis < array.rank; ++axis) {
    const Bits index = state_[instr.args[axis]][lane];
    if (index >= static_cast<Bits>(storage.layout.shape[axis])) {
      if (state_.program.bounds != Bounds::quiet) report(record::Kind::site, instr, lane);
      return 0;
    }
    position += static_cast<std::int64_t>(index) * storage.layout.strides[axis];
  }
  const std::int64_t byte = byte_of(instr, lane, position);
  const DType type = array.element.fields[instr.field].type;
  const auto kind = static_cast<Atomic>(instr.bits);
  const bool is_atomic = instr.op == Op::atomic;
  const bool was_written = storage.written[byte] != std::byte{0};
  if (is_copied) copy->second[lane] = !was_written;
  if (!was_written && !is_copied && instr.op != Op::store &&
      !(is_atomic && kind == Atomic::exchange))
    report(record::Kind::uninitialized, instr, lane);

  if (array.role != Role::local && array.role != Role::value &&
      (array.is_writable() || !array.restricted)) {
    using Action = RaceDetector::Action;
    Action action =
        instr.op == Op::load || (is_atomic && kind == Atomic::load) ? Action::read : Action::write;
    if (instr.op == Op::store &&
        load_bits(storage.data + byte, type) == state_[instr.args.back()][lane])
      action = Action::write_same_value;
    const RaceDetector::Access other = races_.note(
        storage.data + byte, size_of(type), array.role == Role::shared, action,
        {static_cast<std::uint32_t>(state_.group), state_.phase,
         static_cast<std::uint32_t>(instr.site), static_cast<std::uint16_t>(lane), is_atomic});
    if (other.phase != 0) report(record::Kind::race, instr, lane, other);
  }
  const Bits old = perform(instr, lane, position, instr.field, array.rank);
  if (copy != copies_.end() && !is_copied && copy->second[lane])
    std::fill_n(storage.written + byte, size_of(type), std::byte{0});
  return old;
}

/// A GPU would not survive what this refuses, so it marks a wrong proof or a wrong pass.
Bits MemoryModel::lowered_access(const ir::Instr& instr, int lane, int member) {
  const Storage& storage = arrays_[instr.array];
  const ir::FieldPlace place = state_.program.arrays[instr.array].place_after(instr.field, member);
  const std::int64_t position =
      static_cast<std::int64_t>(state_[instr.args[0]][lane]) + place.elements;
  if (storage.layout.is_empty() || position < storage.layout.first() ||
      position > storage.layout.last()) {
    internal_error(fmt::format("{} reaches offset {} of shape {}",
                               state_.program.describe(instr.site), position,
                               to_string(storage.layout.shape)));
  }
  const ir::Program& program = state_.program;
  const ir::Array& array = program.arrays[instr.array];
  const bool is_watched = instr.array < program.parameter_count
                              ? array.is_writable() && array.element.is_scalar()
                              : array.role == Role::shared;
  if (program.tiled && program.hardware_lanes != 0 && is_watched && instr.op != Op::update) {
    require_no_race(instr.array, position * array.element.size, lane,
                    ir::is_memory_write(instr.op));
    if (array.role == Role::shared && ir::is_memory_write(instr.op))
      unpublished_.emplace(instr.array, position);
  }
  const int first = ir::has(instr.op, ir::trait::switched) ? 2 : 1;
  return perform(instr, lane, position, place.field, first + member);
}

void MemoryModel::require_aligned(const ir::Instr& instr, int lane, std::size_t width) const {
  const auto start = static_cast<std::int64_t>(state_[instr.args[0]][lane]);
  const auto address =
      reinterpret_cast<std::uintptr_t>(arrays_[instr.array].data + byte_of(instr, lane, start));
  const DType type = state_.program.arrays[instr.array].element.fields[instr.field].type;
  if (address % (width * size_of(type)) != 0) internal_error("a vector access is misaligned");
}

Bits MemoryModel::perform(const ir::Instr& instr, int lane, std::int64_t position, int field,
                          int first) {
  const Storage& storage = arrays_[instr.array];
  const std::vector<Field>& fields = state_.program.arrays[instr.array].element.fields;
  const std::int64_t byte =
      byte_of(instr, lane, position) + fields[field].offset - fields[instr.field].offset;
  const DType type = fields[field].type;
  const Bits old = load_bits(storage.data + byte, type);
  if (!ir::is_memory_write(instr.op)) return old;
  Bits stored = state_[instr.args[first]][lane];
  if (ir::has(instr.op, ir::trait::atomic)) {
    stored = ir::evaluate_atomic(static_cast<Atomic>(instr.bits), type, old, stored,
                                 state_[instr.args.back()][lane]);
  }
  store_bits(storage.data + byte, type, stored);
  std::fill_n(storage.written + byte, size_of(type), std::byte{1});
  return old;
}

void MemoryModel::report(record::Kind kind, const ir::Instr& instr, int lane,
                         const RaceDetector::Access& other) {
  const ir::Program& program = state_.program;
  std::uint32_t* const words = claim_fault_record(program, state_.dispatch);
  if (words == nullptr) return;
  const auto put = [&](int start, int axis, Bits value) {
    store_bits(&words[start + 2 * axis], uint64, value);
  };
  words[record::kind] = static_cast<std::uint32_t>(kind);
  words[record::site] = instr.site;
  words[record::other_site] = other.site;
  for (int axis = 0; axis < program.rank; ++axis) {
    put(record::lane, axis, state_.index(state_.group, lane, axis));
    put(record::other_lane, axis, state_.index(other.group, other.lane, axis));
  }
  const int first_index = instr.op == Op::fault ? 1 + program.rank : 0;
  for (int axis = 0; axis + 1 < first_index; ++axis)
    put(record::lane, axis, state_[instr.args[1 + axis]][lane]);
  const int array = program.sites[instr.site].array;
  for (int axis = 0; array >= 0 && axis < program.arrays[array].rank; ++axis) {
    put(record::index, axis, state_[instr.args[first_index + axis]][lane]);
    put(record::shape, axis, arrays_[array].layout.shape[axis]);
  }
}

}  // namespace lanewise::detail
