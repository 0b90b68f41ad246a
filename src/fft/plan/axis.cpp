// A length whose prime factors are small is cut into the passes that take the least time in all.
// Any other becomes Bluestein's convolution, since j k = (j^2 + k^2 - (k - j)^2) / 2:
//
//   X[k] = c[k] * sum(x[j] * c[j] * conj(c[k - j])),   where c[k] = exp(-pi i k^2 / n)
//
// That is two transforms of any length from 2 n - 1 on, in one kernel if it fits.
#include "fft/plan/axis.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "core/report.hpp"
#include "fft/plan/tuning.hpp"

namespace lanewise::detail::fourier {
namespace {

using tensor::Machine;

/// Lines are read across if this many lie side by side.
constexpr std::int64_t fewest_across = 4;

Pass start_pass(const AxisJob& job, std::int64_t whole) {
  return {.form = {.type = job.type, .has_after = job.after > 1},
          .before = job.before,
          .after = job.after,
          .load = {whole},
          .store = {whole}};
}

struct Split {
  std::vector<Pass> passes;
  double cost = 0;
};

/// Finds the best passes for a smooth length.
class Splitter {
 public:
  Splitter(const AxisJob& job, std::int64_t whole, const Machine& machine)
      : job_(job), whole_(whole), machine_(machine) {
    for (int length = 2; length <= std::min<std::int64_t>(whole, longest_pass); ++length) {
      if (whole % length == 0) lengths_.push_back(length);
    }
  }

  Split run() {
    // One pass more than the fewest may be quicker, but two are not.
    std::optional<Split> best;
    for (int count = 1, last = 63; count <= last; ++count) {
      std::optional<Split> found = rest_from(1, count);
      if (found && !best) last = count + 1;
      if (found && (!best || found->cost < best->cost)) best = std::move(found);
    }
    if (!best) internal_error("a transform has no passes");
    return *std::move(best);
  }

  std::optional<Pass> pass_of(std::int64_t done, std::int64_t length,
                              bool convolves = false) const {
    Pass pass = start_pass(job_, whole_);
    pass.length = length;
    pass.parts = whole_ / length;
    pass.done = done;
    PassForm& form = pass.form;
    form.convolves = convolves;
    form.order = pass.parts == 1      ? Order::only
                 : done == 1          ? Order::first
                 : done == pass.parts ? Order::last
                                      : Order::middle;
    form.load.is_across =
        pass.parts * job_.after >= fewest_across || (done == 1 && job_.lies_across);
    form.store.is_across = done * job_.after >= fewest_across;
    return tune(pass, machine_) ? std::optional(std::move(pass)) : std::nullopt;
  }

 private:
  std::optional<Split> rest_from(std::int64_t done, int count) {
    const std::int64_t rest = whole_ / done;
    if (count == 1) {
      const std::optional<Pass> last = pass_of(done, rest);
      return last ? std::optional(Split{{*last}, last->cost}) : std::nullopt;
    }
    if (const auto found = known_.find({done, count}); found != known_.end()) return found->second;
    // Uneven passes are never the best, so only the lengths around an even share are tried.
    std::vector<int> lengths;
    std::ranges::copy_if(lengths_, std::back_inserter(lengths),
                         [&](int length) { return rest % length == 0 && length < rest; });
    const double share = std::log(static_cast<double>(rest)) / count;
    std::ranges::stable_sort(lengths, {},
                             [&](int length) { return std::abs(std::log(length) - share); });
    lengths.resize(std::min<std::size_t>(lengths.size(), 5));
    std::optional<Split> best;
    for (const int length : lengths) {
      const std::optional<Pass> first = pass_of(done, length);
      std::optional<Split> found = first ? rest_from(done * length, count - 1) : std::nullopt;
      if (!found) continue;
      found->cost += first->cost;
      found->passes.insert(found->passes.begin(), *first);
      if (!best || found->cost < best->cost - 1e-9) best = std::move(found);
    }
    return known_[{done, count}] = best;
  }

  const AxisJob& job_;
  std::int64_t whole_;
  const Machine& machine_;
  std::vector<int> lengths_;
  std::map<std::pair<std::int64_t, int>, std::optional<Split>> known_;
};

/// By transforms of the length `padded`.
Split convolve(const AxisJob& job, std::int64_t length, std::int64_t padded,
               const Machine& machine) {
  const Table chirp{Table::Kind::chirp, length}, filter{Table::Kind::filter, length, padded};
  Splitter splitter(job, padded, machine);
  Split split;
  if (const std::optional<Pass> whole = splitter.pass_of(1, padded, true)) {
    split = {{*whole}, whole->cost};
    split.passes[0].filter = filter;
  } else {
    AxisJob back = job;
    back.lies_across = false;
    Split second = Splitter(back, padded, machine).run();
    Pass& middle = second.passes[0];
    middle.form.load.is_weighted = true;
    middle.weights = filter;
    middle.load.sign = -1;
    split = splitter.run();
    // With one pass each way, the second would need both tables.
    if (second.passes.size() == 1) {
      AxisJob rest = back;
      rest.length = padded;
      second.passes.push_back(plan_copy(rest, Fold::none, Fold::none, machine));
    }
    split.passes.insert(split.passes.end(), second.passes.begin(), second.passes.end());
    split.cost += second.cost;
  }
  Pass &first = split.passes.front(), &last = split.passes.back();
  first.form.load.is_weighted = first.form.load.is_cut = true;
  last.form.store.is_weighted = last.form.store.is_cut = true;
  first.weights = last.weights = chirp;
  first.load.limit = last.store.limit = length;
  const double growth = static_cast<double>(padded) / static_cast<double>(length);
  for (Pass& pass : split.passes) pass.cost *= growth;
  split.cost *= growth;
  return split;
}

std::vector<Pass> complex_passes(const AxisJob& job, std::int64_t length, const Machine& machine) {
  if (length == 1) return {*Splitter(job, 1, machine).pass_of(1, 1)};
  if (is_smooth(length, greatest_radix(machine)))
    return Splitter(job, length, machine).run().passes;
  std::optional<Split> best;
  for (const std::int64_t odd : {1, 3, 5}) {
    const auto least = static_cast<std::uint64_t>((2 * length - 2) / odd + 1);
    Split found =
        convolve(job, length, odd * static_cast<std::int64_t>(std::bit_ceil(least)), machine);
    if (!best || found.cost < best->cost) best = std::move(found);
  }
  return best->passes;
}

/// A long real signal in two passes, where packing it whole would need a third to unpack. The first
/// gives half spectra, so the second has half as many lines, and writes the other half's terms too.
std::optional<Split> halve_in_first_pass(const AxisJob& job, const Machine& machine) {
  const std::int64_t n = job.length;
  // On a processor, three passes measure quicker once the signal is larger than a core's cache.
  if (!machine.is_gpu() && n * size_of(job.type) > 512 << 10) return std::nullopt;
  const Splitter packed(job, n / 2, machine);
  std::optional<Split> best;
  for (std::int64_t half = 2; half <= longest_pass && 2 * half < n; ++half) {
    const std::int64_t rest = n / 2 / half;
    if (n / 2 % half != 0 || rest > longest_pass || rest > 16 * half || half > 16 * rest) continue;
    std::optional<Pass> first = packed.pass_of(1, half);
    std::optional<Pass> second = Splitter(job, (half + 1) * rest, machine).pass_of(half + 1, rest);
    if (!first || !second || (best && first->cost + second->cost >= best->cost)) continue;
    first->form.load.fold = Fold::far_pairs;
    first->form.store.fold = Fold::unpacking;
    first->real_length = second->done = 2 * half;
    first->load.extent = second->real_length = n;
    first->store.extent = second->load.extent;
    second->form.store.fold = Fold::mirroring;
    second->store = {.extent = n / 2 + 1, .sign = job.is_inverse ? -1.0 : 1.0};
    second->scale = job.scale / 2;
    tune_folds(*first, machine);
    best = {{*first, *second}, first->cost + second->cost};
  }
  return best;
}

}  // namespace

bool is_smooth(std::int64_t length, int greatest) {
  for (int factor = 2; factor <= greatest; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

Pass plan_copy(const AxisJob& job, Fold load, Fold store, const Machine& machine) {
  Pass pass = start_pass(job, job.length);
  pass.parts = job.length;
  pass.scale = job.scale;
  pass.form.order = Order::first;
  pass.form.load.fold = load;
  pass.form.store.fold = store;
  tune(pass, machine);
  return pass;
}

std::vector<Pass> plan_axis(const AxisJob& job, const Machine& machine) {
  const std::int64_t n = job.length, terms = n / 2 + 1;
  const bool is_packed = job.domain != Domain::complex && n % 2 == 0 && n > 2;
  const Fold signal = is_packed ? Fold::pairs : Fold::real;
  std::vector<Pass> passes = complex_passes(job, is_packed ? n / 2 : n, machine);
  const bool unpacks_apart = job.domain == Domain::from_real && is_packed && passes.size() > 1;
  if (unpacks_apart && is_smooth(n, greatest_radix(machine))) {
    double cost = 1;
    for (const Pass& pass : passes) cost += pass.cost;
    if (const std::optional<Split> halved = halve_in_first_pass(job, machine);
        halved && halved->cost < cost)
      return halved->passes;
  }
  if (unpacks_apart) {
    AxisJob rest = job;
    rest.length = terms;
    passes.back().store.extent = n / 2;
    passes.push_back(plan_copy(rest, Fold::unpacking, Fold::none, machine));
    passes.back().load.extent = n / 2;
  }
  Pass &first = passes.front(), &last = passes.back();
  first.real_length = last.real_length = first.load.extent = last.store.extent = n;
  first.load.sign = last.store.sign = job.is_inverse ? -1 : 1;
  last.scale = job.scale;
  if (job.domain == Domain::from_real) {
    first.form.load.fold = signal;
    last.store.extent = terms;
    last.scale /= is_packed ? 2 : 1;
    if (!unpacks_apart) last.form.store.fold = is_packed ? Fold::unpacking : Fold::hermitian;
    last.form.store.is_cut = !is_packed;
    last.store.limit = terms;
  } else if (job.domain == Domain::to_real) {
    first.form.load.fold = is_packed ? Fold::packing : Fold::hermitian;
    first.load.extent = terms;
    last.form.store.fold = signal;
    last.store.sign = 1;
  }
  tune_folds(first, machine);
  tune_folds(last, machine);
  return passes;
}

}  // namespace lanewise::detail::fourier
