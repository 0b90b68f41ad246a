#include "passes/tiles/group.hpp"

#include "ir/matrix_units.hpp"

namespace lanewise::detail::passes {
namespace {

/// A room this small avoids what has just been read, which saves a barrier.
constexpr int small_room_bytes = 4 << 10;

bool touches(const std::vector<Room>& rooms, const Room& room) {
  return std::ranges::any_of(rooms, [&](const Room& other) { return other.overlaps(room); });
}

/// The atomic sums of tiles may come in any order.
std::pair<int, Group::Use> use_by(const Instr& access) {
  using enum Group::Use;
  const bool is_sum = access.op == Op::atomic && ir::is_tile_access(access);
  return {access.array, is_sum ? adds : access.op == Op::load ? reads : writes};
}

}  // namespace

Group::Group(ir::Builder& builder, const Context& its_context, Expr its_thread, bool has_engines)
    : out(builder), context(its_context), thread(its_thread), has_engines_(has_engines) {}

DType Group::word_for(DType type) const {
  // Only matrix units gain from less than a word, which WebGPU cannot write plainly.
  return unsigned_of_size(
      std::max(size_of(type), context.target.matrix_units == MatrixUnits::none ? 4 : 1));
}

Room Group::allocate(DType type, int count) {
  const DType word = word_for(type);
  if (!arrays_.contains(word)) {
    arrays_[word] = out.add_array({.name = "tiles",
                                   .role = Role::shared,
                                   .element = scalar_element(word),
                                   .rank = 1,
                                   .shape = 0,
                                   .restricted = true});
  }
  const int unit = ir::swizzle_bytes / size_of(word);
  Room room{arrays_[word], 0, (count + unit - 1) / unit * unit};
  const bool is_fussy = context.target.vector_bytes != 0 &&
                        count * size_of(word) <= small_room_bytes &&
                        std::ranges::count(read_, Room()) == 0;
  std::int64_t& size = out.program().arrays[room.array].shape[0];
  const std::int64_t fussy_limit =
      std::max<std::int64_t>(size, 2 * small_room_bytes / size_of(word));
  while (touches(taken_, room) ||
         (is_fussy && room.first + 2 * room.count <= fussy_limit && touches(read_, room)))
    room.first += unit;
  size = std::max<std::int64_t>(size, room.first + room.count);
  return taken_.emplace_back(room);
}

void Group::before_write(const Room& room) {
  await_products();
  if (touches(read_, room) || touches(written_, room)) barrier();
  written_.push_back(room);
}

void Group::before_copy() {
  await_products();
  if (!read_.empty() || !written_.empty()) barrier();
}

void Group::before_read(const std::vector<Room>& rooms) {
  if (std::ranges::any_of(rooms, [&](const Room& room) { return touches(written_, room); }))
    barrier();
  for (const Room& room : rooms) {
    if (std::ranges::count(read_, room) == 0) read_.push_back(room);
  }
}

void Group::before_access(const Instr& access) {
  const auto own = use_by(access);
  if (std::ranges::any_of(accessed_, [&](const auto& other) {
        return out.program().may_alias(own.first, other.first) &&
               (own.second != other.second || own.second == Use::writes);
      }))
    barrier();
  accessed_.insert(own);
}

void Group::barrier() {
  out.emit({.op = Op::barrier, .axis = has_engines_ && !written_.empty() ? 1 : 0});
  written_.clear();
  accessed_.clear();
  if (!is_running_) read_.clear();
}

void Group::start_product() {
  is_running_ = true;
  ++started_;
}

Registers Group::awaited(const Registers& pending, bool ends_loop) {
  Instr wait{.op = Op::await_products, .type = float32, .axis = ends_loop};
  for (const auto& [spot, value] : pending.values) wait.args.push_back(value);
  const Value done = out.emit(std::move(wait));
  is_running_ = false;
  started_ = 0;
  Registers ready{pending.sides, pending.map};
  for (const auto& [spot, value] : pending.values) {
    const Bits position = ready.values.size();
    ready.values[spot] =
        out.emit({.op = Op::extract, .type = float32, .args = {done}, .bits = position});
  }
  return ready;
}

void Group::await_products() {
  if (is_running_) awaited({});
}

void Group::await_earlier_products() {
  out.emit({.op = Op::await_products, .type = float32, .bits = static_cast<Bits>(started_)});
}

void Group::before_jump() {
  await_products();
  if (!written_.empty()) barrier();
}

void Group::after_jump(const Program& program, Value statement, const Accesses& earlier,
                       bool has_running_products) {
  read_ = {Room()};
  is_running_ = has_running_products;
  started_ = 0;
  accessed_ = earlier;
  if (statement == ir::no_value) return;
  program.walk(statement, [&](Value, const Instr& instr) {
    if (ir::is_checked_access(instr.op) && program.arrays[instr.array].is_global())
      accessed_.insert(use_by(instr));
  });
}

}  // namespace lanewise::detail::passes
