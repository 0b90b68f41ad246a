#include "tensor/schedule/summary.hpp"

#include <algorithm>
#include <map>

#include "core/report.hpp"

namespace lanewise::detail::tensor {
namespace {

std::string counted(std::ptrdiff_t count, const char* thing) {
  return fmt::format(", {} {}{}", count, thing, count == 1 ? "" : "s");
}

/// A fault names its kernel, so one with a gather has the name of the function that asked for it.
const char* name_of(const Graph& graph, const Launch& launch) {
  if (launch.sources.empty())
    return launch.form.tiling.style == Style::teams ? "reduction" : "elementwise";
  const auto asks = std::ranges::find_if(graph.vertices, [&](const Vertex& vertex) {
    return vertex.kind() == Kind::gather && vertex.first_input == launch.sources[0];
  });
  return std::array{"gather", "take", "take_along_axis",
                    "scatter"}[static_cast<int>(asks->operation.gather)];
}

}  // namespace

void summarise(const Graph& graph, const Tiled& tiled, const std::vector<ArrayInfo>& arrays,
               Launch& launch) {
  const Body& body = tiled.body;
  launch.name = name_of(graph, launch);
  std::map<int, double> read, written;
  for (const Access& access : body.accesses())
    (access.step < 0 ? written : read)[access.array] += access.bytes;
  const auto total = [&](const std::map<int, double>& by_array) {
    double sum = 0;
    for (const auto& [array, bytes] : by_array)
      sum += std::min(bytes, static_cast<double>(arrays[array].size) * size_of(arrays[array].type));
    return sum;
  };
  launch.bytes_read = total(read);
  launch.bytes_written = total(written);

  const std::int64_t chunks = body.chunk_axis >= 0 ? body.axes[body.chunk_axis].size : 1;
  const std::int64_t kept = body.size_of(Axis::Role::kept) / chunks;
  std::string& text = launch.summary;
  if (tiled.tiling.style == Style::teams) {
    const Axis& reduced = body.axes[tiled.tiling.reduced];
    text = fmt::format("reduce {} x {}", kept, reduced.size);
    if (chunks > 1) text += fmt::format(" in {} chunks", chunks);
    if (body.has_phases()) text += reduced.walk.is_resident ? " in registers" : " with rereading";
  } else {
    text =
        fmt::format("map {}{}", kept, tiled.tiling.style == Style::transposed ? " in squares" : "");
  }
  text += counted(std::ranges::count(body.steps, StepKind::compute, &Step::kind), "operation");
  if (const auto count = std::ranges::count(body.steps, StepKind::reduce, &Step::kind))
    text += counted(count, "reduction");
  const bool has_states = launch.written.back() >= graph.size();
  if (const auto count = std::ssize(written) - (has_states ? 1 : 0))
    text += counted(count, "result");
  const auto in_place =
      std::ranges::count_if(launch.results,
                            [](const Launch::Result& result) { return result.reuses >= 0; }) +
      std::ssize(written) - std::ssize(launch.results);
  if (in_place != 0) text += fmt::format(", {} in place", in_place);
}

void summarise_product(const Graph& graph, Launch& launch) {
  const Vertex& vertex = graph[launch.product];
  const std::span<const Input> inputs = graph.inputs_of(launch.product);
  launch.summary = fmt::format("matmul {} by {}", lanewise::to_string(inputs[0].view.shape),
                               lanewise::to_string(inputs[1].view.shape));
  for (const Input& input : inputs) {
    launch.bytes_read +=
        std::min(graph[input.vertex].bytes(),
                 static_cast<double>(input.view.shape.size()) * size_of(input.type));
  }
  launch.bytes_written = vertex.bytes();
}

void summarise_product(const ProductBody& body, Launch& launch) {
  const ProductForm& form = body.form;
  std::int64_t batch = 1;
  for (const std::int64_t size : std::span(body.sizes).subspan(along::batch)) batch *= size;
  const auto matrices = [&](int down, int across) {
    return lanewise::to_string(Shape{batch, body.sizes[down], body.sizes[across]});
  };
  const bool is_attention = form.is_attention();
  const int across = is_attention ? along::keys : along::columns;
  std::string& text = launch.summary;
  text = fmt::format("{} {} by {}", is_attention ? "attention" : "matmul",
                     matrices(along::rows, along::depth), matrices(along::depth, across));
  if (is_attention) text += " by " + matrices(along::keys, along::columns);
  text += fmt::format(" in tiles of {} x {}", form.tile[along::rows], form.tile[across]);
  if (form.passes() > 1) text += fmt::format(" and {} passes", form.passes());
  if (const auto count = std::ranges::count(form.steps, StepKind::compute, &Step::kind))
    text += counted(count, "operation");
  text += counted(std::ssize(form.stores), "result");
  launch.bytes_read = body.bytes_read();
  launch.bytes_written = body.bytes_written();
}

std::string to_string(const Plan& plan) {
  std::string text;
  for (const Launch& launch : plan.launches) {
    text += fmt::format("{}{}: reads {:.0f} bytes, writes {:.0f}", text.empty() ? "" : "\n",
                        launch.summary, launch.bytes_read, launch.bytes_written);
  }
  return text;
}

}  // namespace lanewise::detail::tensor
