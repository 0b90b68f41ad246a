#include "fft/kernels/lines.hpp"

namespace lanewise::detail::fourier {
namespace {

/// The quotient and the remainder. Unsigned ones take fewer instructions.
std::pair<Value, Value> divide(const Value& a, const Value& b) {
  const Value quotient = cast(tensor::as_unsigned(a) / tensor::as_unsigned(b), a.dtype());
  return {quotient, a - quotient * b};
}

}  // namespace

std::vector<Value> Lines::Run::all() const {
  std::vector<Value> positions;
  positions.reserve(count);
  for (int k = 0; k < count; ++k) positions.push_back(first + step * k);
  return positions;
}

Line Lines::numbered(const Value& number) const {
  Line line{number, number.like(0), number.like(0)};
  const auto take = [&](Value& digit, int count) {
    const auto [quotient, remainder] = divide(line.before, numbers[count]);
    line.before = quotient;
    digit = remainder;
  };
  if (form.has_after) take(line.after, number::after);
  if (form.order != Order::only) take(line.part, number::parts);
  return line;
}

Line Lines::placed(const std::vector<Value>& indices) const {
  const auto on = [&](int axis) -> const Value& {
    return indices[axis == form.lane_axis ? 2 : axis < form.lane_axis ? axis : axis - 1];
  };
  const Value zero = indices[0].like(0);
  return {on(0) + numbers[number::first], form.order != Order::only ? on(1) : zero,
          form.has_after ? on(2) : zero};
}

Value Lines::position(const Line& line, const Value& along, int extent) const {
  const Fold fold = (extent == number::load_extent ? form.load : form.store).fold;
  const Value row = line.before * (numbers[extent] >> (fold == Fold::pairs ? 1 : 0)) + along;
  return form.has_after ? row * numbers[number::after] + line.after : row;
}

Complexes Lines::fetch(const Line& line, const std::vector<Value>& along) {
  const Fold fold = form.load.fold;
  std::vector<Value> parts;
  if (source_.end) {
    parts = source_.end->load({line.before, along, line.after, fold == Fold::pairs ? 2 : 1});
  } else {
    for (const Value& each : along) {
      const Value place = position(line, each, number::load_extent);
      if (fold == Fold::real) {
        parts.push_back(source_.arrays[0][place]);
        continue;
      }
      const Complex z = read_complex(source_.arrays[0], place);
      parts.insert(parts.end(), {z.re, z.im});
    }
  }
  Complexes values;
  for (std::size_t k = 0; k < along.size(); ++k) {
    values.push_back(fold == Fold::real ? Complex{parts[k], parts[k].like(0)}
                     : fold == Fold::pairs
                         ? Complex{parts[2 * k], parts[2 * k + 1]}
                         : Complex{parts[2 * k], parts[2 * k + 1] * numbers[number::load_sign]});
  }
  return values;
}

Complexes Lines::unfold(const Line& line, const Run& run, const std::vector<Value>& along) {
  const Fold fold = form.load.fold;
  if (fold < Fold::hermitian) return fetch(line, along);
  const Value& whole = numbers[number::real_length];
  const Value half = whole >> 1;
  const Value zero = cast(0, form.type);
  std::vector<Value> low, high;
  for (const Value& k : along) {
    low.push_back(fold == Fold::hermitian ? min(k, whole - k)
                  : fold == Fold::packing ? k
                                          : select(k == half, k.like(0), k));
    high.push_back(fold == Fold::packing ? half - k : select(k == 0, k, half - k));
  }
  Complexes values = fetch(line, low);
  if (fold == Fold::hermitian) {
    for (int k = 0; k < run.count; ++k) {
      const Value im = select(low[k] == along[k], values[k].im, -values[k].im);
      values[k].im = select((along[k] == 0) | (along[k] * 2 == whole), zero, im);
    }
    return values;
  }
  Complexes others = fetch(line, high);
  const Complexes roots = real_period().roots(run.first, run.step, run.count);
  if (fold == Fold::packing) {
    for (Complex* z : {values.data(), others.data()}) z->im = select(along[0] == 0, zero, z->im);
  }
  for (int k = 0; k < run.count; ++k) {
    const Complex other = conj(others[k]);
    const Complex sum = values[k] + other;
    const Complex difference = times(values[k] - other, roots[k]);
    set(values[k], fold == Fold::packing ? plus_i(sum, difference) : minus_i(sum, difference));
  }
  return values;
}

Complexes Lines::read(const Line& line, const Value& first, int step, int count) {
  const Value element = index(first);
  const Value parts = form.order == Order::only ? element.like(1) : numbers[number::parts];
  const Run run{line.part + element * parts, parts * step, count};
  const std::vector<Value> wanted = run.all();
  const Value& limit = numbers[number::load_limit];
  std::vector<Value> along = wanted;
  for (int k = 0; form.load.is_cut && k < count; ++k) along[k] = min(along[k], limit - 1);
  Complexes values = unfold(line, run, along);
  for (int k = 0; k < count; ++k) {
    if (form.load.is_weighted) set(values[k], times(values[k], read_complex(weights_, along[k])));
    if (form.load.is_cut) set(values[k], select(wanted[k] < limit, values[k], zero_of(form.type)));
  }
  if (form.order <= Order::first) return values;
  const Value& done = numbers[number::done];
  const Value turn = form.order == Order::last ? line.part : divide(line.part, done).second;
  const Period period{done * numbers[number::length], numbers[number::twiddle_unit]};
  const Complexes twiddles = period.roots(turn * element, turn * step, count);
  for (int k = 0; k < count; ++k) set(values[k], times(values[k], twiddles[k]));
  return values;
}

Complex Lines::packed_term(const Complex& value, const Value& k) const {
  if (!form.store.is_weighted) return value;
  return times(conj(value), read_complex(weights_, min(index(k), numbers[number::load_limit] - 1)));
}

std::array<Complex, 2> Lines::unpack(const Complex& low, const Complex& high, const Complex& root) {
  const Complex other = conj(high);
  const Complex sum = low + other;
  const Complex difference = times(low - other, root);
  return {minus_i(sum, difference), conj(plus_i(sum, difference))};
}

void Lines::put(const Line& line, std::span<const Value> along, std::span<const Complex> values) {
  const Fold fold = form.store.fold;
  const Value zero = cast(0, form.type);
  std::vector<Value> parts;
  for (std::size_t k = 0; k < along.size(); ++k) {
    Complex z = values[k];
    if (form.store.is_weighted && fold != Fold::unpacking)
      set(z, times(conj(z), read_complex(weights_, along[k])));
    if (fold == Fold::hermitian) z.im = select(along[k] == 0, zero, z.im);
    // Adding 0 keeps a conjugated 0 positive, and so the angle of a negative real term at pi.
    parts.push_back(fma(z.re, numbers[number::real_scale], zero));
    if (fold != Fold::real) parts.push_back(fma(z.im, numbers[number::imaginary_scale], zero));
  }
  if (target_.end)
    return target_.end->store({line.before, along, line.after, fold == Fold::pairs ? 2 : 1}, parts);
  for (std::size_t k = 0; k < along.size(); ++k) {
    const Value place = position(line, along[k], number::store_extent);
    if (fold == Fold::real) {
      target_.arrays[0][place] = parts[k];
    } else {
      write_complex(target_.arrays[0], place, 0, {parts[2 * k], parts[2 * k + 1]});
    }
  }
}

void Lines::write(const Line& line, const Value& first, int step, const Complexes& values) {
  const Value element = index(first);
  const Value& length = numbers[number::length];
  const Value done = form.order <= Order::first ? element.like(1) : numbers[number::done];
  Value start = line.part;
  if (form.order == Order::first && form.schedule != Schedule::copy) start = line.part * length;
  if (form.order == Order::middle) {
    const auto [quotient, remainder] = divide(line.part, done);
    start = quotient * done * length + remainder;
  }
  const std::vector<Value> along =
      Run{start + element * done, done * step, static_cast<int>(values.size())}.all();
  if (!form.store.is_cut) return put(line, along, values);
  for (std::size_t k = 0; k < along.size(); ++k)
    if_(along[k] < numbers[number::store_limit], [&] {
      put(line, {&along[k], 1}, {&values[k], 1});
    });
}

}  // namespace lanewise::detail::fourier
