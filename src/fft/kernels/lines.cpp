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
  Fold fold = form.load.fold;
  std::vector<Value> positions;
  for (const Value& k : along) {
    positions.push_back(fold == Fold::far_pairs ? k * 2 - line.part : k);
    if (fold == Fold::far_pairs) positions.push_back(positions.back() + numbers[number::parts]);
  }
  std::vector<Value> parts;
  if (source_.end) {
    parts = source_.end->load({line.before, positions, line.after, fold == Fold::pairs ? 2 : 1});
  } else {
    for (const Value& each : positions) {
      const Value place = position(line, each, number::load_extent);
      if (fold == Fold::real || fold == Fold::far_pairs) {
        parts.push_back(source_.arrays[0][place]);
        continue;
      }
      const Complex z = read_complex(source_.arrays[0], place);
      parts.insert(parts.end(), {z.re, z.im});
    }
  }
  if (fold == Fold::far_pairs) fold = Fold::pairs;
  Complexes values;
  for (std::size_t k = 0; k < along.size(); ++k) {
    values.push_back(fold == Fold::real ? Complex{parts[k], parts[k].like(0)}
                     : fold == Fold::pairs
                         ? Complex{parts[2 * k], parts[2 * k + 1]}
                         : Complex{parts[2 * k], parts[2 * k + 1] * numbers[number::load_sign]});
  }
  return values;
}

// A lone element takes a branch, whose positions a processor can follow, and so loads as a vector.
// A GPU's thread with many needs them all in flight at once.
Complexes Lines::fetch_either(const Line& line, const std::vector<Value>& along,
                              const Choice& choice) {
  if (along.size() == 1) {
    const std::array<Value, 3> own = choice(along[0]);
    Complex z = zero_of(form.type);
    if_(own[0], [&] { set(z, fetch(line, {own[1]})[0]); }).else_([&] {
      set(z, fetch(line, {own[2]})[0]);
    });
    return {z};
  }
  std::vector<Value> chosen;
  for (const Value& k : along) {
    const auto [condition, if_true, if_false] = choice(k);
    chosen.push_back(select(condition, if_true, if_false));
  }
  return fetch(line, chosen);
}

Complexes Lines::real_roots(const Value& first, const Value& step, int count) const {
  if (real_roots_ && count == 1) return {read_complex(real_roots_, first)};
  return Period{numbers[number::real_length], numbers[number::real_unit]}.roots(index(first),
                                                                                index(step), count);
}

Complexes Lines::unfold(const Line& line, const Run& run, const std::vector<Value>& along) {
  const Fold fold = form.load.fold;
  if (fold < Fold::hermitian) return fetch(line, along);
  const Value& whole = numbers[number::real_length];
  const Value half = whole >> 1, start = whole.like(0), zero = cast(0, form.type);
  if (fold == Fold::hermitian) {
    Complexes values = fetch_either(
        line, along, [&](const Value& k) { return std::array<Value, 3>{k <= half, k, whole - k}; });
    for (int k = 0; k < run.count; ++k) {
      const Value im = select(along[k] <= half, values[k].im, -values[k].im);
      values[k].im = select((along[k] == 0) | (along[k] * 2 == whole), zero, im);
    }
    return values;
  }
  Complexes low, high;
  if (fold == Fold::packing) {
    std::vector<Value> mirrored = along;
    for (Value& k : mirrored) k = half - k;
    low = fetch(line, along);
    high = fetch(line, mirrored);
    for (Complex* z : {low.data(), high.data()}) z->im = select(along[0] == 0, zero, z->im);
  } else {
    low = fetch_either(line, along,
                       [&](const Value& k) { return std::array<Value, 3>{k < half, k, start}; });
    high = fetch_either(
        line, along, [&](const Value& k) { return std::array<Value, 3>{k > 0, half - k, start}; });
  }
  const Complexes roots = real_roots(run.first, run.step, run.count);
  Complexes values;
  for (int k = 0; k < run.count; ++k) {
    const Complex other = conj(high[k]);
    const Complex sum = low[k] + other;
    const Complex difference = times(low[k] - other, roots[k]);
    values.push_back(fold == Fold::packing ? plus_i(sum, difference) : minus_i(sum, difference));
  }
  return values;
}

Complexes Lines::gather(const Line& line, const Run& run, const std::vector<Value>& along) {
  Complexes values = unfold(line, run, along);
  for (int k = 0; form.load.is_weighted && k < run.count; ++k)
    set(values[k], times(values[k], read_complex(weights_, along[k])));
  return values;
}

Complexes Lines::read(const Line& line, const Value& first, int step, int count) {
  const Value element = index(first);
  const Value parts = form.order == Order::only ? element.like(1) : numbers[number::parts];
  const Run run{line.part + element * parts, parts * step, count};
  const std::vector<Value> wanted = run.all();
  const Value& limit = numbers[number::load_limit];
  Complexes values(count, zero_of(form.type));
  if (!form.load.is_cut) {
    values = gather(line, run, wanted);
  } else if (count == 1) {
    if_(wanted[0] < limit, [&] { set(values[0], gather(line, run, wanted)[0]); });
  } else {
    // Without branches, all of a thread's loads are in flight at once.
    std::vector<Value> along = wanted;
    for (Value& k : along) k = min(k, limit - 1);
    for (int k = 0; const Complex& z : gather(line, run, along)) {
      set(values[k], select(wanted[k] < limit, z, values[k]));
      ++k;
    }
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

// The first and the last line are their own mirror images.
void Lines::put_mirrored(const Line& line, const Value& k, const Complex& z, bool takes_branch) {
  const Value mirrored = numbers[number::real_length] - k, is_low = k <= mirrored;
  const Value is_inner = (line.part != 0) & (line.part != numbers[number::parts] - 1);
  const auto put_one = [&](const Value& along, const Complex& value) {
    put(line, {&along, 1}, {&value, 1});
  };
  if (takes_branch) {
    if_(is_low, [&] { put_one(k, z); }).else_([&] {
      if_(is_inner, [&] { put_one(mirrored, conj(z)); });
    });
    return;
  }
  const Value along = min(k, mirrored), im = select(is_low, z.im, -z.im);
  if_(is_low | is_inner, [&] { put_one(along, {z.re, im}); });
}

void Lines::write(const Line& line, const Value& first, int step, const Complexes& values) {
  const Value element = index(first);
  const Value& length = numbers[number::length];
  const Value done = form.order <= Order::first ? element.like(1) : numbers[number::done];
  Value start = line.part;
  if (form.order == Order::first && form.strategy != Strategy::copy)
    start = line.part * (length + (form.store.fold == Fold::unpacking ? 1 : 0));
  if (form.order == Order::middle) {
    const auto [quotient, remainder] = divide(line.part, done);
    start = quotient * done * length + remainder;
  }
  const std::vector<Value> along =
      Run{start + element * done, done * step, static_cast<int>(values.size())}.all();
  if (form.store.fold == Fold::mirroring) {
    for (std::size_t k = 0; k < along.size(); ++k)
      put_mirrored(line, along[k], values[k], along.size() == 1);
    return;
  }
  if (!form.store.is_cut) return put(line, along, values);
  for (std::size_t k = 0; k < along.size(); ++k)
    if_(along[k] < numbers[number::store_limit],
        [&] { put(line, {&along[k], 1}, {&values[k], 1}); });
}

}  // namespace lanewise::detail::fourier
