// Random numbers: the generator of tensors, and the calls behind `lanewise.random` in kernels.
#include "lanewise/tensor/random.hpp"

#include <mutex>

#include "bindings/define.hpp"
#include "bindings/recorder.hpp"
#include "lanewise/lang/random_sequence.hpp"

namespace lanewise::python {
namespace {

using namespace detail;

/// Threads that share one still get a draw each.
struct SharedGenerator {
  template <class Draw>
  Tensor draw(const Draw& work) {
    const WithoutGil released;
    const std::lock_guard lock(mutex);
    return work(generator);
  }

  random::Generator generator;
  std::mutex mutex = {};
};

template <auto Method>
Tensor draw_floats(SharedGenerator& self, Given<Shape> size, Given<DType> dtype,
                   Given<Device> where) {
  const Shape shape = size.read("a generator");
  const DType type = dtype.read("a generator");
  const Device device = where.read("a generator");
  return self.draw(
      [&](random::Generator& generator) { return (generator.*Method)(shape, type, device); });
}

Tensor draw_integers(SharedGenerator& self, Given<Number> from, Given<Number> to, Given<Shape> size,
                     Given<DType> dtype, Given<Device> where) {
  const Number low = from.read("integers");
  const Number high = to.read("integers");
  const Shape shape = size.read("integers");
  const DType type = dtype.read("integers");
  const Device device = where.read("integers");
  return self.draw([&](random::Generator& generator) {
    return generator.integers(low, high, shape, type, device);
  });
}

void make_generator(SharedGenerator* self, Given<Number> given) {
  const Number seed = given.read("Generator");
  if (!is_integer(seed.type)) refuse("Generator", "an integer seed", given.object, "pass an int.");
  new (self) SharedGenerator{random::Generator(seed.bits)};
}

Value record_draw(Distribution distribution, Given<DType> dtype,
                  const std::vector<Given<Term>>& given, const Where& where) {
  const DType type = dtype.read("a random number");
  Operand place[5];
  for (std::size_t k = 0; k < given.size() && k < std::size(place); ++k)
    place[k] = given[k].read("a random number").operand;
  return {random_number(distribution, type, place, where), type};
}

Value record_next(const SequenceState& state, Distribution distribution, Given<DType> dtype,
                  const std::vector<Given<Term>>& given, const Where& where) {
  const DType type = dtype.read("a random number");
  Operand bounds[2];
  for (std::size_t k = 0; k < given.size() && k < std::size(bounds); ++k)
    bounds[k] = given[k].read("a random number").operand;
  return {next_random(state, distribution, type, bounds, where), type};
}

std::vector<Value> record_philox(const std::vector<Given<Term>>& given) {
  Handle words[6];
  if (given.size() != std::size(words))
    throw CompileError("philox is given another number of words than six.",
                       "give a counter of four and a key of two.");
  for (std::size_t k = 0; k < given.size(); ++k)
    words[k] = make_variable(given[k].read("philox").as(uint32), uint32);
  Handle block[4];
  philox_block(words, block);
  return {{block[0], uint32}, {block[1], uint32}, {block[2], uint32}, {block[3], uint32}};
}

}  // namespace

void bind_random(nb::module_& module) {
  const auto device = "device"_a = nb::none();
  nb::class_<SharedGenerator>(
      module, "Generator",
      "A seed, and a count of the tensors drawn so far.\n\n"
      "Element `k` of draw `d` is what a kernel gets for `(seed, k, d)`, on any device.")
      .def("__init__", make_generator, "seed"_a)
      .def("uniform", draw_floats<&random::Generator::uniform>, "shape"_a, nb::kw_only(),
           "dtype"_a = "float32", device, "Uniform floats from 0 up to 1, which is left out.")
      .def("normal", draw_floats<&random::Generator::normal>, "shape"_a, nb::kw_only(),
           "dtype"_a = "float32", device,
           "Normal floats, with the mean 0 and the standard deviation 1.")
      .def("integers", draw_integers, "low"_a, "high"_a, "shape"_a, nb::kw_only(),
           "dtype"_a = "int32", device, "Integers from `low` up to `high`, which is left out.");
  nb::enum_<Distribution>(module, "Distribution")
      .value("uniform", Distribution::uniform)
      .value("normal", Distribution::normal)
      .value("integers", Distribution::integers);
  nb::class_<SequenceState>(module, "SequenceState")
      .def("__init__",
           [](SequenceState* self, Given<Term> seed, Given<Term> position, const Where& where) {
             const Operand key = seed.read("Sequence").operand;
             new (self)
                 SequenceState(start_sequence(key, position.read("Sequence").operand, where));
           })
      .def("next", record_next);
  nb::borrow<RecorderClass>(nb::type<RecordingCalls>())
      .def_static("draw", record_draw)
      .def_static("philox", record_philox);
}

}  // namespace lanewise::python
