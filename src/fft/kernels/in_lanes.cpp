// A pass on a processor. Each lane of a vector has a line of its own, so every butterfly is plain
// vector arithmetic with scalar twiddles, whatever the length. The lines go back and forth between
// two halves of a local array, which stays in the caches. Lines that lie along memory are
// transposed on the way in and out, a square at a time.
//
// The length and the radices are arguments, so one kernel serves all lengths.
#include "fft/kernels/schedules.hpp"
#include "tensor/emit/turn_block.hpp"

namespace lanewise::detail::fourier {
namespace {

class Emitter {
 public:
  Emitter(const AnyLanes& lanes, Lines& lines, const AnyArray& roots, const AnyArray& filter)
      : lanes_(lanes), lines_(lines), roots_(roots), filter_(filter) {}

  void run() {
    const std::vector<Value>& numbers = lines_.numbers;
    read();
    for (const Value& round : range(length_.like(form_.convolves ? 2 : 1))) {
      if (form_.convolves) if_(round == 1, [&] { apply_filter(); });
      transform();
    }
    Value count = length_;
    if (form_.order == Order::only && form_.store.is_cut)
      count = cast(numbers[number::store_limit], int32);
    if (form_.store.fold == Fold::unpacking) count = unpack();
    write(count);
  }

 private:
  Complex at(const Value& row) const { return read_complex(rows_, row); }
  void put(const Value& row, const Complex& z) const { write_complex(rows_, row, 0, z); }

  /// Calls `visit(line, k, row, is_there)` for `count` elements of this lane's line; or, unless it
  /// is across, with the lanes along each of the group's lines. `turn` transposes a square of
  /// those.
  template <class Visit>
  void each_element(const SideForm& side, bool turns_first, const Value& count,
                    const Visit& visit) {
    std::vector<Value> position = lanes_.position();
    const Value& line_count = lines_.numbers[number::before + form_.lane_axis];
    if (side.is_across) {
      const Line line = lines_.placed(position);
      for (const Value& k : range(count)) visit(line, k, from_ + k, position[2] < line_count);
      return;
    }
    const int lanes = form_.in_lanes.lanes;
    const auto turn = [&](const Value& first) {
      for (const int part : {0, 1}) tensor::turn_block(rows_, (from_ + first) * 2 + part, 2, lanes);
    };
    for (const Value& first : range(count.like(0), count, lanes)) {
      if (turns_first) turn(first);
      const Value k = first + lanes_.local_index(2);
      for (const Value& own : range(count.like(lanes))) {
        const Value number = lanes_.group_index(2) * lanes + lines_.index(own);
        visit(lines_.placed({position[0], position[1], number}), k, from_ + first + own,
              (number < line_count) & (k < count));
      }
      if (!turns_first) turn(first);
    }
  }

  void read() {
    const Value count = form_.convolves ? cast(lines_.numbers[number::load_limit], int32) : length_;
    each_element(form_.load, false, count,
                 [&](const Line& line, const Value& k, const Value& row, const Value& is_there) {
                   Complex z = zero_of(form_.type);
                   if_(is_there, [&] { set(z, lines_.read(line, k, 0, 1)[0]); });
                   put(row, z);
                 });
    if (!form_.convolves) return;
    for (const Value& row : range(count, length_)) put(row, zero_of(form_.type));
  }

  void write(const Value& count) {
    each_element(form_.store, true, count,
                 [&](const Line& line, const Value& k, const Value& row, const Value& is_there) {
                   const Complex z = at(row);
                   if_(is_there, [&] { lines_.write(line, k, 0, {z}); });
                 });
  }

  /// One of Stockham's stages. `join(first, turn, target)` does a butterfly: its inputs start at
  /// the row `first`, the twiddle of the second is root number `turn`, and its outputs start at
  /// `target`.
  template <class Join>
  void stage(const Value& radix, const Value& done, const Value& blocks, const Join& join) {
    const Value to = half_ - from_;
    for (const Value& block : range(blocks)) {
      for (const Value& k : range(done))
        join(from_ + block * done + k, k * blocks, to + block * done * radix + k);
    }
  }

  void fixed_stage(int radix, const Value& done, const Value& blocks) {
    const Value apart = blocks * done;
    stage(done.like(radix), done, blocks,
          [&](const Value& first, const Value& turn, const Value& target) {
            Complexes x;
            for (int r = 0; r < radix; ++r) x.push_back(at(first + apart * r));
            if_(turn != 0, [&] {
              for (int r = 1; r < radix; ++r)
                set(x[r], times(x[r], read_complex(roots_, turn * r)));
            });
            for (int r = 0; const Complex& y : butterfly(x)) put(target + done * r++, y);
          });
  }

  /// As `butterfly` of an odd prime, but in loops.
  void general_stage(const Value& radix, const Value& done, const Value& blocks) {
    const Value apart = blocks * done, one = done.like(1), end = (radix >> 1) + 1;
    stage(radix, done, blocks, [&](const Value& first, const Value& turn, const Value& target) {
      const auto row = [&](const Value& r) { return first + apart * r; };
      const auto twiddled = [&](const Value& r) {
        return times(at(row(r)), read_complex(roots_, turn * r));
      };
      Complex total = at(first);
      for (const Value& r : range(one, end)) {
        const Complex low = twiddled(r), high = twiddled(radix - r);
        const Complex sum = low + high;
        put(row(r), sum);
        put(row(radix - r), low - high);
        set(total, total + sum);
      }
      put(target, total);
      for (const Value& k : range(one, end)) {
        Complex even = at(first), odd = zero_of(form_.type);
        Value angle = done.like(0);
        for (const Value& r : range(one, end)) {
          angle += k * apart;
          angle = select(angle < length_, angle, angle - length_);
          const Complex root = read_complex(roots_, angle);
          set(even, add_scaled(even, at(row(r)), root.re));
          set(odd, add_scaled(odd, at(row(radix - r)), root.im));
        }
        put(target + done * k, plus_i(even, odd));
        put(target + done * (radix - k), minus_i(even, odd));
      }
    });
  }

  void transform() {
    Value radices = lines_.numbers[number::radices];
    Value done = length_.like(1);
    while_([&] { return Bool(radices != 0); },
           [&] {
             const Value radix = cast(radices & 255, int32);
             const Value blocks = length_ / (done * radix);
             for (const int known : {2, 3, 4, 5, 8}) {
               if (known % 2 == 0 || form_.in_lanes.has_odd_radices)
                 if_(radix == known, [&] { fixed_stage(known, done, blocks); });
             }
             if (form_.in_lanes.has_odd_radices)
               if_((radix > 5) & (radix != 8), [&] { general_stage(radix, done, blocks); });
             from_ = half_ - from_;
             done *= radix;
             radices = radices >> 8;
           });
  }

  void apply_filter() {
    for (const Value& k : range(length_))
      put(from_ + k, times(conj(at(from_ + k)), read_complex(filter_, k)));
  }

  /// Into the first half, and perhaps one row past it, which has been read by then. Gives the
  /// count.
  Value unpack() {
    const Period period = lines_.real_period();
    const Value half = cast(period.length, int32) >> 1;
    const auto packed = [&](const Value& k) { return lines_.packed_term(at(from_ + k), k); };
    for (const Value& k : range((half >> 1) + 1)) {
      const Complex low = packed(k), high = packed(select(k == 0, k, half - k));
      const auto [term, mirrored] = Lines::unpack(low, high, period.root(lines_.index(k)));
      put(k, term);
      put(half - k, mirrored);
    }
    from_ = 0;
    return half + 1;
  }

  const AnyLanes& lanes_;
  Lines& lines_;
  const AnyArray &roots_, &filter_;
  const PassForm& form_ = lines_.form;
  const AnyArray rows_ = local_array(form_.type, 4 * form_.in_lanes.capacity, uninitialized);
  const Value length_ = cast(lines_.numbers[number::length], int32);
  /// The first row of the second half, and of the half that has the lines.
  const Value half_ = (length_ + (form_.in_lanes.lanes - 1)) & -form_.in_lanes.lanes;
  Value from_ = length_.like(0);
};

}  // namespace

void emit_in_lanes(const AnyLanes& lanes, Lines& lines, const AnyArray& roots,
                   const AnyArray& filter) {
  Emitter(lanes, lines, roots, filter).run();
}

}  // namespace lanewise::detail::fourier
