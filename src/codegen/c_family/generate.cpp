#include "codegen/c_family/generate.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/c_family/expressions.hpp"
#include "codegen/c_family/hidden_constants.hpp"
#include "codegen/text.hpp"
#include "core/report.hpp"
#include "passes/alignment.hpp"

namespace lanewise::detail::c_family {
namespace {

using ir::Instr;
using ir::Value;

class Generator {
 public:
  Generator(const ir::Program& program, const Dialect& dialect)
      : program_(program), dialect_(dialect), hidden_(program) {}

  std::string run() {
    line("template <class T, int N> struct alignas(sizeof(T) * N) lw_vector { T e[N]; };");
    for (int k = 0; k < std::ssize(program_.arrays); ++k) define_record(k);
    line(fmt::format("\nextern \"C\" __global__ void __launch_bounds__({}) {}({}) {{",
                     program_.hardware_lanes, entry_name, parameters()));
    text_.indented([&] {
      declare_arrays();
      emit_block(program_.body);
    });
    return dialect_.prelude + text_.str() + "}\n" + dialect_.ending;
  }

 private:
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

  std::string parameters() const {
    // With `__restrict__` the compiler may keep a value across a barrier that others write under.
    const bool communicates = program_.contains(Op::barrier);
    std::string list;
    for (int k = 0; k < std::ssize(program_.arrays); ++k) {
      const ir::Array& array = program_.arrays[k];
      if (array.binding < 0) continue;
      const bool restricted = array.restricted && !(communicates && array.is_writable());
      list += fmt::format(",\n    {}{}*{} a{}", array.is_writable() ? "" : "const ",
                          element_name(k), restricted ? " __restrict__" : "", k);
    }
    for (std::size_t k = 0; k < program_.uniforms.size(); ++k)
      list += fmt::format(",\n    {} u{}", type_name(program_.uniforms[k].type), k);
    return list.empty() ? list : list.substr(1);
  }

  void declare_arrays() {
    const bool dynamic = dynamic_shared_bytes(program_, dialect_) != 0;
    if (dynamic) line("extern __shared__ __attribute__((aligned(16))) char lw_shared[];");
    std::int64_t offset = 0;
    for (int k = 0; k < std::ssize(program_.arrays); ++k) {
      const ir::Array& array = program_.arrays[k];
      if (array.role == Role::shared && dynamic) {
        line(fmt::format("{0}* const a{1} = ({0}*)(lw_shared + {2});", element_name(k), k, offset));
        offset += array.padded_bytes();
      } else if (!array.is_global()) {
        line(fmt::format(
            "{}{} a{}[{}];",
            array.role == Role::shared ? "__shared__ __attribute__((aligned(16))) " : "",
            element_name(k), k, array.shape.size()));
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

  std::string vector_name(const Instr& instr, std::size_t width) const {
    return fmt::format("lw_vector<{}, {}>", element_name(instr.array), width);
  }

  void emit_block(const ir::Block& block) {
    for (const Value value : block) emit(value, program_[value]);
  }

  void emit_nested(const std::string& opening, const ir::Block& block) {
    line(opening);
    text_.indented([&] { emit_block(block); });
  }

  void emit(Value value, const Instr& instr) {
    if (instr.op == Op::constant || instr.op == Op::uniform) return;
    std::vector<std::string> args;
    for (const Value operand : instr.args) {
      const Instr& source = program_[operand];
      args.push_back(hidden_.include(value, args.size()) ? hidden_literal(source.type, source.bits)
                                                         : name(operand));
    }
    switch (instr.op) {
      case Op::variable:
        return line(fmt::format("{} v{} = {};", type_name(instr.type), value, args[0]));
      case Op::set: return line(fmt::format("{} = {};", args[0], args[1]));
      case Op::if_:
        emit_nested(fmt::format("if ({}) {{", args[0]), instr.body);
        if (!instr.else_body.empty()) emit_nested("} else {", instr.else_body);
        return line("}");
      case Op::for_:
        if (instr.bits == 1) line("#pragma unroll 1");
        emit_nested(fmt::format("for ({0} v{1} = {2}; v{1} < {3}; ++v{1}) {{",
                                type_name(instr.type), value, args[0], args[1]),
                    instr.body);
        return line("}");
      case Op::loop: emit_nested("while (true) {", instr.body); return line("}");
      case Op::break_: return line("break;");
      case Op::continue_: return line("continue;");
      case Op::barrier: return line("__syncthreads();");
      case Op::write:
        return line(fmt::format("{}{} = {};", args[1] == "true" ? "" : "if (" + args[1] + ") ",
                                element(instr), args[2]));
      case Op::read_vector:
        return line(fmt::format("const {0} v{1} = *(const {0}*)&{2};",
                                vector_name(instr, instr.bits), value, element(instr)));
      case Op::write_vector: {
        std::string items = args[1];
        for (std::size_t k = 2; k < args.size(); ++k) items += ", " + args[k];
        return line(fmt::format("*({0}*)&{1} = {0}{{{{{2}}}}};",
                                vector_name(instr, args.size() - 1), element(instr), items));
      }
      default:
        return line(
            fmt::format("const {} v{} = {};", type_name(instr.type), value, result(instr, args)));
    }
  }

  std::string result(const Instr& instr, const std::vector<std::string>& args) const {
    const auto if_enabled = [&](const std::string& text) {
      return args[1] == "true" ? text : fmt::format("{} ? {} : 0", args[1], text);
    };
    switch (instr.op) {
      case Op::hardware_lane: return "threadIdx.x";
      case Op::hardware_group: return fmt::format("blockIdx.{}", "xyz"[instr.axis]);
      case Op::subgroup_size: return "warpSize";
      case Op::get: return args[0];
      case Op::read: return if_enabled(element(instr));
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
  HiddenConstants hidden_;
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
