#include "tensor/schedule/products/costs.hpp"

#include <algorithm>
#include <cmath>

#include "tensor/graph/counts.hpp"

namespace lanewise::detail::tensor {
namespace {

/// What multiplies the factors.
enum class Units : std::uint8_t { processor, lanes, matrix, hopper };

struct Tuning {
  /// The largest tiles, as rows, columns, depth and keys. For a product alone, the depth is that
  /// of factors of 2 bytes on matrix units, and else of 4.
  TileSizes product, attention;
  /// Tiles shrink to these sides while there are too few groups.
  int least_side;
  /// The work of one multiply-add of those factors in a vendor's library.
  double term;
  /// The share of that speed which tiles reach: if their factors are aligned arrays, and if not.
  double direct_share, indirect_share;
};
constexpr Tuning tunings[] = {
    {{256, 256, 128, 1}, {256, 256, 256, 128}, 32, 1.75, 0.85, 0.8},
    {{128, 128, 32, 1}, {128, 128, 128, 32}, 32, 1.2, 0.7, 0.6},
    {{128, 128, 32, 1}, {128, 128, 128, 64}, 64, 0.12, 0.7, 0.35},
    {{128, 256, 64, 1}, {128, 256, 256, 64}, 64, 0.085, 0.88, 0.25},
};
/// The groups that are enough, for each multiprocessor or thread.
constexpr double least_occupancy = 0.8;
/// Tiles also shrink while they cover more than this multiple of an axis.
constexpr double most_padding = 1.25;
/// Of a tile on a GPU, whose matrix units take no less.
constexpr int shortest_side = 16;
/// The sums and scores that a group of attention holds, as a multiple of a product's sums.
constexpr double attention_registers[] = {2, 1.25, 1.5, 1.25};
/// A GPU's smaller tiles use each load less often. Their speed falls with this power of that.
constexpr double reuse_exponent = 0.4;
/// The work of a score in a pass, apart from the steps: its part in the maximum, the sum and so on.
constexpr double work_of_a_score = 4;
constexpr double work_of_a_rough_exp = 4;
/// For the memory that it saves, attention may take this multiple of the time of separate kernels,
/// and this much more. There is no limit once the scores have `vast_scores` bytes, and dwarf the
/// operands.
constexpr double attention_allowance = 1.4, attention_slack = 4e6;
constexpr double vast_scores = 256 << 20;

Units units_for(const Machine& machine, DType type, bool tf32, bool is_portable) {
  if (!machine.is_gpu()) return Units::processor;
  const Target& target = machine.target;
  const bool suits = type == int8 || (is_half(type) && !is_portable) ||
                     (tf32 && type == float32 && target.has_ampere_units());
  if (!suits || target.matrix_units == MatrixUnits::none) return Units::lanes;
  return target.matrix_units == MatrixUnits::hopper && is_half(type) ? Units::hopper
                                                                     : Units::matrix;
}

/// How one product is done.
struct Multiplier {
  Multiplier(const Machine& machine, DType type, bool tf32, bool is_portable)
      : units(units_for(machine, type, tf32, is_portable)),
        tuning(tunings[static_cast<int>(units)]),
        bytes(size_of(units >= Units::matrix ? type : accumulator_of_product(type))),
        width(bytes / (units >= Units::matrix ? 2.0 : 4.0)) {}
  Multiplier(const Machine& machine, const ProductForm& form, int step)
      : Multiplier(machine, form.steps[step].operand_type, form.steps[step].item != 0,
                   form.is_portable) {}

  double term() const { return tuning.term * width; }

  Units units;
  const Tuning& tuning;
  int bytes;     // Of a factor.
  double width;  // The same, as a multiple of what the tuning is for.
};

int processors_of(const Machine& machine) {
  return std::max(machine.target.resident_groups / (machine.is_gpu() ? 16 : 1), 1);
}

/// Halves the longest of some sides, the first among equals, unless it is down to `least`.
bool halve(TileSizes& tile, std::initializer_list<int> axes, int least) {
  const int longest = std::ranges::max(axes, {}, [&](int axis) { return tile[axis]; });
  if (tile[longest] <= least) return false;
  tile[longest] /= 2;
  return true;
}

/// Whether a factor is an array whose rows or columns are contiguous, and start on 16 bytes.
bool is_direct(const Graph& graph, const ProductBody& body, int factor) {
  const Step& step = body.form.steps[factor];
  if (step.kind != StepKind::load || !graph[step.item].is_aligned) return false;
  const Affine& index = body.indices[step.place];
  const auto [down, across] = body.form.places[step.place].plane;
  const int fast = index.by[across] == 1 ? across : down;
  std::int64_t starts = index.start;
  for (int axis = 0; axis < max_axes; ++axis) starts |= axis != fast ? index.by[axis] : 0;
  return index.by[fast] == 1 && starts >= 0 && starts * size_of(step.type) % 16 == 0;
}

/// Of all that one group computes, apart from the products.
double work_of_steps(const ProductBody& body) {
  const ProductForm& form = body.form;
  const auto elements = [&](AxisSet axes) {
    double count = 1;
    for (int axis = 0; axis < along::batch; ++axis) {
      if ((axes & only(axis)) != 0)
        count *= axis < along::depth ? form.tile[axis] : body.padded(axis);
    }
    return count;
  };
  double work = 0;
  for (int k = 0; k < std::ssize(form.steps); ++k) {
    const Step& step = form.steps[k];
    const bool is_rough = form.softmax && form.softmax->is_rough && k == form.softmax->powers;
    const double each = is_rough                         ? work_of_a_rough_exp
                        : step.kind == StepKind::compute ? work_of(step.function, step.operand_type)
                                                         : 0;
    const int passes = (step.axes & only(along::keys)) != 0 ? form.passes() - step.phase : 1;
    work += each * elements(step.axes) * std::max(passes, 1);
  }
  if (!form.is_attention()) return work;
  return work + work_of_a_score * form.passes() * elements(only(along::rows) | only(along::keys));
}

/// As a share of the speed of the largest tiles.
double speed_of_tiles(const ProductForm& form, const Tuning& tuning) {
  const auto reuse = [](const TileSizes& tile) {
    return 1 / (1.0 / tile[along::rows] + 1.0 / tile[along::columns]);
  };
  return std::pow(reuse(form.tile) / reuse(tuning.product), reuse_exponent);
}

double time_in_tiles(const Graph& graph, const Machine& machine, const ProductBody& body) {
  const ProductForm& form = body.form;
  double work = work_of_steps(body);
  for (const int axis : {along::depth, along::keys}) {
    const int product = form.product_along(axis);
    if (product < 0) continue;
    const Multiplier multiplier(machine, form, product);
    // Attention keeps its left factors on the chip.
    const std::vector<int>& factors = form.steps[product].operands;
    const bool keeps_left =
        form.is_attention() && (axis == along::keys || body.tiles(along::depth) == 1);
    const bool are_direct =
        is_direct(graph, body, factors[1]) && (keeps_left || is_direct(graph, body, factors[0]));
    const double across = axis == along::depth && form.is_attention()
                              ? body.padded(along::keys) * form.passes()
                              : form.tile[along::columns];
    double share = are_direct ? multiplier.tuning.direct_share : multiplier.tuning.indirect_share;
    if (machine.is_gpu() && !form.is_attention()) share *= speed_of_tiles(form, multiplier.tuning);
    work += form.tile[along::rows] * across * body.padded(axis) * multiplier.term() / share;
  }
  const int processors = processors_of(machine);
  const auto slots = static_cast<double>(divide_up(body.groups(), processors) * processors);
  return machine.launch_work() +
         std::max(work * slots, (body.bytes_read() + body.bytes_written()) * work_of_a_byte);
}

double time_of_product(const Graph& graph, const Machine& machine, int v) {
  const Vertex& vertex = graph[v];
  const Operation& operation = vertex.operation;
  const std::span<const Input> inputs = graph.inputs_of(v);
  ProductBody body = plain_product(operation, inputs[0], inputs[1], v);
  if (!machine.has_library || !is_float(vertex.type) || operation.portable) {
    choose_tiles(body, machine);
    return time_in_tiles(graph, machine, body);
  }
  const double terms =
      static_cast<double>(vertex.size()) * static_cast<double>(body.sizes[along::depth]);
  const double work = terms * Multiplier(machine, vertex.type, operation.tf32, false).term();
  const double traffic = (body.bytes_read() + body.bytes_written()) * work_of_a_byte;
  // A processor's library gets copies in float32, each of which is written and read.
  const double copies = !machine.is_gpu() && is_half(vertex.type) ? 4 * traffic : 0;
  return machine.launch_work() + std::max(work, traffic) + copies;
}

/// Of a kernel for some maps and reductions, which moves this many bytes.
template <class Vertices>
double time_of_maps(const Graph& graph, const Machine& machine, const Vertices& vertices,
                    double bytes) {
  double work = 0;
  for (const int v : vertices) {
    const Operation& operation = graph[v].operation;
    if (operation.kind == Kind::map)
      work += static_cast<double>(graph[v].size()) *
              work_of(operation.function, operation.operand_type);
  }
  const double traffic = bytes * work_of_a_byte;
  return machine.launch_work() + (machine.is_gpu() ? std::max(work, traffic) : work + traffic);
}

}  // namespace

void choose_tiles(ProductBody& body, const Machine& machine) {
  const ProductForm& form = body.form;
  const bool is_attention = form.is_attention();
  const Multiplier first(machine, form, form.product_along(along::depth));
  const Multiplier last(machine, form,
                        form.product_along(is_attention ? along::keys : along::depth));
  const Multiplier& slower = first.term() > last.term() ? first : last;
  const Tuning& tuning = slower.tuning;
  TileSizes& tile = body.form.tile;
  tile = is_attention ? tuning.attention : tuning.product;
  if (!is_attention) tile[along::depth] = power_within(tile[along::depth] / slower.width, 256);
  const int shortest = machine.is_gpu() ? shortest_side : 1;
  for (int axis = 0; axis < along::batch; ++axis) {
    const std::int64_t size = body.sizes[axis];
    // A processor's vectors run along a row.
    const bool is_across = axis == along::columns || axis == along::keys;
    const int least =
        !machine.is_gpu() && is_across ? machine.target.known_subgroup_size() : shortest;
    tile[axis] = power_to_cover(std::max<std::int64_t>(size, least), tile[axis]);
    // Attention would compute its scores again, or on a GPU not keep its queries.
    if (is_attention && (axis == along::columns || (axis == along::depth && machine.is_gpu())))
      continue;
    while (body.padded(axis) > most_padding * static_cast<double>(size) &&
           halve(tile, {axis}, tuning.least_side)) {
    }
  }

  const auto [rows, columns, depth, keys] = std::tie(tile[0], tile[1], tile[2], tile[3]);
  if (machine.is_gpu()) {
    const double most_sums =
        tuning.product[along::rows] * tuning.product[along::columns] *
        (is_attention ? attention_registers[static_cast<int>(slower.units)] : 1) *
        std::min(machine.group_lanes / 256.0, 1.0) / (slower.bytes == 8 ? 4 : 1);
    while (rows * (columns + (is_attention ? keys : 0)) > most_sums &&
           (is_attention ? halve(tile, {along::keys, along::rows}, shortest)
                         : halve(tile, {along::columns, along::rows}, shortest))) {
    }
    // What a loop loads is there twice, so that the next tile can be on its way.
    const auto shared_bytes = [&] {
      if (!is_attention) return 2 * depth * (rows + columns) * first.bytes;
      return (rows * depth + 2 * depth * keys) * first.bytes +
             (2 * keys * columns + (last.units == Units::lanes ? rows * keys : 0)) * last.bytes;
    };
    while (shared_bytes() > machine.shared_bytes * 7 / 8 &&
           (is_attention
                ? halve(tile, {along::keys}, 2 * shortest) ||
                      halve(tile, {along::depth, along::rows, along::columns, along::keys}, 8)
                : halve(tile, {along::depth}, 8) ||
                      halve(tile, {along::columns, along::rows}, shortest))) {
    }
  }
  while (static_cast<double>(body.groups()) < least_occupancy * processors_of(machine) &&
         (is_attention ? halve(tile, {along::rows}, tuning.least_side)
                       : halve(tile, {along::rows, along::columns}, tuning.least_side))) {
  }
}

double gain_of(const Graph& graph, const Machine& machine, const Region& region,
               const ProductBody& body) {
  const int last = region.members[0];
  double apart = time_of_product(graph, machine, last);
  if (region.members.size() > 1) {
    const double bytes = graph[last].bytes() +
                         body.bytes_read(only(along::depth) | only(along::keys)) +
                         body.bytes_written();
    apart += time_of_maps(graph, machine, region.members, bytes);
  }
  for (const int factor : region.factors)
    apart += time_of_maps(graph, machine, std::array{factor}, 2 * graph[factor].bytes());
  const double together = time_in_tiles(graph, machine, body);
  if (region.scores.empty()) return apart - together;

  const int first = *region.scores.begin();
  const double bytes = graph[first].bytes();
  apart += time_of_product(graph, machine, first) +
           time_of_maps(graph, machine, region.scores, 2 * bytes);
  const double operands = graph[last].bytes() + graph[graph.inputs_of(last)[1].vertex].bytes();
  const bool is_vast = bytes >= std::max(vast_scores, 4 * operands);
  // Without a reduction they may be two layers, whose library is hard to beat.
  const bool is_narrow = body.tiles(along::columns) == 1 && body.tiles(along::depth) == 1;
  if (std::ranges::count(body.form.steps, StepKind::reduce, &Step::kind) == 0 &&
      !(is_vast && is_narrow))
    return 0;
  return attention_allowance * apart + attention_slack - together + (is_vast ? bytes * 1e4 : 0);
}

}  // namespace lanewise::detail::tensor
