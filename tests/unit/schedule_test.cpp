// The scheduler as a pure function: graphs in, printed plans out. Nothing here runs.
#include "tensor/schedule/schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "backends/cuda/cuda.hpp"
#include "lanewise/lanewise.hpp"
#include "support/small_stack.hpp"
#include "tensor/graph/snapshot.hpp"
#include "tensor/graph/storage.hpp"

namespace lanewise::tests {
namespace {

using detail::tensor::Machine;
using detail::tensor::Plan;

Tensor input(const Shape& shape, DType type = float32) {
  return empty(shape, type, Device("reference"));
}

detail::tensor::Graph graph_of(const std::vector<Tensor>& wanted) {
  detail::tensor::LiveGraph& live = wanted[0].storage()->graph;
  detail::tensor::Snapshot snapshot;
  const auto lock = live.lock();
  for (const Tensor& x : wanted) snapshot.wanted.push_back(x.storage()->node);
  snapshot.gather(live, 0);
  snapshot.describe();
  return snapshot.graph;
}

/// The results come from a function, so that its temporaries are gone.
template <class Make>
Plan plan_for(const Make& make) {
  const std::vector<Tensor> wanted{make()};
  return schedule(graph_of(wanted), {.target = detail::cuda_target(), .has_library = true});
}

template <class Make>
std::string text_for(const Make& make) {
  return to_string(plan_for(make));
}

Tensor normalised(const Tensor& x, int axis) {
  const Tensor centred = x - mean(x, {axis, true});
  return centred / sqrt(mean(centred * centred, {axis, true}));
}

TEST(Schedule, SeveralResultsShareAKernelAndTakeTheirDeadInputsMemory) {
  Tensor p = input(1 << 16), m = input(1 << 16);
  const Tensor g = input(1 << 16);
  EXPECT_EQ(text_for([&] {
              m = m * 0.9 + g;
              p -= m * 0.1;
              return std::vector{p, m};
            }),
            "map 65536, 4 operations, 2 results, 2 in place: reads 786432 bytes, writes 524288");
}

TEST(Schedule, ReductionsOfOneInputTakeOnePassEvenIfOnlyOneIsWanted) {
  const Tensor x = input(1 << 20);
  const Tensor squares = sum(x * x), least = min(x);
  EXPECT_EQ(text_for([&] { return sum(x) / 2; }),
            "reduce 1 x 1048576 in 64 chunks, 1 operation, 3 reductions: reads 4194304 bytes, "
            "writes 768\n"
            "reduce 1 x 64, 1 operation, 3 reductions, 3 results: reads 768 bytes, writes 12");
}

TEST(Schedule, ARowStaysOnTheChipUnlessItIsTooLong) {
  const Tensor x = input({128, 4096}), longer = input({128, 60000}), one = input({1, 1 << 20});
  EXPECT_EQ(text_for([&] { return normalised(x, 1); }),
            "reduce 128 x 4096 in registers, 4 operations, 2 reductions, 1 result: reads 2097152 "
            "bytes, writes 2097152");
  EXPECT_EQ(text_for([&] { return normalised(x, 0); }),
            "reduce 4096 x 128 in registers, 4 operations, 2 reductions, 1 result: reads 2097152 "
            "bytes, writes 2097152");
  EXPECT_EQ(text_for([&] { return normalised(longer, 1); }),
            "reduce 128 x 60000 with rereading, 4 operations, 2 reductions, 1 result: reads "
            "30720000 bytes, writes 30720000");
  EXPECT_EQ(plan_for([&] { return normalised(one, 1); }).launches.size(), 5U);
}

TEST(Schedule, AReshapeBetweenReductionAndBroadcastSplitsAnAxis) {
  const Tensor x = input({4, 64, 16, 16}), scale = input({64, 1, 1});
  EXPECT_EQ(
      text_for([&] { return reshape(normalised(reshape(x, {4, 8, -1}), 2), x.shape()) * scale; }),
      "reduce 32 x 2048 in registers, 5 operations, 2 reductions, 1 result: reads 262400 bytes, "
      "writes 262144");
}

TEST(Schedule, AProcessorJoinsNoReducedAxesThatFillItsVectorsAlone) {
  const detail::Target processor{
      .placement = detail::Placement::native, .min_subgroup_size = 16, .max_subgroup_size = 16};
  const auto launches = [&](std::int64_t length) {
    const Tensor x = input({64, 64, length}), scale = input({64, 1});
    const Tensor y = reshape(normalised(reshape(x, {64, -1}), 1), x.shape()) * scale;
    return schedule(graph_of({y}), {processor}).launches.size();
  };
  EXPECT_EQ(launches(16), 1U);
  EXPECT_EQ(launches(64), 2U);
}

TEST(Schedule, SlicesJoinsAndGathersOfExpressionsAreIndexArithmetic) {
  // These have values, because a gather that is dropped still runs, to check its indices.
  const Device device("reference");
  const Tensor x = eval(zeros({256, 256}, float32, device)), rows = eval(zeros(256, int32, device));
  const auto one_map = [&](const auto& make) {
    const Plan plan = plan_for(make);
    return plan.launches.size() == 1 && plan.launches[0].summary.starts_with("map");
  };
  EXPECT_TRUE(one_map([&] {
    const Tensor y = x * x;
    return y(Slice{1}) - y(Slice{0, -1});
  }));
  EXPECT_TRUE(one_map([&] { return roll(x + 1, {1, -1}, {0, 1}) + x; }));
  EXPECT_TRUE(one_map([&] { return concat({-x(all, Slice{128}), x(all, Slice{0, 128})}, 1) * x; }));
  EXPECT_TRUE(one_map([&] { return where(x > 0, pad(exp(x), {{1, 1}})(Slice{2}, Slice{2}), x); }));
  EXPECT_TRUE(one_map([&] { return take(exp(x), rows, 0) + x; }));
}

TEST(Schedule, AThreadTakesSixteenBytesUnlessItsStoresWouldBeMisaligned) {
  const Tensor x = input({1024, 1024}), odd = input({1024, 1027});
  const auto tile_for = [](const Tensor& u) {
    const detail::tensor::Form form =
        plan_for([&] { return roll(u, 1, 1) + roll(u, 1, 0); }).launches.at(0).form;
    return form.axes[form.tiling.inner.back()].tile;
  };
  EXPECT_EQ(tile_for(x), 4);
  EXPECT_EQ(tile_for(odd), 1);
}

TEST(Schedule, AViewThatIsNoSumOfIndicesStoresItsSource) {
  const Tensor x = input({30, 7}), row = input(7);
  EXPECT_EQ(text_for([&] { return reshape(x + row, -1)(Slice{1}) * 2; }),
            "map 210, 1 operation, 1 result: reads 868 bytes, writes 840\n"
            "map 209, 1 operation, 1 result: reads 836 bytes, writes 836");
}

TEST(Schedule, CostlyWorkThatIsBroadcastIsStoredAndCheapWorkIsRepeated) {
  const Tensor x = input({4096, 4096}), row = input(4096);
  EXPECT_EQ(plan_for([&] { return x * (row + 1); }).launches.size(), 1U);
  EXPECT_EQ(plan_for([&] { return x * pow(row, 1.7); }).launches.size(), 2U);
}

TEST(Schedule, PairsAreNeverStoredEvenIfTheyHaveAName) {
  const Tensor x = input({300000, 3});
  const Tensor apart = x(all, newaxis) - x(newaxis);
  const Tensor squared = sum(apart * apart, {.axis = 2, .keepdims = true});
  for (const Plan& plan : {plan_for([&] { return sum(apart * pow(squared, -1.5), {.axis = 1}); }),
                           plan_for([&] { return sum(exp(-squared)); })}) {
    double written = 0;
    for (const detail::tensor::Launch& launch : plan.launches) written += launch.bytes_written;
    EXPECT_LT(written, 70e6) << to_string(plan);
    const detail::tensor::Form& form = plan.launches[0].form;
    EXPECT_EQ(form.axes[form.tiling.inner.back()].tile, 4);
    EXPECT_FALSE(form.is_wide);
  }
}

TEST(Schedule, WorkAfterTheLibrarysProductRunsInItsMemory) {
  const Tensor x = input({256, 4096}), weights = input({4096, 128}), bias = input(128);
  EXPECT_EQ(text_for([&] { return tanh(matmul(x, weights) + bias); }),
            "matmul (1, 256, 4096) by (1, 4096, 128): reads 6291456 bytes, writes 131072\n"
            "map 32768, 2 operations, 1 result, 1 in place: reads 131584 bytes, writes 131072");
}

template <class Make>
std::string text_on_hopper(const Make& make) {
  Machine machine{.target = detail::cuda_target(), .shared_bytes = 227 << 10, .has_library = true};
  machine.target.matrix_units = detail::MatrixUnits::hopper;
  machine.target.resident_groups = 16 * 132;
  const std::vector<Tensor> wanted{make()};
  return to_string(schedule(graph_of(wanted), machine));
}

TEST(Schedule, WorkAfterAProductJoinsItWhereThatBeatsTheLibrary) {
  const auto dense = [](std::int64_t depth, DType type) {
    const Tensor x = input({4096, depth}, type), weights = input({depth, 4096}, type);
    const Tensor bias = input(4096, type);
    return text_on_hopper([&] { return maximum(matmul(x, weights) + bias, 0); });
  };
  EXPECT_EQ(dense(1024, float16),
            "matmul (1, 4096, 1024) by (1, 1024, 4096) in tiles of 128 x 256, 3 operations, 1 "
            "result: reads 16785408 bytes, writes 33554432");
  const auto is_fused = [](const std::string& text) {
    return text.find('\n') == std::string::npos;
  };
  EXPECT_TRUE(is_fused(dense(32, float32)));
  EXPECT_FALSE(is_fused(dense(1024, float32)));
  EXPECT_FALSE(is_fused(dense(1023, float16)));
  EXPECT_FALSE(is_fused(dense(16384, float16)));
}

TEST(Schedule, WorkThatAReductionTakesInStaysOutOfTheProduct) {
  const Tensor x = input({4096, 64}, float16);
  const std::string text = text_on_hopper([&] { return sum(exp(matmul(x, x.T())), {.axis = 1}); });
  EXPECT_EQ(text.find("in tiles"), std::string::npos) << text;
}

TEST(Schedule, AttentionStoresNoScoresUnlessTheyAreWanted) {
  const Tensor q = input({8, 8, 2048, 64}, float16), k = input({8, 1, 1000, 64}, float16);
  const Tensor scores = matmul(q * 0.125, matrix_transpose(k));
  const Tensor out = matmul(softmax(scores, -1), k);
  EXPECT_EQ(text_on_hopper([&] { return Tensor(out); }),
            "attention (64, 2048, 64) by (64, 64, 1000) by (64, 1000, 64) in tiles of 128 x 64, 9 "
            "operations, 1 result: reads 18825216 bytes, writes 16777216");
  const std::string both = text_on_hopper([&] { return std::vector{out, scores}; });
  EXPECT_EQ(both.find("attention"), std::string::npos) << both;
}

TEST(Schedule, ShortRowsInEqualPartsNeedNoBranch) {
  const Tensor x = input({1024, 96});
  const Plan plan = plan_for([&] { return x + roll(x, 32, 1); });
  EXPECT_EQ(plan.launches.at(0).form.stores.size(), 3U);
  for (const detail::tensor::Step& step : plan.launches[0].form.steps)
    EXPECT_NE(step.kind, detail::tensor::StepKind::choose);
}

TEST(Schedule, LongPiecesAreStoredWhereTheyAreJoined) {
  const Tensor x = input(1 << 22);
  const Plan plan = plan_for([&] {
    Tensor shared = x;
    for (int k = 0; k < 8; ++k) shared = tanh(shared + x);
    std::vector<Tensor> pieces(6, shared);
    for (Tensor& piece : pieces) {
      for (int k = 0; k < 12; ++k) piece = piece * x + k;
    }
    return stack(pieces);
  });
  double written = 0;
  for (const detail::tensor::Launch& launch : plan.launches) written += launch.bytes_written;
  EXPECT_LE(written, 7.0 * (4 << 22)) << to_string(plan);
}

TEST(Schedule, NewSizesAndOffsetsGiveTheSameKernel) {
  const Tensor x = input(1 << 18);
  Plan all;
  for (const int k : {100, 201, 1002, 5003}) {
    for (const int size : {k, (1 << 16) + k}) {
      const Slice part{4 * k, 4 * k + size};
      all.launches.push_back(plan_for([&] { return x(part) * 2; }).launches.at(0));
    }
  }
  EXPECT_EQ(distinct_kernels(all), 2U);
}

void append(Plan& all, const Plan& plan) {
  all.launches.insert(all.launches.end(), plan.launches.begin(), plan.launches.end());
}

TEST(Schedule, LoopsOfAnyLengthShareAFewKernels) {
  const Tensor start = input(1000);
  Plan all;
  for (int turns = 30; turns < 130; ++turns) {
    append(all, plan_for([&] {
             Tensor u = start, v = start;
             for (int turn = 0; turn < turns; ++turn) {
               v = v - 0.01 * sin(u);
               u = u + 0.01 * v;
             }
             return u;
           }));
  }
  EXPECT_LE(distinct_kernels(all), 10U);
}

TEST(Schedule, LoopsInAnyOrderShareAFewKernels) {
  const Tensor b = input(1000);
  std::minstd_rand random(1);
  Plan all;
  for (int run = 0; run < 5; ++run) {
    append(all, plan_for([&] {
             Tensor a = b;
             for (int turn = 0; turn < 500; ++turn) {
               const auto choice = random() % 3;
               a = choice == 0 ? a * 0.9 + b : choice == 1 ? tanh(a) : sqrt(abs(a - b));
             }
             return a;
           }));
  }
  EXPECT_LE(distinct_kernels(all), 20U);
}

TEST(Schedule, ASearchOverShiftsSharesAFewKernels) {
  const Tensor x = input({400, 400});
  Plan all;
  for (int shift = 3; shift < 40; ++shift)
    append(all, plan_for([&] { return x - roll(x, shift, 0); }));
  EXPECT_LE(distinct_kernels(all), 4U);
}

// Each roll doubles the code before it, unless that is stored.
TEST(Schedule, RollsOfRollsStayShallow) {
  for (const int side : {40, 400, 4000}) {
    std::vector<Tensor> log;
    Tensor u = input({side, side});
    for (int turn = 0; turn < 20; ++turn) {
      const Tensor next = 0.5 * (u + roll(u, 1, 0));
      log.push_back(max(abs(next - u)));
      u = next;
    }
    const Plan plan = schedule(graph_of(log), Machine{});
    for (const detail::tensor::Launch& launch : plan.launches) {
      EXPECT_LE(std::ranges::count(launch.form.steps, detail::tensor::StepKind::choose,
                                   &detail::tensor::Step::kind),
                16)
          << to_string(plan);
    }
  }
}

// Longer than tensors let it grow, so it is put together by hand: x = x * y + x, y = y - x.
TEST(Schedule, TenThousandVerticesAreCutAtOnePlaceInEachTurn) {
  using detail::Function;
  using detail::tensor::Kind;
  const Shape shape = 1 << 16;
  detail::tensor::Graph graph{{{{}, float32, shape}, {{}, float32, shape}}, {}};
  const auto add = [&](Function function, int a, int b) {
    graph.vertices.push_back(
        {{Kind::map, function, float32}, float32, shape, static_cast<int>(graph.inputs.size()), 2});
    for (const int vertex : {a, b})
      graph.inputs.push_back({vertex, float32, detail::Layout::contiguous(shape)});
    return graph.size() - 1;
  };
  for (int x = 0, y = 1; graph.size() < 10000;) {
    x = add(Function::add, add(Function::multiply, x, y), x);
    y = add(Function::subtract, y, x);
  }
  graph.vertices.back().is_wanted = true;
  Plan plan;
  on_small_stack([&] { plan = schedule(graph, Machine{detail::cuda_target()}); });
  EXPECT_LE(distinct_kernels(plan), 4U);
  EXPECT_LE(plan.launches.size(), 200U);
  double operations = 0;
  for (const detail::tensor::Launch& launch : plan.launches)
    operations += static_cast<double>(std::ranges::count(
        launch.form.steps, detail::tensor::StepKind::compute, &detail::tensor::Step::kind));
  EXPECT_LE(operations, 11000);
}

}  // namespace
}  // namespace lanewise::tests
