// Each driver function fails in turn, on a new device, under a program that uses the whole runtime.
// That is its first and its last call, or with LANEWISE_STRESS_EVERY_CALL=1, every one.
#include <functional>

#include "core/process.hpp"
#include "stress/sabotage.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Failures);

/// A step either throws or gives the right result.
class Program {
 public:
  explicit Program(const Device& device)
      : device_(device), runs_kernels_(device.info().description != "Pretend GPU") {}

  /// The messages of the steps that threw.
  std::vector<std::string> run() {
    const Scope scope = device_.use();
    std::vector<std::string> errors;
    for (const auto step : {&Program::keep, &Program::count, &Program::transfer, &Program::fuse,
                            &Program::cross_streams, &Program::replay, &Program::fault,
                            &Program::count, &Program::read_kept}) {
      try {
        (this->*step)();
      } catch (const Error& error) {
        EXPECT_NE(errors.emplace_back(error.what()).find("\nFix: "), std::string::npos);
      }
    }
    return errors;
  }

 private:
  template <class T>
  void expect_computed(const T& got, const T& expected) const {
    if (runs_kernels_) {
      EXPECT_EQ(got, expected);
    }
  }

  void keep() {
    if (!kept_) kept_.emplace(device_, iota<int>(100));
  }

  /// It does not wait, so a later failure must not lose its work unnoticed.
  void count() {
    if (!kept_) return;
    ++started_;
    increment_.launch(100, *kept_);
    ++accepted_;
  }

  void read_kept() {
    keep();
    const std::vector<int> values = kept_->read();
    expect_computed(values[0] >= accepted_ && values[0] <= started_, true);
    EXPECT_EQ(values, tabulate<int>(100, [&](int k) { return k + values[0]; }));
  }

  void transfer() {
    static const std::vector<int> values = iota<int>(1200001);
    const Buffer<int> x(device_, values);
    EXPECT_TRUE(x.read() == values);
    const Buffer<std::uint8_t> bytes(device_, 9);
    bytes.slice(1, 4).write(std::vector<std::uint8_t>{1, 2, 3});
    EXPECT_EQ(bytes.read_async().get(), (std::vector<std::uint8_t>{0, 1, 2, 3, 0, 0, 0, 0, 0}));
  }

  void fuse() {
    const Tensor a = asarray(iota<int>(10));
    const Tensor b = a * 2 + 1;
    a.write(std::vector<int>(10));
    expect_computed(b.to_vector<int>(), tabulate<int>(10, [](int k) { return 2 * k + 1; }));
  }

  void cross_streams() {
    const Buffer<int> x(device_, 100);
    const Stream stream(device_);
    const Scope scope = stream.use();
    const Event start = stream.record();
    increment_.launch(100, x);
    EXPECT_GE(stream.record().seconds_since(start), 0);
    expect_computed(x.read(), std::vector(100, 1));
  }

  void replay() {
    const Buffer<int> x(device_, 100);
    const Graph graph = Graph::record(device_, [&] { increment_.launch(100, x); });
    graph.launch();
    graph.launch();
    expect_computed(x.read(), std::vector(100, 2));
  }

  void fault() {
    const Buffer<int> x(device_, 100);
    bool reported = false;
    try {
      increment_.launch(101, x);
      device_.synchronize();
    } catch (const KernelFault&) {
      reported = true;
    }
    expect_computed(reported, true);
  }

  Device device_;
  bool runs_kernels_;
  Kernel increment_ = [](InOut<int> x) { x[lw::index()] += 1; };
  std::optional<Buffer<int>> kept_;
  int started_ = 0, accepted_ = 0;
};

bool says_lost(const std::string& message) { return message.find("lost") != std::string::npos; }

/// What the driver still holds after the program has failed once and run again; nothing if the
/// device was lost.
std::optional<Tally> handles_after_trial(const SabotagedBackend& backend) {
  Sabotage& sabotage = Sabotage::get();
  std::optional<Device> device;
  while (!device) {
    try {
      device = backend.open_anew();
    } catch (const Error& error) {
      if (says_lost(error.what())) return std::nullopt;
      if (!sabotage.has_struck()) throw;
    }
  }
  {
    Program program(*device);
    program.run();
    sabotage.disarm();
    program.run();  // A fault may be reported late, but never not at all.
    const std::vector<std::string> errors = program.run();
    for (const std::string& error : errors) EXPECT_TRUE(says_lost(error)) << error;
    if (!errors.empty()) {
      LANEWISE_EXPECT_ERROR(DeviceError, Buffer<int>(*device, 1).read(), "lost");
      return std::nullopt;
    }
  }
  device->release_cached_memory();
  return sabotage.handles();
}

TEST_P(Failures, LeakNothingAndLeaveTheDeviceUsableOrLost) {
  if (GetParam() != "cpu" && GetParam() != "cuda" && GetParam() != "webgpu")
    GTEST_SKIP() << "it has no driver of its own";
  const SabotagedBackend backend = GetParam() == "cpu"    ? sabotage_cpu()
                                   : GetParam() == "cuda" ? sabotage_cuda()
                                                          : sabotage_webgpu();
  if (GetParam() == "cpu") setenv("LANEWISE_CACHE_MB", "0", 1);  // So that each device compiles.
  Sabotage& sabotage = Sabotage::get();
  sabotage.arm();
  EXPECT_EQ(Program(backend.open_anew()).run(), std::vector<std::string>());
  const Tally calls = sabotage.calls();
  sabotage.arm();
  const std::optional<Tally> usual = handles_after_trial(backend);
  ASSERT_TRUE(usual);

  const bool every = detail::environment_integer("LANEWISE_STRESS_EVERY_CALL", 0) != 0;
  int trials = 0;
  int losses = 0;
  for (const auto& [function, count] : calls) {
    for (int call = 1; call <= count; call += every || call == count ? 1 : count - 1) {
      for (std::size_t kind = 0; kind < backend.failures.size() && !HasFailure(); ++kind) {
        if (!every && (trials + losses) % backend.failures.size() != kind) continue;
        SCOPED_TRACE(function + ", call " + std::to_string(call) + ", failure " +
                     std::to_string(static_cast<int>(backend.failures[kind])));
        sabotage.arm(function, call, backend.failures[kind]);
        const std::optional<Tally> handles = handles_after_trial(backend);
        ++(handles ? trials : losses);
        if (handles) {
          EXPECT_EQ(handles, usual);
        }
        if (!every) break;
      }
    }
  }
  sabotage.arm();
  unsetenv("LANEWISE_CACHE_MB");
  std::printf("%d failures left the device usable, and %d lost it.\n", trials, losses);
  EXPECT_GT(trials, 5);
}

}  // namespace
}  // namespace lanewise::tests
