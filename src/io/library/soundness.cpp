// `ir::find_flaw` checks what a pass could get wrong. A file can get anything wrong, so this adds
// what the recorder makes true and the passes take for granted.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "core/format_numbers.hpp"
#include "io/library/definition.hpp"
#include "io/library/vocabulary.hpp"
#include "ir/tiles.hpp"
#include "ir/verify.hpp"
#include "lanewise/lang/tile_calls.hpp"
#include "passes/tiles/sides.hpp"

namespace lanewise::detail::io {
namespace {

using ir::Instr;
using ir::Sides;
using ir::Value;

template <class T>
bool is_among(T value, std::initializer_list<T> list) {
  return std::ranges::count(list, value) != 0;
}

bool is_at_most(const Shape& shape, std::int64_t most) {
  for (const std::int64_t size : shape) most = size > 0 ? most / size : 0;
  return most > 0;
}

void check_element(const ElementType& element) {
  std::vector<Field> fields = element.fields;
  std::ranges::sort(fields, {}, &Field::offset);
  int end = 0;
  for (const auto& [type, offset] : fields) {
    require_form(offset >= end && offset % size_of(type) == 0 && element.size % size_of(type) == 0,
                 "a struct's fields overlap, or are misaligned");
    end = offset + size_of(type);
  }
  require_form(end <= element.size, "a field lies outside its struct");
  require_form(!element.is_complex || element == scalar_element(complex64) ||
                   element == scalar_element(complex128),
               "a complex type is not two floats");
}

void check_interface(const Definition& definition) {
  const ir::Program& program = definition.program;
  const bool has_group = program.group.rank() != 0;
  require_form(program.rank > 0 || definition.is_stencil, "a kernel has no axes");
  require_form(!definition.takes_any_rank || (program.rank == 1 && !definition.is_stencil),
               "a kernel of any rank has several axes");
  require_form(
      !has_group || (program.group.rank() == program.rank && is_at_most(program.group, 0x7fffffff)),
      "its group does not suit its launch");
  require_form(!program.cooperative || (has_group && !program.tiled),
               "its lanes work together, but it states no group");
  require_form(!program.tiled || (has_group && program.group.size() == 1 && program.is_tuned),
               "a kernel with tiles states a group");
  require_form(program.sites[0].array < 0, "its own place in the source is that of an access");
  for (const ir::Site& site : program.sites) {
    require_form(site.array < 0 || site.types.size() <= max_rank, "an access has too many indices");
  }
  for (int k = 0; k < std::ssize(program.arrays); ++k) {
    const ir::Array& array = program.arrays[k];
    check_element(array.element);
    const bool is_result = definition.is_stencil && array.role == Role::inout;
    require_form(array.is_global() == (k < program.parameter_count || is_result),
                 "an array's role does not suit its position");
    require_form(array.role != Role::value || array.rank == 0, "a value has axes");
    require_form(array.role != Role::shared || program.cooperative,
                 "it has a shared array, but its lanes do not work together");
    require_form(array.is_global() ? array.shape.rank() == 0
                                   : array.shape.rank() == array.rank &&
                                         is_at_most(array.shape, (1 << 30) / array.element.size),
                 "an array's shape is empty, too large or not of its rank");
  }
}

/// It comes before `ir::find_flaw`, which searches the functions and their bodies for each call.
void check_calls(const ir::Program& program) {
  const auto functions = std::ssize(program.functions());
  require_form(std::ranges::count(program.instrs, Op::function, &Instr::op) == functions &&
                   (functions == 0 || !program.tiled),
               "a function stands where none may");
  std::int64_t steps = 0;
  for (const Instr& instr : program.instrs) {
    if (instr.op != Op::call) continue;
    require_form(!instr.args.empty(), "a call names no function");
    steps += functions + std::ssize(program[instr.args[0]].body);
  }
  require_form(steps <= 1 << 27, "it has too many calls of long functions");
}

class InstructionChecker {
 public:
  explicit InstructionChecker(const ir::Program& program)
      : program_(program), is_declared_(program.arrays.size()) {
    for (const Instr& instr : program.instrs) {
      if (instr.op == Op::declare) is_declared_[instr.array] = true;
    }
  }

  void check_block(const ir::Block& block) {
    Op before = Op::argument;  // The last that is no constant.
    for (const Value value : block) {
      instr_ = &program_[value];
      const Instr& instr = *instr_;
      require(!ir::is_jump(instr.op) || value == block.back(), "does not end its block");
      require(instr.op != Op::argument || before == Op::argument, "is not at the top of its block");
      require(instr.op != Op::group_scan || before == Op::barrier, "follows no barrier");
      if (instr.op != Op::constant) before = instr.op;
      check(instr);
      check_block(instr.body);
      check_block(instr.else_body);
    }
  }

 private:
  void require(bool condition, const char* problem) const {
    if (condition) return;
    throw Malformed{fmt::format("an instruction \"{}\" {}", word_for(instr_->op).word, problem)};
  }
  void require_types(bool condition) const { require(condition, "has the wrong types"); }
  DType operand(int position) const { return program_[instr_->args[position]].type; }
  bool combines_by(std::initializer_list<Op> ops) const {
    return is_among(static_cast<Op>(instr_->bits), ops);
  }

  void check(const Instr& instr) {
    const Op op = instr.op;
    const ir::Result result = ir::info(op).result;
    require_types(result != ir::Result::boolean || instr.type == bool_);
    require_types(result != ir::Result::nothing || op == Op::store || instr.type == bool_);
    require_types(!ir::is_fast_math(op) || instr.type == float32);
    require(!ir::has(op, ir::trait::subgrouped) || !program_.tiled, "is in a kernel with tiles");
    require(!ir::has(op, ir::trait::tiled) || program_.tiled, "is in a kernel without tiles");
    if (ir::is_checked_access(op) || op == Op::tile_inside) return check_access(instr);
    if (ir::has(op, ir::trait::tiled)) return check_tile_operation(instr);
    if (ir::has(op, ir::trait::subgrouped)) return check_subgroup_operation(instr);
    if (ir::has(op, ir::trait::launch) || ir::has(op, ir::trait::position))
      return check_query(instr);
    const ir::Site& site = program_.sites[instr.site];
    switch (op) {
      case Op::argument:
      case Op::result:
        return require(read_.emplace(op, instr.args[0], instr.bits).second, "is there twice");
      case Op::for_: return require(!program_.is_constant(instr.args[2], 0), "has the step 0");
      case Op::declare:
        return require(!program_.arrays[instr.array].is_global(), "names a parameter");
      case Op::group_scan:
        require_types(instr.type != bool_ && combines_by({Op::add, Op::mul, Op::min, Op::max}));
        [[fallthrough]];
      case Op::barrier: return require(program_.cooperative, "is in a kernel without groups");
      case Op::overflows:
        return require_types(is_signed(operand(0)) &&
                             (combines_by({Op::add, Op::sub, Op::mul}) ||
                              (combines_by({Op::cast}) && operand(0) == int64)));
      case Op::check:
        return require(site.array < 0 && site.types.empty(), "has the place of an access");
      case Op::print: return check_print(instr, site);
      default: return;
    }
  }

  void check_query(const Instr& instr) const {
    if (!ir::has(instr.op, ir::trait::named)) {
      require(instr.axis < program_.rank, "names no axis of the launch");
    } else if (const ir::Array& array = program_.arrays[instr.array]; instr.op == Op::param) {
      require(array.role == Role::value && instr.field < std::ssize(array.element.fields),
              "names no value");
      return require_types(instr.type == array.element.fields[instr.field].type);
    } else {
      require(array.is_global() && instr.axis < array.rank, "names no axis of a parameter");
    }
    require_types(instr.type == int32 || instr.type == int64);
  }

  void check_print(const Instr& instr, const ir::Site& site) {
    require(site.array < 0 && has_types(site, instr, std::ssize(instr.args)),
            "has the place of another instruction");
    if (!printed_.insert(instr.site).second) return;
    std::vector<Number> samples;
    for (const DType type : site.types) samples.emplace_back(type, 0);
    require(format_numbers(site.text, samples).has_value(), "has a format that does not suit it");
  }

  bool has_types(const ir::Site& site, const Instr& instr, std::int64_t count) const {
    return std::ranges::equal(site.types, std::span(instr.args).first(count), {}, {},
                              [&](Value value) { return program_[value].type; });
  }

  void check_access(const Instr& instr) const {
    const ir::Array& array = program_.arrays[instr.array];
    const int values = instr.op == Op::store ? 1 : instr.op == Op::atomic ? 2 : 0;
    require(array.role != Role::value && (array.is_global() || is_declared_[instr.array]),
            "names no array");
    require(std::ssize(instr.args) == array.rank + values, "has the wrong operand count");
    for (int axis = 0; axis < array.rank; ++axis)
      require_types(is_integer(operand(axis)) && size_of(operand(axis)) >= 4);
    const ir::Site& site = program_.sites[instr.site];
    require(site.array == instr.array && has_types(site, instr, array.rank),
            "has the place of another instruction");
    require_types(instr.op != Op::store || instr.type == operand(array.rank));
    const auto kind = static_cast<Atomic>(instr.bits);
    if (instr.op == Op::atomic) {
      require(array.role != Role::local, "names a local array");
      require_types(size_of(instr.type) >= 4 &&
                    (is_integer(instr.type) ||
                     !is_among(kind, {Atomic::bit_and, Atomic::bit_or, Atomic::bit_xor})));
    }
    const Sides sides = Sides::of(instr);
    if (!sides.is_tile() && instr.op != Op::tile_inside) return;
    require(program_.tiled && sides.is_tile() && array.is_global() && array.element.is_scalar() &&
                array.rank >= (sides.rows > 1 ? 2 : 1) &&
                (instr.op != Op::atomic || kind == Atomic::add),
            "takes a tile that its array cannot have");
  }

  void check_subgroup_operation(const Instr& instr) const {
    switch (instr.op) {
      case Op::subgroup_reduce:
      case Op::subgroup_scan:
        return require_types(
            (instr.type != bool_ && combines_by({Op::add, Op::mul, Op::min, Op::max})) ||
            (!is_float(instr.type) && combines_by({Op::bit_and, Op::bit_or, Op::bit_xor})));
      case Op::subgroup_shuffle:
        return require_types(instr.type == operand(0) && operand(1) == int32);
      case Op::ballot:
        return require_types(instr.type == uint32 && operand(0) == bool_ &&
                             program_[instr.args[1]].op == Op::subgroup_active);
      default: return require_types(instr.type == int32);
    }
  }

  void check_tile_operation(const Instr& instr) const {
    const Sides sides = Sides::of(instr);
    switch (instr.op) {
      case Op::tile_column: return require_types(instr.type == int32 && sides.rows == 1);
      case Op::tile_reduce:
        require(instr.field < 2 && sides[instr.field] > 1, "names no axis of its tile");
        return require_types(size_of(instr.type) >= 4 &&
                             combines_by({Op::add, Op::mul, Op::min, Op::max}));
      case Op::tile_product:
        require(std::has_single_bit(0U + instr.field) && instr.field <= ir::longest_tile_side,
                "sums over no power of two");
        return require_types(operand(0) == operand(1) && operand(0) != bool_ &&
                             instr.type == product_type(operand(0)) && operand(2) == instr.type &&
                             (instr.bits == 0 || operand(0) == float32));
      default: return;
    }
  }

  const ir::Program& program_;
  const Instr* instr_ = nullptr;
  std::vector<bool> is_declared_;
  std::set<std::tuple<Op, Value, Bits>> read_;
  std::set<int> printed_;
};

/// A tile of other sides than those that it is broadcast to would be read beyond its end.
void check_tile_sides(const ir::Program& program) {
  const passes::TileSides sides(program);
  const auto require_fit = [&](Value value, Sides whole) {
    require_form(whole.size() <= ir::most_tile_elements, "a tile has too many elements");
    for (const int axis : {0, 1}) {
      require_form(sides[value][axis] == 1 || sides[value][axis] == whole[axis],
                   "tiles of different shapes meet");
    }
  };
  for (Value value = 0; value < program.instrs.size(); ++value) {
    const Instr& instr = program[value];
    require_fit(value, sides[value]);
    const bool states_sides = (word_for(instr.op).details & detail_of::sides) != 0;
    const bool is_in_cell = sides.is_tile_in_cell(instr);
    for (int k = 0; k < std::ssize(instr.args); ++k) {
      if (k >= instr.first_passed()) {
        require_fit(instr.args[k], sides[sides.joins.fed_by(value) + k - instr.first_passed()]);
      } else if (states_sides) {
        require_fit(instr.args[k],
                    is_in_cell ? sides[sides.cell_of(instr.array)] : ir::operand_sides(instr, k));
      } else if (ir::is_pure(instr.op) && instr.op != Op::tile_turn) {
        require_fit(instr.args[k], sides[value]);
      }
    }
  }
}

/// Its planes are the fields of its parameters and results as they were written, in order.
void check_planes(const Definition& definition) {
  const ir::Program& program = definition.program;
  const auto require_plane = [&](int k, Role role, const Field& field) {
    require_form(k < std::ssize(program.arrays) && program.arrays[k].role == role &&
                     program.arrays[k].element == scalar_element(field.type),
                 "its arrays do not match its parameters and results");
  };
  int k = 0;
  for (const ElementType& written : definition.written_parameters) {
    if (k < program.parameter_count && program.arrays[k].role == Role::value) {
      require_form(written.fields.size() == 1, "a value has several planes");
      ++k;
    } else {
      for (const Field& field : written.fields) require_plane(k++, Role::in, field);
    }
  }
  require_form(k == program.parameter_count, "its arrays do not match its parameters");
  while (k < std::ssize(program.arrays) && program.arrays[k].role == Role::local) ++k;
  for (const ElementType& written : definition.written_results) {
    for (const Field& field : written.fields) require_plane(k++, Role::inout, field);
  }
  require_form(k == std::ssize(program.arrays), "its arrays do not match its results");
}

/// Schedules trust that a stencil reads at constant offsets, and stores each result once.
void check_stencil(const Definition& definition) {
  const ir::Program& program = definition.program;
  check_planes(definition);
  require_form(
      program.group.rank() == 0 && program.functions().empty() && program.bounds == Bounds::report,
      "a stencil has groups, functions or no checks");
  std::vector<int> accesses(program.arrays.size()), stores(program.arrays.size());
  for (const Instr& instr : program.instrs) {
    if (!ir::has(instr.op, ir::trait::named) || instr.op == Op::param) continue;
    require_form(instr.op != Op::shape, "a stencil asks for the shape of a field");
    ++accesses[instr.array];
    if (program.arrays[instr.array].role != Role::in) continue;
    const auto is_offset = [&](Value index) {
      const auto offset = static_cast<std::int64_t>(program[index].bits);
      return program[index].op == Op::constant && program[index].type == int32 &&
             offset >= -1'000'000'000 && offset <= 1'000'000'000;
    };
    require_form(program.rank > 0 && std::ssize(instr.args) == program.rank &&
                     std::ranges::all_of(instr.args, is_offset),
                 "a field is not read at constant offsets");
  }
  for (const Value value : program.body) {
    if (program[value].op == Op::store) ++stores[program[value].array];
  }
  for (std::size_t k = 0; k < stores.size(); ++k) {
    require_form(program.arrays[k].role != Role::inout ||
                     (program.arrays[k].rank == 0 && accesses[k] == 1 && stores[k] == 1),
                 "a result is not stored exactly once");
  }
}

}  // namespace

void require_sound(const Definition& definition) {
  const ir::Program& program = definition.program;
  check_interface(definition);
  check_calls(program);
  if (const std::string flaw = ir::find_flaw(program); !flaw.empty())
    throw Malformed{flaw.substr(0, flaw.find(" in\n"))};
  InstructionChecker(program).check_block(program.body);
  if (program.tiled) check_tile_sides(program);
  if (definition.is_stencil) return check_stencil(definition);
  require_form(definition.written_parameters.empty() && definition.written_results.empty(),
               "a kernel has the parts of a stencil");
}

}  // namespace lanewise::detail::io
