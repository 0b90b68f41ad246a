#include "codegen/c_family/generate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "codegen/c_family/expressions.hpp"
#include "codegen/c_family/hidden_constants.hpp"
#include "codegen/c_family/matrix_units.hpp"
#include "codegen/text.hpp"
#include "core/report.hpp"
#include "ir/matrix_units.hpp"
#include "passes/alignment.hpp"

namespace lanewise::detail::c_family {
namespace {

using ir::Instr;
using ir::Value;

class Generator {
 public:
  Generator(const ir::Program& program, const Dialect& dialect)
      : program_(program), dialect_(dialect), joins_(program), hidden_(program, joins_) {}

  std::string run() {
    line("template <class T, int N> struct alignas(sizeof(T) * N) lw_vector { T e[N]; };");
    for (int k = 0; k < std::ssize(program_.arrays); ++k) define_record(k);
    for (const Value function : program_.functions()) define_function(function);
    line(fmt::format("\nextern \"C\" __global__ void __launch_bounds__({}) {}({}) {{",
                     program_.hardware_lanes, entry_name, parameters()));
    text_.indented([&] {
      declare_arrays();
      emit_block(program_.body);
    });
    return dialect_.prelude + std::string(program_.tiled ? matrix_prelude : "") + text_.str() +
           "}\n" + dialect_.ending;
  }

 private:
  /// The kernel's parameters that a function takes too: their names and their declarations.
  using Needs = std::map<std::string, std::string>;

  void line(const std::string& code) { text_.line(code); }

  std::string element_name(int array) const {
    const ElementType& element = program_.arrays[array].element;
    return element.is_scalar() ? storage_name(element.fields[0].type)
                               : fmt::format("Record{}", array);
  }

  /// The stated alignment lets the compiler join the loads of neighbouring fields.
  void define_record(int array) {
    const ElementType& element = program_.arrays[array].element;
    if (element.is_scalar()) return;
    std::vector<int> order(element.fields.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int k) { return element.fields[k].offset; });
    std::string members;
    int end = 0;
    const auto pad_to = [&](int offset) {
      if (offset > end) members += fmt::format(" char gap{}[{}];", end, offset - end);
    };
    for (const int k : order) {
      const Field& field = element.fields[k];
      pad_to(field.offset);
      members += fmt::format(" {} f{};", storage_name(field.type), k);
      end = field.offset + size_of(field.type);
    }
    pad_to(element.size);
    line(fmt::format("struct alignas({}) {} {{{} }};", element.alignment(), element_name(array),
                     members));
  }

  std::string declare_pointer(int k) const {
    // With `__restrict__` the compiler may keep a value across a barrier that others write under.
    const ir::Array& array = program_.arrays[k];
    const bool restricted = array.restricted && !(communicates_ && array.is_writable());
    return fmt::format("{}{}*{} a{}", array.is_writable() ? "" : "const ", element_name(k),
                       restricted ? " __restrict__" : "", k);
  }
  std::string declare_uniform(Bits k) const {
    return fmt::format("{} u{}", type_name(program_.uniforms[k].type), k);
  }

  std::string parameters() const {
    std::string list;
    for (int k = 0; k < std::ssize(program_.arrays); ++k) {
      if (program_.arrays[k].binding >= 0) list += ",\n    " + declare_pointer(k);
    }
    for (std::size_t k = 0; k < program_.uniforms.size(); ++k)
      list += ",\n    " + declare_uniform(k);
    for (std::size_t k = 0; k < program_.tile_maps.size(); ++k) {
      // `load` may rely only on what the source fixes.
      const auto [array, slow_axis, fast_axis, slow, fast] = program_.tile_maps[k];
      list += fmt::format(
          ",\n    const __attribute__((grid_constant)) lw_tile_map m{} /* a{}: {} on axis {}, {} "
          "on axis {} */",
          k, array, slow, slow_axis, fast, fast_axis);
    }
    return list.empty() ? list : list.substr(1);
  }

  std::string declare_join(Value join) const {
    return fmt::format("{} s{}", type_name(joins_[join].type), join);
  }

  void define_function(Value function) {
    const Instr& instr = program_[function];
    Needs& needs = needs_[function];
    program_.walk(instr.body, [&](Value value, const Instr& inner) {
      if (ir::is_access(inner.op))
        needs[fmt::format("a{}", inner.array)] = declare_pointer(inner.array);
      if (inner.op == Op::uniform) needs[name(value)] = declare_uniform(inner.bits);
      if (inner.op == Op::call)
        needs.insert(needs_[inner.args[0]].begin(), needs_[inner.args[0]].end());
    });
    std::vector<std::string> list;
    list.reserve(instr.axis + needs.size());
    const Value first = joins_.first_of(function);
    for (int k = 0; k < instr.axis; ++k) list.push_back(declare_join(first + k));
    for (const auto& need : needs) list.push_back(need.second);
    std::string members;
    for (int k = 0; k < instr.field; ++k)
      members += fmt::format(" {};", declare_join(first + instr.axis + k));
    line(fmt::format("\nstruct Results{} {{{} }};", function, members));
    emit_nested(fmt::format("static __attribute__((device, noinline)) Results{0} f{0}({1}) {{",
                            function, fmt::join(list, ", ")),
                instr.body);
    line(instr.field == 0 ? "  return {};\n}" : "}");
  }

  void emit_call(Value value, Value function, std::vector<std::string> args) {
    args.erase(args.begin());
    for (const auto& need : needs_[function]) args.push_back(need.first);
    line(fmt::format("const Results{0} v{1} = f{0}({2});", function, value, fmt::join(args, ", ")));
  }

  /// Each join is a variable, declared just before its statement.
  void pass_on(Value value, const Instr& instr, const std::vector<std::string>& args) {
    for (int k = 0; instr.op == Op::if_ && k < instr.field; ++k)
      line(declare_join(joins_.first_of(value) + k) + ";");
    for (int k = 0; k < instr.passed_count(); ++k) {
      const Value join = joins_.fed_by(value) + k;
      const int position = instr.first_passed() + k;
      if (instr.args[position] == joins_[join].argument) continue;
      line(fmt::format("{} = {};",
                       ir::is_loop(instr.op) ? declare_join(join) : fmt::format("s{}", join),
                       args[position]));
    }
  }

  void declare_arrays() {
    const bool dynamic = dynamic_shared_bytes(program_, dialect_) != 0;
    const std::string shared = fmt::format("__shared__ __attribute__((aligned({}))) ",
                                           program_.tiled ? ir::swizzle_bytes : 16);
    if (dynamic) line("extern " + shared + "char lw_shared[];");
    std::int64_t offset = 0;
    for (int k = 0; k < std::ssize(program_.arrays); ++k) {
      const ir::Array& array = program_.arrays[k];
      if (array.role == Role::shared && dynamic) {
        line(fmt::format("{0}* const a{1} = ({0}*)(lw_shared + {2});", element_name(k), k, offset));
        offset += array.padded_bytes();
      } else if (!array.is_global()) {
        line(fmt::format("{}{} a{}[{}];", array.role == Role::shared ? shared : "", element_name(k),
                         k, array.shape.size()));
      }
    }
  }

  std::string name(Value value) const {
    const Instr& instr = program_[value];
    if (instr.op == Op::constant) return literal(instr.type, instr.bits);
    return instr.op == Op::uniform ? fmt::format("u{}", instr.bits) : fmt::format("v{}", value);
  }

  /// A small constant goes outside the pointer, where it becomes part of the instruction. The rest
  /// of the offset then cannot have wrapped: see `narrow_index_limit`.
  std::string element(const Instr& instr) const {
    const passes::SplitOffset offset = passes::split_offset(program_, instr.args[0]);
    const bool splits = offset.base != ir::no_value && offset.constant != 0 &&
                        offset.constant > -(1 << 20) && offset.constant < 1 << 20;
    const std::string text =
        splits ? fmt::format("(a{} + {})[{}]", instr.array, name(offset.base), offset.constant)
               : fmt::format("a{}[{}]", instr.array, name(instr.args[0]));
    return program_.arrays[instr.array].element.is_scalar()
               ? text
               : fmt::format("{}.f{}", text, instr.field);
  }

  bool is_streamed(const Instr& instr) const {
    const ir::Array& array = program_.arrays[instr.array];
    return dialect_.streams && array.is_streamed && array.role == Role::in && array.restricted &&
           array.element.is_scalar() && array.element.size >= 4;
  }

  std::string vector_name(const Instr& instr, std::size_t width) const {
    return fmt::format("lw_vector<{}, {}>",
                       storage_name(program_.arrays[instr.array].element.fields[instr.field].type),
                       width);
  }

  void emit_block(const ir::Block& block) {
    for (const Value value : block) emit(value, program_[value]);
  }

  void emit_nested(const std::string& opening, const ir::Block& block) {
    line(opening);
    text_.indented([&] { emit_block(block); });
  }

  void emit(Value value, const Instr& instr) {
    if (instr.op == Op::constant || instr.op == Op::uniform || instr.op == Op::function) return;
    std::vector<std::string> args;
    for (const Value operand : instr.args) {
      const Instr& source = program_[operand];
      args.push_back(hidden_.include(value, args.size()) ? hidden_literal(source.type, source.bits)
                                                         : name(operand));
    }
    if (instr.op == Op::call) return emit_call(value, instr.args[0], std::move(args));
    if (instr.op == Op::yield && program_[joins_.target_of(value)].op == Op::function)
      return line(fmt::format("return {{{}}};", fmt::join(args, ", ")));
    pass_on(value, instr, args);
    switch (instr.op) {
      case Op::yield: return;
      case Op::if_:
        emit_nested(instr.is_rare() ? fmt::format("if (__builtin_expect({}, 0)) {{", args[0])
                                    : fmt::format("if ({}) {{", args[0]),
                    instr.body);
        if (!instr.else_body.empty()) emit_nested("} else {", instr.else_body);
        return line("}");
      case Op::for_:
        if (instr.is_rare()) line("#pragma unroll 1");
        emit_nested(fmt::format("for ({0} v{1} = {2}; v{1} < {3}; ++v{1}) {{",
                                type_name(instr.type), value, args[0], args[1]),
                    instr.body);
        return line("}");
      case Op::loop: emit_nested("while (true) {", instr.body); return line("}");
      case Op::break_: return line("break;");
      case Op::continue_: return line("continue;");
      case Op::barrier:
        if (instr.axis != 0)
          line(R"(asm volatile("fence.proxy.async.shared::cta;" ::: "memory");)");
        return line("__syncthreads();");
      case Op::signal:
      case Op::copy_tile:
      case Op::read_matrices:
      case Op::subgroup_product:
      case Op::group_product:
      case Op::await_products: return line(matrix_statement(program_, value, args));
      case Op::write:
        return line(fmt::format("{}{} = {};", args[1] == "true" ? "" : "if (" + args[1] + ") ",
                                element(instr), args[2]));
      case Op::read_vector:
        if (args.size() == 2 && args[1] != "true") return read_vector_if(value, instr, args[1]);
        return line(fmt::format("const {0} v{1} = *(const {0}*)&{2};",
                                vector_name(instr, instr.bits), value, element(instr)));
      case Op::write_vector: {
        std::string items = args[1];
        for (std::size_t k = 2; k < args.size(); ++k) items += ", " + args[k];
        return line(fmt::format("*({0}*)&{1} = {0}{{{{{2}}}}};",
                                vector_name(instr, args.size() - 1), element(instr), items));
      }
      case Op::update_vector:
        return line(fmt::format("if ({}) lw_add_vector(&{}, {});", args[1], element(instr),
                                fmt::join(args.begin() + 2, args.end(), ", ")));
      default:
        return line(fmt::format("const {} v{} = {};", type_name(instr.type), value,
                                result(value, instr, args)));
    }
  }

  /// Whole words leave the branch, so that it becomes one predicated load.
  void read_vector_if(Value value, const Instr& instr, const std::string& enabled) {
    const int bytes = static_cast<int>(instr.bits) * size_of(instr.type);
    const int word = std::min(bytes, 4);
    line(fmt::format("lw_vector<{}, {}> w{} = {{}};", type_name(unsigned_of_size(word)),
                     bytes / word, value));
    line(fmt::format("if ({0}) w{1} = *(const decltype(w{1})*)&{2};", enabled, value,
                     element(instr)));
    line(fmt::format("const auto v{0} = lw_bits<{1}>(w{0});", value,
                     vector_name(instr, instr.bits)));
  }

  std::string result(Value value, const Instr& instr, const std::vector<std::string>& args) const {
    const auto if_enabled = [&](const std::string& text) {
      return args[1] == "true" ? text : fmt::format("{} ? {} : 0", args[1], text);
    };
    switch (instr.op) {
      case Op::hardware_lane: return "threadIdx.x";
      case Op::hardware_group: return fmt::format("blockIdx.{}", "xyz"[instr.axis]);
      case Op::subgroup_size: return "warpSize";
      case Op::argument:
      case Op::result: {
        const bool is_returned = program_[instr.args[0]].op == Op::call;
        return fmt::format("{}s{}", is_returned ? args[0] + "." : "", joins_.read_by(value));
      }
      case Op::read:
        return if_enabled(is_streamed(instr) ? "__ldcs(&" + element(instr) + ")" : element(instr));
      case Op::update:
        return if_enabled(atomic_expression(static_cast<Atomic>(instr.bits), instr.type,
                                            element(instr), args[2], args[3]));
      case Op::extract: return fmt::format("{}.e[{}]", args[0], instr.bits);
      case Op::shuffle: return fmt::format("lw_shuffle({}, {}, {})", args[0], args[1], args[2]);
      case Op::ballot:
        return fmt::format("lw_ballot({}, {}) >> {}", args[0], args[1], 32 * instr.bits);
      default:
        if (args.empty())
          internal_error(fmt::format("{} reached the C++ generator", ir::info(instr.op).name));
        return expression(instr, program_[instr.args[0]].type, args);
    }
  }

  const ir::Program& program_;
  const Dialect& dialect_;
  const bool communicates_ = program_.contains(Op::barrier);
  ir::Joins joins_;
  HiddenConstants hidden_;
  std::map<Value, Needs> needs_;  // Of each function.
  codegen::Text text_{0};
};

}  // namespace

std::string generate(const ir::Program& program, const Dialect& dialect) {
  return Generator(program, dialect).run();
}

std::int64_t dynamic_shared_bytes(const ir::Interface& kernel, const Dialect& dialect) {
  const std::int64_t bytes = kernel.bytes_of(Role::shared);
  return bytes > dialect.static_shared_bytes ? bytes : 0;
}

}  // namespace lanewise::detail::c_family
