// A pass on a processor, in which a vector has one long line that lies along memory. It reads and
// writes that in order, needs a sixteenth of the cache that a line for each lane would, and
// transposes only once. With the line as a matrix of `columns` columns:
//
//   transform each column, a lane for each;  multiply by exp(-2 pi i row column / length);
//   transpose;  transform each row, a lane for each
#include "fft/kernels/rows.hpp"
#include "fft/kernels/strategies.hpp"

namespace lanewise::detail::fourier {
namespace {

class ColumnEmitter {
 public:
  ColumnEmitter(const AnyLanes& lanes, Lines& lines, const AnyArray& roots, const AnyArray& filter)
      : lines_(lines),
        roots_(roots),
        filter_(filter),
        lane_(lanes.local_index(2)),
        line_{lanes.group_index(2) + lines.numbers[number::first], lines.index(lane_.like(0)),
              lines.index(lane_.like(0))},
        rows_(form_, roots, height_, lines.numbers[number::radices]) {}

  void run() {
    fill([&](const Value& k) { return lines_.read(line_, k, 0, 1)[0]; });
    for (const Value& round : range(length_.like(form_.convolves ? 2 : 1))) {
      if (form_.convolves) {
        if_(round == 1, [&] {
          fill([&](const Value& k) { return times(conj(term(k)), read_complex(filter_, k)); });
          barrier();
        });
      }
      rows_.transform();
      transform_rows();
      barrier();
    }
    if (form_.store.fold == Fold::unpacking) return unpack();
    const Value count =
        form_.store.is_cut ? cast(lines_.numbers[number::store_limit], int32) : length_;
    for (const Value& first : range(count.like(0), count, width_)) {
      const Value k = first + lane_;
      if_(k < count, [&] { lines_.write(line_, k, 0, {term(k)}); });
    }
  }

 private:
  Complex term(const Value& k) const {
    const Value re = terms_[k];
    return {re, terms_[k + room_]};
  }

  template <class Element>
  void fill(const Element& element) {
    for (const Value& row : range(height_)) {
      Complex z = zero_of(form_.type);
      const auto take = [&] { set(z, element(row * columns_ + lane_)); };
      columns_ == width_ ? take() : void(if_(lane_ < columns_, take));
      rows_.put(rows_.from + row, z);
    }
  }

  void transform_rows() {
    for (const Value& first : range(height_.like(0), height_, width_)) {
      for (const Value& row : range(first, first + width_)) {
        Complex z = zero_of(form_.type);
        if_(row < height_, [&] {
          set(z, times(rows_.at(rows_.from + row),
                       read_complex(roots_, height_ + row * width_ + lane_)));
        });
        rows_.put(rows_.from + row, z);
      }
      rows_.turn(rows_.from + first);
      Complexes row;
      for (int column = 0; column < columns_; ++column)
        row.push_back(rows_.at(rows_.from + first + column));
      for (int column = 0; const Complex& z : butterfly(row))
        rows_.put(rows_.from + first + column++, z);
      if_(first + lane_ < height_, [&] {
        for (const Value& column : range(first.like(columns_))) {
          const Complex z = rows_.at(rows_.from + first + column);
          const Value k = column * height_ + first + lane_;
          terms_[k] = z.re;
          terms_[k + room_] = z.im;
        }
      });
    }
  }

  void unpack() {
    const Value half = lines_.packed_length();
    const Complex start = term(half.like(0));
    for (const Value& first : range(half.like(0), (half >> 1) + 1, width_)) {
      const Value k = first + lane_;
      const Value back = (width_ - 1) - subgroup_lane();
      // The term after the last is the first again, and is not read.
      const Value mirror = half - first - (width_ - 1) + lane_;
      Complex high = start;
      if_(mirror < half, [&] { set(high, term(mirror)); });
      set(high,
          lines_.packed_term(
              high, form_.convolves ? select(mirror < half, mirror, mirror.like(0)) : mirror));
      const Complex reversed{subgroup_shuffle(high.re, back), subgroup_shuffle(high.im, back)};
      const std::array<Complex, 2> both =
          Lines::unpack(lines_.packed_term(term(k), k), reversed, lines_.real_root(k));
      if_(k * 2 <= half, [&] {
        lines_.write(line_, k, 0, {both[0]});
        lines_.write(line_, half - k, 0, {both[1]});
      });
    }
  }

  Lines& lines_;
  const AnyArray &roots_, &filter_;
  const PassForm& form_ = lines_.form;
  const int width_ = form_.in_lanes.lanes, columns_ = form_.in_lanes.columns;
  const int room_ = form_.in_lanes.longest;
  const Value lane_;
  const Line line_;
  const Value length_ = cast(lines_.numbers[number::length], int32);
  const Value height_ = length_ / columns_;
  Rows rows_;
  /// The spectrum in order: its real parts, and from `room_` on its imaginary ones.
  const AnyArray terms_ = shared_array(form_.type, 2 * room_, uninitialized);
};

}  // namespace

void emit_in_columns(const AnyLanes& lanes, Lines& lines, const AnyArray& roots,
                     const AnyArray& filter) {
  ColumnEmitter(lanes, lines, roots, filter).run();
}

}  // namespace lanewise::detail::fourier
