#include "backends/reference/matrix_units.hpp"

#include "core/report.hpp"
#include "ir/evaluate.hpp"

namespace lanewise::detail {
namespace {

using ir::Fragments;
using ir::GroupProduct;
using ir::Instr;
using ir::Value;

/// Those under which the race detector knows the two kinds of unit.
constexpr int copying_lane = 0xffff, multiplying_lane = 0xfffe;

struct Position {
  int row, column;
};

/// Where a lane's element `i` is in A, B or C, which are matrices 0, 1 and 2.
Position position_of(Fragments fragments, int matrix, int lane, int i) {
  const int group = lane / 4, member = lane % 4;
  if (fragments >= Fragments::rdna_float16) {
    if (matrix == 2) return {2 * i + lane / 16, lane % 16};
    return matrix == 0 ? Position{lane % 16, i} : Position{i, lane % 16};
  }
  if (fragments >= Fragments::cdna_float16)
    return matrix == 0 ? Position{lane % 16, lane / 16 * 4 + i}
                       : Position{lane / 16 * 4 + i, lane % 16};
  if (matrix == 2) return {group + 8 * (i / 2), 2 * member + i % 2};
  const int in_word = 4 / size_of(sizes_of(fragments).factor);
  const int word = i / in_word, k = member * in_word + i % in_word;
  return matrix == 0 ? Position{group + 8 * (word % 2), k + 4 * in_word * (word / 2)}
                     : Position{k + 4 * in_word * word, group};
}

Bits multiply_add(DType factor, DType type, Bits a, Bits b, Bits sum) {
  const auto widened = [&](Bits bits) { return convert(Number(factor, bits), type); };
  if (is_float(type)) return ir::evaluate(Op::fma, type, type, widened(a), widened(b), sum);
  return wrap(widened(a) * widened(b) + sum, type);
}

std::int64_t swizzled(std::int64_t byte, int row_bytes) {
  return byte ^ (byte / 128 % (row_bytes / 16) * 16);
}

void require(bool condition, const char* problem) {
  if (!condition) internal_error(problem);
}

}  // namespace

bool MatrixUnitModel::run(Value value, const Instr& instr, const Lanes& lanes) {
  const bool is_whole = std::ssize(lanes) == state_.size;
  switch (instr.op) {
    case Op::signal: signal(instr, lanes[0]); break;
    case Op::copy_tile: copy(instr, lanes[0]); break;
    case Op::read_matrices: read_matrices(value, instr); break;
    case Op::subgroup_product: multiply_in_subgroups(value, instr); break;
    case Op::group_product: multiply_in_warpgroups(value, instr); break;
    case Op::await_products: await_products(value, instr); break;
    default: return false;
  }
  const bool is_for_one =
      instr.op == Op::copy_tile ||
      (instr.op == Op::signal && static_cast<ir::Signal>(instr.bits) != ir::Signal::await);
  require(is_for_one ? lanes.size() == 1 : is_whole, "the wrong lanes reach a matrix unit");
  return true;
}

void MatrixUnitModel::end_group() {
  for (const auto& [which, signal] : std::exchange(signals_, {}))
    require(signal.expected < 0, "a group ends while a copy runs");
  require(products_.empty(), "a group ends while a product runs");
}

void MatrixUnitModel::signal(const Instr& instr, int lane) {
  const Bits which = state_[instr.args[0]][lane], number = state_[instr.args[1]][lane];
  const auto kind = static_cast<ir::Signal>(instr.bits);
  require(signals_.contains(which) != (kind == ir::Signal::start),
          "a signal is started twice, or never");
  Signal& signal = signals_[which];
  require((signal.expected >= 0) == (kind == ir::Signal::await), "a signal is used out of turn");
  if (kind == ir::Signal::end) signals_.erase(which);
  if (kind == ir::Signal::expect) signal.expected = static_cast<std::int64_t>(number);
  if (kind != ir::Signal::await) return;
  require(signal.phases % 2 == number && signal.sent == signal.expected, "a wait would not end");
  for (const Word& word : signal.coming) memory_.deliver(word.array, word.position, word.bits);
  signal = {signal.phases + 1};
}

void MatrixUnitModel::copy(const Instr& instr, int lane) {
  const ir::TileMap& map = state_.program.tile_maps[instr.bits];
  const int size = state_.program.arrays[map.array].element.size;
  const auto operand = [&](std::size_t k) {
    return static_cast<std::int64_t>(state_[instr.args[k]][lane]);
  };
  require(operand(0) * size % std::max(128, 8 * map.fast * size) == 0, "a box is misaligned");
  Signal& signal = signals_.at(state_[instr.args[1]][lane]);
  Shape corner;
  for (std::size_t k = 2; k < instr.args.size(); ++k) corner.push_back(operand(k));
  for (int k = 0; k < map.slow * map.fast; ++k) {
    Shape index = corner;
    index[map.slow_axis] += k / map.fast;
    index[map.fast_axis] += k % map.fast;
    const std::int64_t position = swizzled((operand(0) + k) * size, map.fast * size) / size;
    require(memory_.is_published(instr.array, position), "a copy follows a write without a fence");
    memory_.withhold(instr.array, position, copying_lane);
    signal.coming.push_back({instr.array, position, memory_.element_or_zero(map.array, index)});
    signal.sent += size;
  }
}

void MatrixUnitModel::read_matrices(Value value, const Instr& instr) {
  const std::span<Bits> results = memory_.vector_of(value, 8);
  for (int lane = 0; lane < state_.size; ++lane) {
    for (int i = 0; i < 8; ++i) {
      Position at{lane % 32 / 4, lane % 4 * 2 + i % 2};
      if (instr.bits != 0) std::swap(at.row, at.column);
      const auto row =
          static_cast<std::int64_t>(state_[instr.args[0]][lane / 32 * 32 + i / 2 * 8 + at.row]);
      require(row % 8 == 0, "a matrix's row is misaligned");
      results[lane * 8 + i] = memory_.read_shared(instr.array, row + at.column, multiplying_lane);
    }
  }
}

void MatrixUnitModel::multiply_in_subgroups(Value value, const Instr& instr) {
  const auto fragments = static_cast<Fragments>(instr.bits);
  const ir::FragmentSizes sizes = sizes_of(fragments);
  const std::span<Bits> results = memory_.vector_of(value, sizes.c);
  for (int first = 0; first < state_.size; first += sizes.lanes) {
    std::optional<Bits> factors[2][32][32];
    for (int lane = 0; lane < sizes.lanes; ++lane) {
      for (int i = 0; i < sizes.a + sizes.b; ++i) {
        const int matrix = i < sizes.a ? 0 : 1;
        const auto [row, column] = position_of(fragments, matrix, lane, i - matrix * sizes.a);
        const Bits given = state_[instr.args[i]][first + lane];
        require(std::exchange(factors[matrix][row][column], given).value_or(given) == given,
                "two lanes disagree on an element of a factor");
      }
    }
    for (int lane = 0; lane < sizes.lanes; ++lane) {
      for (int i = 0; i < sizes.c; ++i) {
        const auto [row, column] = position_of(fragments, 2, lane, i);
        Bits sum = state_[instr.args[sizes.a + sizes.b + i]][first + lane];
        for (int k = 0; k < sizes.depth; ++k) {
          sum = multiply_add(sizes.factor, instr.type, factors[0][row][k].value_or(0),
                             factors[1][k][column].value_or(0), sum);
        }
        results[(first + lane) * sizes.c + i] = sum;
      }
    }
  }
}

/// Operand 0 is B, whose columns `across` counts, and operand 1 is A.
Bits MatrixUnitModel::factor_element(const Instr& instr, int operand, int lane, int across, int k) {
  const GroupProduct kind = GroupProduct::of(instr);
  if (operand == 1 && kind.has_a_in_registers != 0) {
    const int holder = lane + across / 16 * 32 + across % 8 * 4 + k % 8 / 2;
    return state_[instr.args[1 + k / 8 * 4 + across % 16 / 8 * 2 + k % 2]][holder];
  }
  const GroupProduct::Factor factor = operand == 0 ? kind.b : kind.a;
  const int width = 1 << factor.panel_width;
  const int fast = factor.runs_along_k != 0 ? k : across,
            slow = factor.runs_along_k != 0 ? across : k;
  const auto start = static_cast<std::int64_t>(state_[instr.args[operand]][lane]);
  require(start % (std::int64_t{8} * width) == 0 && width >= 16, "a factor is misaligned");
  const int plain = ((fast / width << factor.panel_rows) + slow) * width + fast % width;
  const std::int64_t position = swizzled(2 * (start + plain), 2 * width) / 2;
  const Bits bits = memory_.read_shared(instr.array, position, multiplying_lane);
  require(memory_.is_published(instr.array, position), "a factor is written without a fence");
  products_.back().push_back({instr.array, position, bits});
  return bits;
}

void MatrixUnitModel::multiply_in_warpgroups(Value value, const Instr& instr) {
  const GroupProduct kind = GroupProduct::of(instr);
  const int count = kind.results(), depth = 1 << kind.depth;
  const std::span<Bits> results = memory_.vector_of(value, count);
  products_.emplace_back();
  for (int first = 0; first < state_.size; first += GroupProduct::threads) {
    std::vector<Bits> factors[2];
    for (const int operand : {0, 1}) {
      for (int k = 0; k < (operand == 0 ? 2 * count : GroupProduct::rows) * depth; ++k)
        factors[operand].push_back(factor_element(instr, operand, first, k / depth, k % depth));
    }
    for (int lane = 0; lane < GroupProduct::threads; ++lane) {
      for (int i = 0; i < count; ++i) {
        const int row = lane / 32 * 16 + lane % 32 / 4 + i % 4 / 2 * 8;
        const int column = i / 4 * 8 + lane % 4 * 2 + i % 2;
        Bits sum = kind.starts_at_zero != 0
                       ? 0
                       : state_[instr.args[1 + kind.a_operands() + i]][first + lane];
        for (int k = 0; k < depth; ++k) {
          sum = multiply_add(kind.is_bfloat16 != 0 ? bfloat16 : float16, float32,
                             factors[1][row * depth + k], factors[0][column * depth + k], sum);
        }
        results[(first + lane) * count + i] = sum;
      }
    }
  }
}

void MatrixUnitModel::await_products(Value value, const Instr& instr) {
  for (; products_.size() > instr.bits; products_.pop_front()) {
    for (const Word& word : products_.front()) {
      require(memory_.read_shared(word.array, word.position, multiplying_lane) == word.bits,
              "a factor changes while its product runs");
    }
  }
  const std::size_t count = instr.args.size();
  const std::span<Bits> results = memory_.vector_of(value, count);
  for (std::size_t k = 0; k < results.size(); ++k)
    results[k] = state_[instr.args[k % count]][k / count];
}

}  // namespace lanewise::detail
