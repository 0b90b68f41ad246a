// Values, arrays and kernels whose types are chosen while the program runs.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/process.hpp"
#include "runtime/launch/launch.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Generic);

/// Records a kernel without parameters.
template <class Body>
void record(const Body& body, const Shape& group = {}) {
  const Kernel kernel({.group = group}, {}, [&](KernelArguments /*arguments*/) { body(); });
}

template <class A, class B>
void expect_types_of_var() {
  const Var<A> a;
  const Var<B> b;
  const Value x = a;
  const Value y = b;
  const auto type_of = []<class T>(const Var<T>& /*value*/) { return dtype_of<T>; };
  EXPECT_EQ((x + y).dtype(), type_of(a + b));
  EXPECT_EQ((a * y).dtype(), type_of(a * b));
  EXPECT_EQ(min(x, b).dtype(), type_of(min(a, b)));
  EXPECT_EQ((x - B{1}).dtype(), type_of(a - B{1}));
  EXPECT_EQ(sqrt(x).dtype(), type_of(sqrt(a)));
  EXPECT_EQ(select(x < y, x, y).dtype(), type_of(select(a < b, a, b)));
}

TEST(GenericTypes, AreThoseOfVar) {
  record([] {
    expect_types_of_var<std::int8_t, std::int8_t>();
    expect_types_of_var<std::uint16_t, int>();
    expect_types_of_var<unsigned, std::int64_t>();
    expect_types_of_var<int, float>();
    expect_types_of_var<float, double>();
    EXPECT_EQ((Value(uint8, 1) + Value(uint8, 1)).dtype(), int32);
    EXPECT_EQ((1 << Value(int64, 1)).dtype(), int64);
    EXPECT_EQ((Value(uint32, 1) >> Value(int64, 1)).dtype(), uint32);
    EXPECT_EQ(elementwise::add(Value(uint8, 1), Value(uint8, 1)).dtype(), uint8);
    EXPECT_EQ(elementwise::sqrt(Value(int8, 1)).dtype(), float16);
  });
}

TEST(GenericTypes, WhatWouldNotCompileForAVarIsACompileError) {
  const auto refuses = [](const auto& body, const std::string& words, const Shape& group = {}) {
    EXPECT_TRUE(throws<CompileError>([&] { record(body, group); }, {words}));
  };
  refuses([] { Value(bool_, true) + Value(bool_, true); }, "bool has no arithmetic");
  refuses([] { Value(float32, 1) % 2; }, "takes integers is given float32");
  refuses([] { Value(uint64, 1) < Value(int32, 1); }, "both uint64 and a signed type");
  refuses([] { Value(int32, Value(float32, 1)); }, "float32 is used where int32 is needed");
  refuses([] { const I32 whole = Value(float32, 1); }, "float32 is used where int32 is needed");
  refuses([] { if_(Value(int32, 1), [] { return_(); }); }, "x != 0");
  refuses([] { bit_cast(Value(int32, 1), float64); }, "int32 into float64");
  refuses([] { Value() + 1; }, "before anything is assigned");
  refuses([] { elementwise::bitwise_and(F32(1), F32(1)); }, "bitwise_and does not take float32");
  refuses([] { local_array(int32, {2, 2})[0]; }, "has rank 2, but is given 1");
  refuses([] { local_array(int32, 2)[F32(0)]; }, "an index must be an integer");
  refuses([] { local_array(int32, 2).field(1); }, "no field 1");
  refuses([] { AnyArray().rank(); }, "names no array");
  refuses([] { atomic_add(shared_array(int8, 2)[0], 1); }, "32- or 64-bit", 32);
  refuses([] { atomic_or(shared_array(float32, 2)[0], 1); }, "takes integers", 32);
  refuses([] { AnyLanes(2).index(2); }, "no axis 2");
  refuses([] { AnyLanes(2).index(0); }, "has 1 elsewhere", 32);
  refuses([] { group_scan(ScanBy::sum, {I32(1)}); }, "stated group size");
  refuses([] { group_scan(ScanBy::sum, {I32(1), F32(1)}); }, "both int32 and float32", 32);
  refuses([] { group_scan(ScanBy::sum, {I32(1)}, 3); }, "subgroup size 3", 32);
  refuses(
      [] {
        Value copy = local_array(int32, 2)[0];
        copy = 5;
      },
      "is changed, and then never used");

  const auto make = [](const auto& body) {
    const Kernel kernel({}, {Parameter::value(int32), Parameter::in(int32)}, body);
  };
  LANEWISE_EXPECT_ERROR(CompileError, make([](KernelArguments all) { all.array(0); }),
                        "is a value");
  LANEWISE_EXPECT_ERROR(CompileError, make([](KernelArguments all) { all.value(2); }),
                        "position 2");
  LANEWISE_EXPECT_ERROR(CompileError, make([](KernelArguments all) { all.array(1)[0] = 1; }),
                        "read-only");
  LANEWISE_EXPECT_ERROR(ValueError, Kernel({}, {Parameter::in(int32, 9)}, [](KernelArguments) {}),
                        "rank 9");
}

TEST_P(Generic, AKernelFromAListAddsAnyNumberOfArrays) {
  for (const int count : {1, 3}) {
    std::vector<Parameter> parameters{Parameter::value(int32), Parameter::out(float32, 2)};
    parameters.resize(2 + count, Parameter::in(float32, 2));
    const Kernel kernel({}, parameters, [&](KernelArguments arguments) {
      const std::vector<Value> at = AnyLanes(2).position();
      Value total(float32, arguments.value(0));
      for (int k = 0; k < count; ++k) total += arguments.array(2 + k)[at];
      arguments.array(1)(at[0], at[1]) = total;
    });
    const Buffer<float> result(device(), {2, 3});
    std::vector<LaunchArgument> arguments{10, result};
    arguments.resize(2 + count, reshape(asarray(iota<float>(6)), {2, 3}));
    kernel.launch({2, 3}, arguments);
    EXPECT_EQ(result.read(), tabulate<float>(6, [&](int k) { return 10 + count * k; }));
  }
}

TEST_P(Generic, ValuesAreVariablesInLoopsAndBranches) {
  const auto body = [](const AnyLanes& lanes, const AnyArray& x, const AnyArray& y) {
    const Value start = x[lanes.index()];
    Value n = start;
    Value steps = n.like(0);
    while_([&] { return n != 1 && steps < 100; },
           [&] {
             if_(n % 2 == 0, [&] { n /= 2; }).else_([&] { n = 3 * n + 1; });
             ++steps;
           });
    const AnyArray table = local_array(x.dtype(), 4);
    for (const Value& k : range(start, 0, -1)) table[k % 4] += k;
    const I32 typed = steps;
    y[lanes.index()] = clamp(Value(typed), 2, 15) * 1000 + table[1];
  };
  const Buffer<int> y(device(), 12);
  launch_generic({}, 12, body, as_in(buffer(tabulate<short>(12, [](int k) { return k + 1; }))),
                 as_out(y));
  EXPECT_EQ(y.read(), tabulate<int>(12, [](int k) {
              int steps = 0, sum = 0;
              for (int n = k + 1; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
              for (int n = 1; n <= k + 1; n += 4) sum += n;
              return std::clamp(steps, 2, 15) * 1000 + sum;
            }));
}

TEST_P(Generic, FunctionsMatchTheHosts) {
  const std::vector<float> x = {-2.5f, -0.0f, 1, 7.25f};
  const auto body = [](const AnyLanes& lanes, const AnyArray& in, const AnyArray& out) {
    const Value i = lanes.index();
    const Value v = in[i];
    out(i, 0) = fma(floor(v), 2, abs(v));
    out(i, 1) = select(signbit(v) || isnan(v) || !isfinite(v), 99, popcount(bit_cast(v, uint32)));
    out(i, 2) = elementwise::remainder(cast(v, int32), I32(3));
    out(i, 3) = elementwise::multiply(cast(v, int8), I8(100));
    out(i, 4) = select(i > 0, in[i - 1], 9);
  };
  const Buffer<float> y(device(), {4, 5});
  launch_generic({}, 4, body, as_in(buffer(x)), as_out(y));
  const std::vector<float> got = y.read();
  for (std::size_t k = 0; k < 4; ++k) {
    const int whole = static_cast<int>(x[k]);
    EXPECT_EQ(got[5 * k], std::floor(x[k]) * 2 + std::abs(x[k]));
    EXPECT_EQ(got[5 * k + 1],
              std::signbit(x[k]) ? 99 : std::popcount(std::bit_cast<unsigned>(x[k])));
    EXPECT_EQ(got[5 * k + 2], (whole % 3 + 3) % 3);
    EXPECT_EQ(got[5 * k + 3], static_cast<std::int8_t>(whole * 100));
    EXPECT_EQ(got[5 * k + 4], k > 0 ? x[k - 1] : 9);
  }
}

TEST_P(Generic, AtomicsTakeValuesOnEitherSide) {
  const Kernel kernel = [](InOut<int> typed) {
    const AnyArray any = typed;
    const Value i = lw::index();
    atomic_add(any[0], i);
    atomic_sub(typed[1], i);
    atomic_max(any[2], i);
    atomic_or(typed[3], 1 << i);
    if_(atomic_compare_exchange(any[4], 0, 7) == 0,
        [&] { atomic_add(any[5], atomic_load(any[4])); });
  };
  EXPECT_EQ(kernel.run<int>(10, std::vector<int>(6)), (std::vector{45, -45, 9, 1023, 7, 7}));
}

TEST_P(Generic, GroupsScanSeveralValuesAtOnce) {
  constexpr int size = 96;
  const auto body = [](const AnyLanes& lanes, const AnyArray& x, const AnyArray& y) {
    const Value i = lanes.index();
    const AnyArray mirrored = shared_array(x.dtype(), stated_group());
    mirrored[size - 1 - flat_local_index()] = x[i];
    barrier();
    for (const Value& round : range(i.like(2))) {
      const std::vector<Scanned> scans = group_scan(ScanBy::sum, {x[i] + round, mirrored[i]});
      y(i, 0) = scans[0].inclusive;
      y(i, 1) = scans[1].exclusive;
      y(i, 2) = scans[1].total;
    }
    y(i, 3) = group_inclusive_max(x[i]);
  };
  const auto x = tabulate<int>(size, [](int k) { return k * k % 37 - 9; });
  const Buffer<int> y(device(), {size, 4});
  launch_generic({.group = size}, Groups{1}, body, as_in(buffer(x)), as_out(y));
  const std::vector<int> got = y.read();
  for (std::ptrdiff_t k = 0; k < size; ++k) {
    EXPECT_EQ(got[4 * k], std::accumulate(x.begin(), x.begin() + k + 1, k + 1));
    EXPECT_EQ(got[4 * k + 1], std::accumulate(x.rbegin(), x.rbegin() + k, 0));
    EXPECT_EQ(got[4 * k + 2], std::accumulate(x.begin(), x.end(), 0));
    EXPECT_EQ(got[4 * k + 3], *std::max_element(x.begin(), x.begin() + k + 1));
  }
}

TEST_P(Generic, SubgroupOperationsMatchThoseOfVar) {
  if (device().info().limits.subgroup_size == 0) GTEST_SKIP() << "this device has no subgroups";
  const Kernel kernel({.group = 64}, [](Out<int, 2> y) {
    const I32 i = lw::index();
    const Value v = i;
    y(i, 0) = subgroup_size();
    y(i, 1) = cast<int>(subgroup_sum(v));
    y(i, 2) = cast<int>(subgroup_exclusive_sum(v));
    y(i, 3) = cast<int>(subgroup_shuffle(v, 0));
  });
  const std::vector<int> got = kernel.run<int>({.lanes = 64, .out = {{64, 4}}});
  const int size = got[0];
  for (int k = 0; k < 64; ++k) {
    const int first = k - k % size;
    const auto row = got.begin() + std::ptrdiff_t{4} * k;
    EXPECT_EQ(row[1], size * first + size * (size - 1) / 2);
    EXPECT_EQ(row[2], (k - first) * (first + k - 1) / 2);
    EXPECT_EQ(row[3], first);
  }
}

TEST_P(Generic, AsWrittenFusesNoProduct) {
  if (!has_exact_floats()) GTEST_SKIP() << "this device may fuse by itself";
  const float a = 1 + 0x1p-12f;
  const auto body = [](const AnyLanes& /*lanes*/, const Value& x, const AnyArray& y) {
    y[0] = x * x - 1;
  };
  const Buffer<float> y(device(), 1);
  launch_generic({}, 1, body, a, as_out(y));
  EXPECT_EQ(y.read()[0], 0x1p-11f + 0x1p-24f);
  launch_generic({.as_written = true}, 1, body, a, as_out(y));
  EXPECT_EQ(y.read()[0], 0x1p-11f);
}

TEST_P(Generic, RandomBitsGiveTheNumbersOfTheTypedFunctions) {
  const Kernel kernel = [](Out<bool> same) {
    const I32 i = lw::index();
    const Vec<U32, 4> bits = random::philox({U32(i), U32(0), U32(3), U32(0)}, {U32(7), U32(0)});
    same[i] = Bool(random::uniform_from(bits, float32) == random::uniform(7, i, 3) &&
                   random::normal_from(bits, float32) == random::normal(7, i, 3) &&
                   random::integer_from(bits, I32(-5), I32(5)) == random::integers(-5, 6, 7, i, 3));
  };
  EXPECT_EQ(kernel.run<bool>(20), std::vector<bool>(20, true));
}

struct Term {
  int factor;
  std::optional<int> offset;
};
struct Formula {
  bool negates;
  std::vector<Term> terms;
};
int recordings = 0;

void apply_formula(const AnyLanes& lanes, const Formula& formula, const Value& x,
                   const AnyArray& extra, const AnyArray& y) {
  ++recordings;
  Value total = x.like(0);
  for (const Term& term : formula.terms) total += x * term.factor + term.offset.value_or(100);
  if (extra) total += extra[0];
  y[lanes.position()] = formula.negates ? -total : total;
}

TEST_P(Generic, ALaunchRecordsAgainOnlyForNewSettingsTypesOrRanks) {
  const std::string name = "formula on " + GetParam();  // So that each device starts afresh.
  const auto run = [&](const Formula& formula, auto x, const std::optional<Tensor>& extra,
                       const Tensor& y) {
    const int before = recordings;
    launch_generic({.name = name}, y.shape(), apply_formula, fixed(formula), x, as_in(extra),
                   as_out(y));
    return std::pair(recordings - before, max(y).item<int>());
  };
  const Tensor y = empty(3, int32);
  EXPECT_EQ(run({false, {{2, 1}}}, 5, {}, y), std::pair(1, 11));
  EXPECT_EQ(run({false, {{2, 1}}}, 6, {}, empty(9, int32)), std::pair(0, 13));
  EXPECT_EQ(run({true, {{2, 1}}}, 5, {}, y), std::pair(1, -11));
  EXPECT_EQ(run({false, {{2, 0}}}, 5, {}, y), std::pair(1, 10));
  EXPECT_EQ(run({false, {{2, {}}}}, 5, {}, y), std::pair(1, 110));
  EXPECT_EQ(run({false, {{2, 1}}}, short{5}, {}, y), std::pair(1, 11));
  EXPECT_EQ(run({false, {{2, 1}}}, 5, ones(1, int32), y), std::pair(1, 12));
  EXPECT_EQ(run({false, {{2, 1}}}, 5, {}, empty(3, float32)), std::pair(1, 11));
  EXPECT_EQ(run({false, {{2, 1}}}, 5, {}, empty({3, 2}, int32)), std::pair(1, 11));
  EXPECT_EQ(run({false, {{2, 1}}}, 5, {}, y), std::pair(0, 11));

  // A long setting counts to its end.
  Formula formula{false, std::vector<Term>(200, {1, 0})};
  EXPECT_EQ(run(formula, 1, {}, y), std::pair(1, 200));
  formula.terms.back().factor = 2;
  EXPECT_EQ(run(formula, 1, {}, y), std::pair(1, 201));
  EXPECT_EQ(run(formula, 2, {}, y), std::pair(0, 402));
}

TEST_P(Generic, ALaunchTakesListsOfArraysAndWalksFields) {
  if (GetParam() == "webgpu") GTEST_SKIP() << "this device may have few bindings";
  const auto body = [](const AnyLanes& lanes, const std::vector<AnyArray>& parts,
                       const AnyArray& y) {
    for (int k = 0; k < y.field_count(); ++k) {
      for (const AnyArray& part : parts) y.field(k)[lanes.index()] += part[lanes.index()] * (k + 1);
    }
  };
  const std::vector<Buffer<int>> parts(20, buffer(std::vector{1, 2}));
  const Buffer<Vec<int, 2>> y(device(), 2);
  launch_generic({.wide = true}, 2, body, as_in(parts), as_inout(y));
  const std::vector<Vec<int, 2>> got = y.read();
  EXPECT_EQ((std::array{got[0][0], got[0][1], got[1][0], got[1][1]}), (std::array{20, 40, 40, 80}));
}

TEST_P(Generic, AFaultHasTheGivenNameAndAdvice) {
  const auto body = [](const AnyLanes& lanes, const AnyArray& y) { y[lanes.index() + 1] = 1; };
  const Buffer<int> y(device(), 4);
  const auto run = [&] {
    launch_generic({.fix = "stay inside."}, 4, body, as_inout(y, "the table"));
    device().synchronize();
  };
  LANEWISE_EXPECT_ERROR(KernelFault, run(), "the table", "Fix: stay inside.", "generic_test.cpp");
}

TEST_P(Generic, TheTestsCheckTheLibrarysOwnKernels) {
  if (detail::environment("LANEWISE_CHECK_LIBRARY") == "0") GTEST_SKIP() << "the checks are off";
  const auto body = [](const AnyLanes& lanes, const AnyArray& y) { y[lanes.index() + 1] = 1; };
  const Buffer<int> y(device(), 4);
  const auto run = [&] {
    detail::launch_library({"overshoot"}, 4, body, as_inout(y));
    device().synchronize();
  };
  LANEWISE_EXPECT_ERROR(KernelFault, run(), "overshoot", "generic_test.cpp");
}

}  // namespace
}  // namespace lanewise::tests
