// Compares every device, and every pass, with the unoptimised IR on `reference`, bit for bit.
// LANEWISE_FUZZ_KERNELS sets how many kernels run, and LANEWISE_FUZZ_SEED the first seed.
// LANEWISE_FUZZ_SMALL=1 makes them smaller. A kernel that fails in a run of one is shrunk and
// shown.
#include <cfenv>
#include <cmath>

#include "backends/cuda/cuda.hpp"
#include "core/process.hpp"
#include "fuzz/random_kernel.hpp"
#include "ir/text.hpp"
#include "passes/lower.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/variants/stored_code.hpp"
#include "runtime/work/transfers.hpp"
#include "support/devices.hpp"
#include "support/folder.hpp"

namespace lanewise::tests {
namespace {

using namespace detail;

struct Outcome {
  std::vector<std::string> arrays;  // The whole memory behind each writable argument.
  bool faulted = false;
};

class Trial {
 public:
  Trial(std::uint64_t seed, const KernelFeatures& features,
        const Device& reference = Device("reference"), std::vector<Part> cuts = {})
      : parts(std::move(cuts)),
        seed_(seed),
        random_(seed),
        kernel_(random_kernel(random_, features, parts)) {
    const ir::Program& program = kernel_.program();
    for (int axis = 0; axis < program.rank; ++axis) {
      const int size =
          axis == program.rank - 1
              ? random_.pick<int>({1, 5, 32, 64, 67, 131, program.rank == 1 ? 1300 : 300})
              : random_.pick<int>({1, 2, 3, 4, 5, 9});
      lanes_.push_back(program.group.rank() != 0
                           ? (size / program.group[axis] + 1) * program.group[axis]
                           : size);
    }
    const bool tidy = random_.chance(50);
    for (int k = 0; k < program.parameter_count; ++k) {
      const ir::Array& array = program.arrays[k];
      Layout layout = k == program.parameter_count - 1 ? Layout::contiguous(atomic_cells)
                                                       : random_layout(array, tidy);
      const DType type = array.element.fields[0].type;
      std::string bytes(((layout.is_empty() ? layout.offset : layout.last()) + 3) * size_of(type),
                        '\0');
      for (std::size_t at = 0; at < bytes.size(); at += size_of(type))
        store_bits(&bytes[at], type,
                   k == program.parameter_count - 1 && is_float(type)
                       ? convert(random_.below(9) - 4, type)
                       : random_.value(type, features.floats));
      inputs_.push_back({layout, bytes, array.role != Role::value || random_.chance(20)});
    }
    std::feclearexcept(FE_UNDERFLOW);
    expected_ = run(reference);  // It computes on this thread.
    is_decided = features.floats == Floats::exact || std::fetestexcept(FE_UNDERFLOW) == 0;
  }

  testing::AssertionResult matches_on(const Device& device) {
    if (!is_decided) return testing::AssertionSuccess();
    // Launches this small would get few of the changes that large ones do.
    bool& is_eager = device.state().backend->target.is_eager;
    is_eager = seed_ % 3 != 0;
    const Outcome got = run(device);
    is_eager = false;
    const auto failure = [&] {
      return testing::AssertionFailure()
             << "seed " << seed_ << ", launch " << to_string(lanes_) << ": ";
    };
    if (got.faulted != expected_.faulted)
      return failure() << (got.faulted ? "an extra fault" : "a missing fault");
    for (std::size_t k = 0; k < got.arrays.size(); ++k) {
      const DType type = kernel_.program().arrays[k].element.fields[0].type;
      for (std::size_t at = 0; at < got.arrays[k].size(); at += size_of(type)) {
        const Number a(type, load_bits(&got.arrays[k][at], type));
        const Number b(type, load_bits(&expected_.arrays[k][at], type));
        if (a.bits == b.bits || (std::isnan(to_double(a)) && std::isnan(to_double(b)))) continue;
        return failure() << "argument " << k + 1 << " has " << detail::to_string(a) << " for "
                         << detail::to_string(b) << " at " << at / size_of(type);
      }
    }
    return testing::AssertionSuccess();
  }

  std::string source(const Device& device) { return kernel_.source(device.state()); }

  const ir::Program& program() const { return kernel_.program(); }
  /// It does not own the kernel.
  Kernel handle() {
    return Kernel(std::shared_ptr<KernelState>(std::shared_ptr<void>(), &kernel_));
  }
  bool has_values_on_host() const {
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      if (program().arrays[k].role == Role::value && inputs_[k].on_device) return false;
    }
    return true;
  }

  std::vector<Part> parts;
  /// False if the device may flush a subnormal that the kernel makes. Then anything matches.
  bool is_decided = true;

 private:
  struct Input {
    Layout layout;
    std::string bytes;
    bool on_device;
  };

  /// Tidy arrays are aligned and large enough. Others may be short, offset, reversed or strided.
  Layout random_layout(const ir::Array& array, bool tidy) {
    Shape shape;
    for (int axis = 0; axis < array.rank; ++axis) {
      shape.push_back(tidy ? (lanes_[axis] + 19) / 16 * 16 * (axis == array.rank - 1) +
                                 lanes_[axis] * (axis != array.rank - 1)
                           : lanes_[axis] + random_.pick<int>({0, 0, 0, 3, -1}));
    }
    Layout layout = Layout::contiguous(shape, tidy ? 0 : random_.below(3));
    if (tidy || array.rank == 0 || array.role == Role::out || layout.is_empty() ||
        random_.chance(70))
      return layout;
    const int factor = random_.pick<int>({2, -1});
    for (int axis = 0; axis < array.rank; ++axis) layout.strides[axis] *= factor;
    layout.offset -= std::min<std::int64_t>(layout.first(), 0);
    return layout;
  }

  Outcome run(const Device& device) {
    const ir::Program& program = kernel_.program();
    std::vector<ArrayRef> wholes(inputs_.size());
    std::vector<ArrayRef> views(inputs_.size());
    std::vector<Argument> arguments;
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      const Input& input = inputs_[k];
      const DType type = program.arrays[k].element.fields[0].type;
      wholes[k] =
          allocate_array(device.state(), scalar_element(type), input.bytes.size() / size_of(type));
      upload_array(wholes[k], input.bytes.data());
      views[k] = {wholes[k].allocation, wholes[k].element, input.layout};
      arguments.push_back(input.on_device
                              ? Argument{.kind = Argument::Kind::array, .array = &views[k]}
                              : Argument{.number = {type, load_bits(input.bytes.data(), type)}});
    }
    Outcome outcome;
    launch_kernel(kernel_, device.state(), {lanes_}, arguments);
    try {
      device.synchronize();
    } catch (const KernelFault& fault) {
      const std::string_view message = fault.what();
      EXPECT_TRUE(message.find("is outside") != message.npos ||
                  message.find("has overflowed") != message.npos)
          << "seed " << seed_ << ": " << fault.what();
      outcome.faulted = true;
    }
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      outcome.arrays.emplace_back(program.arrays[k].is_writable() ? inputs_[k].bytes.size() : 0,
                                  '\0');
      if (program.arrays[k].is_writable()) download_array(outcome.arrays.back().data(), wholes[k]);
    }
    return outcome;
  }

  std::uint64_t seed_;
  Random random_;
  KernelState kernel_;
  Shape lanes_;
  std::vector<Input> inputs_;
  Outcome expected_;
};

/// The source of the smallest kernel found that still fails.
std::string shrunk_source(std::uint64_t seed, const KernelFeatures& features,
                          const Device& reference, const Device& device,
                          const std::function<bool(Trial&)>& fails) {
  std::vector<Part> parts = Trial(seed, features, reference).parts;
  shrink(parts, [&] {
    Trial trial(seed, features, reference, parts);
    return fails(trial);
  });
  Trial smallest(seed, features, reference, parts);
  const std::string difference = smallest.matches_on(device).message();
  return smallest.source(device) + difference;
}

template <class Check>
void for_each_seed(int usual_count, const Check& check) {
  const std::int64_t first = environment_integer("LANEWISE_FUZZ_SEED", 1);
  const std::int64_t count = environment_integer("LANEWISE_FUZZ_KERNELS", usual_count, 1);
  for (std::int64_t seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    ASSERT_NO_THROW(check(seed));
  }
}

std::vector<DType> all_types() {
  std::vector<DType> types{int32, int32, float32};  // The usual ones come up more often.
  for (int k = 0; k < scalar_count; ++k) types.push_back(static_cast<DType>(k));
  return types;
}

/// `features` lose what the device lacks.
void expect_reference_results(const Device& device, KernelFeatures features, int usual_count) {
  const detail::Target& target = device.state().backend->target;
  const int size = target.max_subgroup_size;
  features.subgroups = device.info().limits.subgroup_size != 0 && target.min_subgroup_size == size;
  features.small = features.small || environment_integer("LANEWISE_FUZZ_SMALL", 0) != 0;
  const Device reference =
      size == 32
          ? Device("reference")
          : open_interpreter({.passes = 0, .min_subgroup_size = size, .max_subgroup_size = size});
  for (const DType missing : device.info().missing_types) std::erase(features.types, missing);
  const bool alone = environment_integer("LANEWISE_FUZZ_KERNELS", 0) == 1;
  const auto differs = [&](Trial& trial) { return !trial.matches_on(device); };
  int lead = 0;  // Of the trials that were decided over those that were not.
  for_each_seed(usual_count, [&](std::int64_t seed) {
    Trial trial(seed, features, reference);
    lead += trial.is_decided ? 1 : -1;
    EXPECT_TRUE(trial.matches_on(device))
        << (alone ? shrunk_source(seed, features, reference, device, differs) : "");
  });
  EXPECT_GT(lead, 0) << "most kernels made a subnormal, and so were not compared";
}

LANEWISE_DEVICE_SUITE(RandomKernels);

TEST_P(RandomKernels, MatchTheReference) {
  KernelFeatures features{all_types()};
  if (!has_exact_floats()) std::erase_if(features.types, [](DType type) { return is_float(type); });
  expect_reference_results(device(), features, 60);
}

/// Most of their launches are unlike any that export expects, and get code that assumes less.
TEST_P(RandomKernels, MatchTheReferenceWithCodeFromAFile) {
  const std::string target = GetParam() == "cuda" ? "cuda:sm_90" : "cpu:x86-64-v2";
  const auto* const loader = dynamic_cast<CodeLoader*>(device().state().backend.get());
  if (loader == nullptr || loader->fit_of(target) == CodeLoader::Fit::none)
    GTEST_SKIP() << "this device does not run " << target;
  const ScratchFolder folder;
  for_each_seed(6, [&](std::int64_t seed) {
    Trial trial(3 * seed, {.types = all_types(), .small = true});  // Those are not eager.
    export_kernels(folder.path + "/a.lwk", {{"it", trial.handle()}}, {.targets = {target}});
    const lanewise::Library library = lanewise::Library::load(folder.path + "/a.lwk");
    const int compilations = device().state().code.compilations();
    EXPECT_TRUE(trial.matches_on(device()));
    if (trial.has_values_on_host()) {
      EXPECT_EQ(device().state().code.compilations(), compilations);
    }
  });
}

TEST_P(RandomKernels, AddFloatsReproducibly) {
  if (!has_exact_floats()) GTEST_SKIP() << "its terms may differ from those of reference";
  const Scope scope = reproducible();
  const std::vector<DType> types{bool_, int32, uint32, float16, float32, float32, float64};
  expect_reference_results(device(), {.types = types, .small = true, .adds_floats = true}, 15);
}

class RandomFloatKernels : public DeviceTest {
 protected:
  void expect_results(Floats floats, bool small = true) const {
    if (!device().info().is_gpu && !has(float64))
      GTEST_SKIP() << "a software adapter's fma rounds twice without float64";
    const std::vector<DType> types = {bool_,   int32,   uint32,  int64,   float16, bfloat16,
                                      float32, float32, float32, float32, float64, float64};
    expect_reference_results(device(), {.types = types, .small = small, .floats = floats},
                             small ? 60 : 10);
  }
};

INSTANTIATE_TEST_SUITE_P(, RandomFloatKernels, testing::Values("webgpu"),
                         [](const auto& each) { return each.param; });

TEST_P(RandomFloatKernels, MatchTheReferenceButForLooseQuotients) { expect_results(Floats::loose); }

TEST_P(RandomFloatKernels, MatchTheReferenceWhenLarge) { expect_results(Floats::loose, false); }

TEST_P(RandomFloatKernels, MatchTheReferenceOnASoftwareAdapter) {
  if (device().info().is_gpu) GTEST_SKIP() << "a GPU may round quotients and roots loosely";
  expect_results(Floats::flushed);
}

TEST(Passes, ShrinkingLeavesOnlyWhatFails) {
  const Device reference("reference");
  const KernelFeatures features{{bool_, int32, uint32}};
  const auto has_popcount = [](const std::string& source) {
    return source.find("popcount") != std::string::npos;
  };
  const Device lowered = open_interpreter({});
  const auto fails = [&](Trial& trial) { return has_popcount(trial.source(lowered)); };
  for (int seed = 1, shrunk = 0; shrunk < 3; ++seed) {
    const std::string whole = Trial(seed, features).source(lowered);
    if (!has_popcount(whole) || whole.size() < 20000) continue;
    const std::string small = shrunk_source(seed, features, reference, lowered, fails);
    EXPECT_TRUE(has_popcount(small));
    EXPECT_LT(small.size(), whole.size() / 3) << seed;
    ++shrunk;
  }
}

TEST(Passes, EveryProgramIsReadBackFromItsText) {
  const Device lowered = open_interpreter(cuda_target());
  for_each_seed(60, [&](std::int64_t seed) {
    Trial trial(seed, {all_types(), true});
    for (const std::string& text : {ir::print(trial.program()), trial.source(lowered)})
      ASSERT_EQ(ir::print(ir::parse(text)), text);
  });
}

TEST(Passes, EachKeepsTheResults) {
  std::vector<Device> stages;
  Target gpu = cuda_target();
  gpu.max_grid[0] = gpu.max_grid[1] = 4;
  for (gpu.passes = 1; gpu.passes <= passes::optional_pass_count(); ++gpu.passes)
    stages.push_back(open_interpreter(gpu));
  stages.push_back(open_interpreter({}));  // As for a processor without 16-bit floats.
  for_each_seed(150, [&](std::int64_t seed) {
    Trial trial(seed, {all_types(), true});
    // The last stages are the whole list. A seed takes every third of the others.
    for (std::size_t k = seed / 3 % 3; k < stages.size(); k += k + 4 < stages.size() ? 3 : 1)
      ASSERT_TRUE(trial.matches_on(stages[k])) << "after " << k + 1 << " passes";
  });
}

}  // namespace
}  // namespace lanewise::tests
