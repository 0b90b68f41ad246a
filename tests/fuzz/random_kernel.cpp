// Each random choice is a statement of its own, because compilers differ in the order in which they
// evaluate arguments, and a seed must give one kernel everywhere.
#include "fuzz/random_kernel.hpp"

#include <algorithm>
#include <cmath>
#include <lanewise/lang/function.hpp>
#include <lanewise/lang/language.hpp>
#include <limits>

#include "lang/recorder.hpp"

namespace lanewise::tests {
namespace {

using namespace detail;

constexpr double infinity = std::numeric_limits<double>::infinity();

class Generator {
 public:
  Generator(Random& random, const KernelFeatures& features, const ir::Interface& kernel,
            std::vector<Part>& parts)
      : random_(random), features_(features), kernel_(kernel), parts_(parts) {}

  void record() {
    for (int axis = 0; axis < kernel_.rank; ++axis) {
      position_.push_back(launch_query(Op::index, int32, axis, kernel_.rank, here()));
      values_.push_back({position_.back(), int32});
    }
    for (int k = 0; k < kernel_.parameter_count; ++k) {
      const ir::Array& array = kernel_.arrays[k];
      const DType type = array.element.fields[0].type;
      if (array.role == Role::value) {
        values_.push_back({parameter_value(k, 0), type});
      } else if (k == kernel_.parameter_count - 1) {
        cells_ = {parameter_array(k), type};
      } else {
        (array.role == Role::in ? inputs_ : outputs_)
            .push_back({parameter_array(k), type, random_.chance(25) ? random_.below(4) - 1 : 0});
      }
    }
    local_ = declare(Role::local, 5);
    if (kernel_.group.rank() != 0) shared_ = declare(Role::shared, kernel_.group.size());
    first_values_ = values_.size();
    statements(features_.small ? 1 + random_.below(3) : 4 + random_.below(10), 0);
    for (const Array& output : outputs_) {
      if (random_.chance(features_.small ? 60 : 85)) part([&] { store_own(output); });
    }
  }

 private:
  struct Value {
    Handle handle;
    DType type;
    bool assignable = false;
  };
  struct Array {
    ArrayHandle handle;
    DType type = int32;
    int shift = 0;
  };

  struct Helper {
    std::uint64_t identity;
    std::vector<DType> parameters;
    DType result;
  };

  DType cell_type() const {
    return kernel_.arrays[kernel_.parameter_count - 1].element.fields[0].type;
  }
  Location here() { return {"random", ++line_}; }
  DType any_type() { return random_.pick(features_.types); }
  static Handle constant(int value) { return make_variable(Number(value), int32); }

  static Handle stand_in(DType type) { return make_variable(Number(type, convert(3, type)), type); }

  /// Records a part, in a branch that is never taken if it is dropped. Gives its number.
  template <class Record>
  int part(const Record& record) {
    const int number = part_count_++;
    if (number == std::ssize(parts_)) parts_.emplace_back();
    const bool dropped = parts_[number].cut == Part::dropped;
    const std::size_t visible = values_.size();
    if (dropped) begin_if(make_variable(Number(false), bool_), here());
    record();
    parts_[number].end = part_count_;
    if (!dropped) return number;
    end_block();
    for (std::size_t k = visible; k < values_.size(); ++k)
      values_[k].handle = stand_in(values_[k].type);
    return number;
  }

  Array declare(Role role, std::int64_t size) {
    const DType type = any_type();
    if (role == Role::local && !has_local_) return {};
    return {declare_array(role, scalar_element(type), 1, size, true, here()), type};
  }

  Handle element(const Array& array, const std::vector<Handle>& indices) {
    const std::vector<Operand> operands(indices.begin(), indices.end());
    Handle result;
    load(array.handle, operands.data(), here(), &result);
    return result;
  }

  Handle own_element(const Array& array) {
    std::vector<Handle> indices = position_;
    indices.back() = apply(Op::add, int32, indices.back(), Number(array.shift));
    return element(array, indices);
  }

  void store_own(const Array& array) {
    const Handle value = expression(array.type, features_.small ? 2 : 3);
    store(own_element(array), value);
  }

  /// Mostly in range, in the forms that the proofs and the widening look at.
  Handle index_into(const Array& array, int axis, Handle own, int depth) {
    const Handle size = array_shape(array.handle, axis, int32);
    if (!counters_.empty() && random_.chance(45)) {
      const Handle walk =
          apply(Op::mul, int32, random_.pick(counters_), Number(random_.pick<int>({1, 1, 1, 3})));
      return random_.chance(60) ? walk : apply(Op::add, int32, own, walk);
    }
    const int form = random_.below(12);
    if (form < 5) return own;
    if (form < 7) return apply(Op::add, int32, own, Number(random_.below(7) - 3));
    if (form == 7)
      return apply(Op::sub, int32, apply(Op::sub, int32, size, Number(random_.below(3))), own);
    const Handle wild = expression(int32, depth);
    if (form == 8) return apply(Op::floor_mod, int32, wild, size);
    if (form == 9)
      return apply(Op::min, int32, apply(Op::max, int32, wild, Number(0)),
                   apply(Op::sub, int32, size, Number(1)));
    if (form == 10) return choose(int32, compare(Op::lt, int32, own, size), own, Number(0));
    return apply(Op::bit_and, int32, wild, Number(random_.pick<int>({3, 15, 255})));
  }

  Value leaf(int depth) {
    const int form = random_.below(10);
    if (form < 5 || depth < 0) return random_.pick(values_);
    if (form == 5) {
      const Array output = random_.pick(outputs_);
      if (random_.chance(30)) return {own_element(output), output.type};
      if (has_local_)
        return {element(local_, {index_into(local_, 0, constant(1), depth - 1)}), local_.type};
    }
    const Array input = random_.pick(inputs_);
    std::vector<Handle> indices;
    indices.reserve(kernel_.rank);
    for (int axis = 0; axis < kernel_.rank; ++axis)
      indices.push_back(index_into(input, axis, position_[axis], depth - 1));
    return {element(input, indices), input.type};
  }

  /// NaN payloads differ between devices, so they are kept out of anything that shows bits.
  static Handle without_nan(Handle value, DType type) {
    return is_float(type) ? choose(type, apply(Op::is_nan, type, value), Number(1), value) : value;
  }

  /// Small integers are the patterns of subnormals, and others are near enough to lead to one.
  Handle reinterpreted(Handle value, DType from, DType type) const {
    const Handle result = convert_to(Op::bit_cast, type, without_nan(value, from));
    if (features_.floats == Floats::exact || !is_float(type) || type == float16) return result;
    const DType word = unsigned_of_size(size_of(type));
    const Handle doubled = apply(Op::shl, word, convert_to(Op::bit_cast, word, result), Number(1));
    const Handle is_tiny = compare(Op::lt, word, apply(Op::sub, word, doubled, Number(1)),
                                   Number(word, convert(0x1p-20, type) << 1));
    return choose(type, is_tiny, Number(0.5), result);
  }

  /// Keeps the result of an operation that may be rounded loosely only where it is sure.
  Handle settled(Op op, DType type, Handle result, Handle otherwise) const {
    const bool is_loose = op == Op::div || op == Op::sqrt || ir::is_math(op);
    if (features_.floats != Floats::loose || !is_float(type) || !is_loose) return result;
    const Handle size = apply(Op::abs, type, result);
    const Handle is_ordinary = apply(Op::bit_and, bool_, compare(Op::lt, type, Number(0), size),
                                     compare(Op::lt, type, size, Number(infinity)));
    return choose(type, is_ordinary, otherwise, result);
  }

  Handle condition(int depth) {
    const int form = random_.below(8);
    if (form == 0) return apply(Op::bit_not, bool_, expression(bool_, depth));
    const DType type = form < 3 ? bool_ : form < 6 ? int32 : any_type();
    const Handle left = form == 3 ? position_.back() : expression(type, depth);
    const Handle right = form == 3 ? constant(random_.below(70)) : expression(type, depth);
    if (type == bool_)
      return apply(random_.pick<Op>({Op::logical_and, Op::logical_or, Op::bit_xor, Op::eq}), type,
                   left, right);
    return compare(random_.pick<Op>({Op::eq, Op::ne, Op::lt, Op::le}), type, left, right);
  }

  Op operation(DType type) {
    const ir::Traits family =
        is_float(type) && random_.chance(4) ? ir::trait::math : ir::trait::arithmetic;
    if (family == ir::trait::arithmetic && random_.chance(40))
      return random_.pick<Op>({Op::add, Op::sub, Op::mul});
    while (true) {
      const auto op = static_cast<Op>(random_.below(ir::op_count));
      const ir::OpInfo& row = ir::info(op);
      if (!ir::has(op, family) || row.result != ir::Result::same || ir::has(op, ir::trait::lazy))
        continue;
      if (row.domain == ir::Domain::number || (row.domain == ir::Domain::real) == is_float(type))
        return op;
    }
  }

  Handle expression(DType type, int depth) {
    std::vector<Handle> siblings = std::exchange(operands_, {});
    Handle result;
    const int number = part([&] { result = whole_expression(type, depth); });
    parts_[number].operands = static_cast<int>(operands_.size());
    const int cut = parts_[number].cut;
    if (cut == Part::dropped) result = stand_in(type);
    if (cut >= 0) result = convert_to(Op::cast, type, operands_[cut]);
    operands_ = std::move(siblings);
    operands_.push_back(result);
    return result;
  }

  Handle whole_expression(DType type, int depth) {
    const int form = depth <= 0 ? random_.below(3) : random_.below(12);
    if (form == 0) return make_variable(Number(type, random_.value(type, features_.floats)), type);
    if (form < 3) {
      const Value found = leaf(depth);
      return convert_to(Op::cast, type, found.handle);
    }
    if (form == 3) {
      const DType from = any_type();
      const Handle value = expression(from, depth - 1);
      const bool same_size = size_of(from) == size_of(type) && from != bool_ && type != bool_;
      return same_size && random_.chance(50) ? reinterpreted(value, from, type)
                                             : convert_to(Op::cast, type, value);
    }
    if (form != 4 && type == bool_) return condition(depth - 1);
    const Handle a = expression(type, depth - 1);
    // Drivers have rules for an operand that meets itself.
    const bool repeats = features_.floats != Floats::exact && is_float(type) && random_.chance(15);
    const Handle b = !repeats             ? expression(type, depth - 1)
                     : random_.chance(60) ? a
                                          : apply(Op::neg, type, a);
    if (form == 4) return choose(type, condition(depth - 1), a, b);
    const Op op = operation(type);
    if (op == Op::fma) return apply(op, type, a, b, expression(type, depth - 1));
    const Handle result = ir::info(op).operands == 1
                              ? apply(op, type, a)
                              : apply(op, type, a, op == Op::copysign ? without_nan(b, type) : b);
    return settled(op, type, result, a);
  }

  void define(Handle value, DType type) {
    values_.push_back({make_variable(value, type), type, true});
  }

  /// The group takes part as a whole: each lane writes its cell, and then reads any other.
  void exchange() {
    Handle cell = constant(0);
    for (int axis = 0; axis < kernel_.rank; ++axis) {
      cell = apply(Op::add, int32, apply(Op::mul, int32, cell, Number(kernel_.group[axis])),
                   launch_query(Op::local_index, int32, axis, kernel_.rank, here()));
    }
    const Handle value = expression(shared_.type, 2);
    store(element(shared_, {cell}), value);
    statement(Op::barrier, here());
    if (features_.adds_floats && (shared_.type == float32 || shared_.type == float64)) {
      const Handle place = apply(Op::shr, int32, cell, Number(random_.below(5)));
      atomic(Atomic::add, element(shared_, {place}), value, Number(0));
      statement(Op::barrier, here());
    }
    define(element(shared_, {index_into(shared_, 0, cell, 1)}), shared_.type);
    statement(Op::barrier, here());
    if (shared_.type == bool_) return;
    if (random_.chance(40)) {
      const Op combine = random_.pick<Op>({Op::add, Op::mul, Op::min, Op::max});
      define(group_combine(combine, static_cast<GroupPart>(random_.below(3)), value, here()),
             shared_.type);
    }
    if (!features_.subgroups) return;
    const Op kind = random_.pick<Op>({Op::subgroup_reduce, Op::subgroup_scan});
    const Op combine = random_.pick<Op>({Op::add, Op::mul, Op::min, Op::max});
    define(subgroup_combine(kind, combine, value, here()), shared_.type);
    const Handle lane = apply(Op::rem, int32, expression(int32, 1), Number(40));
    define(subgroup_read(value, lane, here()), shared_.type);
  }

  /// All the cells get one kind of atomic, or else each pair does, so that their order does not
  /// matter.
  void update_cells() {
    const int kind =
        atomic_kind_ >= 0 ? atomic_kind_ : random_.below(is_float(cells_.type) ? 3 : 6);
    const int form = random_.below(5);
    const Handle chosen = form == 0   ? constant(random_.below(atomic_cells + 1))
                          : form == 1 ? position_.front()
                          : form == 2 && !counters_.empty() ? counters_.back()
                                                            : expression(int32, 1);
    const int run = atomic_kind_ >= 0 ? random_.pick<int>({1, 1, 2, 4}) : 1;
    Handle first = form == 0
                       ? chosen
                       : apply(Op::bit_and, int32, chosen, Number(random_.pick<int>({3, 15, 31})));
    first = atomic_kind_ >= 0 ? apply(Op::mul, int32, first, Number(run))
                              : apply(Op::add, int32, apply(Op::bit_and, int32, first, Number(1)),
                                      Number(2 * kind));
    for (int k = 0; k < run; ++k) {
      const bool is_whole = is_float(cells_.type) && !features_.adds_floats;
      Handle value = expression(is_whole ? int32 : cells_.type, 2);
      if (is_whole)
        value = convert_to(Op::cast, cells_.type, apply(Op::rem, int32, value, Number(4)));
      const Handle index = apply(Op::add, int32, first, Number(k));
      atomic(static_cast<Atomic>(static_cast<int>(Atomic::add) + kind), element(cells_, {index}),
             value, Number(0));
    }
  }

  /// Calls a new function, or an earlier one again. It sees its parameters and the first values.
  void call_helper(int depth) {
    const bool is_new = helpers_.empty() || (!in_function_ && random_.chance(30));
    Helper helper =
        is_new ? Helper{new_function_identity(), {}, any_type()} : random_.pick(helpers_);
    for (int k = is_new ? random_.below(4) : 0; k > 0; --k) helper.parameters.push_back(any_type());
    FunctionCall call(helper.identity, here());
    for (const DType type : helper.parameters)
      call.add_values({make_variable(expression(type, 1), type)});
    if (is_new) {
      std::vector<Value> own(values_.begin(),
                             values_.begin() + static_cast<std::ptrdiff_t>(first_values_));
      for (const Handle parameter : call.begin())
        own.push_back({parameter, helper.parameters[own.size() - first_values_], true});
      std::vector<Handle> counters;
      bool can_jump = false, uniform = false, in_function = true;
      const auto change_scope = [&] {
        std::swap(values_, own);
        std::swap(counters_, counters);
        std::swap(can_jump_, can_jump);
        std::swap(uniform_, uniform);
        std::swap(in_function_, in_function);
      };
      change_scope();
      statements(random_.below(4), depth + 1);
      call.end({expression(helper.result, 2)});
      change_scope();
      helpers_.push_back(helper);
    }
    define(call.make()[0], helper.result);
  }

  void block(int depth, bool uniform) {
    const std::size_t visible = values_.size();
    const bool was_uniform = std::exchange(uniform_, uniform_ && uniform);
    statements(1 + random_.below(features_.small ? 2 : 4), depth + 1);
    uniform_ = was_uniform;
    values_.resize(visible);
    end_block();
  }

  void loop(int depth) {
    const int form = random_.below(3);
    const bool could_jump = std::exchange(can_jump_, form != 0);
    if (form == 2) {
      const Handle left = constant(1 + random_.below(4));
      begin_loop(here());
      assign(left, apply(Op::sub, int32, left, Number(1)));
      begin_if(compare(Op::lt, int32, left, Number(0)), here());
      statement(Op::break_, here());
      end_block();
      block(depth, false);
    } else {
      const auto bound = [&] {
        if (form == 0 && random_.chance(60)) return constant(random_.below(6));
        const Handle any =
            form == 0 ? array_shape(random_.pick(inputs_).handle, 0, int32) : expression(int32, 1);
        return apply(Op::rem, int32, any,
                     Number(counters_.empty() ? random_.pick<int>({5, 14}) : 5));
      };
      const Handle begin = random_.chance(50) ? constant(0) : bound();
      const Handle end = bound();
      const Number step = random_.pick<int>({1, 1, 1, 1, 2, -1, -3});
      values_.push_back({begin_range(int32, begin, end, step, here()), int32});
      counters_.push_back(values_.back().handle);
      block(depth, form == 0);
      counters_.pop_back();
      values_.pop_back();
    }
    can_jump_ = could_jump;
  }

  void statements(int count, int depth) {
    for (int k = 0; k < count; ++k) part([&] { any_statement(depth); });
  }

  void any_statement(int depth) {
    const int form = random_.below(depth < 3 ? 14 : 10);
    const Value target = random_.pick(values_);
    const bool can_return = kernel_.group.rank() == 0 && !in_function_;
    if (form < 3 && target.assignable) {
      assign(target.handle, expression(target.type, 3));
    } else if (form == 3) {
      store_own(random_.pick(outputs_));
    } else if (form == 4 && has_local_) {
      const Handle value = expression(local_.type, 2);
      store(element(local_, {index_into(local_, 0, constant(1), 1)}), value);
    } else if (form == 5) {
      update_cells();
    } else if (form == 9 && has_functions_ && !(in_function_ && helpers_.empty())) {
      for (int k = random_.below(3); k >= 0; --k) call_helper(depth);
    } else if (form == 6 && (can_jump_ || (can_return && random_.chance(40)))) {
      const Handle leaves = condition(1);
      begin_if(leaves, here());
      const bool returns = can_return && (!can_jump_ || random_.chance(25));
      statement(returns ? Op::return_ : random_.pick<Op>({Op::break_, Op::continue_}), here());
      end_block();
    } else if ((form == 7 || form == 8) && uniform_ && kernel_.group.rank() != 0) {
      exchange();
    } else if (form == 10 || form == 11) {
      const Handle taken = condition(1);
      const Handle branch = begin_if(taken, here());
      block(depth, false);
      if (form == 10) return;
      begin_else(branch);
      block(depth, false);
    } else if (form >= 12 && loops_allowed_) {
      loop(depth);
    } else {
      const DType type = any_type();
      define(expression(type, 3), type);
    }
  }

  Random& random_;
  const KernelFeatures& features_;
  const ir::Interface& kernel_;
  std::vector<Part>& parts_;
  int part_count_ = 0;
  std::vector<Handle> operands_;  // Of the expression that is being recorded.
  bool loops_allowed_ = random_.chance(65);
  bool has_local_ = random_.chance(30);  // Kernels with local arrays are not widened.
  bool has_functions_ = random_.chance(25);
  int atomic_kind_ = features_.adds_floats ? 0
                     : random_.chance(70)  ? random_.below(is_float(cell_type()) ? 3 : 6)
                                           : -1;
  std::vector<Handle> counters_;
  std::vector<Helper> helpers_;
  std::size_t first_values_ = 0;  // How many values every statement can see.
  bool in_function_ = false;
  std::vector<Handle> position_;
  std::vector<Value> values_;
  std::vector<Array> inputs_, outputs_;
  Array cells_, local_, shared_;
  bool uniform_ = true;
  bool can_jump_ = false;
  int line_ = 0;
};

}  // namespace

Bits Random::value(DType type, Floats floats) {
  const int form = below(10);
  if (is_float(type) && floats != Floats::exact && form >= 6) {
    return convert(pick<double>({0.0, 0.0, -0.0, -0.0, 1, -1, infinity, -infinity, std::nan(""),
                                 0.5, 2.5, 65504, 0x1p24, -0x1p31}),
                   type);
  }
  if (form < 4) return convert(below(12) - 3, type);
  if (form >= 8 || type == bool_) return wrap(engine_(), type);
  if (!is_float(type))
    return wrap(pick<Bits>({lowest_bits(type), highest_bits(type), ~Bits{0}, Bits(bits_of(type)),
                            Bits(below(200))}),
                type);
  if (form < 7) return convert((below(2001) - 1000) / 37.0, type);
  return convert(pick<double>({-0.0, 0.5, 2.5, infinity, -infinity, std::nan(""), 1e-40, 6e-8,
                               65504, 0x1p31, -0x1p31, 0x1p63, 3e38, 1e-310}),
                 type);
}

ir::Program random_kernel(Random& random, const KernelFeatures& features,
                          std::vector<Part>& parts) {
  ir::Interface kernel;
  kernel.sites = {{"random", 0}};
  kernel.rank = random.chance(65) ? 1 : 2;
  kernel.bounds = random.chance(50) ? Bounds::report : Bounds::quiet;
  if (random.chance(30)) {
    kernel.group = kernel.rank == 1 ? random.pick<Shape>({{64}, {7}, {48}, {1}, {100}})
                                    : random.pick<Shape>({{4, 8}, {3, 5}, {2, 32}, {6, 1}});
  }
  const auto add = [&](Role role, DType type, int rank) {
    kernel.arrays.push_back({.name = "argument " + std::to_string(kernel.arrays.size() + 1),
                             .role = role,
                             .element = scalar_element(type),
                             .rank = rank});
  };
  for (const Role role : {Role::value, Role::value, Role::in, Role::in, Role::in, Role::out,
                          Role::out, Role::inout}) {
    add(role, random.pick(features.types), role == Role::value ? 0 : kernel.rank);
  }
  const bool has_floats = std::ranges::count(features.types, float32) != 0;
  add(Role::inout,
      features.adds_floats ? random.pick<DType>({float32, float64})
                           : random.pick<DType>({int32, uint32, has_floats ? float32 : int32}),
      1);
  kernel.parameter_count = static_cast<int>(kernel.arrays.size());
  ir::Builder builder(kernel);
  Recorder recorder(builder);
  Generator(random, features, kernel, parts).record();
  recorder.finish();
  // A function that is marked as rare stays a function, however short it is.
  for (const ir::Value function : builder.program().functions())
    builder.program().instrs[function].bits = function % 4 != 0 ? 1 : 0;
  return builder.finish();
}

}  // namespace lanewise::tests
