// `lw::function`: helpers that are recorded once.
#include <algorithm>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Functions);

TEST_P(Functions, AreRecordedOnceForEachSetOfHostArguments) {
  int recordings = 0;
  const auto scaled = lw::function([&](I32 x, int factor) {
    ++recordings;
    return x * factor + 1;
  });
  const Kernel kernel = [&](Out<int> out) {
    auto i = lw::index();
    if_(i > 0, [&] { out[i] = scaled(i, 2); });
    out[i] += scaled(scaled(i, 2), 3) + scaled(5, 3);
  };
  EXPECT_EQ(recordings, 2);
  EXPECT_EQ(kernel.run<int>(3), (std::vector{4 + 16, 3 + 10 + 16, 5 + 16 + 16}));
}

TEST_P(Functions, TakeAndGiveStructsAndChangeReferences) {
  struct Walker {
    Vec<I32, 2> at;
    I32 steps;
  };
  const auto walk = lw::function([](Walker walker, U32& seed, In<int> strides) {
    for (auto k : range(strides.shape())) walker.at[0] += strides[k];
    seed = seed * 3U + 1U;
    walker.at[1] += cast<int>(seed);
    walker.steps += 1;
    return walker;
  });
  const Kernel kernel = [&](In<int> first, In<int> second, Out<int> out) {
    U32 seed = cast<unsigned>(lw::index());
    const Walker end = walk(walk(walk(Walker{}, seed, first), seed, second), seed, first);
    out[lw::index()] = 10000 * end.steps + 100 * end.at[0] + end.at[1];
  };
  // The seeds are 1, 4, 13 in lane 0, and 4, 13, 40 in lane 1.
  EXPECT_EQ(kernel.run<int>(2, std::vector{1, 2}, std::vector{10}), (std::vector{31618, 31657}));
}

TEST_P(Functions, SeeWhatTheyCaptureAsItIsAtEachCall) {
  const Kernel kernel = [](In<int> x, Out<int> out) {
    I32 total = x[lw::index()], weight = 1;
    const auto add = lw::function([&](auto term) { total += weight * term + lw::index(); });
    auto copy = x[0];
    add(copy);
    weight = 10;
    for (auto k : range(3)) add(k);
    out[lw::index()] = total;
  };
  EXPECT_EQ(kernel.run<int>(2, std::vector{7, 9}), (std::vector{7 + 7 + 30, 9 + 7 + 30 + 4}));
}

TEST_P(Functions, HaveArraysOfTheirOwnAndMayGatherAGroup) {
  const auto reversed = lw::function([](I32 value) {
    Shared<int> tile(4);
    tile[local_index()] += value;
    barrier();
    return I32(tile[3 - local_index()]) + group_sum(value);
  });
  const Kernel kernel({.group = {4}},
                      [&](Out<int> out) { out[lw::index()] = reversed(reversed(lw::index())); });
  EXPECT_EQ(kernel.run<int>(4), (std::vector{6 + 30, 7 + 30, 8 + 30, 9 + 30}));
}

/// So long, with so many calls, that no device inlines them all.
auto long_hash() {
  return lw::function([](In<int> table, I32 position, U32 state) {
    for (unsigned k = 0; k < 200; ++k) state = (state ^ state >> 7) * 2654435761U + k;
    return state + cast<unsigned>(table[position]);
  });
}

unsigned hash_on_host(int entry, unsigned state) {
  for (unsigned k = 0; k < 200; ++k) state = (state ^ state >> 7) * 2654435761U + k;
  return state + entry;
}

TEST_P(Functions, ThatStayCallsLoadOnlyWhereTheyAreWanted) {
  const auto hash = long_hash();
  const Kernel kernel = [&](In<int> table, Out<unsigned> out) {
    auto i = lw::index();
    U32 state = 1U;
    for (int k = 0; k < 6; ++k) state = hash(table, i, state);
    out[i] = select(i > 0, hash(table, i - 1, state), state);
  };
  const std::vector<unsigned> got = kernel.run<unsigned>(40, iota<int>(40));
  for (int i = 0; i < 40; ++i) {
    unsigned state = 1;
    for (int k = 0; k < 6; ++k) state = hash_on_host(i, state);
    EXPECT_EQ(got[i], i > 0 ? hash_on_host(i - 1, state) : state) << i;
  }
  const std::string source = kernel.source(device());
  EXPECT_LT(std::ranges::count(source, '\n'), 7 * 800);
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<unsigned>(40, iota<int>(39)), "39",
                        "functions_test.cpp");
}

TEST_P(Functions, KeepReferencesThatNameOneVariable) {
  const Kernel kernel = [](InOut<int> x) {
    I32 a = x[0], b = x[1], c = x[2], d = x[3], other = 0;
    const auto both = lw::function([](I32& p, I32& q) { p += 1, q += 10; });
    both(a, other);
    both(a, a);
    const auto triple = lw::function([&] { b *= 3; });
    lw::function([&](I32& seed) { seed += 1, triple(); })(b);
    x[0] = a + other * 100;
    x[1] = b;
    x[2] = lw::function([](I32& p, const I32& q) { return p += 1, I32(q); })(c, c);
    x[3] = lw::function([&](const I32& q) { return d += 5, I32(q); })(d);
  };
  EXPECT_EQ(kernel.run<int>(1, std::vector{1, 1, 1, 1}), (std::vector{1013, 6, 2, 6}));
}

TEST_P(Functions, TakeValuesAndArraysOfAnyType) {
  int recordings = 0;
  const auto add_to = lw::function([&](Value& total, const AnyArray& x, const Value& at) {
    ++recordings;
    total += x[at];
    return fmax(total, 2.5);
  });
  const Kernel kernel = [&](In<int> whole, In<float> halves, Out<float> out) {
    const Value i = index();
    Value count(int32, 0);
    Value sum(float32, 0);
    add_to(count, whole, i);
    add_to(count, whole, i);
    out[i] = add_to(sum, halves, i) + count * 100 + fabsf(ldexp(-i, 10));
  };
  EXPECT_EQ(kernel.run<float>(2, std::vector{1, 2}, std::vector{0.5F, 3.5F}),
            (std::vector{202.5F, 1427.5F}));
  EXPECT_EQ(recordings, 2);
  LANEWISE_EXPECT_ERROR(CompileError, Kernel([](InOut<int> x) { x[Value(float32, 0)] = 1; }),
                        "an index is a value of float32");
  LANEWISE_EXPECT_ERROR(CompileError, Kernel([](InOut<int> x) { x[0] = Value(float32, 0); }),
                        "int32 is needed");
  LANEWISE_EXPECT_ERROR(CompileError, Kernel([](InOut<int> x) { x[0] = Value(x[0]).like(0.5); }),
                        "0.5 is no int32");
}

TEST_P(Functions, RefuseWhatACallCannotDo) {
  const auto refused = [](const char* words, const auto& body) {
    LANEWISE_EXPECT_ERROR(CompileError, Kernel([&](InOut<int> x) { body(x); }), words);
  };
  refused("cannot end the lane", [](InOut<int>) { lw::function([] { return_(); })(); });
  refused("outside any lw::range", [](InOut<int> x) {
    for (auto k : range(3)) lw::function([&] { if_(x[k] > 0, [] { break_(); }); })();
  });
  refused("holds more than kernel values", [](InOut<int> x) {
    struct Mixed {
      I32 value;
      int count;
    };
    x[0] = lw::function([](const Mixed& mixed) { return mixed.value * mixed.count; })(Mixed{1, 2});
  });
  refused("has a side effect", [](InOut<int> x) {
    const auto take = lw::function([&] { return atomic_add(x[0], 1); });
    x[1] = take();
    x[2] = select(x[1] > 0, take(), 0);
  });
}

}  // namespace
}  // namespace lanewise::tests
