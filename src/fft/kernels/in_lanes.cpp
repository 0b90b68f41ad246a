// A pass on a processor, in which each lane has a line. Lines that lie along memory are transposed
// on the way in and out, a square at a time.
#include "fft/kernels/rows.hpp"
#include "fft/kernels/strategies.hpp"

namespace lanewise::detail::fourier {
namespace {

class LaneEmitter {
 public:
  LaneEmitter(const AnyLanes& lanes, Lines& lines, const AnyArray& roots, const AnyArray& filter)
      : lanes_(lanes),
        lines_(lines),
        filter_(filter),
        rows_(form_, roots, length_, lines.numbers[number::radices]) {}

  void run() {
    read();
    for (const Value& round : range(length_.like(form_.convolves ? 2 : 1))) {
      if (form_.convolves) if_(round == 1, [&] { apply_filter(); });
      rows_.transform();
    }
    Value count = length_;
    if (form_.order == Order::only && form_.store.is_cut)
      count = cast(lines_.numbers[number::store_limit], int32);
    if (form_.store.fold == Fold::unpacking) count = unpack();
    write(count);
  }

 private:
  /// Calls `visit(line, k, row, is_there)` for `count` elements of this lane's line; or, unless it
  /// is across, with the lanes along each of the group's lines.
  template <class Visit>
  void each_element(const SideForm& side, const Value& count, const Visit& visit) {
    const std::vector<Value> position = lanes_.position();
    const Value& line_count = lines_.numbers[number::before + form_.lane_axis];
    if (side.is_across) {
      const Line line = lines_.placed(position);
      for (const Value& k : range(count)) visit(line, k, rows_.from + k, position[2] < line_count);
      return;
    }
    for (const Value& own : range(count.like(width_))) {
      const Value number = lanes_.group_index(2) * width_ + lines_.index(own);
      const Line line = lines_.placed({position[0], position[1], number});
      for (const Value& first : range(count.like(0), count, width_)) {
        const Value k = first + lanes_.local_index(2);
        visit(line, k, rows_.from + first + own, (number < line_count) & (k < count));
      }
    }
  }

  void turn(const SideForm& side, const Value& count) {
    if (side.is_across) return;
    for (const Value& first : range(count.like(0), count, width_)) rows_.turn(rows_.from + first);
  }

  void read() {
    const Value count = form_.convolves ? cast(lines_.numbers[number::load_limit], int32) : length_;
    each_element(form_.load, count,
                 [&](const Line& line, const Value& k, const Value& row, const Value& is_there) {
                   Complex z = zero_of(form_.type);
                   if_(is_there, [&] { set(z, lines_.read(line, k, 0, 1)[0]); });
                   rows_.put(row, z);
                 });
    turn(form_.load, count);
    if (!form_.convolves) return;
    for (const Value& row : range(count, length_)) rows_.put(row, zero_of(form_.type));
  }

  void write(const Value& count) {
    turn(form_.store, count);
    each_element(form_.store, count,
                 [&](const Line& line, const Value& k, const Value& row, const Value& is_there) {
                   const Complex z = rows_.at(row);
                   if_(is_there, [&] { lines_.write(line, k, 0, {z}); });
                 });
  }

  void apply_filter() {
    for (const Value& k : range(length_))
      rows_.put(rows_.from + k, times(conj(rows_.at(rows_.from + k)), read_complex(filter_, k)));
  }

  /// Into the first half, and perhaps one row past it, which has been read by then. Gives the
  /// count.
  Value unpack() {
    const Value half = lines_.packed_length();
    const auto packed = [&](const Value& k) {
      return lines_.packed_term(rows_.at(rows_.from + k), k);
    };
    for (const Value& k : range((half >> 1) + 1)) {
      const Complex low = packed(k), high = packed(select(k == 0, k, half - k));
      const auto [term, mirrored] = Lines::unpack(low, high, lines_.real_root(k));
      rows_.put(k, term);
      rows_.put(half - k, mirrored);
    }
    rows_.from = 0;
    return half + 1;
  }

  const AnyLanes& lanes_;
  Lines& lines_;
  const AnyArray& filter_;
  const PassForm& form_ = lines_.form;
  const int width_ = form_.in_lanes.lanes;
  const Value length_ = cast(lines_.numbers[number::length], int32);
  Rows rows_;
};

}  // namespace

void emit_in_lanes(const AnyLanes& lanes, Lines& lines, const AnyArray& roots,
                   const AnyArray& filter) {
  LaneEmitter(lanes, lines, roots, filter).run();
}

}  // namespace lanewise::detail::fourier
