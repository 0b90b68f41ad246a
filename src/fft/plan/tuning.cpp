#include "fft/plan/tuning.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>

#include "tensor/graph/counts.hpp"

namespace lanewise::detail::fourier {
namespace {

using tensor::divide_up;
using tensor::Machine;

constexpr int registers_in_a_group = 1 << 16;
/// The least that a GPU's memory moves, and the run of bytes from which it reaches its full speed.
constexpr int sector_bytes = 32, long_run = 256;
constexpr int local_bytes_of_a_lane = 32 << 10;
/// Of roots that a processor could also compute.
constexpr std::int64_t longest_table = 1 << 21;

bool is_prime(int n) {
  for (int factor = 2; factor * factor <= n; ++factor) {
    if (n % factor == 0) return false;
  }
  return true;
}

/// Finds the radices, and the threads of a line, that take the fewest instructions.
class RadixSearch {
 public:
  RadixSearch(const Pass& pass, int lines, int group_lanes)
      : form_(pass.form),
        length_(static_cast<int>(pass.length)),
        lines_(lines),
        group_lanes_(group_lanes) {
    extend(length_, 32);
  }

  std::optional<InRegisters> best;
  /// For each element.
  double instructions = 0;

 private:
  void extend(int rest, int most) {
    if (rest == 1) return try_threads();
    if (best && radices_.size() > best->radices.size()) return;
    for (int radix = std::min(most, rest); radix > 1; --radix) {
      if (rest % radix != 0 || (radix > most_held() && !is_prime(radix))) continue;
      radices_.push_back(radix);
      extend(rest / radix, radix);
      radices_.pop_back();
    }
  }

  int most_held() const { return form_.type == float64 ? 16 : 32; }

  void try_threads() {
    for (const int radix : radices_) {
      for (int slots = 1; slots == 1 || slots * radix <= most_held(); ++slots)
        consider(static_cast<int>(divide_up(length_ / radix, slots)));
    }
  }

  void consider(int threads) {
    int held = 0;
    double total = 0;
    for (const int radix : radices_) {
      const auto own = static_cast<int>(divide_up(length_ / radix, threads)) * radix;
      held = std::max(held, own);
      const double arithmetic = radix > 7 && is_prime(radix) ? radix : 3 * std::log2(radix);
      total += (10 + arithmetic) * own * threads / length_;
    }
    const int words = held * size_of(form_.type) / 2;
    if (held > std::max(most_held(), radices_[0]) || threads * lines_ > group_lanes_ ||
        std::bit_ceil(static_cast<unsigned>(threads * lines_)) * (words * 3 / 2 + 16) >
            registers_in_a_group)
      return;
    // Many registers leave room for few threads, and a thread with few has too few loads in flight.
    total += words > 32 ? (words - 32) * 0.4 : (32 - words) * 0.1;
    const bool is_along = !form_.load.is_across || !form_.store.is_across;
    const int run_bytes = threads * 2 * size_of(form_.type);
    if (is_along && run_bytes < 2 * sector_bytes) total += 8.0 * 2 * sector_bytes / run_bytes - 8;
    if (best && total >= instructions) return;
    best = {radices_, threads, lines_};
    instructions = total;
  }

  const PassForm& form_;
  int length_, lines_, group_lanes_;
  std::vector<int> radices_;
};

/// More lines, so that short ones make a group of a few whole subgroups.
int lines_to_fill(const InRegisters& shape, int most_lines, int group_lanes) {
  int best = shape.lines;
  double best_use = 0;
  for (int lines = shape.lines; lines <= most_lines; lines += shape.lines) {
    const int lanes = lines * shape.threads;
    if (lanes > std::min(group_lanes, 256)) break;
    const double use =
        lanes / std::max<double>(128, 32 * static_cast<double>(divide_up(lanes, 32)));
    if (use <= best_use + 0.02) continue;
    best = lines;
    best_use = use;
  }
  return best;
}

double cost_of_runs(int bytes) {
  return bytes >= long_run ? 1.05 : bytes >= 128 ? 1.15 : bytes > sector_bytes ? 1.3 : 1.65;
}

/// Whether the threads of a line that lies along memory would write parts of sectors.
bool writes_fragments(const Pass& pass) {
  const PassForm& form = pass.form;
  if (form.store.is_across || form.convolves ||
      (form.order != Order::only && form.store.fold != Fold::unpacking))
    return false;
  const int bytes = (form.store.fold == Fold::real ? 1 : 2) * size_of(form.type);
  const int run = form.in_registers.threads * bytes;
  const bool is_half = form.store.fold == Fold::hermitian || form.store.fold == Fold::unpacking;
  return run < 128 && pass.length * bytes > 16 &&
         (is_half || run % sector_bytes != 0 || pass.length * bytes % sector_bytes != 0);
}

bool tune_for_gpu(Pass& pass, const Machine& machine) {
  PassForm& form = pass.form;
  const int bytes = 2 * size_of(form.type);
  const int length = static_cast<int>(pass.length);
  const bool is_across = form.load.is_across || form.store.is_across;
  const auto most_lines = static_cast<int>(std::min<std::int64_t>(machine.shared_bytes, 160 << 10) /
                                           bytes / room_for_line(length));
  bool is_found = false;
  for (int lines = is_across ? long_run / bytes : 1;
       lines >= (is_across ? sector_bytes / bytes : 1); lines /= 2) {
    if (lines > most_lines) continue;
    const RadixSearch search(pass, lines, machine.group_lanes);
    if (!search.best) continue;
    // A processor that holds one group cannot load while it computes.
    const int group_bytes = lines * length * bytes;
    const double memory =
        (group_bytes > 96 << 10 ? 1.25 : 1) * (is_across ? cost_of_runs(lines * bytes) : 1);
    const double arithmetic = search.instructions * (form.convolves ? 2 : 1) / 100;
    const double cost = std::max(memory, arithmetic) + arithmetic / 10;
    if (is_found && cost >= pass.cost) continue;
    is_found = true;
    pass.cost = cost;
    form.in_registers = *search.best;
  }
  if (!is_found) return false;
  form.strategy = Strategy::registers;
  form.in_registers.lines = lines_to_fill(form.in_registers, most_lines, machine.group_lanes);
  if (form.in_registers.radices.size() > 1)
    pass.roots = {Table::Kind::stage_roots, length, 0, form.in_registers.radices};
  return true;
}

/// The axis whose lines fill a vector best, with those that are neighbours in memory first.
int lane_axis_of(const Pass& pass, int lanes) {
  const std::int64_t counts[] = {pass.before, pass.parts, pass.after};
  for (const int axis : {2, 1}) {
    if (2 * counts[axis] >= lanes && counts[axis] > 1) return axis;
  }
  return static_cast<int>(std::ranges::max_element(counts) - counts);
}

/// The stages of a processor's columns. Their times, like the others below, are for one element of
/// a full vector.
struct Stages {
  Stages(std::int64_t length, int lanes, DType type) : rest(static_cast<int>(length)) {
    for (const int radix : {4, 2}) {
      while (rest % radix == 0) take(radix);
    }
    has_odd_radices = rest > 1;
    for (int radix = 3; rest > 1; radix += 2) {
      while (rest % radix == 0) take(radix);
    }
    const std::int64_t bytes = length * lanes * 4 * size_of(type);
    time *= bytes > 256 << 10 ? 1.6 : bytes > 32 << 10 ? 1.2 : 1;
  }

  void take(int radix) {
    radices.push_back(radix);
    rest /= radix;
    time += radix > 7 ? 0.25 + radix / 30.0 : 0.05 + radix / 30.0;
  }

  int rest;
  std::vector<int> radices;
  bool has_odd_radices = false;
  double time = 0;
};

constexpr double time_of_a_turn = 0.3, time_of_twiddles = 0.5;

/// Its memory, and its share of a launch.
double least_cost(const Pass& pass) {
  return 1 + 4000 / static_cast<double>(pass.before * pass.parts * pass.length * pass.after);
}

double waste_of(std::int64_t count, int lanes) {
  return static_cast<double>(divide_up(count, lanes) * lanes) / static_cast<double>(count);
}

bool tune_in_lanes(Pass& pass, int lanes, int capacity) {
  PassForm& form = pass.form;
  if (pass.length > capacity) return false;
  const Stages stages(pass.length, lanes, form.type);
  pass.radices = stages.radices;
  pass.roots = {Table::Kind::roots, pass.length};
  form.strategy = Strategy::lanes;
  form.in_lanes = {lanes, capacity, stages.has_odd_radices};
  form.lane_axis = lane_axis_of(pass, lanes);
  const bool turns = lanes > 1 && pass.length >= lanes && form.lane_axis != 2;
  form.load.is_across = !turns || form.lane_axis == 1 || form.load.is_across;
  form.store.is_across = !turns || (form.lane_axis == 1 && pass.done > 1);
  const double time =
      stages.time * (form.convolves ? 2 : 1) + (pass.done > 1 ? time_of_twiddles : 0) +
      (form.load.is_across ? 0 : time_of_a_turn) + (form.store.is_across ? 0 : time_of_a_turn);
  pass.cost =
      least_cost(pass) +
      time * waste_of(std::array{pass.before, pass.parts, pass.after}[form.lane_axis], lanes);
  return true;
}

bool tune_in_columns(Pass& pass, int columns, int lanes, int capacity, const Machine& machine) {
  PassForm& form = pass.form;
  const std::int64_t height = pass.length / columns;
  const auto longest = static_cast<int>(machine.shared_bytes / 2 / size_of(form.type));
  if (pass.length % columns != 0 || height > capacity || 2 * height < lanes ||
      pass.length > longest)
    return false;
  const Stages stages(height, lanes, form.type);
  pass.radices = stages.radices;
  pass.roots = {Table::Kind::column_roots, pass.length, lanes, {columns}};
  form.strategy = Strategy::columns;
  form.in_lanes = {lanes, capacity, stages.has_odd_radices, columns, longest};
  const double time =
      (stages.time + (time_of_a_turn + 0.25) * waste_of(height, lanes)) * lanes / columns + 0.5 +
      (height % lanes != 0 ? 400 / static_cast<double>(pass.length) : 0);
  pass.cost = least_cost(pass) + time * (form.convolves ? 2 : 1);
  return true;
}

bool tune_for_processor(Pass& pass, const Machine& machine) {
  const int capacity = local_bytes_of_a_lane / (4 * size_of(pass.form.type));
  // The interpreter, which runs no passes, gains nothing from vectors, and pays for unused memory.
  if (machine.target.passes == 0)
    return tune_in_lanes(pass, 1,
                         tensor::power_to_cover(std::max<std::int64_t>(pass.length, 64), capacity));
  const int lanes = machine.target.known_subgroup_size();
  const Pass given = pass;
  bool is_found = tune_in_lanes(pass, lanes, capacity);
  if (given.form.order != Order::only || given.after != 1 || given.form.load.is_across ||
      given.length < 8 * lanes)
    return is_found;
  for (int columns = lanes; 3 * columns > lanes; --columns) {
    Pass tried = given;
    if (!tune_in_columns(tried, columns, lanes, capacity, machine) ||
        (is_found && tried.cost >= pass.cost))
      continue;
    pass = std::move(tried);
    is_found = true;
  }
  return is_found;
}

}  // namespace

void tune_folds(Pass& pass, const Machine& machine) {
  PassForm& form = pass.form;
  if (form.strategy == Strategy::registers)
    form.in_registers.writes_in_order = writes_fragments(pass);
  const bool needs_roots = form.load.fold >= Fold::packing || form.store.fold == Fold::unpacking;
  if (needs_roots && !machine.is_gpu() && pass.real_length <= longest_table)
    pass.real_roots = {Table::Kind::roots, pass.real_length};
}

int greatest_radix(const Machine& machine) { return machine.is_gpu() ? 31 : 127; }

bool tune(Pass& pass, const Machine& machine) {
  if (pass.length > longest_pass) return false;
  if (pass.length > 1)
    return machine.is_gpu() ? tune_for_gpu(pass, machine) : tune_for_processor(pass, machine);
  pass.form.strategy = Strategy::copy;
  pass.form.load.is_across = pass.form.store.is_across = false;
  pass.form.lane_axis = lane_axis_of(pass, 16);
  return true;
}

}  // namespace lanewise::detail::fourier
