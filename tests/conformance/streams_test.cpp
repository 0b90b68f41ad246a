// Streams, events, graphs and threads.
#include <thread>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Streams);

/// Adds `amount` to each element, after enough work that a missing wait would show on a GPU.
Kernel make_slow_add(const Device& device) {
  const int rounds = device.info().is_gpu ? 300000 : 10;
  return [rounds](I32 amount, InOut<int> x) {
    U32 state = cast<unsigned>(amount) | 1;
    for (auto round : range(rounds)) state = state * (state + 2 * cast<unsigned>(round));
    x[lw::index()] += amount * cast<int>(state & 1);
  };
}

TEST_P(Streams, WorkOnOneBufferIsOrderedAcrossStreams) {
  const Kernel add = make_slow_add(device());
  const Stream first(device());
  const Stream second(device());
  const Buffer<int> x(device(), 64);
  const Buffer<int> seen(device(), 64);
  const Buffer<int> busy(device(), 64);
  for (int round = 1; round <= 3; ++round) {
    {
      const auto on = first.use();
      add.launch(64, 1, x);
    }
    {
      const auto on = second.use();
      add.launch(64, 1, busy);
      seen.write(x);
    }
    x.write(std::vector(64, 10 * round));
    EXPECT_EQ(seen.read(), std::vector(64, 10 * round - 9));
  }
}

TEST_P(Streams, FreedMemoryIsNotReusedBeforeItsWorkEnds) {
  const Kernel add = make_slow_add(device());
  const Stream first(device());
  const Stream second(device());
  {
    const auto on = first.use();
    add.launch(64, 5, Buffer<int>(device(), 64));
  }
  const auto on = second.use(unordered);
  const Buffer<int> fresh(device(), 64);
  device().synchronize();
  EXPECT_EQ(fresh.read(), std::vector<int>(64));
}

TEST_P(Streams, UnorderedStreamsWorkOnPartsOfOneBufferAndMeetAtEvents) {
  const Kernel add = make_slow_add(device());
  const Buffer<int> x(device(), 128);
  const Event cleared = Event::record(device());
  const Stream streams[] = {Stream(device()), Stream(device())};
  for (const int k : {0, 1}) {
    const auto on = streams[k].use(unordered);
    streams[k].wait(cleared);
    add.launch(64, k + 1, x.slice(64 * k, 64 * k + 64));
  }
  streams[0].wait(streams[1].record());
  const auto on = streams[0].use(unordered);
  EXPECT_EQ(x.read(), tabulate<int>(128, [](int k) { return 1 + k / 64; }));
}

TEST_P(Streams, EventsMeasureTheWorkBetweenThem) {
  const Kernel add = make_slow_add(device());
  const Buffer<int> x(device(), 64);
  const Event start = Event::record(device());
  add.launch(64, 1, x);
  const Event end = Event::record(device());
  EXPECT_GT(end.seconds_since(start), 0);
  EXPECT_TRUE(start.done() && end.done());
}

TEST_P(Streams, ANativeStreamIsAdoptedWhereTheBackendHasThem) {
  const Stream owner(device());
  if (owner.native_handle() == nullptr) {
    LANEWISE_EXPECT_ERROR(Unsupported, Stream::from_native(device(), nullptr), "native");
    return;
  }
  const Buffer<int> x(device(), 64);
  const Stream adopted = Stream::from_native(device(), owner.native_handle());
  {
    const auto on = adopted.use();
    make_slow_add(device()).launch(64, 3, x);
  }
  const auto on = owner.use(unordered);
  EXPECT_EQ(x.read(), std::vector(64, 3));
}

TEST_P(Streams, AGraphReplaysItsWorkWithFrozenValuesAndOwnsItsMemory) {
  const Kernel add = [](I32 scale, In<int> x, InOut<int> y) {
    y[lw::index()] += scale * x[lw::index()];
  };
  const Buffer<int> total(device(), 3);
  int scale = 2;
  const Graph graph = Graph::record(device(), [&] {
    std::vector values{1, 2, 3};
    const Buffer<int> scratch(device(), 3);
    add.launch(3, scale, buffer(values), scratch);
    values[0] = 100;
    add.launch(3, 1, scratch, total);
  });
  scale = 1000;
  EXPECT_EQ(total.read(), (std::vector{0, 0, 0}));
  const auto bystander = buffer<int>({9, 9, 9});
  graph.launch();
  const Stream stream(device());
  {
    const auto on = stream.use();
    graph.launch();
  }
  EXPECT_EQ(total.read(), (std::vector{4, 8, 12}));
  EXPECT_EQ(bystander.read(), (std::vector{9, 9, 9}));
}

TEST_P(Streams, AGraphReadsIndirectCountsAndReportsFaultsAtEachReplay) {
  const Kernel increment = [](InOut<int> x) { x[lw::index()] += 1; };
  const Buffer<int> count(device(), 1);
  const Buffer<int> x(device(), 3);
  const Graph graph = Graph::record(device(), [&] { increment.launch(Indirect{count}, x); });
  for (const int lanes : {1, 4, 2, 4}) {
    count.write(std::vector{lanes});
    graph.launch();
    if (lanes < 4) continue;
    LANEWISE_EXPECT_ERROR(KernelFault, x.read(), "index (3)");
  }
  EXPECT_EQ(x.read(), (std::vector{4, 3, 2}));
}

TEST_P(Streams, WaitingOrNestingWhileRecordingThrows) {
  const auto x = buffer<int>({5});
  const Graph empty = Graph::record(device(), [] {});
  LANEWISE_EXPECT_ERROR(ValueError, Graph::record(device(), [&] { x.read(); }), "graph");
  LANEWISE_EXPECT_ERROR(ValueError, Graph::record(device(), [&] { device().synchronize(); }),
                        "graph");
  LANEWISE_EXPECT_ERROR(ValueError, Graph::record(device(), [&] { empty.launch(); }), "another");
  empty.launch();
  EXPECT_EQ(x.read(), std::vector{5});
}

TEST_P(Streams, ThreadsShareKernelsBuffersAndTheDevice) {
  const Kernel count = [](InOut<int> total, InOut<int> own) {
    atomic_add(total[0], 1);
    own[lw::index()] += 1;
  };
  const Buffer<int> total(device(), 1);
  count.launch(1, total, Buffer<int>(device(), 1));
  std::vector<std::jthread> threads;
  for (int k = 1; k <= 4; ++k) {
    threads.emplace_back([&, k] {
      const Stream stream(device());
      const auto on = k % 2 == 0 ? stream.use() : device().use();
      for (int round = 0; round < 20; ++round) {
        const Buffer<int> own(device(), k);
        count.launch(k, total, own);
        EXPECT_EQ(own.read(), std::vector(k, 1));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(total.read(), std::vector{201});
}

}  // namespace
}  // namespace lanewise::tests
