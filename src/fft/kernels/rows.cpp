#include "fft/kernels/rows.hpp"

#include "tensor/emit/transpose_block.hpp"

namespace lanewise::detail::fourier {

namespace {

/// Rows between the halves. Without them, a load often waits for a store to the same place in
/// another page.
constexpr int skew = 3;

}  // namespace

Rows::Rows(const PassForm& form, const AnyArray& roots, const Value& length, const Value& radices)
    : from(length.like(0)),
      form_(form),
      roots_(roots),
      array_(local_array(form.type, 4 * form.in_lanes.capacity, uninitialized)),
      length_(length),
      radices_(radices),
      half_(min(((length + (form.in_lanes.lanes - 1)) & -form.in_lanes.lanes) + skew,
                form.in_lanes.capacity)) {}

void Rows::turn(const Value& first) const {
  for (const int part : {0, 1})
    tensor::transpose_block(array_, first * 2 + part, 2, form_.in_lanes.lanes);
}

void Rows::stage(const Value& radix, const Value& done, const Value& blocks,
                 const Join& join) const {
  const Value to = half_ - from;
  for (const Value& block : range(blocks)) {
    for (const Value& k : range(done))
      join(from + block * done + k, k * blocks, to + block * done * radix + k);
  }
}

void Rows::fixed_stage(int radix, const Value& done, const Value& blocks) const {
  const Value apart = blocks * done;
  stage(done.like(radix), done, blocks,
        [&](const Value& first, const Value& turn, const Value& target) {
          Complexes x;
          for (int r = 0; r < radix; ++r) x.push_back(at(first + apart * r));
          if_(turn != 0, [&] {
            for (int r = 1; r < radix; ++r) set(x[r], times(x[r], read_complex(roots_, turn * r)));
          });
          for (int r = 0; const Complex& y : butterfly(x)) put(target + done * r++, y);
        });
}

void Rows::general_stage(const Value& radix, const Value& done, const Value& blocks) const {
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

void Rows::transform() {
  Value radices = radices_;
  Value done = length_.like(1);
  while_([&] { return Bool(radices != 0); },
         [&] {
           const Value radix = cast(radices & 255, int32);
           const Value blocks = length_ / (done * radix);
           for (const int known : {2, 3, 4, 5, 7}) {
             if (known % 2 == 0 || form_.in_lanes.has_odd_radices)
               if_(radix == known, [&] { fixed_stage(known, done, blocks); });
           }
           if (form_.in_lanes.has_odd_radices)
             if_(radix > 7, [&] { general_stage(radix, done, blocks); });
           from = half_ - from;
           done *= radix;
           radices = radices >> 8;
         });
}

}  // namespace lanewise::detail::fourier
