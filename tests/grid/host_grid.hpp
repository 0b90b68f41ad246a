// Grids as plain host loops, and random problems to compare the library with them.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <lanewise/lanewise.hpp>
#include <random>
#include <string>
#include <vector>

namespace lanewise::tests {

/// Three axes, of which a grid of lower rank has the last.
using Point = std::array<int, 3>;

template <class Visit>
void for_each_point(const Point& begin, const Point& end, const Visit& visit) {
  for (int i = begin[0]; i < end[0]; ++i) {
    for (int j = begin[1]; j < end[1]; ++j) {
      for (int k = begin[2]; k < end[2]; ++k) visit(Point{i, j, k});
    }
  }
}

inline Shape last_axes(const Point& point, int rank) {
  Shape shape;
  for (int axis = 3 - rank; axis < 3; ++axis) shape.push_back(point[axis]);
  return shape;
}

/// 's'tored, 'p'eriodic, 'c'lamp, constant 'k' (7), 'm'irror, and 'n'egating mirror.
inline Boundary boundary_named(char letter) {
  switch (letter) {
    case 'p': return Boundary::periodic();
    case 'c': return Boundary::clamp();
    case 'k': return Boundary::constant(7);
    case 'm': return Boundary::mirror();
    case 'n': return Boundary::mirror(-1);
    default: return Boundary::stored();
  }
}

struct HostGrid {
  /// The halo starts with random cells too.
  HostGrid(int its_rank, Point its_size, Point its_halo, std::string its_sides, unsigned seed)
      : rank(its_rank), size(its_size), halo(its_halo), sides(std::move(its_sides)) {
    std::mt19937 random(seed);
    cells.resize(std::size_t{1} * padded(0) * padded(1) * padded(2));
    for (unsigned& cell : cells) cell = random();
  }

  int padded(int axis) const { return size[axis] + 2 * halo[axis]; }
  std::size_t offset(const Point& at) const {
    return (std::size_t{1} * (at[0] + halo[0]) * padded(1) + at[1] + halo[1]) * padded(2) + at[2] +
           halo[2];
  }

  /// The value anywhere in the halo, found by folding the position back, the last axis first.
  unsigned extended(Point at, int axis = 2) const {
    if (axis < 0) return cells[offset(at)];
    int& i = at[axis];
    const int n = size[axis];
    const char side = i < 0 ? sides[2 * axis] : i >= n ? sides[2 * axis + 1] : 's';
    bool negated = false;
    if (side == 'k') return 7;
    while (side != 's' && (i < 0 || i >= n)) {
      if (side == 'p') i += i < 0 ? n : -n;
      if (side == 'c') i = i < 0 ? 0 : n - 1;
      if (side == 'm' || side == 'n') i = i < 0 ? -1 - i : 2 * n - 1 - i;
      negated = side == 'n' && !negated;
    }
    return negated ? 0U - extended(at, axis - 1) : extended(at, axis - 1);
  }

  std::vector<unsigned> box(const Point& begin, const Point& end) const {
    std::vector<unsigned> values;
    for_each_point(begin, end, [&](const Point& at) { values.push_back(extended(at)); });
    return values;
  }
  std::vector<unsigned> interior() const { return box({}, size); }

  /// The first and the last corner of a rank's padded cells.
  std::pair<Point, Point> part_of(const Grid& grid) const {
    Point begin{}, end = {1, 1, 1};
    for (int axis = 3 - rank; axis < 3; ++axis) {
      begin[axis] = static_cast<int>(grid.origin()[axis - 3 + rank]) - halo[axis];
      end[axis] = begin[axis] + static_cast<int>(grid.padded().shape()[axis - 3 + rank]);
    }
    return {begin, end};
  }

  Grid on_device(const Communicator& comm = {}) const {
    const auto pair = [&](std::size_t axis) {
      return Boundaries::Sides{boundary_named(sides[2 * axis]),
                               boundary_named(sides[2 * axis + 1])};
    };
    const Grid grid({.shape = last_axes(size, rank),
                     .halo = last_axes(halo, rank),
                     .dtype = uint32,
                     .boundary = rank == 1   ? Boundaries{pair(2)}
                                 : rank == 2 ? Boundaries{pair(1), pair(2)}
                                             : Boundaries{pair(0), pair(1), pair(2)},
                     .comm = comm});
    // Cells that belong to other ranks start wrong, so that only an exchange makes them right.
    const auto [begin, end] = part_of(grid);
    std::vector<unsigned> own;
    for_each_point(begin, end, [&, begin = begin, end = end](const Point& at) {
      bool foreign = false;
      for (int axis = 0; axis < 3; ++axis) {
        const bool in_halo =
            at[axis] < begin[axis] + halo[axis] || at[axis] >= end[axis] - halo[axis];
        foreign = foreign || (in_halo && at[axis] >= 0 && at[axis] < size[axis]);
      }
      own.push_back(foreign ? 0 : cells[offset(at)]);
    });
    grid.padded().write(own);
    return grid;
  }

  int rank;
  Point size, halo;
  std::string sides;  // Two letters for each of the three axes.
  std::vector<unsigned> cells;
};

template <class T>
testing::AssertionResult same_bits(const std::vector<T>& got, const std::vector<T>& expected) {
  if (got.size() != expected.size())
    return testing::AssertionFailure() << got.size() << " cells instead of " << expected.size();
  for (std::size_t k = 0; k < got.size(); ++k) {
    if (std::memcmp(&got[k], &expected[k], sizeof(T)) != 0)
      return testing::AssertionFailure()
             << "cell " << k << ": " << +got[k] << ", not " << +expected[k];
  }
  return testing::AssertionSuccess();
}

/// Two fields that change and one that does not, under a rule in which every read, the position
/// and a value all matter. It is in integers, so every device must match the host exactly.
struct Problem {
  struct Tap {
    int field;
    Point at;
  };

  /// Where `sides` has a question mark, each field draws a boundary that is not periodic.
  Problem(int its_rank, Point size, Point radius, std::string sides, unsigned seed)
      : rank(its_rank) {
    std::mt19937 random(seed);
    for (int field = 0; field < 3; ++field) {
      std::string own = sides;
      for (std::size_t k = 0; k < own.size(); ++k) {
        if (own[k] == '?') own[k] = "sckmn"[random() % 5];
      }
      // The last has no halo and no boundary in half the problems, as coefficients often do.
      const bool is_plain = field == 2 && seed % 2 == 0;
      Point halo = is_plain ? Point{} : radius;
      if (field == 1) halo[2] += 1;
      fields.emplace_back(rank, size, halo, is_plain ? "ssssss" : own, random());
      for (int k = 0; k < (field == 0 ? 3 : 2); ++k) {
        Tap tap{field, {}};
        for (int axis = 0; axis < 3 && !is_plain; ++axis) {
          tap.at[axis] = static_cast<int>(random() % (2 * radius[axis] + 1)) - radius[axis];
          if (field == 0 && k < 2) tap.at[axis] = k == 0 ? radius[axis] : -radius[axis];
        }
        taps.push_back(tap);
      }
    }
    for (int axis = 0; axis < 3; ++axis)
      shift[axis] = radius[axis] > 0 && random() % 2 == 0 ? 1 : 0;
  }

  template <class Word, class Read>
  std::pair<Word, Word> rule(const Read& read, const Word& place, const Word& value) const {
    // One expression at two places, which schedules may compute once.
    const auto flux = [&](const Point& at) {
      return Word(read(0, at) * 0x9e3779b1U ^ read(1, at) >> 3U);
    };
    Word first = flux(shift) - flux({}) * 3U + place;
    Word second = read(0, {}) + value;
    for (std::size_t k = 0; k < taps.size(); ++k) {
      Word& sum = k % 3 == 1 ? second : first;
      sum = sum * 5U + read(taps[k].field, taps[k].at);
    }
    return {first, second};
  }

  Stencil stencil() const {
    return [&](Near<unsigned> a, U32 value, Near<unsigned> b, Near<unsigned> c) {
      const auto read = [&](int field, const Point& at) {
        const Near<unsigned>& u = field == 0 ? a : field == 1 ? b : c;
        return rank == 1 ? u(at[2]) : rank == 2 ? u(at[1], at[2]) : u(at[0], at[1], at[2]);
      };
      const I32 place = rank == 1   ? index()
                        : rank == 2 ? index<2>()[0] * 1000 + index<2>()[1]
                                    : (index<3>()[0] * 1000 + index<3>()[1]) * 1000 + index<3>()[2];
      return rule<U32>(read, cast<unsigned>(place), value);
    };
  }

  void step(unsigned value) {
    std::vector<HostGrid> next = fields;
    for_each_point({}, fields[0].size, [&](const Point& cell) {
      const auto read = [&](int field, const Point& at) {
        return fields[field].extended({cell[0] + at[0], cell[1] + at[1], cell[2] + at[2]});
      };
      std::tie(next[0].cells[next[0].offset(cell)], next[1].cells[next[1].offset(cell)]) =
          rule<unsigned>(read, (cell[0] * 1000 + cell[1]) * 1000 + cell[2], value);
    });
    fields = std::move(next);
  }

  int rank;
  std::vector<HostGrid> fields;
  std::vector<Tap> taps;
  Point shift{};
};

}  // namespace lanewise::tests
