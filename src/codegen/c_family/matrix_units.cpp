// As in the dialect, no operand of an `asm` is both read and written. The assembler removes the
// moves that this takes.
#include "codegen/c_family/matrix_units.hpp"

#include <fmt/format.h>

#include "codegen/c_family/expressions.hpp"
#include "ir/matrix_units.hpp"

namespace lanewise::detail::c_family {

const char* const matrix_prelude =
    R"(struct alignas(64) lw_tile_map { char bytes[128]; };
template <class T, int N> struct lw_results { T e[N]; };
template <class To, class From> LW_INLINE To lw_bits(From from) { union { From given; To taken; } both = {from}; return both.taken; }
#define lw_address(p) ((unsigned)__cvta_generic_to_shared(p))
#define lw_many(T, N) T __attribute__((ext_vector_type(N)))
)";

namespace {

using ir::GroupProduct;
using ir::Instr;
using ir::Value;
using Texts = std::span<const std::string>;

/// One `asm` statement. Its results are declared first.
class Assembly {
 public:
  /// Gives their names, joined by commas.
  std::string results(Value value, DType type, int count) {
    declaration_ = fmt::format("lw_results<{}, {}> v{}; ", type_name(type), count, value);
    for (int k = 0; k < count; ++k)
      outputs_.push_back(fmt::format("\"={}\"(v{}.e[{}])", type == float32 ? 'f' : 'r', value, k));
    return names(0, count);
  }
  std::string input(char constraint, const std::string& text) {
    inputs_.push_back(fmt::format("\"{}\"({})", constraint, text));
    return fmt::format("%{}", outputs_.size() + inputs_.size() - 1);
  }
  std::string inputs(char constraint, Texts texts) {
    const auto first = static_cast<int>(outputs_.size() + inputs_.size());
    for (const std::string& text : texts) input(constraint, text);
    return names(first, static_cast<int>(texts.size()));
  }
  /// Starts each result as one of these.
  /// The assembler does not see through a move that is `opaque`.
  void move_in(Texts values, bool opaque = false) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      code += fmt::format("{}.b32 %{}, {}{}; ", opaque ? "prmt" : "mov", k, input('f', values[k]),
                          opaque ? ", 0, 0x3210" : "");
    }
  }

  std::string str(bool touches_memory = true) const {
    return fmt::format("{}asm volatile(\"{{ {}}}\" : {} : {}{});", declaration_, code,
                       fmt::join(outputs_, ", "), fmt::join(inputs_, ", "),
                       touches_memory ? " : \"memory\"" : "");
  }

  std::string code;

 private:
  static std::string names(int first, int count) {
    std::string text;
    for (int k = 0; k < count; ++k) text += fmt::format("{}%{}", k == 0 ? "" : ",", first + k);
    return "{" + text + "}";
  }

  std::string declaration_;
  std::vector<std::string> outputs_, inputs_;
};

/// The same elements as 32-bit words.
std::vector<std::string> packed(Texts elements, DType type) {
  const std::size_t count = 4 / size_of(type);
  std::vector<std::string> words;
  for (std::size_t first = 0; first < elements.size(); first += count) {
    words.push_back(fmt::format("lw_bits<unsigned>(lw_results<{}, {}>{{{{{}}}}})", type_name(type),
                                count, fmt::join(elements.subspan(first, count), ", ")));
  }
  return words;
}

std::string address(int array, const std::string& offset) {
  return fmt::format("lw_address(a{} + {})", array, offset);
}

std::string signal(const Instr& instr, Texts args) {
  Assembly text;
  const std::string word = text.input('r', address(instr.array, args[0]));
  const std::string number = text.input('r', args[1]);
  constexpr const char* forms[] = {
      "mbarrier.init.shared::cta.b64 [{}], 1; ",
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {}; ",
      ".reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [{}], {}; @!p bra again; ",
      "mbarrier.inval.shared::cta.b64 [{}]; "};
  text.code = fmt::format(fmt::runtime(forms[instr.bits]), word, number);
  return text.str();
}

std::string copy(const ir::Program& program, const Instr& instr, Texts args) {
  std::vector<std::string> indices;
  for (const std::int64_t axis :
       axes_of(program.tile_maps[instr.bits], static_cast<int>(args.size()) - 2))
    indices.push_back(args[2 + axis]);
  Assembly text;
  const std::string target = text.input('r', address(instr.array, args[0]));
  const std::string word = text.input('r', address(instr.field, args[1]));
  const std::string map = text.input('l', fmt::format("&m{}", instr.bits));
  text.code = fmt::format(
      "cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}, "
      "{}], [{}]; ",
      indices.size(), target, map, text.inputs('r', indices), word);
  return text.str();
}

std::string read_matrices(Value value, const Instr& instr, Texts args) {
  return fmt::format(
      "lw_results<unsigned, 4> w{0}; asm volatile(\"ldmatrix.sync.aligned.m8n8.x4{1}.shared.b16 "
      "{{%0,%1,%2,%3}}, [%4];\" : \"=r\"(w{0}.e[0]), \"=r\"(w{0}.e[1]), \"=r\"(w{0}.e[2]), "
      "\"=r\"(w{0}.e[3]) : \"r\"({2}) : \"memory\"); const auto v{0} = "
      "lw_bits<lw_results<unsigned short, 8>>(w{0});",
      value, instr.bits != 0 ? ".trans" : "", address(instr.array, args[0]));
}

std::string subgroup_product(Value value, const Instr& instr, Texts args) {
  const ir::FragmentSizes sizes = sizes_of(static_cast<ir::Fragments>(instr.bits));
  const Texts a = args.first(sizes.a), b = args.subspan(sizes.a, sizes.b), c = args.last(sizes.c);
  // In the order of `Fragments`.
  constexpr const char* names[] = {"m16n8k16.row.col.f32.f16.f16.f32",
                                   "m16n8k16.row.col.f32.bf16.bf16.f32",
                                   "m16n8k32.row.col.s32.s8.s8.s32",
                                   "m16n8k8.row.col.f32.tf32.tf32.f32",
                                   "mfma_f32_16x16x16f16({}, {}, {}, 0, 0, 0)",
                                   "mfma_f32_16x16x16bf16_1k({}, {}, {}, 0, 0, 0)",
                                   "wmma_f32_16x16x16_f16_w32({}, {}, {})",
                                   "wmma_f32_16x16x16_bf16_w32({}, {}, {})",
                                   "wmma_i32_16x16x16_iu8_w32(true, {}, true, {}, {}, false)"};
  const std::string_view name = names[instr.bits];
  if (name.ends_with(')')) {
    const auto vector = [](Texts elements, DType type) {
      const char* member = type == float16    ? "_Float16"
                           : type == bfloat16 ? "short"
                           : type == float32  ? "float"
                                              : "int";
      return fmt::format("lw_bits<lw_many({}, {})>(lw_results<{}, {}>{{{{{}}}}})", member,
                         elements.size() / (type == int8 ? 4 : 1), type_name(type), elements.size(),
                         fmt::join(elements, ", "));
    };
    return fmt::format("const auto v{} = lw_bits<lw_results<{}, {}>>(__builtin_amdgcn_{});", value,
                       type_name(instr.type), sizes.c,
                       fmt::format(fmt::runtime(name), vector(a, sizes.factor),
                                   vector(b, sizes.factor), vector(c, instr.type)));
  }
  Assembly text;
  text.code = fmt::format("mma.sync.aligned.{} {}", name, text.results(value, instr.type, sizes.c));
  for (const Texts factor : {a, b})
    text.code += ", " + text.inputs('r', packed(factor, sizes.factor));
  text.code += ", " + text.inputs(instr.type == float32 ? 'f' : 'r', c) + "; ";
  return text.str(false);
}

/// The descriptor of the part of a factor that one step multiplies. Its distances count 16 bytes.
std::string descriptor(const std::string& start, GroupProduct::Factor factor, int step) {
  const Bits row = 2U << factor.panel_width, panel = row << factor.panel_rows;
  const Bits along_k = Bits{2} * GroupProduct::depth_of_step * step;
  const Bits moved =
      factor.runs_along_k != 0 ? along_k / row * panel + along_k % row : along_k / 2 * row;
  const Bits swizzle = row == 128 ? 1 : row == 64 ? 2 : 3;
  const Bits leading = factor.runs_along_k != 0 ? 1 : panel / 16;
  return fmt::format("{:#x}00000000ull | (({} >> 4 & 0x3fff) + {:#x}u)",
                     swizzle << 30 | 8 * row / 16, start, (leading & 0x3fff) << 16 | moved / 16);
}

std::string group_product(Value value, const Instr& instr, Texts args) {
  const GroupProduct kind = GroupProduct::of(instr);
  const DType factor = kind.is_bfloat16 != 0 ? bfloat16 : float16;
  const bool holds_a = kind.has_a_in_registers != 0;
  Assembly text;
  const std::string sums = text.results(value, float32, kind.results());
  text.move_in(args.subspan(1 + kind.a_operands()));
  text.code += "wgmma.fence.sync.aligned; ";
  for (int step = 0; step < (1 << kind.depth) / GroupProduct::depth_of_step; ++step) {
    const std::string a =
        holds_a ? text.inputs('r', packed(args.subspan(1 + std::size_t{8} * step, 8), factor))
                : text.input('l', descriptor(address(instr.array, args[1]), kind.a, step));
    const std::string b = text.input('l', descriptor(address(instr.array, args[0]), kind.b, step));
    text.code += fmt::format(
        "wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {2}, {3}, {4}, {5}, 1, 1, {6}{7}; ",
        1 << kind.columns, factor == float16 ? "f16" : "bf16", sums, a, b,
        step == 0 && kind.starts_at_zero != 0 ? 0 : 1,
        holds_a                    ? ""
        : kind.a.runs_along_k != 0 ? "0, "
                                   : "1, ",
        kind.b.runs_along_k != 0 ? 0 : 1);
  }
  text.code += "wgmma.commit_group.sync.aligned; ";
  return text.str();
}

std::string await_products(Value value, const Instr& instr, Texts args) {
  Assembly text;
  if (!args.empty()) text.results(value, float32, static_cast<int>(args.size()));
  text.code = fmt::format("wgmma.wait_group.sync.aligned {}; ", instr.bits);
  // It would pack a loop's results within the loop, and then run the products one at a time.
  text.move_in(args, instr.axis != 0);
  return text.str();
}

}  // namespace

std::string matrix_statement(const ir::Program& program, Value value, Texts args) {
  const Instr& instr = program[value];
  switch (instr.op) {
    case Op::signal: return signal(instr, args);
    case Op::copy_tile: return copy(program, instr, args);
    case Op::read_matrices: return read_matrices(value, instr, args);
    case Op::subgroup_product: return subgroup_product(value, instr, args);
    case Op::group_product: return group_product(value, instr, args);
    default: return await_products(value, instr, args);
  }
}

}  // namespace lanewise::detail::c_family
