// Every comparison leaves the lesser key at the earlier place. So the keys past the end, which are
// all ones, never move, and one vector of them stands for all that a power of two would need.
#include "tensor/sort/network.hpp"

#include <utility>

#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {
namespace {

/// So many vectors stay in the nearest cache. It is even, as a pass makes two steps.
constexpr int tile_bits = 6;

/// Comparisons within a vector, which is two registers. Each step moves the first of every pair
/// into one register and the second into the other, so that no lane compares a pair twice.
class VectorSteps {
 public:
  VectorSteps(const Value& keys, int lanes) : keys_(keys), half_(lanes / 2), step_{half_, false} {}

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
  Value keys() const { return subgroup_shuffle(keys_, lane_at(step_, lane())); }

  static Value reversed(const Value& keys, int lanes) {
    return subgroup_shuffle(keys, subgroup_lane() ^ (lanes - 1));
  }

 private:
  /// It pairs the halves of each run of twice `distance` places: in order, or from the ends
  /// inwards.
  struct Step {
    int distance;
    bool mirrored;
  };

  static Value lane() { return subgroup_lane(); }

  Value swap_bits(Step step, const Value& x) const {
    const Value differ = ((x & half_) == 0) != ((x & step.distance) == 0);
    return select(differ, x ^ (half_ | step.distance), x);
  }
  static Value mirror(Step step, const Value& x) {
    if (!step.mirrored) return x;
    return select((x & step.distance) == 0, x, x ^ (step.distance - 1));
  }
  Value place_of(Step step, const Value& lane) const { return mirror(step, swap_bits(step, lane)); }
  Value lane_at(Step step, const Value& place) const {
    return swap_bits(step, mirror(step, place));
  }

  void compare(Step step) {
    const Value own = subgroup_shuffle(keys_, lane_at(step_, place_of(step, lane())));
    const Value other = subgroup_shuffle(own, lane() ^ half_);
    keys_ = select(lane() < half_, min(own, other), max(own, other));
    step_ = step;
  }

  Value keys_;
  int half_;
  Step step_;  // The latest, in whose arrangement the keys are.
};

/// Merges sorted vectors.
class Network {
 public:
  Network(const AnyLanes& launch, DType type, const NetworkRoom& room, const Value& row,
          const Value& size)
      : lanes(static_cast<int>(stated_group().size())),
        count((size + (lanes - 1)) / lanes),
        launch_(launch),
        room_(room),
        row_(row),
        keys_(room.buffer ? room.buffer
                          : shared_array(type, room.capacity + lanes, uninitialized)) {
    put(count, ~cast(0, type));
  }

  Value place(const Value& vector) const {
    return vector * lanes + launch_.local_index(launch_.rank() - 1);
  }
  Value load(const Value& vector) const { return keys_[position_of(vector)]; }
  void put(const Value& vector, const Value& keys) const { keys_[position_of(vector)] = keys; }

  /// Level n joins pairs of runs of 2^n vectors. The first round takes all that fit a tile.
  void merge() const {
    const Value zero = count.like(0);
    const Value tile_level = count.like(tile_bits);
    const Value levels = bit_width(as_unsigned(count - 1));
    for (const Value& round : range(tile_level - 1, max(levels, tile_level))) {
      const Value is_first = round < tile_bits;
      if_(!is_first, [&] { compare_vectors(zero, count, round + 1, tile_level, is_first); });
      for (const Value& tile : range(((count - 1) >> tile_bits) + 1)) {
        const Value begin = tile << tile_bits;
        const Value end = min(begin + (1 << tile_bits), count);
        const Value first = select(is_first, zero, tile_level - 1);
        for (const Value& level : range(first, min(levels, tile_level))) {
          compare_vectors(begin, end, level + 1, zero, !is_first);
          for (const Value& vector : range(begin, end)) {
            put(vector, VectorSteps(load(vector), lanes).finish(lanes).keys());
          }
        }
      }
    }
  }

  const int lanes;
  const Value count;  // Of vectors.

 private:
  Position position_of(const Value& vector) const {
    if (!room_.buffer) return {place(vector)};
    return {row_, room_.start + cast(place(vector), row_.dtype())};
  }

  /// Compares vectors that are less than 2^`high` apart, down to 2^`low`. Unless this `continues` a
  /// merge, the first step is the mirrored one.
  void compare_vectors(const Value& begin, const Value& end, const Value& high, const Value& low,
                       const Value& continues) const {
    const Value steps = high - low;
    if_(!continues, [&] {
      if_((steps & 1) != 0, [&] { pass(begin, end, 2, high - 1, true); }).else_([&] {
        pass(begin, end, 4, high - 2, true);
      });
    });
    const Value passes = select(continues, steps, steps - 1) >> 1;
    for (const Value& k : range(passes)) pass(begin, end, 4, low + (passes - 1 - k) * 2, false);
  }

  /// The one or two steps among `ways` vectors that are 2^`shift` apart.
  void pass(const Value& begin, const Value& end, int ways, const Value& shift,
            bool mirrored) const {
    const Value apart = begin.like(1) << shift;
    const Value whole = (end - begin) & -(apart * ways);
    for (const Value& k : range(whole / ways + min(end - begin - whole, apart))) {
      const Value first = begin + (k & -apart) * ways + (k & (apart - 1));
      const auto turns = [&](int way) { return mirrored && way >= ways / 2; };
      std::vector<Value> places;
      std::vector<Value> keys;
      for (int way = 0; way < ways; ++way) {
        places.push_back(min((turns(way) ? first ^ (apart - 1) : first) + apart * way, count));
        const Value loaded = load(places[way]);
        keys.push_back(turns(way) ? VectorSteps::reversed(loaded, lanes) : loaded);
      }
      for (int distance = ways / 2; distance > 0; distance /= 2) {
        for (int way = 0; way < ways; ++way) {
          if ((way & distance) != 0) continue;
          const bool is_mirrored = mirrored && distance == ways / 2;
          Value& later = keys[way ^ (is_mirrored ? ways - 1 : distance)];
          keys[way] = min(keys[way], std::exchange(later, max(keys[way], later)));
        }
      }
      for (int way = 0; way < ways; ++way)
        put(places[way], turns(way) ? VectorSteps::reversed(keys[way], lanes) : keys[way]);
    }
  }

  const AnyLanes& launch_;
  NetworkRoom room_;
  Value row_;
  AnyArray keys_;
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

void sort_by_network(const AnyLanes& launch, Order order, const NetworkRoom& room,
                     const AnyArray& source, const AnyArray& target, const Value& row,
                     const Value& begin, const Value& end) {
  const Value size = cast(end - begin, int32);
  const Network network(launch, order.pattern_type(), room, row, size);
  const auto each_vector = [&](const auto& visit) {
    for (const Value& vector : range(network.count)) {
      const Value place = network.place(vector);
      visit(vector, place < size, Position{row, begin + cast(place, begin.dtype())});
    }
  };
  each_vector([&](const Value& vector, const Value& exists, const Position& at) {
    Value pattern = cast(order.last_pattern(), order.pattern_type());
    if_(exists, [&] { pattern = source[at]; });
    network.put(vector, VectorSteps(order.key_of(pattern), network.lanes).sort().keys());
  });
  network.merge();
  each_vector([&](const Value& vector, const Value& exists, const Position& at) {
    const Value pattern = order.pattern_of(network.load(vector));
    if_(exists, [&] { target[at] = pattern; });
  });
}

}  // namespace lanewise::detail::tensor
