// Every comparison leaves the lesser key at the earlier place. So the keys past the end, which are
// all ones, never move, and one vector of them stands for all that a power of two would need.
#include "tensor/sort/network.hpp"

#include <utility>

#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

/// So many vectors stay in the nearest cache. It is even, as a pass makes two steps.
constexpr int tile_bits = 6;

/// Comparisons within a vector, which is two registers. Each step moves the first of every pair
/// into one register and the second into the other, so that no lane compares a pair twice.
class VectorSteps {
 public:
  VectorSteps(Expr keys, int lanes) : keys_(keys), half_(lanes / 2), step_{half_, false} {}

  /// Leaves keys that ascend and then descend, or the reverse, in order within runs of this length.
  VectorSteps& finish(int run) {
    for (int distance = run / 2; distance > 0; distance /= 2) compare({distance, false});
    return *this;
  }
  VectorSteps& sort() {
    for (int distance = 1; distance <= half_; distance *= 2) {
      compare({distance, true});
      finish(distance);
    }
    return *this;
  }
  Expr keys() const { return shuffled(keys_, lane_at(step_, lane())); }

  static Expr reversed(Expr keys, int lanes) {
    return shuffled(keys, keys.builder->query(Op::subgroup_lane, int32) ^ (lanes - 1));
  }

 private:
  /// It pairs the halves of each run of twice `distance` places: in order, or from the ends
  /// inwards.
  struct Step {
    int distance;
    bool mirrored;
  };

  Expr lane() const { return keys_.builder->query(Op::subgroup_lane, int32); }

  Expr swap_bits(Step step, Expr x) const {
    const Expr differ = ((x & half_) == 0) != ((x & step.distance) == 0);
    return x.builder->select(differ, x ^ (half_ | step.distance), x);
  }
  static Expr mirror(Step step, Expr x) {
    if (!step.mirrored) return x;
    return x.builder->select((x & step.distance) == 0, x, x ^ (step.distance - 1));
  }
  Expr place_of(Step step, Expr lane) const { return mirror(step, swap_bits(step, lane)); }
  Expr lane_at(Step step, Expr place) const { return swap_bits(step, mirror(step, place)); }

  void compare(Step step) {
    const Expr own = shuffled(keys_, lane_at(step_, place_of(step, lane())));
    const Expr other = shuffled(own, lane() ^ half_);
    keys_ = own.builder->select(lane() < half_, min(own, other), max(own, other));
    step_ = step;
  }

  Expr keys_;
  int half_;
  Step step_;  // The latest, in whose arrangement the keys are.
};

/// Merges sorted vectors.
class Network {
 public:
  Network(ir::Builder& out, DType type, const NetworkRoom& room, Expr row, Expr size)
      : lanes(static_cast<int>(out.program().group.size())),
        count((size + (lanes - 1)) / lanes),
        out_(out),
        room_(room),
        row_(row),
        shared_(room.buffer ? -1 : add_shared(out, type, room.capacity + lanes)) {
    store(count, ~out.constant(type, 0));
  }

  Expr place(Expr vector) const {
    return vector * lanes + out_.query(Op::local_index, int32, out_.program().rank - 1);
  }
  Expr load(Expr vector) const {
    return room_.buffer ? room_.buffer(in_buffer(vector))
                        : emit_load(out_, shared_, {place(vector)});
  }
  void store(Expr vector, Expr keys) const {
    if (room_.buffer) return room_.buffer.store(in_buffer(vector), keys);
    emit_store(out_, shared_, {place(vector)}, keys);
  }

  /// Level n joins pairs of runs of 2^n vectors. The first round takes all that fit a tile.
  void merge() const {
    const Expr zero = count.like(0);
    const Expr tile_level = count.like(tile_bits);
    const Expr levels = bit_width(as_unsigned(count - 1));
    out_.for_(tile_level - 1, max(levels, tile_level), [&](Expr round) {
      const Expr is_first = round < tile_bits;
      out_.if_(~is_first, [&] { compare_vectors(zero, count, round + 1, tile_level, is_first); });
      out_.for_(zero, ((count - 1) >> tile_bits) + 1, [&](Expr tile) {
        const Expr begin = tile << tile_bits;
        const Expr end = min(begin + (1 << tile_bits), count);
        const Expr first = out_.select(is_first, zero, tile_level - 1);
        out_.for_(first, min(levels, tile_level), [&](Expr level) {
          compare_vectors(begin, end, level + 1, zero, ~is_first);
          out_.for_(begin, end, [&](Expr vector) {
            store(vector, VectorSteps(load(vector), lanes).finish(lanes).keys());
          });
        });
      });
    });
  }

  const int lanes;
  const Expr count;  // Of vectors.

 private:
  Position in_buffer(Expr vector) const {
    return {row_, room_.start + place(vector).cast(row_.type())};
  }

  /// Compares vectors that are less than 2^`high` apart, down to 2^`low`. Unless this `continues` a
  /// merge, the first step is the mirrored one.
  void compare_vectors(Expr begin, Expr end, Expr high, Expr low, Expr continues) const {
    const Expr steps = high - low;
    out_.if_(~continues, [&] {
      out_.if_((steps & 1) != 0, [&] { pass(begin, end, 2, high - 1, true); },
               [&] { pass(begin, end, 4, high - 2, true); });
    });
    const Expr passes = out_.select(continues, steps, steps - 1) >> 1;
    out_.for_(passes.like(0), passes,
              [&](Expr k) { pass(begin, end, 4, low + (passes - 1 - k) * 2, false); });
  }

  /// The one or two steps among `ways` vectors that are 2^`shift` apart.
  void pass(Expr begin, Expr end, int ways, Expr shift, bool mirrored) const {
    const Expr apart = begin.like(1) << shift;
    const Expr whole = (end - begin) & -(apart * ways);
    out_.for_(begin.like(0), whole / ways + min(end - begin - whole, apart), [&](Expr k) {
      const Expr first = begin + (k & -apart) * ways + (k & (apart - 1));
      const auto turns = [&](int way) { return mirrored && way >= ways / 2; };
      std::vector<Expr> places;
      std::vector<Expr> keys;
      for (int way = 0; way < ways; ++way) {
        places.push_back(min((turns(way) ? first ^ (apart - 1) : first) + apart * way, count));
        const Expr loaded = load(places[way]);
        keys.push_back(turns(way) ? VectorSteps::reversed(loaded, lanes) : loaded);
      }
      for (int distance = ways / 2; distance > 0; distance /= 2) {
        for (int way = 0; way < ways; ++way) {
          if ((way & distance) != 0) continue;
          const bool is_mirrored = mirrored && distance == ways / 2;
          Expr& later = keys[way ^ (is_mirrored ? ways - 1 : distance)];
          keys[way] = min(keys[way], std::exchange(later, max(keys[way], later)));
        }
      }
      for (int way = 0; way < ways; ++way)
        store(places[way], turns(way) ? VectorSteps::reversed(keys[way], lanes) : keys[way]);
    });
  }

  ir::Builder& out_;
  NetworkRoom room_;
  Expr row_;
  int shared_;
};

}  // namespace

int network_lanes(const Tensor& patterns) { return target_of(patterns).known_subgroup_size(); }

std::int64_t network_capacity(const Tensor& patterns) {
  const int lanes = network_lanes(patterns);
  const int size = size_of(patterns.dtype());
  // It pays from registers of eight keys. Those of 256 bits lose to digits on long rows.
  if (size < 4 || lanes < 4 * size) return 0;
  if (lanes < 32) return 1 << 14;
  return patterns.device().info().limits.shared_bytes / size - lanes;
}

std::int64_t network_capacity_in_buffer(const Tensor& patterns) {
  const std::int64_t in_shared = network_capacity(patterns);
  if (in_shared == 0 || network_lanes(patterns) < 32) return in_shared;
  return (1 << 20) / size_of(patterns.dtype());  // Beyond this, digits are as quick.
}

void sort_by_network(Order order, const NetworkRoom& room, const Job::Argument& source,
                     const Job::Argument& target, Expr row, Expr begin, Expr end) {
  ir::Builder& out = *row.builder;
  const Expr size = (end - begin).cast(int32);
  const Network network(out, order.pattern_type(), room, row, size);
  const auto each_vector = [&](const auto& visit) {
    out.for_(size.like(0), network.count, [&](Expr vector) {
      const Expr place = network.place(vector);
      visit(vector, place < size, Position{row, begin + place.cast(begin.type())});
    });
  };
  each_vector([&](Expr vector, Expr exists, const Position& at) {
    const Expr pattern = out.variable(out.constant(order.pattern_type(), order.last_pattern()));
    out.if_(exists, [&] { out.set(pattern, source(at)); });
    network.store(vector, VectorSteps(order.key_of(out.get(pattern)), network.lanes).sort().keys());
  });
  network.merge();
  each_vector([&](Expr vector, Expr exists, const Position& at) {
    const Expr pattern = order.pattern_of(network.load(vector));
    out.if_(exists, [&] { target.store(at, pattern); });
  });
}

}  // namespace lanewise::detail::tensor
