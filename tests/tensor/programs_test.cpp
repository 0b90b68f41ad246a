// Random programs of views, operations, reductions and in-place writes, against a host model.
// LANEWISE_FUZZ_PROGRAMS sets how many run. The build runs it with and without LANEWISE_FUSE=0.
#include <algorithm>
#include <numeric>
#include <random>

#include "core/process.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Programs);

/// A tensor beside its model, which has a pointer to a cell for each element, in row-major order.
struct Pair {
  Tensor tensor;
  std::vector<std::shared_ptr<unsigned>> cells;

  Pair(Tensor x, const std::vector<unsigned>& values) : tensor(std::move(x)) {
    for (const unsigned value : values) cells.push_back(std::make_shared<unsigned>(value));
  }
  Pair(Tensor x, std::vector<std::shared_ptr<unsigned>> shared)
      : tensor(std::move(x)), cells(std::move(shared)) {}

  std::vector<unsigned> values() const {
    return tabulate<unsigned>(std::ssize(cells), [&](int k) { return *cells[k]; });
  }
};

Shape coordinates(const Shape& shape, std::int64_t flat) {
  Shape at = shape;
  for (int axis = shape.rank() - 1; axis >= 0; flat /= shape[axis--]) at[axis] = flat % shape[axis];
  return at;
}

std::int64_t flat_position(const Shape& shape, const Shape& at) {
  std::int64_t flat = 0;
  for (int axis = 0; axis < shape.rank(); ++axis)
    flat = flat * shape[axis] + (shape[axis] == 1 ? 0 : at[axis]);
  return flat;
}

/// Every tensor has three axes.
class Program {
 public:
  explicit Program(int seed) : engine_(seed) {
    const int side = std::array{2, 3, 4, 17, 20}[below(5)];
    for (int k = 0; k < 2; ++k) live_.push_back(fresh({1 + below(3), side, side}));
  }

  void step() {
    const Pair a = live_[below(live_.size())];
    const int form = below(10);
    if (form < 2) {
      keep(view_of(a));
    } else if (form < 6) {
      keep(combined(a, partner_for(a), below(4)));
    } else if (form == 6) {
      keep(reduced(a));
    } else if (form < 9) {
      write(a);
    } else {
      ASSERT_EQ(a.tensor.to_vector<unsigned>(), a.values());
    }
  }

  void check_all() const {
    for (const Pair& pair : live_) ASSERT_EQ(pair.tensor.to_vector<unsigned>(), pair.values());
  }

 private:
  int below(std::size_t count) { return static_cast<int>(engine_() % count); }

  void keep(Pair pair) {
    if (live_.size() > 5) live_.erase(live_.begin() + below(live_.size()));
    live_.push_back(std::move(pair));
  }

  Pair fresh(const Shape& shape) {
    const auto values = tabulate<unsigned>(shape.size(), [&](int) { return engine_() % 1000; });
    return {asarray(values, shape), values};
  }

  /// `source(at)` changes a position in the view into the one that it shows.
  static Pair shown(const Pair& a, Tensor view, const std::function<void(Shape&)>& source) {
    std::vector<std::shared_ptr<unsigned>> cells;
    for (std::int64_t k = 0; k < view.size(); ++k) {
      Shape at = coordinates(view.shape(), k);
      source(at);
      cells.push_back(a.cells[flat_position(a.tensor.shape(), at)]);
    }
    return {std::move(view), cells};
  }

  Pair view_of(const Pair& a) {
    const Shape& shape = a.tensor.shape();
    const int axis = below(3);
    const int form = below(4);
    if (form == 0)
      return shown(a, flip(a.tensor, axis),
                   [&](Shape& at) { at[axis] = shape[axis] - 1 - at[axis]; });
    if (form == 1) {
      const int start = below(std::max<std::int64_t>(shape[axis] / 2, 1));
      const int step = std::array{1, 1, 2, -1}[below(4)];
      Slice slices[3];
      slices[axis] = {start, {}, step};
      return shown(a, a.tensor(slices[0], slices[1], slices[2]),
                   [&](Shape& at) { at[axis] = start + step * at[axis]; });
    }
    const int other = form == 2 ? 2 - axis % 2 : below(3);
    std::vector order{0, 1, 2};
    std::swap(order[axis], order[other]);
    return shown(a, permute_dims(a.tensor, order),
                 [&](Shape& at) { std::swap(at[axis], at[other]); });
  }

  /// Something that broadcasts to `a`; often a view of the same memory.
  Pair partner_for(const Pair& a) {
    const Shape& shape = a.tensor.shape();
    for (int attempt = 0; attempt < 6; ++attempt) {
      const Pair& base = below(2) == 0 ? a : live_[below(live_.size())];
      Pair b = below(2) == 0 ? base : view_of(base);
      if (std::ranges::equal(b.tensor.shape(), shape,
                             [](auto own, auto wanted) { return own == wanted || own == 1; }))
        return b;
    }
    return fresh({1, below(2) == 0 ? 1 : shape[1], shape[2]});
  }

  static std::vector<unsigned> model(const Pair& a, const Pair& b, int op) {
    return tabulate<unsigned>(a.tensor.size(), [&](int k) {
      const unsigned x = *a.cells[k];
      const unsigned y =
          *b.cells[flat_position(b.tensor.shape(), coordinates(a.tensor.shape(), k))];
      return std::array{x + y, x * y, x - y, x > y ? x ^ 5 : y, y}[op];
    });
  }

  static Pair combined(const Pair& a, const Pair& b, int op) {
    const Tensor& x = a.tensor;
    const Tensor& y = b.tensor;
    return {op == 0   ? x + y
            : op == 1 ? x * y
            : op == 2 ? x - y
                      : where(x > y, x ^ 5, y),
            model(a, b, op)};
  }

  Pair reduced(const Pair& a) {
    const int mask = 1 + below(7);
    const bool adds = below(2) == 0;
    std::vector<int> axes;
    for (int axis = 0; axis < 3; ++axis) {
      if ((mask >> axis & 1) != 0) axes.push_back(axis);
    }
    const Tensor result = adds ? sum(a.tensor, {axes, true, uint32}) : max(a.tensor, {axes, true});
    std::vector<unsigned> values(result.size());
    for (std::int64_t k = 0; k < a.tensor.size(); ++k) {
      unsigned& total = values[flat_position(result.shape(), coordinates(a.tensor.shape(), k))];
      total = adds ? total + *a.cells[k] : std::max(total, *a.cells[k]);
    }
    return {result, values};
  }

  void write(const Pair& a) {
    Pair b = partner_for(a);
    if (below(3) == 0) b = combined(b, partner_for(b), below(4));
    const int op = std::array{0, 1, 2, 4}[below(4)];
    const std::vector<unsigned> values = model(a, b, op);
    for (std::size_t k = 0; k < values.size(); ++k) *a.cells[k] = values[k];
    if (op == 0)
      a.tensor += std::move(b.tensor);
    else if (op == 1)
      a.tensor *= b.tensor;
    else if (op == 2)
      a.tensor -= b.tensor;
    else
      a.tensor.assign(std::move(b.tensor));
  }

  std::mt19937 engine_;
  std::vector<Pair> live_;
};

TEST_P(Programs, MatchAHostModel) {
  const std::int64_t count =
      detail::environment_integer("LANEWISE_FUZZ_PROGRAMS", GetParam() == "reference" ? 150 : 12);
  const auto first = static_cast<int>(detail::environment_integer("LANEWISE_FUZZ_SEED", 1));
  for (int seed = first; seed < first + count && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Program program(seed);
    for (int step = 0; step < 20; ++step) program.step();
    program.check_all();
  }
}

}  // namespace
}  // namespace lanewise::tests
