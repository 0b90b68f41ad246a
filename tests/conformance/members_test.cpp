// Enums and fixed arrays, as parameters, elements and members of structs.
#include <array>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Members);

enum class Phase : std::uint8_t { solid, liquid, gas = 200 };
enum Flag { fixed = 1, hot = 2, marked = 4 };

struct Bond {
  int other;
  Flag flag;
};
LANEWISE_STRUCT(Bond, other, flag);

struct Cell {
  Phase phase;
  float weights[3];
  std::array<std::int16_t, 2> counts;
  int table[2][3];
  Bond bonds[2];
  Phase history[2];
};
LANEWISE_STRUCT(Cell, phase, weights, counts, table, bonds, history);

Cell make_cell(int k) {
  const auto real = static_cast<float>(k);
  return {k % 3 == 0 ? Phase::gas : static_cast<Phase>(k % 3 - 1),
          {real, real + 0.5f, -real},
          {static_cast<std::int16_t>(-k), 7},
          {{k, 1, 2}, {3, 4, 5 * k}},
          {{k, hot}, {2 * k, marked}},
          {Phase::liquid, Phase::gas}};
}

void expect_same(const Cell& a, const Cell& b) {
  EXPECT_EQ(a.phase, b.phase);
  EXPECT_EQ(a.counts, b.counts);
  EXPECT_EQ(std::to_array(a.weights), std::to_array(b.weights));
  EXPECT_EQ(std::to_array(a.history), std::to_array(b.history));
  for (const int k : {0, 1}) {
    EXPECT_EQ(std::to_array(a.table[k]), std::to_array(b.table[k]));
    EXPECT_EQ(a.bonds[k].other, b.bonds[k].other);
    EXPECT_EQ(a.bonds[k].flag, b.bonds[k].flag);
  }
}

TEST_P(Members, ArraysAndEnumsInAStructBehaveAsOnTheHost) {
  // One text serves both sides.
  const auto change = [](auto&& cell, const auto& i, const auto& extra) {
    cell.weights[i % 3] += extra.weights[1];
    cell.table[i % 2][i % 3] = cell.bonds[i % 2].other + cell.counts[0];
    cell.bonds[1 - i % 2].flag = fixed;
    cell.history[i % 2] = cell.phase;
    cell.phase = extra.phase;
    cell.counts = extra.counts;
  };
  const Kernel kernel = [&](Var<Cell> extra, InOut<Cell> cells, Out<float> sums) {
    const auto i = lw::index();
    auto cell = cells[i];
    change(cell, i, extra);
    cells[i] = select(i == 4, extra, cell);
    for (const F32& weight : cell.weights) sums[i] += weight;
  };
  const auto [cells, sums] =
      kernel.run<Cell, float>(7, make_cell(11), tabulate<Cell>(7, make_cell));
  for (int i = 0; i < 7; ++i) {
    Cell cell = make_cell(i);
    change(cell, i, make_cell(11));
    expect_same(cells[i], i == 4 ? make_cell(11) : cell);
    EXPECT_EQ(sums[i], cell.weights[0] + cell.weights[1] + cell.weights[2]);
  }
}

TEST_P(Members, AnItemOfAnElementIsStoredInPlace) {
  const Kernel kernel = [](InOut<Cell> cells) {
    const auto i = lw::index();
    cells[0].weights[i] = 9.0f + cast<float>(i);
    cells[i].table[1][2] = 8;
    cells[i].phase = Phase::liquid;
    cells[i].bonds[1] = Bond{-1, fixed};
    atomic_add(cells[2].table[0][i % 2], 10);
  };
  std::vector<Cell> expected = tabulate<Cell>(3, make_cell);
  const std::vector<Cell> cells = kernel.run<Cell>(3, expected);
  for (int i = 0; i < 3; ++i) {
    expected[0].weights[i] = 9.0f + static_cast<float>(i);
    expected[i].table[1][2] = 8;
    expected[i].phase = Phase::liquid;
    expected[i].bonds[1] = {-1, fixed};
    expected[2].table[0][i % 2] += 10;
  }
  for (int i = 0; i < 3; ++i) expect_same(cells[i], expected[i]);
}

TEST_P(Members, AFixedArrayIsAVariableAndItsIndexIsChecked) {
  const Kernel kernel = [](Out<float> out) {
    const Var<float[3]> weights = {0.25f, 0.5f, cast<float>(lw::index())};
    out[lw::index()] = weights[lw::index()];
  };
  EXPECT_EQ(kernel.run<float>(3), (std::vector{0.25f, 0.5f, 2.0f}));
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<float>(4), "outside a sequence of 3");
  LANEWISE_EXPECT_ERROR(ValueError, Kernel([](Var<Cell> cell) { cell.weights[3] = 1; }), "size 3");
}

TEST_P(Members, AnEnumClassIsAParameterAndAnElement) {
  const Kernel kernel = [](Var<Phase> wanted, InOut<Phase> phases, Out<int> out) {
    const auto i = lw::index();
    switch_(phases[i])
        .case_(Phase::solid, [&] { out[i] = -1; })
        .case_({Phase::liquid, Phase::gas}, [&] { out[i] = cast<int>(phases[i]); });
    if_(phases[i] == wanted, [&] {
      phases[i] = cast<Phase>(i + 10);
    }).else_if(Phase::solid != phases[i] && phases[i] > wanted, [&] {
      phases[i] = select(i == 2, Phase::solid, wanted);
    });
  };
  const std::vector given{Phase::solid, Phase::liquid, Phase::gas, Phase::gas};
  const auto [phases, out] = kernel.run<Phase, int>(4, Phase::liquid, given);
  EXPECT_EQ(phases, (std::vector{Phase::solid, Phase{11}, Phase::solid, Phase::liquid}));
  EXPECT_EQ(out, (std::vector{-1, 1, 200, 200}));
}

TEST_P(Members, AnUnscopedEnumIsAlsoAnInt) {
  const auto compute = [](const auto& flag, const auto& bits) {
    return (flag - marked) * 100 + (bits & hot) + (bits | flag) * 10;
  };
  const Kernel kernel = [&](In<Flag> flags, In<int> table, Out<int> out) {
    const auto i = lw::index();
    Var<Flag> flag = select(flags[i] == hot, fixed, flags[i]);
    out[i] = compute(flag, table[flags[i]]) + table[hot];
    switch_(i).case_(fixed, [&] { out[i] = flag; });
  };
  const std::vector table{0, 7, 2, 0, 5};
  EXPECT_EQ(kernel.run<int>(3, std::vector{hot, marked, marked}, table),
            (std::vector<int>{compute(fixed, 2) + 2, marked, compute(marked, 5) + 2}));
}

}  // namespace
}  // namespace lanewise::tests
