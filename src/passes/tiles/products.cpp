#include "passes/tiles/products.hpp"

namespace lanewise::detail::passes {
namespace {

using ir::Fragments;
using ir::GroupProduct;
using Way = Multiplier::Way;

/// Where an instruction has one of its three matrices: the bits that the lanes give, and those of a
/// lane's elements, in the order of its operands.
struct Fragment {
  std::vector<Spot> lanes, elements;
};

Fragment fragment_of(Fragments fragments, int matrix) {
  constexpr auto r = row_bit;
  constexpr auto c = column_bit;
  using All = std::array<Fragment, 3>;
  const Fragment nvidia_sums{{c(1), c(2), r(0), r(1), r(2)}, {c(0), r(3)}};
  switch (fragments) {
    case Fragments::nvidia_float16:
    case Fragments::nvidia_bfloat16:
      return All{Fragment{nvidia_sums.lanes, {c(0), r(3), c(3)}},
                 Fragment{{r(1), r(2), c(0), c(1), c(2)}, {r(0), r(3)}}, nvidia_sums}[matrix];
    case Fragments::nvidia_int8:
      return All{Fragment{{c(2), c(3), r(0), r(1), r(2)}, {c(0), c(1), r(3), c(4)}},
                 Fragment{{r(2), r(3), c(0), c(1), c(2)}, {r(0), r(1), r(4)}}, nvidia_sums}[matrix];
    case Fragments::nvidia_tf32:
      return All{Fragment{{c(0), c(1), r(0), r(1), r(2)}, {r(3), c(2)}},
                 Fragment{{r(0), r(1), c(0), c(1), c(2)}, {r(2)}}, nvidia_sums}[matrix];
    case Fragments::cdna_float16:
    case Fragments::cdna_bfloat16:
      return matrix == 0 ? Fragment{{r(0), r(1), r(2), r(3), c(2), c(3)}, {c(0), c(1)}}
                         : Fragment{{c(0), c(1), c(2), c(3), r(2), r(3)}, {r(0), r(1)}};
    default:
      return All{Fragment{{r(0), r(1), r(2), r(3), 0}, {c(0), c(1), c(2), c(3)}},
                 Fragment{{c(0), c(1), c(2), c(3), 0}, {r(0), r(1), r(2), r(3)}},
                 Fragment{{c(0), c(1), c(2), c(3), r(0)}, {r(1), r(2), r(3)}}}[matrix];
  }
}

std::optional<Fragments> fragments_for(const Target& target, DType factor, bool tf32) {
  using enum Fragments;
  std::vector<Fragments> offered;
  if (target.has_ampere_units()) offered = {nvidia_float16, nvidia_bfloat16, nvidia_int8};
  if (target.has_ampere_units() && tf32) offered.push_back(nvidia_tf32);
  if (target.matrix_units == MatrixUnits::cdna) offered = {cdna_float16, cdna_bfloat16};
  if (target.matrix_units == MatrixUnits::rdna3) offered = {rdna_float16, rdna_bfloat16, rdna_int8};
  for (const Fragments each : offered) {
    if (sizes_of(each).factor == factor) return each;
  }
  return std::nullopt;
}

/// Gives each further bit of a thread's number the lowest of `left` on the axis that has more of
/// them, or on the rows while they last.
void share_out(ThreadMap& map, int threads, Sides sides, Spot left, bool keeps_rows) {
  while (std::ssize(map.bits) < log2_of(threads)) {
    const auto count = [&](int axis) { return std::popcount(map.own(sides) & axis_mask(axis)); };
    const Spot preferred = left & axis_mask(keeps_rows || count(0) >= count(1) ? 0 : 1);
    const Spot choices = preferred != 0 ? preferred : left;
    map.bits.push_back(choices & -choices);
    left &= ~map.bits.back();
  }
}

/// Neighbouring lanes make a patch, so that they share what they read of both factors.
ThreadMap map_for_multiply_adds(Sides sides, int threads, std::array<int, 2> fast,
                                bool keeps_rows) {
  // A thread has four neighbours along a factor's memory, which it reads together.
  Spot in_runs =
      mask_of(sides) & ((fast[0] == 0 ? spot_at(0, 3) : 0) | (fast[1] == 1 ? spot_at(1, 3) : 0));
  while (in_runs != 0 && 1 << std::popcount(mask_of(sides) & ~in_runs) < threads)
    in_runs &= ~std::bit_floor(in_runs);
  Spot left = mask_of(sides) & ~in_runs;
  ThreadMap map;
  for (const Spot bit : bits_in(left & axis_mask(1))) {
    if (std::ssize(map.bits) < (keeps_rows ? 4 : 3)) map.bits.push_back(bit);
  }
  left &= ~map.mask();
  share_out(map, 32, sides, left, true);
  // A read of 16 bytes takes half the time if lanes that differ in bit 0, or in bit 1, share it.
  const auto down = std::ranges::find_if(map.bits, [](Spot bit) { return along(bit, 0) != 0; });
  if (down != map.bits.end()) std::rotate(map.bits.begin(), down, down + 1);
  share_out(map, threads, sides, left & ~map.mask(), keeps_rows);
  return map;
}

void take_results(ir::Builder& out, Value product, Spot first, const std::vector<Spot>& spots,
                  Registers& total) {
  for (Bits k = 0; k < spots.size(); ++k) {
    total.values[first | spots[k]] =
        out.emit({.op = Op::extract, .type = out.at(product).type(), .args = {product}, .bits = k});
  }
}

void multiply_and_add(Group& group, const SharedTile& a, const SharedTile& b, Registers& total) {
  ir::Builder& out = group.out;
  // A longer body would not stay in the instruction cache. A driver that emulates a GPU, which is
  // the kind that cuts loops, takes seconds to compile even that.
  const int most_products = group.context.target.cuts_loops ? 32 : 1024;
  const int depth = a.panels.sides.columns;
  const int step = std::min(
      depth,
      (a.panels.fast == 1 || b.panels.fast == 0) && !group.context.target.cuts_loops ? 4 : 1);
  const int body = std::clamp(most_products / static_cast<int>(total.values.size()), step,
                              std::max(step, std::min(depth, 32)));
  group.before_read({a.room, b.room});
  const auto run_body = [&](Expr moved) {
    for (int first = 0; first < body; first += step) {
      const Registers left = a.read({total.sides.rows, step}, total.map.within(axis_mask(0)),
                                    spot_at(1, first), 1, moved);
      const Registers right = b.read({step, total.sides.columns}, total.map.within(axis_mask(1)),
                                     spot_at(0, first), 0, moved);
      for (int k = 0; k < step; ++k) {
        // Row by row, the assembler gives fewer operands the same bank of registers.
        for (const Spot spot : spots_in(total.map.own(total.sides))) {
          Value& sum = total.values.at(spot);
          const Expr x = out.at(left.at((spot & axis_mask(0)) | spot_at(1, k)));
          const Expr y = out.at(right.at((spot & axis_mask(1)) | spot_at(0, k)));
          sum = is_float(x.type()) ? out.apply(Op::fma, {x, y, sum}) : x * y + out.at(sum);
        }
      }
    }
  };
  if (body == depth) return run_body({});
  const Registers variables = total.as_variables(out);
  out.for_(group.thread.like(0), group.thread.like(depth / body), [&](Expr part) {
    out.program().instrs[part].bits = 1;
    total = variables.contents(out);
    run_body(part * body);
    variables.assign(out, total);
  });
  total = variables.contents(out);
}

GroupProduct::Factor describe(const SharedTile& factor, int axis_of_k) {
  const Panels& panels = factor.panels;
  GroupProduct::Factor result{};
  result.panel_width = log2_of(factor.width()) & 15;
  result.panel_rows = panels.sides.bits(1 - panels.fast) & 15;
  result.runs_along_k = panels.fast == axis_of_k ? 1 : 0;
  return result;
}

void multiply_in_warpgroups(Group& group, const Registers* held_a, const SharedTile* a,
                            const SharedTile& b, Registers& total) {
  constexpr int widest = 256;
  const Spot own = total.map.own(total.sides);
  // A warpgroup that has a part of the columns has the low ones together.
  const Spot split = total.map.mask() & axis_mask(1) & ~spot_at(1, 7);
  const int columns = std::min(split != 0 ? along(split & -split, 1) : total.sides.columns, widest);
  const auto in_order = [](int count) {
    std::vector<Spot> bits = bits_in(spot_at(1, count - 8));
    bits.insert(bits.begin(), {column_bit(0), row_bit(3)});
    return sums_of(bits);
  };
  GroupProduct kind{};
  kind.b = describe(b, 0);
  if (a != nullptr) kind.a = describe(*a, 1);
  kind.columns = static_cast<std::uint8_t>(log2_of(columns));
  kind.depth = static_cast<std::uint8_t>(b.panels.sides.bits(0));
  kind.is_bfloat16 = b.panels.type == bfloat16 ? 1 : 0;
  kind.has_a_in_registers = a == nullptr ? 1 : 0;
  kind.starts_at_zero = total.values.empty() ? 1 : 0;
  group.before_read({a != nullptr ? a->room : b.room, b.room});
  const Spot in_block = mask_of({GroupProduct::rows, columns});
  const ThreadMap blocks = total.map.within(~in_block);
  for (const Spot first : spots_in(own & ~in_block)) {
    const Spot top = first & axis_mask(0);
    Instr product{.op = Op::group_product,
                  .type = float32,
                  .args = {b.offset(first & axis_mask(1), blocks.within(axis_mask(1)))},
                  .array = b.room.array,
                  .bits = std::bit_cast<Bits>(kind)};
    if (a != nullptr) {
      product.args.push_back(a->offset(top, blocks.within(axis_mask(0))));
    } else {
      for (const Spot spot : in_order(b.panels.sides.rows))
        product.args.push_back(held_a->at(top | spot));
    }
    for (const Spot spot : kind.starts_at_zero != 0 ? std::vector<Spot>() : in_order(columns))
      product.args.push_back(total.at(first | spot));
    take_results(group.out, group.out.emit(std::move(product)), first, in_order(columns), total);
    group.start_product();
  }
  total.is_pending = true;
}

}  // namespace

Multiplier::Multiplier(const Instr& instr, DType factor, const Target& target,
                       bool allows_warpgroups)
    : sides(Sides::of(instr)), type(instr.type), shared_type(instr.type) {
  const std::optional<Fragments> found = fragments_for(target, factor, instr.bits != 0);
  if (!found) return;
  const ir::FragmentSizes least = sizes_of(*found);
  if (sides.rows < least.rows || sides.columns < least.columns || instr.field < least.depth) return;
  fragments = *found;
  shared_type = factor;
  const bool suits_warpgroups = target.matrix_units == MatrixUnits::hopper && is_half(factor) &&
                                sides.rows >= GroupProduct::rows && sides.columns >= 16;
  way = allows_warpgroups && suits_warpgroups ? Way::warpgroups : Way::subgroups;
}

int Multiplier::wanted_threads() const {
  if (way == Way::warpgroups)
    return GroupProduct::threads * (sides.rows > GroupProduct::rows || sides.columns > 128 ? 2 : 1);
  const int sums = size_of(type) == 8 ? 16 : sides.size() > 64 * 64 ? 64 : 32;
  return std::clamp(sides.size() / sums, 64, 256);
}

int Multiplier::least_depth() const {
  return way == Way::multiply_adds ? 1 : sizes_of(fragments).depth;
}

ThreadMap Multiplier::choose_map(int threads, std::array<int, 2> fast, bool keeps_rows) const {
  if (way == Way::multiply_adds) return map_for_multiply_adds(sides, threads, fast, keeps_rows);
  ThreadMap map{fragment_of(fragments, 2).lanes};
  const ir::FragmentSizes block = sizes_of(fragments);
  if (way == Way::subgroups) {
    share_out(map, threads, sides, mask_of(sides) & ~mask_of({block.rows, block.columns}),
              keeps_rows);
    return map;
  }
  // A part of the columns must be whole panels.
  for (Spot rows = spot_at(0, sides.rows - block.rows),
            columns = spot_at(1, (sides.columns - 1) & -64);
       std::ssize(map.bits) < log2_of(threads);) {
    map.bits.push_back(rows != 0 ? rows & -rows : std::bit_floor(columns));
    rows &= ~map.bits.back();
    columns &= ~map.bits.back();
  }
  return map;
}

ThreadMap Multiplier::factor_map(const ThreadMap& result, int position) const {
  ThreadMap map = result.within(axis_mask(position));
  std::ranges::copy(fragment_of(fragments, position).lanes, map.bits.begin());
  return map;
}

void Multiplier::multiply(Group& group, const Registers* held_a, const SharedTile* a,
                          const SharedTile& b, Registers& total) const {
  if (way == Way::warpgroups) return multiply_in_warpgroups(group, held_a, a, b, total);
  ir::Builder& out = group.out;
  if (total.values.empty())
    total = Registers::make(sides, total.map, [&](Spot) { return out.constant(type, 0); });
  if (way == Way::multiply_adds) return multiply_and_add(group, *a, b, total);
  const ir::FragmentSizes block = sizes_of(fragments);
  const auto elements = [&](int matrix) {
    return sums_of(fragment_of(fragments, matrix).elements);
  };
  const std::vector<Spot> of_a = elements(0), of_b = elements(1), of_c = elements(2);
  for (int k = 0; k < b.panels.sides.rows; k += block.depth) {
    const Registers left =
        a != nullptr ? a->read({sides.rows, block.depth}, factor_map(total.map, 0), spot_at(1, k))
                     : *held_a;
    const Registers right =
        b.read({block.depth, sides.columns}, factor_map(total.map, 1), spot_at(0, k));
    for (const Spot first :
         spots_in(total.map.own(sides) & ~mask_of({block.rows, block.columns}))) {
      Instr product{.op = Op::subgroup_product, .type = type, .bits = static_cast<Bits>(fragments)};
      for (const Spot spot : of_a)
        product.args.push_back(left.at((first & axis_mask(0)) | spot_at(1, k) | spot));
      for (const Spot spot : of_b) product.args.push_back(right.at((first & axis_mask(1)) | spot));
      for (const Spot spot : of_c) product.args.push_back(total.at(first | spot));
      take_results(out, out.emit(std::move(product)), first, of_c, total);
    }
  }
}

}  // namespace lanewise::detail::passes
